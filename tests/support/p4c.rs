//! Runs the real P4 compiler for BMv2.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tpc::p4::Options;

pub const P4C: &str = "p4c-bm2-ss";

/// What p4c wrote, which lasts as long as this value.
pub struct Compiled {
    folder: TempDir,
    pub warnings: String,
}

impl Compiled {
    /// The file that `simple_switch` loads.
    pub fn json(&self) -> PathBuf {
        self.folder.path().join("program.json")
    }

    /// In text form. Only [`compile`] and [`compile_text`] ask for it.
    pub fn p4info(&self) -> String {
        fs::read_to_string(self.folder.path().join("p4info.txtpb")).unwrap()
    }
}

/// The error is what p4c said.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, String> {
    let folders = options.include_dirs.iter().map(|folder| format!("-I{}", folder.display()));
    let defines = options.defines.iter();
    let defines =
        defines.map(|(name, value)| format!("-D{name}={}", value.as_deref().unwrap_or("1")));
    run(path, |p4c, folder| {
        p4c.args(folders).args(defines).arg("--p4runtime-files").arg(folder.join("p4info.txtpb"));
    })
}

pub fn compile_text(text: &str) -> Result<Compiled, String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("linked.p4");
    fs::write(&path, text).unwrap();
    compile(&path, &Options::default())
}

/// With just these flags, so with no P4Info, which some programs cannot have.
pub fn compile_with(path: &Path, flags: &[&str]) -> Result<Compiled, String> {
    run(path, |p4c, _| {
        p4c.args(flags);
    })
}

fn run(path: &Path, add_flags: impl FnOnce(&mut Command, &Path)) -> Result<Compiled, String> {
    let mut compiled = Compiled { folder: TempDir::new().unwrap(), warnings: String::new() };
    let mut p4c = Command::new(P4C);
    add_flags(p4c.arg(path).arg("-o").arg(compiled.json()), compiled.folder.path());
    let output = p4c.output().unwrap();
    compiled.warnings = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(compiled) } else { Err(compiled.warnings) }
}
