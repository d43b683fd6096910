//! The cases whose inputs are all in this repository. Each has a recording.

use std::fs;
use std::path::PathBuf;

use tpc::backend::Encapsulation;
use tpc::place::Mode;

use super::harness::{Case, repository};
use super::walks;

pub fn input(name: &str) -> PathBuf {
    repository().join("tests/bmv2/inputs").join(name)
}

pub fn all() -> Vec<Case> {
    let mut cases = examples();
    cases.push(Case {
        traffic: Some(Box::new(walks::traffic)),
        ..Case::new("walks", [input("walks")])
    });
    cases.push(Case::new("entries", [input("entries")]));
    cases.push(Case::new("bridged", [input("bridged")]));
    let mut prefixed = Case::new("prefix", [repository().join("examples/slicing")]);
    prefixed.flags.encapsulation = Some(Some(Encapsulation::Prefix));
    cases.push(prefixed);
    cases
}

fn examples() -> Vec<Case> {
    let folders = fs::read_dir(repository().join("examples")).expect("the examples are there");
    let mut folders: Vec<PathBuf> = folders.flatten().map(|entry| entry.path()).collect();
    // An example of a property is named after it. The others are about static checks.
    folders.retain(|it| it.join(it.file_name().unwrap_or_default()).with_extension("tpc").exists());
    // Its NIC runs a program of its own, which an unlinked network leaves out. `tests/pna` runs it.
    folders.retain(|folder| !folder.ends_with("nic-pna"));
    folders.sort();
    folders.into_iter().map(example).collect()
}

fn example(folder: PathBuf) -> Case {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let property =
        fs::read_to_string(folder.join(format!("{name}.tpc"))).expect("it has a property");
    let settings = fs::read_to_string(folder.join("tpc.toml")).expect("it is a project");
    let mut case = Case::new(format!("examples::{name}"), [folder]);
    if settings.contains("\"int\"") {
        case.modes = vec![Mode::Edge];
    }
    case.blur.telemetry = ["latency", "%meta.now"].iter().any(|it| property.contains(it));
    if property.contains("to_be_dropped") {
        case.modes = vec![Mode::Hop];
    }
    case
}
