//! Warnings about flags and files that a run takes, but that have no effect on it.
//!
//! Commands share their flags, so that one set serves a whole script. Flags go by their clap ids.

use std::path::PathBuf;

use clap::ArgMatches;
use clap::parser::ValueSource;

use crate::host::Disk;
use crate::project::{PathKind, Settings};
use crate::source::Diagnostic;

const SOURCES: &[&str] = &["p4", "include", "define", "values", "target"];
const FRAMING: &[&str] = &["ether_type", "encapsulation"];
const PLACEMENT: &[&str] = &["mode", "telemetry", INT];
const ROLLOUT: &[&str] = &["rollout", "report_rate"];
const ACCESS: &[&str] = &["role", "tls_ca", "tls_cert", "tls_key", "tls_server_name"];
const CONNECTION: &[&str] = &["given", "protocol", "election_id", "timeout"];
const READING: &[&str] = &["given", "protocol", "build"];
/// Stands for every flag whose id starts with it.
const INT: &str = "int_";

/// Flags and files that have no effect, and why.
pub struct Unused {
    flags: &'static [&'static [&'static str]],
    files: &'static [PathKind],
    why: &'static str,
}

const fn flags(flags: &'static [&'static [&'static str]], why: &'static str) -> Unused {
    Unused { flags, files: &[], why }
}

const fn files(files: &'static [PathKind], why: &'static str) -> Unused {
    Unused { flags: &[], files, why }
}

pub const ONE_PROGRAM: Unused = Unused {
    flags: &[&["values", "target", "max_hops"], READING, ACCESS, FRAMING, PLACEMENT],
    files: &[],
    why: "one program is checked, with nothing linked into it",
};
pub const NOT_LIVE: Unused = flags(&[READING, ACCESS], "it needs `--live`");
const WITHOUT_INT: Unused = flags(&[&[INT]], "it needs `--telemetry int`");
const WITH_INT: Unused = flags(&[&["ether_type"]], "INT is marked by its UDP port");
const WITHOUT_PROPERTY: Unused = flags(&[FRAMING, PLACEMENT, ROLLOUT], "no property is given");
const WITHOUT_STATICS: Unused = flags(&[&["values"]], "no property or invariant is given");
const WITHOUT_PROGRAM: Unused = flags(&[&["include", "define"]], "no P4 program is given");
const AS_BUILT: Unused = Unused {
    flags: &[SOURCES, &["max_hops"], FRAMING, PLACEMENT, ROLLOUT],
    files: &[PathKind::Property, PathKind::Program],
    why: "the build is taken as the output folder has it",
};
const ONLY_TOPOLOGY: Unused = Unused {
    flags: &[&["include", "define", "values", "target", "max_hops"], FRAMING, PLACEMENT, ROLLOUT],
    files: &[PathKind::Property],
    why: "only the topology is read",
};
const WITHOUT_SWITCHES: Unused = flags(&[CONNECTION, ACCESS], "no switch is contacted");
const NO_CHOICE: Unused = flags(&[&["only"]], WITHOUT_SWITCHES.why);
const NO_TOPOLOGY: Unused = flags(&[&["topology"]], WITHOUT_SWITCHES.why);
const READ_ONLY: Unused = flags(&[&["election_id", "role"]], "nothing is written to a switch");
const NO_OUTPUT: Unused = flags(&[&["output"]], "nothing is written to a folder");
const NO_ROLLOUT: Unused = flags(&[ROLLOUT], "a rollout changes nothing that this command says");
const NOT_LINKED: Unused = flags(&[FRAMING, PLACEMENT, ROLLOUT], "no property is linked");
const NO_SCENARIOS: Unused = files(&[PathKind::Scenarios], "no scenario is run");
const NO_INVARIANTS: Unused =
    files(&[PathKind::Invariants], "`verify` and `cover` decide invariants");
const NO_PACKET_TESTS: Unused = files(&[PathKind::PacketTest], "only `tpc test` runs it");

/// A subcommand, and its arguments as they were typed.
pub struct Invocation {
    command: clap::Command,
    matches: ArgMatches,
    warned: Vec<String>,
}

impl Invocation {
    pub fn new(cli: &clap::Command, matches: &ArgMatches) -> Option<Invocation> {
        let (name, matches) = matches.subcommand()?;
        let command = cli.find_subcommand(name)?.clone();
        Some(Invocation { command, matches: matches.clone(), warned: Vec::new() })
    }

    /// Each flag that was given: its id, and its spelling.
    fn given(&self) -> impl Iterator<Item = (&str, String)> {
        self.command.get_arguments().filter_map(|flag| {
            let id = flag.get_id().as_str();
            let long = flag.get_long().map(|it| format!("--{it}"));
            let spelling = long.or(flag.get_short().map(|it| format!("-{it}")))?;
            let is_given = self.matches.try_contains_id(id).is_ok_and(|it| it)
                && self.matches.value_source(id) == Some(ValueSource::CommandLine);
            is_given.then_some((id, spelling))
        })
    }

    fn has(&self, flag: &str) -> bool {
        self.given().any(|(id, _)| id == flag)
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.matches.try_get_many::<PathBuf>("paths").ok().flatten().into_iter().flatten()
    }

    /// In order of the reasons' weight, since only the first is told.
    pub fn unused(&self, settings: &Settings) -> Vec<Unused> {
        let name = self.command.get_name();
        let mut unused = match name {
            "check" => vec![NOT_LINKED, NO_OUTPUT, NO_SCENARIOS],
            "topology" => vec![ONLY_TOPOLOGY, NO_OUTPUT, NO_SCENARIOS],
            "compile" | "up" => vec![NO_SCENARIOS],
            "plan" => vec![NO_ROLLOUT, NO_OUTPUT, NO_SCENARIOS],
            "sim" if self.has("send") => vec![NO_SCENARIOS],
            "sim" => vec![flags(&[&["output"]], "it needs `--send`")],
            "test" if settings.scenarios.is_empty() => {
                vec![NO_OUTPUT, flags(&[&["topology"]], "a packet test runs on one switch")]
            }
            "test" => vec![NO_OUTPUT],
            "verify" => {
                let scenarios = files(&[PathKind::Scenarios], "it needs `--scenario`");
                let all = [("linked", NO_ROLLOUT), ("scenario", scenarios)];
                all.into_iter().filter(|it| !self.has(it.0)).map(|it| it.1).collect()
            }
            "cover" | "snapshot" => Vec::new(),
            "suggest" if self.has("live") => vec![NO_SCENARIOS],
            "suggest" => {
                vec![NO_SCENARIOS, files(&[PathKind::Property], "it writes properties of its own")]
            }
            "explain" => vec![NO_SCENARIOS],
            "sla" => vec![NOT_LINKED, files(&[PathKind::Property], "no property is linked")],
            "deploy" if self.has("as_built") && self.has("follow") => vec![AS_BUILT, NO_SCENARIOS],
            "deploy" if self.has("as_built") => {
                vec![AS_BUILT, WITHOUT_SWITCHES, NO_TOPOLOGY, NO_SCENARIOS]
            }
            "deploy" => vec![NO_SCENARIOS],
            "watch" if self.has("stream") => vec![AS_BUILT, NO_SCENARIOS],
            "watch" if self.has("capture") => {
                vec![AS_BUILT, WITHOUT_SWITCHES, NO_CHOICE, NO_SCENARIOS]
            }
            "watch" | "counters" => vec![AS_BUILT, READ_ONLY, NO_SCENARIOS],
            _ => return Vec::new(),
        };
        // `sla` takes a lone `.toml` for its traffic.
        let has_other_traffic = name == "sla" && self.has("traffic") && !self.has("scenario");
        let has_no_claim = settings.properties.is_empty() && settings.invariants.is_empty();
        let has_no_program = settings.p4.is_none()
            && settings.topology.is_none()
            && settings.packet_tests.is_empty();
        let conditional = [
            (has_other_traffic, NO_SCENARIOS),
            (!matches!(name, "check" | "verify" | "cover" | "snapshot"), NO_INVARIANTS),
            (name != "test", NO_PACKET_TESTS),
            (settings.properties.is_empty() && name != "suggest", WITHOUT_PROPERTY),
            (
                has_no_claim && !matches!(name, "verify" | "cover" | "sla" | "suggest"),
                WITHOUT_STATICS,
            ),
            (has_no_program, WITHOUT_PROGRAM),
            (settings.int.is_none(), WITHOUT_INT),
            (settings.int.is_some(), WITH_INT),
        ];
        unused.extend(conditional.into_iter().filter(|it| it.0).map(|it| it.1));
        unused
    }

    /// Only loading the topology shows whether any switch runs the program that was named.
    pub fn unread_program(&self, disk: &Disk) -> Option<Unused> {
        let flag = self.matches.try_get_one::<PathBuf>("p4").ok().flatten();
        let named = flag.or(self.paths().find(|it| PathKind::of(disk, it) == PathKind::Program))?;
        let loads_programs = !matches!(self.command.get_name(), "init" | "topology");
        let why = "the topology gives each switch a program of its own";
        let unused = Unused { flags: &[&["p4"]], files: &[PathKind::Program], why };
        (loads_programs && !disk.is_input(named)).then_some(unused)
    }

    pub fn warnings(&mut self, disk: &Disk, unused: &Unused) -> Vec<Diagnostic> {
        let is_unused = |id: &str| {
            unused.flags.concat().iter().any(|it| *it == id || *it == INT && id.starts_with(INT))
        };
        let flags = self.given().filter(|(id, _)| is_unused(id)).map(|(_, spelling)| spelling);
        let files = self.paths().filter(|it| unused.files.contains(&PathKind::of(disk, it)));
        let names = flags.chain(files.map(|it| it.display().to_string()));
        let names = Vec::from_iter(names.filter(|it| !self.warned.contains(it)));
        self.warned.extend(names.iter().cloned());
        let command = self.command.get_name();
        let title = |name| format!("`{name}` has no effect on this `tpc {command}`");
        names.iter().map(|it| Diagnostic::warning(title(it)).note(unused.why)).collect()
    }
}
