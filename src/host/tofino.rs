//! Asking p4c's Tofino back end whether a program fits, and how much of the chip it takes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::{failure, find_program, fingerprint, scratch_folder, tell, was_interrupted};
use crate::arch::Architecture;
use crate::arch::tna::{Chip, Switch};
use crate::driver::plan::fit::{Fit, Fitter};
use crate::source::Diagnostic;

pub const COMPILER: &str = "p4c-barefoot";

pub struct Compiled {
    pub fit: Fit,
    /// The path of `bfrt.json`.
    pub schema: PathBuf,
    pub warnings: String,
}

/// The compiler on `PATH`, at work in a folder that goes with this value.
#[derive(Default)]
pub struct Compiler(Option<tempfile::TempDir>);

impl Fitter for Compiler {
    fn prepare(&mut self) -> Result<(), String> {
        find_program(COMPILER).ok_or(format!("`{COMPILER}` is not on PATH"))?;
        self.0 = Some(scratch_folder().map_err(|error| error.title)?);
        Ok(())
    }

    fn fit(&self, name: &str, text: &str, switch: &Switch) -> Option<Result<Fit, Diagnostic>> {
        let folder = self.0.as_ref().filter(|_| !was_interrupted())?;
        tell(&format!("fitting {name} with {COMPILER}"));
        Some(compile(folder.path(), text, switch).map(|it| it.fit))
    }
}

/// Compiles `text` under `folder`, unless that has been done there before.
pub fn compile(folder: &Path, text: &str, switch: &Switch) -> Result<Compiled, Diagnostic> {
    let (target, generation, phv_bits) = match switch.chip {
        Chip::Tofino1 => ("tofino", 1, 6144),
        Chip::Tofino2 => ("tofino2", 2, 5120),
    };
    let done = folder.join(format!("{:016x}", fingerprint((text, target))));
    if !done.exists() {
        let written = |cause| failure("write to", folder, cause);
        let draft = fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempdir_in(folder))
            .map_err(written)?;
        fs::write(draft.path().join("program.p4"), text).map_err(written)?;
        let architecture = if switch.architecture == Architecture::T2na { "t2na" } else { "tna" };
        let mut p4c = Command::new(COMPILER);
        p4c.args([
            "--target",
            target,
            "--arch",
            architecture,
            &format!("-D__TARGET_TOFINO__={generation}"),
        ]);
        p4c.args(["-g", "-o", "out", "--bf-rt-schema", "bfrt.json", "program.p4"]);
        let output = p4c.current_dir(&draft).stdin(Stdio::null()).output();
        let output = output.map_err(|cause| failure("run", Path::new(COMPILER), cause))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let from_error = said
                .lines()
                .skip_while(|line| !line.contains("error") && !line.contains("Compiler Bug"));
            return Err(Diagnostic::error(format!("{COMPILER} refuses it"))
                .note(from_error.take(8).collect::<Vec<_>>().join("\n")));
        }
        fs::write(draft.path().join("warnings"), output.stderr).map_err(written)?;
        // Another run may have finished the same program meanwhile.
        fs::rename(&draft, &done)
            .or_else(|cause| if done.exists() { Ok(()) } else { Err(written(cause)) })?;
    }

    let out = done.join("out");
    let pipes = fs::read_dir(&out).map_err(|cause| failure("read", &out, cause))?;
    let mut fit = Fit::default();
    for pipe in pipes.flatten().map(|entry| entry.path()).filter(|path| path.join("logs").is_dir())
    {
        let path = pipe.join("logs/phv.json");
        let phv: Phv =
            serde_json::from_str(&read(&path)?).map_err(|cause| failure("read", &path, cause))?;
        fit = fit.max(Fit {
            stages: stages(&read(&pipe.join("program.bfa"))?),
            phv_percent: (1e4 * phv.bits() as f64 / f64::from(phv_bits)).round() / 100.0,
            normal_bits: phv.occupied(&["normal"]),
            tagalong_bits: phv.occupied(&["tagalong"]),
            mocha_and_dark_bits: phv.occupied(&["mocha", "dark"]),
        });
    }
    Ok(Compiled { fit, schema: done.join("bfrt.json"), warnings: read(&done.join("warnings"))? })
}

fn read(path: &Path) -> Result<String, Diagnostic> {
    fs::read_to_string(path).map_err(|cause| failure("read", path, cause))
}

/// The assembly has a section such as `stage 3 egress:` for each stage in use.
fn stages(assembly: &str) -> usize {
    let numbers = assembly
        .lines()
        .filter_map(|line| line.strip_prefix("stage ")?.split(' ').next()?.parse::<usize>().ok());
    numbers.max().map_or(0, |last| last + 1)
}

#[derive(Deserialize)]
struct Phv {
    containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Container {
    container_type: String,
    bit_width: u32,
    slices: Vec<Slice>,
}

#[derive(Deserialize)]
struct Slice {
    slice_info: Bits,
}

#[derive(Deserialize)]
struct Bits {
    lsb: u32,
    msb: u32,
}

impl Phv {
    fn occupied(&self, kinds: &[&str]) -> u32 {
        let of_kind = self.containers.iter().filter(|it| kinds.contains(&&it.container_type[..]));
        of_kind.filter(|it| !it.slices.is_empty()).map(|it| it.bit_width).sum()
    }

    /// Fields that are never live together share bits, which count once.
    fn bits(&self) -> usize {
        let used = |container: &Container| {
            let bits = container.slices.iter().flat_map(|it| it.slice_info.lsb..=it.slice_info.msb);
            bits.collect::<BTreeSet<_>>().len()
        };
        self.containers.iter().map(used).sum()
    }
}
