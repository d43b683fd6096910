//! The include files and macros that each P4 compiler provides.

use crate::p4::{BuiltinInclude, Builtins};

/// Defined by the Tofino compiler, as the generation of the chip.
pub(super) const TOFINO_MACRO: &str = "__TARGET_TOFINO__";

pub(super) const BMV2: Builtins =
    Builtins { includes: INCLUDES, macros: &[("__TARGET_BMV2__", "1")] };
pub(super) const DPDK: Builtins = Builtins { includes: INCLUDES, macros: &[] };
pub(super) const TOFINO1: Builtins =
    Builtins { includes: INCLUDES, macros: &[(TOFINO_MACRO, "1")] };
pub(super) const TOFINO2: Builtins =
    Builtins { includes: INCLUDES, macros: &[(TOFINO_MACRO, "2"), ("__TOFINO2_VARIANT__", "1")] };

const fn provided(name: &'static str, marker: &'static str, text: &'static str) -> BuiltinInclude {
    BuiltinInclude { name, text: Some(text), marker }
}

const fn unsupported(name: &'static str) -> BuiltinInclude {
    BuiltinInclude { name, text: None, marker: "\npackage " }
}

/// The two chips share their files, which tell by the guard around them which chip is meant.
macro_rules! tofino {
    ($name:literal, $guard:literal, $($file:literal),+) => {
        provided($name, $guard, concat!(
            "#ifndef ", $guard, "\n#define ", $guard, "\n",
            $(include_str!(concat!("tofino/", $file)),)+
            "#endif\n",
        ))
    };
}

const INCLUDES: &[BuiltinInclude] = &[
    provided("core.p4", "extern packet_in", include_str!("core.p4")),
    provided("v1model.p4", "package V1Switch", include_str!("v1model.p4")),
    provided("pna.p4", "package PNA_NIC", include_str!("pna.p4")),
    tofino!("tna.p4", "_TOFINO1_NATIVE_ARCHITECTURE_", "tna.p4"),
    tofino!("t2na.p4", "_TOFINO2_NATIVE_ARCHITECTURE_", "t2na.p4"),
    tofino!("tofino1_specs.p4", "_TOFINO1_P4_SPECS_", "specs.p4"),
    tofino!("tofino2_specs.p4", "_TOFINO2_P4_SPECS_", "specs.p4"),
    tofino!(
        "tofino1_base.p4",
        "_TOFINO1_P4_BASE_",
        "metadata.p4",
        "externs.p4",
        "register_actions.p4"
    ),
    tofino!(
        "tofino2_base.p4",
        "_TOFINO2_P4_BASE_",
        "metadata.p4",
        "externs.p4",
        "register_actions.p4"
    ),
    tofino!("tofino1_arch.p4", "_TOFINO1_P4_ARCH_", "packages.p4"),
    tofino!("tofino2_arch.p4", "_TOFINO2_P4_ARCH_", "packages.p4"),
    unsupported("psa.p4"),
    unsupported("t3na.p4"),
    unsupported("ebpf_model.p4"),
    unsupported("ubpf_model.p4"),
    unsupported("xdp_model.p4"),
    unsupported("very_simple_model.p4"),
    unsupported("sume_switch.p4"),
    unsupported("xsa.p4"),
];
