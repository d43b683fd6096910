//! No command ignores a flag or a file in silence.

use std::collections::BTreeSet;

use crate::support::project::{Project, assert_has};

/// A use of each flag that commands share. Those of INT come without `--telemetry int`.
const SHARED: &str = "--p4=router.p4 -I. -DX --topology=routed.json --values=values.toml --mode=edge \
    --max-hops=6 --target=bmv2 --ether-type=0x9000 --encapsulation=prefix --rollout=monitor \
    --report-rate=5 --output=out --format=json --telemetry=tpc --int-port=9 --int-unknown=drop \
    --int-instructions=0x9000 --int-source-words=1 --int-mtu=999 --int-unchanged=hdr.ipv4.dst \
    --int-exempt=arp";

const SOURCES: &str = "--p4 -I -D --topology --values --max-hops --target --format";
const LINKING: &str = "--mode --ether-type --encapsulation --telemetry";
const ROLLOUT: &str = "--rollout --report-rate";
const BUILT: &str = "--topology --output --format";

/// Each command, and the shared flags that it acts on.
const COMMANDS: [(&str, &[&str]); 19] = [
    ("check", &[SOURCES]),
    ("topology", &["--p4 --topology --format"]),
    ("compile", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("plan", &[SOURCES, LINKING]),
    ("sim", &[SOURCES, LINKING, ROLLOUT]),
    ("sim --send=h1=sent.pcap", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("test", &[SOURCES, LINKING, ROLLOUT]),
    ("verify", &[SOURCES, LINKING, "--output"]),
    ("verify --assertions", &["--p4 -I -D --topology --output --format"]),
    ("cover", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("sla", &[SOURCES, "--output"]),
    ("up", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("deploy", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("watch --interface=none", &[BUILT]),
    ("watch --capture=sent.pcap", &[BUILT]),
    ("counters", &[BUILT]),
    ("snapshot", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("suggest", &[SOURCES, LINKING, ROLLOUT, "--output"]),
    ("explain r.jsonl", &[SOURCES, LINKING, ROLLOUT, "--output"]),
];

/// A project whose files are missing, so that each command stops before it reaches for a switch.
fn hollow() -> Project {
    let project = Project::empty();
    project.write(
        "tpc.toml",
        "properties = ['p.tpc']\np4 = 'p.p4'\ntopology = 't.json'\nscenarios = 's.toml'",
    );
    project
}

fn warned(project: &Project, arguments: &str, status: i32) -> BTreeSet<String> {
    let said = project.run(arguments, status).err;
    let names =
        said.lines().filter_map(|it| it.strip_prefix("warning: `")?.split_once("` has no effect"));
    names.map(|(name, _)| name.to_owned()).collect()
}

fn set(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(str::to_owned).collect()
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        each_command_warns_of_the_shared_flags_that_it_does_not_act_on,
        every_command_that_shares_flags_is_among_those_tried,
        flags_and_files_may_lose_their_effect_through_others,
        a_program_that_no_switch_runs_is_told_of,
    ]
}

fn each_command_warns_of_the_shared_flags_that_it_does_not_act_on() {
    let name = |flag: &str| flag.split_once('=').map_or(&flag[..2], |it| it.0).to_owned();
    let shared = BTreeSet::from_iter(SHARED.split_whitespace().map(name));
    for (command, used) in COMMANDS {
        let unused = &shared - &set(&used.join(" "));
        assert_eq!(warned(&hollow(), &format!("{command} {SHARED}"), 2), unused, "{command}");
        assert_eq!(warned(&hollow(), command, 2), set(""), "{command}");
    }
}

fn every_command_that_shares_flags_is_among_those_tried() {
    let project = Project::empty();
    let help = project.run("--help", 0).out;
    let listed =
        help.lines().skip_while(|it| *it != "Commands:").skip(1).take_while(|it| !it.is_empty());
    let commands = Vec::from_iter(listed.filter_map(|it| it[2..].split(' ').next()));
    assert!(commands.contains(&"counters"), "{help}");
    // A description that wraps goes on with spaces.
    for command in commands.into_iter().filter(|it| !it.is_empty()) {
        let shares = project.run(&format!("help {command}"), 0).out.contains("--max-hops");
        let is_tried = COMMANDS.iter().any(|it| it.0.split(' ').next() == Some(command));
        assert_eq!(shares, is_tried, "{command}");
    }
}

fn flags_and_files_may_lose_their_effect_through_others() {
    for (arguments, unused) in [
        ("compile --telemetry int --int-port 9 --ether-type 0x9000", "--ether-type"),
        ("compile a.inv a.toml a.stf a.tpc", "a.inv a.toml a.stf"),
        ("sim a.toml", ""),
        ("sim a.toml --send h1=sent.pcap", "a.toml"),
        ("test a.stf --topology t.json a.inv", "--topology a.inv"),
        ("verify a.toml a.inv --jobs 2", "a.toml"),
        ("verify a.toml --scenario x", ""),
        ("sla a.toml a.tpc", "a.tpc"),
        ("sla a.toml --traffic b.toml", "a.toml"),
        (
            "deploy --as-built --mode hop --protocol thrift --topology t.json a.tpc",
            "--mode --protocol --topology a.tpc",
        ),
        ("watch --capture sent.pcap --only s1 --timeout 1", "--only --timeout"),
        ("watch --stream --election-id 1 --only s1", ""),
        ("counters --election-id 1 --timeout 1 a.p4", "--election-id a.p4"),
    ] {
        assert_eq!(warned(&hollow(), arguments, 2), set(unused), "{arguments}");
    }
    let without_property =
        "sim --p4 a.p4 --topology t.json --mode hop --rollout off --values v.toml";
    assert_eq!(warned(&Project::empty(), without_property, 2), set("--mode --rollout --values"));
    assert_eq!(warned(&Project::empty(), "check a.tpc -I . -D X", 2), set("-I -D"));
}

fn a_program_that_no_switch_runs_is_told_of() {
    let project = Project::example("slicing");
    project.write("other.p4", project.read("router.p4"));
    assert_eq!(warned(&project, "check --p4 other.p4", 0), set(""));
    assert_has(&project.run("check --p4 other.p4 router.p4", 2).err, "is one too many");
    project.edit("routed.json", r#""cli_input""#, r#""program": "router.p4", "cli_input""#);
    assert_eq!(warned(&project, "check --p4 other.p4", 0), set("--p4"));
}
