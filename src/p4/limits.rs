//! How large a program may be. Together these bound the time, memory and stack that reading a
//! program takes, and that any later walk over it takes, even one that follows calls.

use crate::source::{Diagnostic, Span};

#[derive(Clone, Copy)]
pub struct Limit {
    pub max: usize,
    /// What is counted, in the plural.
    counts: &'static str,
}

const fn limit(max: usize, counts: &'static str) -> Limit {
    Limit { max, counts }
}

pub const INCLUDE_DEPTH: Limit = limit(200, "levels of `#include`");
pub const INCLUDES: Limit = limit(20_000, "`#include`s");
pub const SOURCE_BYTES: Limit =
    limit(64 << 20, "bytes of source, with includes and macros counted");
pub const EXPANSION: Limit = limit(4_000_000, "steps of macro expansion");
pub const TOKENS: Limit = limit(1_000_000, "tokens");
pub const NAME: Limit = limit(1_000, "letters in a name");
pub const NESTING: Limit = limit(256, "levels of nesting");
pub const CHAIN: Limit = limit(2_000, "links in a chain of operators or `else if`s");
pub const WIDTH: Limit = limit(16_384, "bits in a number");
pub const VARBIT_WIDTH: Limit = limit(1 << 20, "bits in a `varbit`");
pub const STACK_SIZE: Limit = limit(16_384, "elements in a stack");
pub const TYPE_DEPTH: Limit = limit(64, "levels of types inside types");
pub const TYPE_SIZE: Limit = limit(1 << 20, "64-bit words in a type");
pub const INSTANCES: Limit = limit(20_000, "instances of parsers and controls");
pub const ELABORATED: Limit = limit(3_000_000, "operations, with every instance counted");
pub const INLINED: Limit = limit(10_000_000, "operations, with every call counted");
pub const CALL_DEPTH: Limit = limit(5_000, "levels of nesting, through calls");

/// After this many errors the rest are likely to be echoes.
pub const ERRORS_SHOWN: usize = 30;

impl Limit {
    pub fn exceeded(self, span: Span) -> Diagnostic {
        Diagnostic::error(format!("more than {} {}", self.max, self.counts))
            .at(span, "the limit is passed here")
    }
}
