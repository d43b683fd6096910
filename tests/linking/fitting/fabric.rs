//! What checkers add to the base profile of fabric-tna. docs/measurements.md has the same figures.

use libtest_mimic::Trial;
use tpc::host::tofino::COMPILER;

use super::{PYTHON, alone, compile_into, fit_of, show};
use crate::support::corpus_list;
use crate::support::needs::{self, CORPUS};
use crate::support::project::Project;

/// One of our examples or of Hydra's, and the most that it adds: stages, bytes to a usual frame, and bits
/// of normal containers, first by default and then with the prefix on every frame.
const CHECKERS: [(&str, usize, u64, [u32; 2]); 11] = [
    ("slicing", 0, 4, [208, 168]),
    ("waypointing", 1, 4, [184, 152]),
    ("egress-validity/eg6-egress-validity", 0, 3, [160, 144]),
    ("ipv4-routing/eg7-ipv4-routing", 0, 3, [160, 160]),
    ("loops/eg8-loops", 0, 4, [224, 216]),
    ("multi-tenancy/eg1-multi-tenancy", 1, 4, [240, 232]),
    ("service-chains/eg10-service-chains", 0, 4, [184, 152]),
    ("source_routing/eg11-source-routing", 3, 8, [432, 392]),
    ("stateful-firewall/eg3-stateful-firewall", 2, 3, [360, 360]),
    ("vlan-isolation/eg5-vlan-isolation", 0, 3, [144, 128]),
    ("waypointing_1/eg9-waypointing", 0, 4, [184, 184]),
];

pub fn trials() -> Vec<Trial> {
    let trials = CHECKERS.into_iter().flat_map(|(checker, stages, bytes, bits)| {
        let forms = [("auto", Some(bytes), bits[0]), ("prefix", None, bits[1])];
        forms.map(|(encapsulation, tag_bytes, bits)| {
            let name = checker.split('/').next().unwrap();
            let test = move || adds_at_most(checker, encapsulation, (stages, tag_bytes, bits));
            needs::trial(
                format!("linking::fitting::fabric::{encapsulation}::{name}"),
                &[COMPILER, PYTHON, CORPUS],
                test,
            )
        })
    });
    trials.collect()
}

/// With the program's name for the IPv4 destination.
fn project_of(checker: &str) -> Project {
    let example = if checker.contains('/') { "slicing" } else { checker };
    let (project, property) = (Project::example(example), format!("{example}.tpc"));
    if example == checker {
        project.write(&property, project.read(&property).replace("ipv4.dst", "ipv4.dst_addr"));
        return project;
    }
    let path = format!("cornell-netlab/hydra-artifact/examples/{checker}.tpc");
    let text = std::fs::read_to_string(needs::corpus().unwrap().join(path)).unwrap();
    project.write(&property, text.replace("dstAddr", "dst_addr"));
    project.write("tpc.toml", "properties = ['slicing.tpc']\nmax_hops = 3\n");
    project
}

fn adds_at_most(
    checker: &str,
    encapsulation: &str,
    (stages, tag_bytes, bits): (usize, Option<u64>, u32),
) {
    let programs = corpus_list::programs(&needs::corpus().unwrap(), "tna");
    let is_base = |name: &str| name.contains("fabric_tna") && !name.contains("WITH");
    let (_, path, options) = programs.into_iter().find(|(name, ..)| is_base(name)).unwrap();
    let project = project_of(checker);
    project.write(
        "tpc.toml",
        format!("encapsulation = '{encapsulation}'\n{}", project.read("tpc.toml")),
    );
    let (project, output) = compile_into(project, &path, &options);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (fit, base) = (fit_of(&project, &["s1"]), alone(&path, &options).unwrap());
    let manifest = project.manifest("out");
    assert_eq!(manifest["tag_bytes"].as_u64(), tag_bytes);
    let bytes = &manifest["telemetry_bytes"];
    show(&format!("{checker} in fabric-tna, {bytes} bytes"), base, fit);
    assert!(fit.stages <= base.stages + stages && fit.normal_bits <= base.normal_bits + bits);
}
