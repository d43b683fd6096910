//! The checker in other people's NIC programs.

use std::path::Path;

use libtest_mimic::Trial;
use tpc::backend::pna::NicProgram;
use tpc::project::Overrides;
use tpc::source::Context;

use crate::support::built::Built;
use crate::support::nic::{self, P4C_DPDK};
use crate::support::project::{Project, assert_has, repository};
use crate::support::{corpus_list, needs};
use tpc::host::Disk;

pub fn trials() -> Vec<Trial> {
    let mut trials =
        crate::support::trials![mistakes_are_shown_at_their_place, the_programs_names_are_avoided];
    trials.extend(
        crate::support::trials![needs &[needs::CORPUS, P4C_DPDK]; the_corpus_still_compiles],
    );
    trials
}

fn example() -> Project {
    Project::example("nic-pna")
}

fn mistakes_are_shown_at_their_place() {
    for (file, from, to, title, place) in [
        (
            "topology.json",
            "\"filter.p4\"",
            "\"router.p4\"",
            "`V1Switch` is not supported",
            "topology.json:",
        ),
        ("topology.json", "\"filter.p4\"", "\"absent.p4\"", "absent.p4", "topology.json:"),
        ("topology.json", "\"pna\",\n", "\"xdp\",\n", "only a PNA NIC", "topology.json:"),
        ("tpc.toml", "router.p4", "filter.p4", "is a program for a NIC", "filter.p4:"),
        ("filter.txt", "closed_ports", "closed", "there is no table", "filter.txt:1"),
        (
            "filter.p4",
            "0x0800: parse_ipv4;",
            "0x0800: parse_ipv4; 1: start;",
            "no way back",
            "filter.p4:",
        ),
        (
            "filter.p4",
            "hdr.ports.isValid()",
            "istd.pass == (PassNumber_t) 0",
            "checker's pass",
            "filter.p4:",
        ),
    ] {
        let project = example();
        project.edit(file, from, to);
        let said = project.run("compile", 2).err;
        assert_has(&said, title);
        assert_has(&said, place);
    }
}

fn the_programs_names_are_avoided() {
    let project = example();
    project.write(
        "filter.p4",
        format!("#define w0 oops\n{}", project.read("filter.p4").replace("hdr", "tpc_mark")),
    );
    project.edit("filter.p4", "closed_ports.apply();", "closed_ports.apply(); exit;");
    project.run("test", 0);
}

/// The lines of a `.spec` that declare tables, by which their entries are loaded.
fn tables(program: &Path) -> Vec<String> {
    let spec = std::fs::read_to_string(program.with_extension("spec")).unwrap();
    let declares =
        |line: &&str| ["table ", "learner ", "selector "].iter().any(|it| line.starts_with(it));
    spec.lines().filter(declares).filter(|it| !it.contains(" tpc_")).map(String::from).collect()
}

fn the_corpus_still_compiles() {
    let built = Built::new(&repository().join("examples/nic-pna"), Overrides::default());
    let (check, folder) = (&built.deployment.hosts.as_ref().unwrap().check, Project::empty());
    let (mut linked, mut refused, mut faults) = (0, Vec::new(), Vec::new());
    for (name, path, options) in corpus_list::programs(&needs::corpus().unwrap(), "pna") {
        let mut cx = Context::default();
        let Ok(parsed) = tpc::arch::load(&mut cx, &Disk::default(), &path, &options) else {
            continue;
        };
        folder.write("before.p4", tpc::p4::Rewriter::new(&parsed).finish());
        if nic::compile(&folder.path("before.p4")).is_err() {
            continue;
        }
        match NicProgram::link(check, &parsed, true) {
            Ok(nic) => folder.write("after.p4", nic.text),
            Err(error) => {
                refused.push(error.render(&cx.sources, false));
                continue;
            }
        }
        match nic::compile(&folder.path("after.p4")) {
            Ok(()) if tables(&folder.path("after.p4")) == tables(&folder.path("before.p4")) => {
                linked += 1
            }
            Ok(()) => faults.push(format!("{name}: its tables are renamed")),
            Err(said) => faults.push(format!("{name}: {said}")),
        }
    }
    println!(
        "{linked} programs compile when linked, and {} are refused:\n{}",
        refused.len(),
        refused.concat()
    );
    assert!(linked > 10 * refused.len() && faults.is_empty(), "{}", faults.join("\n"));
}
