//! What checkers add to the base profile of fabric-tna. docs/measurements.md has the same figures.

use libtest_mimic::Trial;
use tpc::host::tofino::COMPILER;

use super::{PYTHON, alone, compile_into, fit_of, show};
use crate::support::corpus_list;
use crate::support::needs::{self, CORPUS};
use crate::support::project::Project;

/// One of our examples or of Hydra's, and the most stages and bits of normal containers that it adds.
const CHECKERS: [(&str, usize, u32); 11] = [
    ("slicing", 0, 168),
    ("waypointing", 1, 152),
    ("egress-validity/eg6-egress-validity", 0, 144),
    ("ipv4-routing/eg7-ipv4-routing", 0, 160),
    ("loops/eg8-loops", 0, 216),
    ("multi-tenancy/eg1-multi-tenancy", 1, 232),
    ("service-chains/eg10-service-chains", 0, 152),
    ("source_routing/eg11-source-routing", 3, 392),
    ("stateful-firewall/eg3-stateful-firewall", 3, 360),
    ("vlan-isolation/eg5-vlan-isolation", 0, 128),
    ("waypointing_1/eg9-waypointing", 0, 184),
];

pub fn trials() -> Vec<Trial> {
    let trials = CHECKERS.map(|(checker, stages, bits)| {
        let name = format!("linking::fitting::fabric::{}", checker.split('/').next().unwrap());
        needs::trial(name, &[COMPILER, PYTHON, CORPUS], move || adds_at_most(checker, stages, bits))
    });
    trials.into()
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

fn adds_at_most(checker: &str, stages: usize, bits: u32) {
    let programs = corpus_list::programs(&needs::corpus().unwrap(), "tna");
    let is_base = |name: &str| name.contains("fabric_tna") && !name.contains("WITH");
    let (_, path, options) = programs.into_iter().find(|(name, ..)| is_base(name)).unwrap();
    let (project, output) = compile_into(project_of(checker), &path, &options);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (fit, base) = (fit_of(&project, &["s1"]), alone(&path, &options).unwrap());
    let bytes = project.manifest("out")["telemetry_bytes"].take();
    show(&format!("{checker} in fabric-tna, {bytes} bytes"), base, fit);
    assert!(fit.stages <= base.stages + stages && fit.normal_bits <= base.normal_bits + bits);
}
