//! Linked programs under the real Tofino compiler. With `--nocapture` each test prints its figures.

mod fabric;
mod seeded;

use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Failed, Trial};
use tpc::arch::tna::Switch;
use tpc::driver::plan::fit::Fit;
use tpc::host::tofino::{self, COMPILER, Compiled};
use tpc::p4::{Options, Rewriter};

use crate::support::needs::{self};
use crate::support::project::{Project, assert_has};
use crate::support::rig::{Program, file};
use crate::support::{TEN, corpus_list, trials};
use tpc::host::Disk;

/// The examples beside the ten, and the most stages that each may add to its router.
const OTHERS: [(&str, usize); 6] = [
    ("valley-free", 3),
    ("service-chain", 5),
    ("black-hole", 3),
    ("load-balance", 5),
    ("latency-budget", 5),
    ("prefixes", 3),
];
const VARIANTS: [(&str, &str); 4] =
    [("tofino", "hop"), ("tofino2", "edge"), ("tofino", "edge"), ("tofino2", "hop")];
const PYTHON: &str = "python3";

/// Public programs that the Tofino compiler refuses as they are.
const REFUSED_UNLINKED: [&str; 2] = ["int_md_1_0.p4", "int_md_2_1.p4"];

pub fn trials() -> Vec<Trial> {
    let mut trials =
        trials![needs &[COMPILER, PYTHON]; awkward_programs_compile, plan_reports_the_fit];
    trials.extend(fabric::trials().into_iter().chain(seeded::trials()));
    trials.extend(trials![
        plan_says_when_it_cannot_measure,
        plan_explains_a_refusal,
        a_topology_mixes_targets
    ]);
    trials.extend(trials![needs &[PYTHON]; the_script_loads_through_the_client]);
    // A fit takes a minute, so each example has one by default, and they take turns at the variants.
    for (number, example) in TEN.into_iter().chain(OTHERS.map(|it| it.0)).enumerate() {
        let can_be_placed = |(_, mode): &(_, &str)| (example, *mode) != ("black-hole", "edge");
        let variants: Vec<_> = VARIANTS.into_iter().filter(can_be_placed).collect();
        for (turn, &(target, mode)) in variants.iter().enumerate() {
            let name = format!("linking::fitting::{target}::{mode}::{example}");
            let test = move || example_fits(example, target, mode);
            let trial = needs::trial(name, &[COMPILER, PYTHON], test);
            let is_usual = turn == number % variants.len();
            trials.push(if is_usual { trial } else { trial.with_ignored_flag(true) });
        }
    }
    let (name, tools) = ("linking::fitting::corpus", [COMPILER, PYTHON]);
    trials.extend(corpus_list::trials(name, &["tna"], &tools, slicing_fits));
    trials
}

/// Results are kept, since a large program takes minutes.
fn compile(program: &Program) -> Result<Compiled, String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(COMPILER);
    let (switch, text) =
        (Switch::of(&program.parsed.program).unwrap(), Rewriter::new(&program.parsed).finish());
    tofino::compile(&folder, &text, &switch).map_err(|error| error.notes.join("\n"))
}

fn alone(path: &Path, options: &Options) -> Result<Fit, String> {
    Ok(compile(&Program::load(&Disk::default(), path, options)?)?.fit)
}

/// The most that the named switches' programs take. Their scripts must agree with the schemas.
fn fit_of(project: &Project, switches: &[&str]) -> Fit {
    fit_in(project, "out", switches)
}

pub fn fit_in(project: &Project, folder: &str, switches: &[&str]) -> Fit {
    let manifest = project.manifest(folder);
    let fits = switches.iter().map(|&switch| {
        let [program, script] = ["program", "bfrt"]
            .map(|key| format!("{folder}/{}", manifest["switches"][switch][key].as_str().unwrap()));
        let linked = Program::from_text(&project.read(&program)).unwrap();
        let compiled = compile(&linked).unwrap_or_else(|said| panic!("{program}: {said}"));
        let said = project
            .run_line(&format!("{PYTHON} {script} --check {}", compiled.schema.display()), 0);
        assert_has(&said.out, "entries agree");
        compiled.fit
    });
    fits.reduce(Fit::max).unwrap()
}

fn show(subject: &str, base: Fit, fit: Fit) {
    let other_bits = |it: Fit| i64::from(it.tagalong_bits + it.mocha_and_dark_bits);
    println!(
        "{subject}: {} + {} stages, {} {:+} bits of normal containers, {} {:+} of others",
        base.stages,
        fit.stages - base.stages,
        base.normal_bits,
        i64::from(fit.normal_bits) - i64::from(base.normal_bits),
        other_bits(base),
        other_bits(fit) - other_bits(base),
    );
}

/// An example, with the TNA router in place of its own.
fn on_tofino(example: &str) -> (Project, PathBuf) {
    let project = Project::example(example);
    let router = if project.read("tpc.toml").contains("source-router") {
        "source-router.p4"
    } else {
        "router.p4"
    };
    project.edit("tpc.toml", router, &format!("tna-{router}"));
    let path = project.path(format!("tna-{router}"));
    (project, path)
}

fn example_fits(example: &str, target: &str, mode: &str) {
    let (project, router) = on_tofino(example);
    let generation = if target == "tofino" { "1" } else { "2" };
    let defines = vec![("__TARGET_TOFINO__".into(), Some(generation.into()))];
    let base = alone(&router, &Options { defines, ..Options::default() }).unwrap();
    project.run(&format!("compile --target {target} --mode {mode} -o out"), 0);
    let fit = fit_of(&project, &["s1", "s4"]);
    show(&format!("{example} {target} {mode}"), base, fit);
    let most = OTHERS.iter().find(|it| it.0 == example).map_or(3, |it| it.1);
    assert!(fit.stages <= base.stages + most, "it takes {} stages", fit.stages);
}

fn slicing() -> Project {
    Project::example("slicing")
}

/// Compiles an example's property into a program that has none of the example's tables.
fn compile_into(
    project: Project,
    path: &Path,
    options: &Options,
) -> (Project, std::process::Output) {
    let mut topology: serde_json::Value =
        serde_json::from_str(&project.read("routed.json")).unwrap();
    topology["switches"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|it| *it = serde_json::json!({}));
    project.write("bare.json", topology.to_string());
    let mut command = project.command("compile --topology bare.json -o out --p4");
    command.arg(path).args(options.include_dirs.iter().map(|it| format!("-I{}", it.display())));
    command.args(
        options
            .defines
            .iter()
            .map(|(name, value)| format!("-D{name}={}", value.as_deref().unwrap_or("1"))),
    );
    let output = command.output().unwrap();
    (project, output)
}

/// Why `tpc` must refuse to link slicing into a public program. Any other must link.
fn refusal(path: &Path, options: &Options) -> Option<&'static str> {
    if path.ends_with("tna_skeleton.p4") {
        return Some("a checker cannot be linked into this program");
    }
    let has_int = options.defines.iter().any(|(name, _)| name == "WITH_INT");
    let mirrors_much = ["int_mx.p4", "int_xd.p4"].iter().any(|name| path.ends_with(name));
    (mirrors_much || path.ends_with("fabric_tna.p4") && has_int)
        .then_some("a mirror's header would need")
}

fn slicing_fits(path: &Path, options: &Options) -> Result<Completion, Failed> {
    let (project, output) = compile_into(slicing(), path, options);
    let said = String::from_utf8_lossy(&output.stderr);
    if let Some(reason) = refusal(path, options) {
        assert_eq!(output.status.code(), Some(2), "{said}");
        assert_has(&said, reason);
        return Ok(Completion::Completed);
    }
    assert!(output.status.success(), "{said}");
    match alone(path, options) {
        Ok(base) => show(&path.display().to_string(), base, fit_of(&project, &["s1"])),
        Err(_) if REFUSED_UNLINKED.iter().any(|name| path.ends_with(name)) => {
            return Ok(Completion::ignored_with("the compiler refuses it unlinked"));
        }
        Err(said) => return Err(said.into()),
    }
    Ok(Completion::Completed)
}

fn awkward_programs_compile() {
    let relay = std::fs::read_to_string(file("linking/programs/tna-relay.p4")).unwrap();
    let second =
        "Pipeline(InParser(), In(), InDeparser(), OutParser(), Out(), OutDeparser()) other;";
    let folder = Project::empty();
    folder
        .write("two.p4", relay.replace("Switch(pipe)", &format!("{second}\nSwitch(pipe, other)")));
    for path in [
        folder.path("two.p4"),
        file("linking/programs/tna-busy.p4"),
        file("linking/programs/tna-split.p4"),
    ] {
        let (project, output) = compile_into(slicing(), &path, &Options::default());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(fit_of(&project, &["s1"]).stages <= 12);
    }
}

fn plan_reports_the_fit() {
    let rows =
        on_tofino("leaf-spine").0.run("plan --target tofino --format json", 0).json()["fit"].take();
    let [base, leaf] = [0, 1].map(|row| {
        (rows[row]["stages"].as_u64().unwrap(), rows[row]["phv_percent"].as_f64().unwrap())
    });
    assert!(rows[1]["program"] == "leaf.p4" && base.0 < leaf.0 && base.1 < leaf.1, "{rows}");
    for kind in ["normal_bits", "tagalong_bits"] {
        let [base, leaf] = [0, 1].map(|row| rows[row][kind].as_u64().unwrap());
        assert!(0 < base && base < leaf && leaf % 8 == 0, "{rows}");
    }
}

fn plan_says_when_it_cannot_measure() {
    let output =
        on_tofino("slicing").0.command("plan --target tofino2").env("PATH", "").output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), "Stages and PHV were not measured");
}

/// Against a stand-in for the compiler, which refuses whatever is linked.
fn plan_explains_a_refusal() {
    use std::os::unix::fs::PermissionsExt;
    let (project, _) = on_tofino("slicing");
    let script = "#!/bin/sh
        /bin/grep -q tpc_ program.p4 && echo 'error: PHV allocation was not successful' >&2 && exit 1
        /bin/mkdir out";
    project.write(format!("bin/{COMPILER}"), script);
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.path(format!("bin/{COMPILER}")), executable).unwrap();
    let output = project.command("plan").env("PATH", project.path("bin")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert_has(&said, "too few PHV containers for the program and the checker; use narrower types");
    assert_has(&said, "error: PHV allocation was not successful");
}

fn a_topology_mixes_targets() {
    let project = Project::example("slicing");
    for (switch, target) in [("s1", "tofino"), ("s4", "tofino2")] {
        let own = format!(r#""{switch}": {{"target": "{target}", "program": "tna-router.p4", "#);
        project.edit("routed.json", &format!(r#""{switch}": {{"#), &own);
    }
    for mode in ["hop", "edge"] {
        assert_has(&project.run(&format!("test --mode {mode}"), 0).out, "2 passed");
    }
    let switches = project.run("compile -o out --format json", 0).json()["switches"].take();
    assert_eq!(
        ["s1", "s2", "s4"].map(|it| switches[it]["target"].clone()),
        ["tofino", "bmv2", "tofino2"]
    );
    assert!(
        switches["s1"]["bfrt"] == "s1-bfrt.py" && switches["s2"]["commands"] == "s2-commands.txt"
    );
    project.edit("routed.json", r#""program": "tna-router.p4", "#, "");
    assert_has(&project.run("compile -o out", 2).err, "is not a program for `tofino`");
}

/// Against a stand-in for the vendor's client, which prints what it is given.
fn the_script_loads_through_the_client() {
    let (project, _) = on_tofino("isolation");
    project.run("compile -o out", 0);
    project.write("out/bfrt_grpc/client.py", include_str!("../programs/bfrt_client.py"));
    // Or the real client, where it is installed, would come first.
    project.write("out/bfrt_grpc/__init__.py", "");
    let said = project.run_line(&format!("{PYTHON} out/s1-bfrt.py switch:50052"), 0).out;
    let expected = [
        "$mirror.cfg $sid(value=470) $normal $direction(str_val=BOTH) $session_enable(bool_val=True) $ucast_egress_port(val=64)",
        "pipe.RouterIngress.routes hdr.ipv4.dst(value=167772417 prefix_len=32) RouterIngress.forward port(val=1)",
        "pipe.tpc_egress.tpc_reports.tpc_signature default tpc_egress.tpc_reports.tpc_sign tpc_switch_id(val=1)",
        "pipe.tpc_ingress.tpc_ingress_ports tpc_port(value=3) tpc_ingress.tpc_from_fabric",
    ];
    expected.iter().for_each(|line| assert_has(&said, line));
    let last = said.lines().rev().nth(1).unwrap();
    assert_has(last, "tpc_ingress_ports default tpc_ingress.tpc_from_edge");
}
