//! Every example with a NIC on each host: its scenarios still hold, on each engine.

use std::collections::HashMap;
use std::rc::Rc;

use libtest_mimic::Trial;
use tpc::backend::File;
use tpc::driver::build::nic_filter;
use tpc::network::topology::Checker;
use tpc::project::Overrides;

use super::on_every_host;
use crate::support::built::{Built, examples};
use crate::support::needs;
use crate::support::nic::{self, Compiled, DPDK_NEEDS, Dpdk};
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::support::trials![needs DPDK_NEEDS; users_text_stays_text, wide_and_large_tables, statements_share_values];
    trials.extend(crate::support::trials![a_report_too_long_for_dpdk_is_refused]);
    for (name, folder, mode) in examples() {
        for (engine, needs) in [("simulated", &[][..]), ("dpdk", DPDK_NEEDS)] {
            let (folder, flags) =
                (folder.clone(), Overrides { mode: Some(mode), ..Overrides::default() });
            let test = move || run(on_every_host(&folder, flags), engine == "dpdk");
            trials.push(needs::trial(format!("pna::examples::{engine}::{name}"), needs, test));
        }
    }
    trials
}

/// DPDK must agree with the simulated NIC, and a NIC with no program of its own with the model.
fn run(built: Built, on_dpdk: bool) {
    let mut compiled = HashMap::new();
    built.run_scenarios(|topology, deployment, position| {
        let host = Some(&topology.checkers[position]).filter(|it| it.kind == Checker::Pna)?;
        let (check, manifest) =
            (&deployment.hosts.as_ref().unwrap().check, deployment.manifest.as_ref().unwrap());
        let setup = deployment.nics[position].as_ref().unwrap();
        let mut simulated: nic::Run =
            Box::new(nic::judging(nic_filter(topology, check, host, setup).unwrap()));
        if host.program.is_none() {
            simulated = Box::new(nic::twins(simulated, nic::model(check, host.switch)));
        }
        if !on_dpdk {
            return Some(simulated);
        }
        let mut files = deployment.hosts.as_ref().unwrap().files.to_vec();
        let script = own_script(host.program.is_some(), &mut files);
        let texts: Vec<String> = files.iter().map(|it| it.text.clone()).collect();
        let files =
            Rc::clone(compiled.entry(texts).or_insert_with(|| Compiled::new(&files).unwrap()));
        let (entry, mut dpdk) = (manifest.hosts[&host.name].clone(), None);
        let real = move |frame: &mut Vec<u8>| {
            let scripts: Vec<&str> = script.into_iter().chain([&entry.entries[..]]).collect();
            dpdk.get_or_insert_with(|| Dpdk::start(&files, &entry.program, &scripts)).receive(frame)
        };
        Some(Box::new(nic::twins(real, simulated)))
    });
}

/// Adds what the owner of `examples/nic-pna/filter.p4` loads into DPDK, by the table's usual name.
fn own_script(is_wanted: bool, files: &mut Vec<File>) -> Option<&'static str> {
    let texts = [
        ("own.cli", "pipeline PIPELINE0 table closed_ports add own.txt"),
        ("own.txt", "match 23 action refuse"),
    ];
    files.extend(texts.map(|(name, text)| File { file_name: name.into(), text: text.into() }));
    is_wanted.then_some("own.cli")
}

/// Each text would be an error, or would let the violation through, if P4 took it for code.
fn users_text_stays_text() {
    let project = Project::example("slicing");
    let source = project.read("slicing.tpc").replace("@slice", "@fired");
    project.write(
        "x $ { #error y.tpc",
        source.replace(r#""left its slice");"#, r#""*/ $ } \"\n#error \\"); // {"#),
    );
    project.edit("tpc.toml", "slicing.tpc", "x $ { #error y.tpc");
    project.edit("values.toml", "slice", "fired");
    project.edit("scenarios.toml", "s4.slice", "s4.fired");
    project.edit("scenarios.toml", "by = \"slicing\"", "by = \"x $ { #error y\"");
    run(on_every_host(project.folder(), Overrides::default()), true);
}

fn statements_share_values() {
    let project = Project::listing_addresses(50);
    run(on_every_host(project.folder(), Overrides::default()), true);
}

fn wide_and_large_tables() {
    let project = Project::example("slicing");
    let key = "%hdr.ethernet.src ++ %hdr.ipv4.src, %hdr.ports.dst";
    let check = format!("if (owner[{key}] != (bit<100>)%hdr.ports.src << 70) reject;");
    project.write(
        "slicing.tpc",
        format!("control dict<(bit<80>, bit<16>), bit<100>> owner; check {{ {check} }}"),
    );
    let values = (0..3000u128)
        .step_by(2)
        .map(|port| format!("'0x0200000001010a000101, {port}' = '{:#x}'\n", (port + 1) << 70));
    project.write("values.toml", format!("[default.owner]\n{}", values.collect::<String>()));
    let sends = (0..3000).step_by(37).map(|port| {
        let fate = if port % 2 == 0 { "delivered = 'h2'" } else { "rejected = { by = 'slicing' }" };
        format!("[[scenario.send]]\nfrom = 'h1'\nto = 'h2'\nudp = {{ src = {}, dst = {port} }}\n{fate}\n", port + 1)
    });
    project.write(
        "scenarios.toml",
        format!("[[scenario]]\nname = 'all'\n{}", String::from_iter(sends)),
    );
    run(on_every_host(project.folder(), Overrides::default()), true);
}

fn a_report_too_long_for_dpdk_is_refused() {
    let project = Project::example("slicing");
    let reports = (0..30).map(|n| format!("if (%hdr.ports.src == {n}) report(%hdr.ipv4.src);\n"));
    project.write("slicing.tpc", format!("check {{\n{}}}", String::from_iter(reports)));
    let said = project.run("compile --target pna", 2).err;
    assert_has(&said, "bytes on a PNA NIC");
    assert_has(&said, "slicing.tpc:");
}
