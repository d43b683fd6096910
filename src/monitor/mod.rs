//! The typed core form of a property, and the evaluator that defines its meaning.

mod conditions;
mod display;
mod evaluate;
mod fields;
mod form;
mod prefixes;
mod reads;
mod relocate;
mod size;
mod switch_ids;

pub use evaluate::{Block, Evaluation, Fired, Hop, Sensors, Switch, Trace, Value};
pub use fields::{Constant, FieldError, FieldTypes};
pub use form::*;
pub use prefixes::{KeyPart, MAX_PREFIXES};
pub use reads::SwitchFacts;
pub use switch_ids::SwitchIds;
