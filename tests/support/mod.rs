//! What the areas of the suite share. The benchmarks include it too.

pub mod browser;
pub mod built;
pub mod corpus_list;
pub mod editor;
pub mod generate;
pub mod kernel;
pub mod monte_carlo;
pub mod needs;
pub mod nic;
pub mod oversize;
pub mod p4c;
pub mod programs;
pub mod project;
pub mod rig;
pub mod simple_switch;
pub mod symbolic;
pub mod traffic;
#[cfg(target_os = "linux")]
pub mod wire;

/// The properties of the Tiny Packet Checkers paper, as `examples` has them.
pub const TEN: [&str; 10] = [
    "slicing",
    "loops",
    "vlan-isolation",
    "leaf-spine",
    "reachability",
    "isolation",
    "waypointing",
    "egress-ports",
    "path-length",
    "path-validation",
];

/// A trial for each of the named functions, called after its module. A function may panic or
/// return an error.
///
/// `trials![needs &[TOOL]; ..]` skips them when a need is absent, and `trials![by make; ..]`
/// makes each with `make` in place of [`needs::trial`].
macro_rules! trials {
    (by $make:path, needs $needs:expr; $($(#[$only:meta])* $test:ident),* $(,)?) => {
        vec![$($(#[$only])* $make(
            concat!(module_path!(), "::", stringify!($test)).split_once("::").unwrap().1,
            $needs,
            $test,
        )),*]
    };
    (by $make:path; $($tests:tt)*) => { $crate::support::trials![by $make, needs &[]; $($tests)*] };
    (needs $needs:expr; $($tests:tt)*) => {
        $crate::support::trials![by $crate::support::needs::trial, needs $needs; $($tests)*]
    };
    ($($tests:tt)*) => { $crate::support::trials![needs &[]; $($tests)*] };
}
pub(crate) use trials;
