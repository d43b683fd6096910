//! The templates for v1model.

use crate::target::templates::{Templates, embed};

const SOURCES: &[(&str, &str)] = embed!("v1model":
    "declarations", "checker", "parser", "ingress", "arrive", "strip", "egress", "depart", "judge",
    "hand_over", "code",
);

const RESERVED: &[&str] = &[
    "verify_checksum",
    "compute_checksum",
    "configure",
    "arrival_config",
    "arrival_configure",
    "value",
    "padding",
];

pub fn templates(prefix: &str) -> Templates {
    Templates::new(prefix, SOURCES, RESERVED)
}
