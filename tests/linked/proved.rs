//! The generated code of the examples and of the tutorials' solutions is proved.

use std::process::Command;

use libtest_mimic::Trial;
use tpc::place::Mode;

use crate::support::built::{examples, tna_program};
use crate::support::generate::setting;
use crate::support::needs;
use crate::support::project::{Output, Project, repository};

/// Between them they have codes, lists, sensors, clocks, drops, hosts that check, and hosts that choose
/// any port.
const USUAL: [&str; 6] = [
    "slicing::hop::tofino",
    "loops::hop::tofino",
    "vlan-isolation::edge::bmv2",
    "flowlets::hop::bmv2",
    "fast-reroute::hop::tofino",
    "host-xdp::hop::bmv2",
];

/// Each exercise, and its topology's folder.
const EXERCISES: [(&str, &str); 11] = [
    ("basic", "pod-topo"),
    ("basic_tunnel", ""),
    ("calc", ""),
    ("ecn", ""),
    ("firewall", "pod-topo"),
    ("link_monitor", "pod-topo"),
    ("load_balance", ""),
    ("mri", ""),
    ("multicast", "sig-topo"),
    ("qos", ""),
    ("source_routing", ""),
];

pub fn trials() -> Vec<Trial> {
    let (is_sweep, mut trials) = (setting("TPC_LINKED", 0) > 0, Vec::new());
    for (case, folder, mode) in examples() {
        let example = folder.file_name().unwrap().to_string_lossy().into_owned();
        let tofino = tna_program(&example).map(|it| ("tofino", Some(repository().join(it))));
        for (target, program) in [("bmv2", None)].into_iter().chain(tofino) {
            let (name, folder) = (format!("{case}::{target}"), folder.clone());
            let is_run = is_sweep || USUAL.contains(&&name[..]);
            let trial = Trial::test(format!("linked::examples::{name}"), move || {
                let out = Project::empty();
                let mut command = verify(&out, mode);
                command
                    .arg(&folder)
                    .args(program.iter().flat_map(|it| ["--p4".as_ref(), it.as_os_str()]));
                is_proved(&mut command);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(!is_run));
        }
    }
    for (exercise, topology) in EXERCISES {
        for mode in [Mode::Hop, Mode::Edge] {
            let name = format!("linked::tutorials::{exercise}::{mode:?}").to_lowercase();
            let needs = [needs::repository("p4lang/tutorials")];
            let trial =
                needs::trial(name, &[&needs[0]], move || tutorial(exercise, topology, mode));
            let is_run = is_sweep || (exercise, mode) == ("basic", Mode::Edge);
            trials.push(if is_run { trial } else { trial.with_ignored_flag(true) });
        }
    }
    trials
}

fn verify(out: &Project, mode: Mode) -> Command {
    let mode = if mode == Mode::Hop { "hop" } else { "edge" };
    out.command(&format!("verify --linked --mode {mode} --format json -o ."))
}

/// The property itself need not hold.
fn is_proved(command: &mut Command) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(!out.is_empty(), "{err}");
    let linked = &Output { out, err }.json()["linked"];
    let claims = linked["claims"].as_array().unwrap();
    assert!(claims.len() == 3 && claims.iter().all(|it| it["answer"] == "holds"), "{linked:#}");
}

/// One switch is in another slice, so that packets are rejected too.
fn tutorial(exercise: &str, topology: &str, mode: Mode) {
    let folder = needs::corpus().unwrap().join("p4lang/tutorials/exercises").join(exercise);
    let (out, topology) = (Project::empty(), folder.join(topology).join("topology.json"));
    let other =
        if std::fs::read_to_string(&topology).unwrap().contains("\"s3\"") { "s3" } else { "s1" };
    out.write(
        "values.toml",
        format!("default.switch_slice = 1\nswitches.{other}.switch_slice = 2\n"),
    );
    let mut command = verify(&out, mode);
    command.arg(repository().join("tests/bmv2/inputs/slices/slice-every-hop.tpc"));
    command.arg("--p4").arg(folder.join(format!("solution/{exercise}.p4")));
    command.arg("--topology").arg(topology).args(["--values", "values.toml"]);
    is_proved(&mut command);
}
