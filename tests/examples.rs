//! Every example's scenarios, in each mode.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use libtest_mimic::Trial;

use crate::support::built::tna_program;

/// Those that read `to_be_dropped`.
const ONLY_EVERY_HOP: [&str; 2] = ["black-hole", "fast-reroute"];

/// Those that use standard INT.
const ONLY_AT_THE_EDGE: [&str; 1] = ["int-core"];

fn tpc(arguments: &[&str]) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tpc"));
    let command = command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments);
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn run_scenarios(example: &str, mode: &str, target: &str) {
    let folder = format!("examples/{example}");
    let mut arguments = vec!["test", &folder, "--mode", mode, "--format", "json"];
    let router = tna_program(example).filter(|_| !target.is_empty());
    arguments.extend(router.iter().flat_map(|router| ["--target", target, "--p4", router]));
    let (status, results, diagnostics) = tpc(&arguments);
    if mode == "edge" && ONLY_EVERY_HOP.contains(&example) {
        assert_eq!(status, Some(2), "{results}");
        assert!(diagnostics.contains("to_be_dropped"), "{diagnostics}");
        return;
    }
    assert_eq!(status, Some(0), "{results}{diagnostics}");
    assert!(!diagnostics.contains("warning"), "{diagnostics}");
    let results: serde_json::Value = serde_json::from_str(&results).unwrap();
    assert!(results["passed"].as_u64() >= Some(2) && results["skipped"] == 0, "{results}");
}

pub fn trials() -> Vec<Trial> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let index = fs::read_to_string(root.join("README.md")).unwrap();
    let mut trials = Vec::new();
    for folder in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
        if !folder.join("tpc.toml").exists() {
            continue;
        }
        let example = folder.file_name().unwrap().to_string_lossy().into_owned();
        assert!(index.contains(&format!("[{example}]")), "examples/README.md lacks {example}");
        let is_of_a_property = folder.join(format!("{example}.tpc")).exists();
        if !is_of_a_property && !folder.join("scenarios.toml").exists() {
            continue;
        }
        for mode in ["hop", "edge", "auto"] {
            if mode == "hop" && ONLY_AT_THE_EDGE.contains(&&example[..]) {
                continue;
            }
            let on_tofino = mode != "auto" && tna_program(&example).is_some();
            for target in
                ["", "tofino", "tofino2"].into_iter().filter(|it| it.is_empty() || on_tofino)
            {
                let (name, example) =
                    (format!("examples::{example}::{mode}::{target}"), example.clone());
                trials.push(Trial::test(name.trim_end_matches(':'), move || {
                    run_scenarios(&example, mode, target);
                    Ok(())
                }));
            }
        }
    }
    assert!(!trials.is_empty());
    trials
}
