//! What must hold whatever bytes a reader is given. The fuzzers in `.fuzz` call these too.
//!
//! No reader may panic, and each refusal must come with an error that can be shown. What a reader
//! accepts is handed on to the next step, and what that step writes must be readable in turn.

use std::path::Path;
use std::sync::LazyLock;
use std::{panic, thread};

use serde_json::json;
use tpc::backend::Manifest;
use tpc::cover::{evaluate, facts::Facts, language};
use tpc::network::entries::{self, Catalog, Command};
use tpc::network::topology::{Files, NamedPath, Switch, Topology};
use tpc::network::values::{Shape, Values};
use tpc::operate::TopologyNames;
use tpc::p4::{Options, Parsed, Rewriter};
use tpc::place::Mode;
use tpc::scenario::{Absent, Names};
use tpc::sim::{self, Executable};
use tpc::sla::performance::Performance;
use tpc::sla::traffic::Traffic;
use tpc::source::{Context, FileId, MemoryLoader, Reported, Span};
use tpc::verify::SymbolicInputs;
use tpc::verify::logic::{Solver, Watch};

use crate::support::rig::{self, Program, Rig};

const SLICING: &str = include_str!("../../examples/slicing/slicing.tpc");

pub static ROUTER: LazyLock<Program> =
    LazyLock::new(|| Program::read("../examples/common/router.p4"));
pub static TABLES: LazyLock<Program> = LazyLock::new(|| Program::read("programs/tables.p4"));
static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::new(&TABLES.parsed.program));
static EXECUTABLE: LazyLock<Executable> = LazyLock::new(|| rig::executable(&TABLES).unwrap());

static TOPOLOGY: LazyLock<Topology> = LazyLock::new(|| {
    let mut described: serde_json::Value =
        serde_json::from_str(include_str!("../../examples/common/routed.json")).unwrap();
    described["switches"].as_object_mut().unwrap().values_mut().for_each(|it| *it = json!({}));
    rig::topology(described)
});

/// A build whose reports hold a list, a code, an address and a boolean.
pub static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
    let property = "bit<32> first; bit<16>[3] seen;
        for switch in path {
            init { if (first_hop) first = @zone; }
            checker {
                seen.push(switch_id);
                if (first != @zone) report(\"moved\", first, seen, %hdr.ipv4.dst, last_hop);
            }
        }";
    Rig { values: json!({"default": {"zone": 7}}), ..Rig::new(&TOPOLOGY, &[&ROUTER], property) }
        .built()
        .manifest
});

/// Runs a target on the stack that the command has. Returns whether the input was accepted.
pub fn run(target: fn(&[u8]) -> bool, bytes: &[u8]) -> bool {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(tpc::driver::STACK_BYTES);
        let outcome = worker.spawn_scoped(scope, || target(bytes)).unwrap().join();
        outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

fn checked<T>(step: impl FnOnce(&mut Context) -> Result<T, Reported>) -> Option<T> {
    let mut cx = Context::default();
    let result = step(&mut cx);
    let said = cx.render();
    assert_eq!(result.is_err(), cx.error_count() > 0, "{said}");
    assert!(!said.contains(['\x1b', '\0']), "{said:?}");
    for (span, _) in cx.diagnostics.iter().flat_map(|it| &it.labels) {
        assert!(cx.sources.text(span.file).get(span.range()).is_some(), "{span:?} in {said}");
    }
    result.ok()
}

fn holding(bytes: &[u8]) -> MemoryLoader {
    MemoryLoader::default().with("input", bytes)
}

fn file(cx: &mut Context, bytes: &[u8]) -> Result<FileId, Reported> {
    cx.load(&holding(bytes), Path::new("input"), None)
}

/// Linking may be refused, but what it writes is P4.
fn link(rig: &Rig) {
    for linked in rig.compile().iter().flat_map(|build| &build.programs) {
        Program::from_text(&linked.text).unwrap_or_else(|said| panic!("{said}"));
    }
}

pub fn property(bytes: &[u8]) -> bool {
    let mut text = String::new();
    let monitor = checked(|cx| {
        let file = file(cx, bytes)?;
        text = cx.sources.text(file).to_owned();
        tpc::lang::compile(cx, file, "input", &tpc::lang::NoProgram)
    });
    let Some(monitor) = monitor else { return false };
    monitor.to_string();
    let mode = if bytes.len().is_multiple_of(2) { Mode::Hop } else { Mode::Edge };
    link(&Rig { mode, ..Rig::new(&TOPOLOGY, &[&ROUTER], &text) });
    true
}

/// Written out with no edits, a program loads by itself.
fn load_p4(loader: &MemoryLoader) -> Option<Parsed> {
    let parsed =
        checked(|cx| tpc::arch::load(cx, loader, Path::new("input"), &Options::default()))?;
    let again = Program::from_text(&Rewriter::new(&parsed).finish());
    let again = again.unwrap_or_else(|said| panic!("{said}"));
    assert_eq!(again.parsed.program.token_spans.len(), parsed.program.token_spans.len());
    Some(parsed)
}

pub fn p4(bytes: &[u8]) -> bool {
    let Some(parsed) = load_p4(&holding(bytes)) else { return false };
    let program = Program { parsed, commands: Vec::new() };
    Catalog::new(&program.parsed.program);
    if let Ok(executable) = rig::executable(&program) {
        sim::Switch::new(&executable).process(1, &bytes[..bytes.len().min(64)]);
        link(&Rig::new(&Topology::lone_switch(), &[&program], SLICING));
    }
    true
}

/// The input's first part stands in an annotation, which takes any tokens. What follows a form
/// feed is the file `other.p4`.
pub fn preprocessor(bytes: &[u8]) -> bool {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\x0c');
    let ending = b"\n) package Empty(); Empty() main;\n";
    let main = [b"@shown(\n", parts.next().unwrap_or_default(), ending].concat();
    load_p4(&holding(&main).with("other.p4", parts.next().unwrap_or_default())).is_some()
}

pub fn load_entries(bytes: &[u8], is_json: bool) -> Option<Vec<Command>> {
    checked(|cx| {
        let span = Span::new(cx.sources.add("topology", ""), 0..0);
        let mut switch = Switch::new("s1", 1);
        *(if is_json { &mut switch.runtime_json } else { &mut switch.cli_input }) =
            Some(NamedPath { path: "input".into(), span });
        entries::load(cx, &holding(bytes), &switch, &CATALOG)
    })
}

pub fn as_runtime_json(commands: &[Command]) -> String {
    entries::write_runtime_json(&mut Context::default(), commands, &CATALOG, "tables.p4")
}

/// Entries are written in both formats, and read back.
fn table_entries(bytes: &[u8], is_json: bool) -> bool {
    let Some(commands) = load_entries(bytes, is_json) else { return false };
    let written = entries::write_commands(&commands, &CATALOG);
    let again = load_entries(written.as_bytes(), false).unwrap_or_else(|| panic!("{written}"));
    assert_eq!(entries::write_commands(&again, &CATALOG), written);
    let json = as_runtime_json(&commands);
    assert!(load_entries(json.as_bytes(), true).is_some(), "{json}");
    let mut switch = sim::Switch::new(&EXECUTABLE);
    if commands.iter().all(|command| switch.apply(command).is_ok()) {
        switch.process(1, &[1; 64]);
    }
    true
}

pub fn commands(bytes: &[u8]) -> bool {
    table_entries(bytes, false)
}

pub fn runtime_json(bytes: &[u8]) -> bool {
    table_entries(bytes, true)
}

pub fn stf(bytes: &[u8]) -> bool {
    let ran = checked(|cx| {
        let file = file(cx, bytes)?;
        let script = sim::stf::parse(cx, file)?;
        let run = sim::stf::run(&TABLES.parsed.program, &script, &[]);
        for failure in run.map_err(|error| cx.error(error))?.failures {
            failure.render(&cx.sources, false);
        }
        Ok(())
    });
    ran.is_some()
}

pub fn report(bytes: &[u8]) -> bool {
    static NAMES: LazyLock<TopologyNames> =
        LazyLock::new(|| TopologyNames::new(&MANIFEST, &TOPOLOGY));
    let Ok(report) = MANIFEST.report.decode(bytes) else { return false };
    assert!(!report.fired.is_empty() && bytes.ends_with(&report.frame));
    tpc::packet::describe(&report.frame, Some(&ROUTER.parsed.program));
    let resolved = NAMES.resolve(report, 0);
    assert!(!resolved.lines().is_empty() && serde_json::to_string(&resolved).is_ok());
    true
}

pub fn topology(bytes: &[u8]) -> bool {
    let loader = holding(bytes).with("s1.txt", "").with("s1.json", "").with("s1.p4", "");
    let loaded = checked(|cx| Topology::load(cx, &loader, Path::new("input"), None, None));
    let Some(topology) = loaded else { return false };
    assert!((1..=255).contains(&topology.default_max_hops()));
    for end in topology.links.iter().flat_map(|link| link.ends) {
        assert!(!topology.name_of(end).contains(['/', '\n', ' ']));
    }
    true
}

/// Each of a few names is read as a static of another shape.
pub fn values(bytes: &[u8]) -> bool {
    let resolved = checked(|cx| {
        let values = Values::load(cx, &holding(bytes), Path::new("input"), None)?;
        let span = Span::new(cx.sources.add("property", ""), 0..0);
        let shapes = [
            ("slice", vec![], false, 8, None),
            ("wide", vec![], false, 128, None),
            ("list", vec![], false, 48, Some(3)),
            ("set", vec![9], true, 1, None),
            ("pairs", vec![32, 16], true, 1, None),
            ("dict", vec![32, 32], false, 16, Some(2)),
        ];
        values.warn_unused(cx, shapes.iter().map(|shape| shape.0));
        for (name, key_widths, is_set, width, capacity) in shapes {
            let prefixes = Vec::from_iter(key_widths.iter().position(|&width| width == 32));
            let shape =
                Shape { name: name.into(), key_widths, prefixes, is_set, width, capacity, span };
            let assignment = values.resolve(cx, &shape, &TOPOLOGY)?;
            let mut items = assignment.on(0).into_iter().flat_map(|it| it.values()).flatten();
            assert!(items.all(|item| u128::BITS - item.leading_zeros() <= width));
        }
        Ok(())
    });
    resolved.is_some()
}

pub fn scenario(bytes: &[u8]) -> bool {
    static ROUTES: LazyLock<Catalog> = LazyLock::new(|| Catalog::new(&ROUTER.parsed.program));
    let planted = checked(|cx| {
        let file = file(cx, bytes)?;
        let programs = &vec![Some(&ROUTER.parsed.program); TOPOLOGY.hosts.len()];
        let names = Names {
            topology: &TOPOLOGY,
            properties: &["slicing"],
            programs,
            absent: Absent::Refused,
        };
        for scenario in tpc::scenario::parse(cx, file, names)? {
            scenario
                .sends
                .iter()
                .for_each(|send| drop(tpc::packet::describe(&send.frame, programs[0])));
            for (switch, _) in scenario.changed_switches() {
                scenario.plant(cx, switch, &[], &ROUTES)?;
            }
        }
        Ok(())
    });
    planted.is_some()
}

pub fn invariants(bytes: &[u8]) -> bool {
    let facts = Facts::new(&TOPOLOGY, &[], &[], &Values::default()).unwrap();
    let questions = checked(|cx| {
        let file = file(cx, bytes)?;
        let statements = language::parse(cx, file)?;
        evaluate::questions(
            cx,
            &facts,
            &SymbolicInputs::new(Solver::Diagrams, &Watch::default()),
            &statements,
        )
    });
    questions.is_some()
}

/// The service-level example's topology and traffic, of which `bytes` take the place of one.
fn service_levels(replaced: &str, bytes: &[u8]) -> bool {
    let mut loader = MemoryLoader::default()
        .with("topology.json", include_str!("../../examples/sla/topology.json"))
        .with("traffic.toml", include_str!("../../examples/sla/traffic.toml"))
        .with("dpi-delays.txt", "900\n1200\n")
        .with(replaced, bytes);
    for routes in ["ovs1", "ovs2", "through"] {
        loader = loader.with(format!("routes/{routes}.txt"), "");
    }
    let read = checked(|cx| {
        let path = Path::new("topology.json");
        let (topology, files) =
            (Topology::load(cx, &loader, path, None, None)?, Files::new(&loader, path, None));
        let file = cx.load(&loader, Path::new("traffic.toml"), None)?;
        let traffic = Traffic::parse(cx, (file, &files), &topology)?;
        Performance::read(cx, &files, &topology, &traffic.classes).map(drop)
    });
    read.is_some()
}

pub fn traffic(bytes: &[u8]) -> bool {
    service_levels("traffic.toml", bytes)
}

pub fn performance(bytes: &[u8]) -> bool {
    service_levels("topology.json", bytes)
}
