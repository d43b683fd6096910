//! Every example with a NIC on each host: its scenarios still hold, on each engine.

use std::collections::HashMap;
use std::fs;
use std::rc::Rc;

use libtest_mimic::Trial;
use tpc::cli::deployment::Deployer;
use tpc::cli::engine::{self, Observer};
use tpc::cli::nics;
use tpc::cli::settings::Flags;
use tpc::network::topology::Checker;
use tpc::place::Mode;
use tpc::scenario::{Absent, Judge};
use tpc::sim::Admission;
use tpc::target::LinkedProgram;

use crate::built::Built;
use crate::on_every_host;
use crate::support::needs;
use crate::support::nic::{self, Compiled, DPDK_NEEDS, Dpdk};
use crate::support::project::{Project, assert_has, repository};

pub fn trials() -> Vec<Trial> {
    let mut trials =
        crate::support::trials![needs DPDK_NEEDS; users_text_stays_text, wide_and_large_tables];
    trials.extend(crate::support::trials![a_report_too_long_for_dpdk_is_refused]);
    for folder in fs::read_dir(repository().join("examples")).unwrap().map(|it| it.unwrap().path())
    {
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        let Ok(property) = fs::read_to_string(folder.join(format!("{name}.tpc"))) else { continue };
        for (mode, on_dpdk) in
            [Mode::Hop, Mode::Edge].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let uses_int = fs::read_to_string(folder.join("tpc.toml")).unwrap().contains("\"int\"");
            let lacks_mode =
                if mode == Mode::Edge { property.contains("to_be_dropped") } else { uses_int };
            if lacks_mode {
                continue;
            }
            let (folder, flags) = (folder.clone(), Flags { mode: Some(mode), ..Flags::default() });
            let (engine, needs) =
                if on_dpdk { ("dpdk", DPDK_NEEDS) } else { ("simulated", &[][..]) };
            let name = format!("examples::{engine}::{name}::{mode:?}").to_lowercase();
            trials.push(needs::trial(name, needs, move || {
                run(on_every_host(&folder, flags), on_dpdk)
            }));
        }
    }
    trials
}

/// DPDK must agree with the simulated NIC, and a NIC with no program of its own with the model.
fn run(Built { mut session, project, .. }: Built, on_dpdk: bool) {
    let (topology, mut deployer) = (&project.topology, Deployer::new(&project));
    let scenarios = project.scenarios(&mut session, Absent::Refused);
    let scenarios = scenarios.unwrap_or_else(|_| panic!("{}", session.cx.render()));
    let (cx, mut compiled) = (&mut session.cx, HashMap::new());
    for scenario in scenarios.iter().filter(|it| project.mode_for(it).is_some()) {
        let deployment = deployer.for_scenario(cx, scenario);
        let deployment = deployment.unwrap_or_else(|_| panic!("{}", cx.render()));
        let (check, manifest) =
            (deployment.host_check.as_ref().unwrap(), deployment.manifest.as_ref().unwrap());
        let mut network = deployer.simulate(cx, &deployment).unwrap();
        let hosts =
            topology.checkers.iter().zip(&deployment.nics).filter(|it| it.0.kind == Checker::Pna);
        for (host, setup) in hosts {
            let mut run: nic::Run = Box::new(nic::judging(
                nics::filter(topology, check, host, setup.as_ref().unwrap()).unwrap(),
            ));
            if host.program.is_none() {
                run = Box::new(nic::twins(run, nic::model(check, host.switch)));
            }
            if on_dpdk {
                let mut files = deployment.host_files.to_vec();
                let script = own_script(host.program.is_some(), &mut files);
                let texts: Vec<String> = files.iter().map(|it| it.text.clone()).collect();
                let files = Rc::clone(
                    compiled.entry(texts).or_insert_with(|| Compiled::new(&files).unwrap()),
                );
                let (entry, mut dpdk) = (manifest.hosts[&host.name].clone(), None);
                let on_dpdk = move |frame: &mut Vec<u8>| {
                    let scripts: Vec<&str> =
                        script.into_iter().chain([&entry.entries[..]]).collect();
                    dpdk.get_or_insert_with(|| Dpdk::start(&files, &entry.program, &scripts))
                        .receive(frame)
                };
                run = Box::new(nic::twins(on_dpdk, run));
            }
            let report_port = topology.switches[host.switch].report_port;
            let filter = move |frame: &mut Vec<u8>, _| {
                let judgement = run(frame);
                Admission {
                    passes: judgement.passes,
                    report: judgement.report.map(|it| (report_port, it)),
                }
            };
            network.set_filter(host.switch, host.port.unwrap(), Box::new(filter));
        }
        let (observer, modes) = (Observer::new(topology, &deployment), deployment.modes());
        for send in &scenario.sends {
            let mut judge = Judge::new(send, topology, &modes);
            for _ in 0..send.count {
                let emissions = engine::simulate_packet(cx, &mut network, (send.host, &send.frame));
                judge.observe(observer.observe(send.host, &emissions));
            }
            assert_eq!(judge.failure().map(|it| it.render(&cx.sources, false)), None);
        }
    }
}

/// Adds what the owner of `examples/nic-pna/filter.p4` loads into DPDK, by the table's usual name.
fn own_script(is_wanted: bool, files: &mut Vec<LinkedProgram>) -> Option<&'static str> {
    let texts = [
        ("own.cli", "pipeline PIPELINE0 table closed_ports add own.txt"),
        ("own.txt", "match 23 action refuse"),
    ];
    files.extend(
        texts.map(|(name, text)| LinkedProgram { file_name: name.into(), text: text.into() }),
    );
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
    run(on_every_host(project.folder(), Flags::default()), true);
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
    run(on_every_host(project.folder(), Flags::default()), true);
}

fn a_report_too_long_for_dpdk_is_refused() {
    let project = Project::example("slicing");
    let reports = (0..30).map(|n| format!("if (%hdr.ports.src == {n}) report(%hdr.ipv4.src);\n"));
    project.write("slicing.tpc", format!("check {{\n{}}}", String::from_iter(reports)));
    let said = project.run("compile --target pna", 2).err;
    assert_has(&said, "bytes on a PNA NIC");
    assert_has(&said, "slicing.tpc:");
}
