//! Every example with a checker on each host: the verifier accepts it, and the scenarios still hold.

use std::collections::HashMap;

use libtest_mimic::Trial;
use tpc::host::xdp::Loader;
use tpc::network::topology::Checker;
use tpc::place::Mode;
use tpc::project::{Overrides, Target};

use crate::support::built::{Built, examples};
use crate::support::kernel::{self, NEEDS, Twins};
use crate::support::needs;
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::support::trials![needs NEEDS; users_text_stays_text, large_tables_are_searched, statements_share_values, reports_behind_a_tofino];
    trials.extend(crate::support::trials![too_many_tables_are_refused]);
    for (name, folder, mode) in examples() {
        let flags =
            Overrides { mode: Some(mode), target: Some(Target::Xdp), ..Overrides::default() };
        let test = move || run(Built::new(&folder, flags));
        trials.push(needs::trial(format!("xdp::examples::{name}"), NEEDS, test));
    }
    trials
}

/// Runs the scenarios with each host's checker in the kernel.
fn run(built: Built) {
    let mut loaders = HashMap::new();
    built.run_scenarios(|topology, deployment, position| {
        let host = Some(&topology.checkers[position]).filter(|it| it.kind == Checker::Xdp)?;
        let (files, manifest) =
            (&deployment.hosts.as_ref().unwrap().files, deployment.manifest.as_ref().unwrap());
        let source = kernel::source(files);
        let loader = loaders.entry(source.to_owned()).or_insert_with(|| Loader::new(source));
        let program = loader.load(&kernel::entries(files, manifest, &host.name)).unwrap();
        let mut twins = Twins::new(program, &deployment.hosts.as_ref().unwrap().check, host.switch);
        Some(Box::new(move |frame| twins.receive(frame)))
    });
}

fn on_every_host(project: &Project) -> Built {
    Built::new(project.folder(), Overrides { target: Some(Target::Xdp), ..Overrides::default() })
}

/// Each text would be an error, or would let the violation through, if C took it for code.
fn users_text_stays_text() {
    let project = Project::example("slicing");
    let source = project.read("slicing.tpc").replace("@slice", "@settings");
    let message = r#""*/ \"\n#error \\"); /* ??/ */ // \"#;
    project.write("x * \"\n#error y.tpc", source.replace(r#""left its slice");"#, message));
    project.edit("values.toml", "slice", "settings");
    project.edit("scenarios.toml", "s4.slice", "s4.settings");
    project.edit("scenarios.toml", "by = \"slicing", r#"by = "x * \"\n#error y"#);
    let (paths, target) = (vec![project.path("x * \"\n#error y.tpc")], Some(Target::Xdp));
    let built = Built::new(project.folder(), Overrides { paths, target, ..Overrides::default() });
    assert_has(kernel::source(&built.deployment.hosts.as_ref().unwrap().files), "#error y");
    run(built);
}

fn statements_share_values() {
    run(on_every_host(&Project::listing_addresses(50)));
}

/// With thousands of keys, some sit in their second row, and absent keys meet full rows.
fn large_tables_are_searched() {
    let project = Project::example("slicing");
    let check = "if (owner[%hdr.ipv4.src, %hdr.ports.dst] != %hdr.ports.src) reject;";
    let declaration = "control dict<(bit<32>, bit<16>), bit<16>> owner;";
    project.write("slicing.tpc", format!("{declaration} check {{ {check} }}"));
    let values = (0..6000).step_by(2).map(|port| format!("'10.0.1.1, {port}' = {}\n", port + 1));
    project.write("values.toml", format!("[default.owner]\n{}", values.collect::<String>()));
    let sends = (0..6000).step_by(7).map(|port| {
        let fate = if port % 2 == 0 { "delivered = 'h2'" } else { "rejected = { by = 'slicing' }" };
        let udp = format!("udp = {{ src = {}, dst = {port} }}", port + 1);
        format!("[[scenario.send]]\nfrom = 'h1'\nto = 'h2'\n{udp}\n{fate}\n")
    });
    project.write(
        "scenarios.toml",
        format!("[[scenario]]\nname = 'all'\n{}", String::from_iter(sends)),
    );
    run(on_every_host(&project));
}

/// A Tofino's reports have fields that are wider than their values.
fn reports_behind_a_tofino() {
    let project = Project::example("slicing");
    project.edit("tpc.toml", "router.p4", "tna-router.p4");
    let values = "%hdr.ipv4.src ++ %hdr.ipv4.dst, %hdr.ipv4.dscp";
    project.edit("slicing.tpc", "its slice\"", &format!("its slice\", {values}"));
    let (mode, target) = (Some(Mode::Edge), Some(Target::Xdp));
    let built = Built::new(project.folder(), Overrides { mode, target, ..Overrides::default() });
    let mut values = built.manifest().report.statements.iter().flat_map(|it| &it.values);
    assert!(values.any(|it| it.fields[0].bits > it.width));
    run(built);
}

fn too_many_tables_are_refused() {
    let project = Project::example("slicing");
    let sets = (0..60).map(|n| format!("control set<bit<32>> set{n};\n"));
    let checks = (0..60).map(|n| format!("if (%hdr.ipv4.src in set{n}) report;\n"));
    let (sets, checks) = (String::from_iter(sets), String::from_iter(checks));
    project.write("slicing.tpc", format!("{sets} check {{ {checks} }}"));
    assert_has(&project.run("compile --target xdp --mode hop", 2).err, "60 tables on an XDP host");
}
