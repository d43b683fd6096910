//! The typed core form of a property, and the evaluator that defines its meaning.

mod form;

pub use form::*;
