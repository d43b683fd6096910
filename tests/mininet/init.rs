//! `tpc init`.

use std::fs;

use libtest_mimic::{Failed, Trial};
use tempfile::TempDir;

use crate::needs::{self, CORPUS};
use crate::{copy_tree, expect, flooding, tpc};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::test("init::makes_a_working_project_and_replaces_nothing", makes_a_project),
        Trial::test("init::asks_which_of_several", asks_which_of_several),
        Trial::test("init::reads_p4app", reads_p4app),
        needs::trial("init::tutorials", &[CORPUS], tutorials),
    ]
}

fn makes_a_project() -> Result<(), Failed> {
    let (folder, _) = flooding();
    let folder = folder.path();
    expect(&mut tpc(folder, &["init"]), 0, "for bridge.p4 and topology.json");
    expect(&mut tpc(folder, &["sim"]), 0, "2 packets sent: 2 delivered");
    fs::remove_file(folder.join("tpc.toml"))?;
    fs::write(folder.join("slicing.tpc"), "mine")?;
    expect(&mut tpc(folder, &["init"]), 2, "slicing.tpc` exists");
    assert_eq!(fs::read_to_string(folder.join("slicing.tpc"))?, "mine");
    assert!(!folder.join("tpc.toml").exists());
    Ok(())
}

fn asks_which_of_several() -> Result<(), Failed> {
    let (folder, _) = flooding();
    let folder = folder.path();
    fs::copy(folder.join("bridge.p4"), folder.join("it's \"other\".p4"))?;
    expect(&mut tpc(folder, &["init"]), 2, "choose one with `--p4`");
    expect(&mut tpc(folder, &["init", "bridge.p4"]), 2, "is not a folder");
    expect(&mut tpc(folder, &["init", "missing", "--p4", "x.p4"]), 2, "is not a folder");
    fs::write(folder.join("Makefile"), "DEFAULT_PROG ?= it's \"other\".p4 # this one\r\n")?;
    expect(&mut tpc(folder, &["init"]), 0, "for it's \"other\".p4");
    expect(&mut tpc(folder, &["check"]), 0, "");
    Ok(())
}

fn reads_p4app() -> Result<(), Failed> {
    let (folder, _) = flooding();
    let folder = folder.path();
    fs::remove_file(folder.join("topology.json"))?;
    fs::create_dir(folder.join("src"))?;
    fs::rename(folder.join("bridge.p4"), folder.join("src/bridge.p4"))?;
    let p4app = r#"{"p4_src": "src/bridge.p4", "topology": {"assignment_strategy": "l2",
        "links": [["h1", "s1"], ["h2", "s1"]], "hosts": {"h1": {}, "h2": {}},
        "switches": {"s1": {"cli_input": "s1.txt"}}}}"#;
    fs::write(folder.join("p4app.json"), p4app)?;
    expect(&mut tpc(folder, &["init"]), 0, "for p4app.json");
    expect(&mut tpc(folder, &["sim"]), 0, "2 packets sent: 2 delivered");
    Ok(())
}

fn tutorials() -> Result<(), Failed> {
    let folder = TempDir::new()?;
    copy_tree(&needs::corpus().unwrap().join("p4lang/tutorials/exercises/basic"), folder.path());
    fs::copy(folder.path().join("solution/basic.p4"), folder.path().join("basic.p4"))?;
    expect(&mut tpc(folder.path(), &["init"]), 0, "for basic.p4 and pod-topo/topology.json");
    expect(&mut tpc(folder.path(), &["sim"]), 0, "12 packets sent: 12 delivered");
    Ok(())
}
