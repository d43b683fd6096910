//! The typed core form of a property, and the evaluator that defines its meaning.

mod display;
mod evaluate;
mod form;
mod size;

pub use evaluate::{Block, Fired, Hop, Outcome, Sensors, Switch, Trace, Value};
pub use form::*;
