//! Every example's scenarios, in each mode.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use libtest_mimic::{Arguments, Trial};

/// Those that read `to_be_dropped`.
const ONLY_EVERY_HOP: [&str; 1] = ["black-hole"];

fn tpc(arguments: &[&str]) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tpc"));
    let command = command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments);
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn run_scenarios(example: &str, mode: &str) {
    let folder = format!("examples/{example}");
    let (status, results, diagnostics) =
        tpc(&["test", &folder, "--mode", mode, "--format", "json"]);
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

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let index = fs::read_to_string(root.join("README.md")).unwrap();
    let mut trials = Vec::new();
    for folder in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
        if !folder.join("tpc.toml").exists() {
            continue;
        }
        let example = folder.file_name().unwrap().to_string_lossy().into_owned();
        assert!(index.contains(&format!("[{example}]")), "examples/README.md lacks {example}");
        for mode in ["hop", "edge", "auto"] {
            let example = example.clone();
            trials.push(Trial::test(format!("{example}::{mode}"), move || {
                run_scenarios(&example, mode);
                Ok(())
            }));
        }
    }
    assert!(!trials.is_empty());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
