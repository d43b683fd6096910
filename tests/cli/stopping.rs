//! A run that fails or is stopped while it writes leaves all of its output, or none.

use std::fs;
use std::process::{Command, Stdio};

use super::compile::FOLDERS;
use crate::support::project::Output;
use crate::support::project::{Project, assert_has, contents};

/// Runs `tpc` where no file can grow past a few hundred bytes, as on a full disk.
fn with_no_room(project: &Project, arguments: &str) {
    let mut shell = project.command_line("sh -c");
    shell.arg(format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {arguments}"));
    assert_has(&Output::of(shell.arg(env!("CARGO_BIN_EXE_tpc")), 2).err, "cannot write");
}

fn entries(project: &Project, folder: &str) -> usize {
    fs::read_dir(project.path(folder)).unwrap().count()
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        a_full_disk_changes_nothing,
        a_signal_while_compile_writes_leaves_the_old_files_or_the_new,
    ]
}

fn a_full_disk_changes_nothing() {
    let project = Project::example("slicing");
    project.run("compile", 0);
    project.run("sim --html run.html", 0);
    let all = || ["", "build"].map(|it| (contents(&project.path(it)), entries(&project, it)));
    let before = all();
    for arguments in [
        "compile --mode edge",
        "compile -o new/deep/folder",
        "sim --mode edge --html run.html",
        "plan --html pages/plan.html",
        "init new/project",
    ] {
        with_no_room(&project, arguments);
        assert!(all() == before, "{arguments}");
    }
}

fn a_signal_while_compile_writes_leaves_the_old_files_or_the_new() {
    let project = Project::example("slicing");
    // Many files take long enough to write.
    let switches: Vec<String> =
        (1..=400).map(|n| format!("{{\"id\": {n}, \"leaf\": true}}")).collect();
    project.write("routed.json", format!("{{\"topology\": [{}]}}", switches.join(",")));
    let outputs = ["edge", "hop"].map(|mode| {
        project.run(&format!("compile --mode {mode}"), 0);
        contents(&project.path("build"))
    });
    let mut compile = project.command("compile --mode edge");
    let mut child = compile.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut has_ended = false;
    while !has_ended && entries(&project, "build") == outputs[1].len() + FOLDERS {
        has_ended = child.try_wait().unwrap().is_some();
    }
    if !has_ended {
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    }
    let status = child.wait().unwrap().code();
    assert!(matches!(status, Some(0 | 130)), "{status:?}");
    let expected = &outputs[usize::from(status == Some(130))];
    assert!(contents(&project.path("build")) == *expected);
    assert_eq!(entries(&project, "build"), expected.len() + FOLDERS);
}
