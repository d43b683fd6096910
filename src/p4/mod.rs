//! P4_16 text to a typed program that remembers its spans.

pub mod typed;
