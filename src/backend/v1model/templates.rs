//! The templates for v1model.

use crate::backend::templates::{Templates, embed};

const SOURCES: &[(&str, &str)] = embed!("v1model":
    "declarations", "checker", "parser", "ingress", "arrive", "enter", "egress", "depart", "look_up",
    "judge", "checks", "report", "hand_over", "attach", "seal", "unseal", "strip", "code", "classify", "clone",
    "untag", "shorten", "untag_usual", "seal_usual",
);

const RESERVED: &[&str] = &[
    "verify_checksum",
    "compute_checksum",
    "value",
    "padding",
    "forged",
    "malformed",
    "untracked",
    "foreign",
    "exempt_kind",
];

/// With those of a layer round the checker.
pub fn templates(prefix: &str, layer: &[(&str, &str)]) -> Templates {
    Templates::new(prefix, &[SOURCES, layer].concat(), RESERVED)
}
