//! The files that `tpc init` writes, each a name and its text.

pub type File<'a> = (&'a str, &'a str);

pub const PROPERTY: File = ("slicing.tpc", include_str!("../../examples/slicing/slicing.tpc"));

pub const VALUES: File = (
    "values.toml",
    "[default]
slice = 1

# Put a switch in another slice, and packets that cross into it are rejected.
# [switches.s2]
# slice = 2
",
);

pub const PROGRAM: File = ("router.p4", include_str!("../../examples/common/router.p4"));
pub const TOPOLOGY: File = ("topology.json", include_str!("../../examples/common/routed.json"));

/// For a folder that has no network of its own: three leaves, two spines and six hosts.
pub const NETWORK: &[File] = &[
    PROGRAM,
    TOPOLOGY,
    ("ipv4.p4", include_str!("../../examples/common/ipv4.p4")),
    ("routes/s1.txt", include_str!("../../examples/common/routes/s1.txt")),
    ("routes/s2.txt", include_str!("../../examples/common/routes/s2.txt")),
    ("routes/s3.txt", include_str!("../../examples/common/routes/s3.txt")),
    ("routes/spine.txt", include_str!("../../examples/common/routes/spine.txt")),
    ("scenarios.toml", include_str!("../../examples/slicing/scenarios.toml")),
];
