//! The include files that an architecture provides.

use crate::p4::{BuiltinInclude, Builtins};

const fn provided(name: &'static str, marker: &'static str, text: &'static str) -> BuiltinInclude {
    BuiltinInclude { name, text: Some(text), marker }
}

const fn unsupported(name: &'static str) -> BuiltinInclude {
    BuiltinInclude { name, text: None, marker: "\npackage " }
}

pub(super) const BUILTINS: Builtins = Builtins {
    includes: &[
        provided("core.p4", "extern packet_in", include_str!("core.p4")),
        provided("v1model.p4", "package V1Switch", include_str!("v1model.p4")),
        unsupported("psa.p4"),
        unsupported("pna.p4"),
        unsupported("tna.p4"),
        unsupported("t2na.p4"),
        unsupported("t3na.p4"),
        unsupported("ebpf_model.p4"),
        unsupported("ubpf_model.p4"),
        unsupported("xdp_model.p4"),
        unsupported("very_simple_model.p4"),
        unsupported("sume_switch.p4"),
        unsupported("xsa.p4"),
    ],
    macros: &["__TARGET_BMV2__"],
};
