//! The code blocks of `docs/language.md`.
//!
//! A `tpc` block compiles with nothing said. In `tpc,error` and `tpc,warning` blocks, comments give
//! every diagnostic. In a `tpc,run` block, a comment gives the value of each `report`. A block
//! whose first line is `// NAME.tpc` is a file that the others may import.

use libtest_mimic::Trial;
use tpc::lang::library;
use tpc::monitor::{Monitor, Scalar, Type, Value};
use tpc::source::MemoryLoader;

use super::check_among;
use super::meaning::Network;
use crate::support::needs;

const MANUAL: &str = include_str!("../../docs/language.md");

/// Each block's kind and text.
fn blocks() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANUAL.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn file_name(source: &str) -> Option<&str> {
    source.lines().next()?.strip_prefix("// ").filter(|name| name.ends_with(".tpc"))
}

pub fn trials() -> Vec<Trial> {
    let trials = blocks().zip(1..).filter(|((_, source), _)| file_name(source).is_none());
    let trials = trials.map(|((kind, source), number)| {
        needs::trial(format!("language::manual::block_{number}"), &[], move || {
            run(kind.trim(), source)
        })
    });
    trials.chain(crate::support::trials![lists_the_library]).collect()
}

fn lists_the_library() {
    let folder = crate::support::project::repository().join("library");
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), library::ENTRIES.len());
    for entry in library::ENTRIES {
        let (_, heading) = entry.text.split_once("\nproperty ").unwrap();
        let (name, rest) = heading.split_once('(').unwrap();
        let parameters = rest.split_once(')').unwrap().0.split(", ");
        let parameters = Vec::from_iter(parameters.filter_map(|it| it.rsplit(' ').next()));
        assert_eq!(name, entry.name);
        assert!(MANUAL.contains(&format!("| `{name}({})` |", parameters.join(", "))), "{name}");
    }
}

fn run(kind: &str, source: &str) {
    let comments: Vec<&str> =
        source.lines().filter_map(|line| Some(line.split_once("// ")?.1)).collect();
    let files = blocks().filter_map(|(_, text)| Some((file_name(text)?, text)));
    let files = files.fold(MemoryLoader::default(), |all, (name, text)| all.with(name, text));
    let (mut monitors, diagnostics) = check_among(source, &files);
    let is_title = |line: &&str| line.starts_with("error") || line.starts_with("warning");
    match kind {
        "tpc" => assert_eq!(diagnostics, ""),
        "tpc,error" | "tpc,warning" => {
            assert!(!comments.is_empty());
            assert_eq!(diagnostics.lines().filter(is_title).collect::<Vec<_>>(), comments);
        }
        "tpc,run" => assert_eq!(reported(monitors.pop().expect(&diagnostics)), comments),
        _ => panic!("a block of unknown kind `{kind}`"),
    }
}

fn reported(monitor: Monitor) -> Vec<String> {
    let mut network = Network::of(monitor);
    let fired = network.send(&[1, 2, 3]).into_iter().flat_map(|outcome| outcome.fired);
    let shown = fired.map(|fired| {
        match (&fired.values[0], network.monitor.alerts[fired.alert.0].values[0].value.ty) {
            (Value::Scalar(value), Type::Scalar(Scalar::Bool)) => (*value == 1).to_string(),
            (Value::Scalar(value), _) => value.to_string(),
            (Value::List(items), _) => format!("{items:?}"),
        }
    });
    shown.collect()
}
