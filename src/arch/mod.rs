//! What an architecture declares, and what its pipeline and externs mean.

mod declarations;
pub mod hash;
pub mod pna;
mod sharing;
pub mod tna;
pub mod v1model;

pub use sharing::{Sharing, applied_in_different_ways};

use std::fmt;
use std::path::Path;

use crate::p4::typed::{BlockId, Package, PackageValue, Program, TypeId};
use crate::p4::{self, Builtins, Parsed};
use crate::source::{Context, Diagnostic, Loader, Reported};
use declarations::{BMV2, DPDK, TOFINO_MACRO, TOFINO1, TOFINO2};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    V1model,
    Tna,
    T2na,
    Pna,
}

impl Architecture {
    /// Also checks that `main` holds the blocks of that architecture.
    pub fn of(program: &Program) -> Result<Architecture, Diagnostic> {
        match program.main.type_name.as_str() {
            "V1Switch" => v1model::Pipeline::of(program).map(|_| Architecture::V1model),
            "PNA_NIC" => pna::Nic::of(program).map(|_| Architecture::Pna),
            "Switch" => tna::Switch::of(program).map(|switch| switch.architecture),
            _ => Err(other_package(program, "`V1Switch`, Tofino's `Switch` or `PNA_NIC`")),
        }
    }
}

/// How a target settles what P4 leaves open, or departs from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bmv2,
    /// `setValid` keeps a header's fields, and a `select` that matches nothing is an error.
    Plain,
}

impl Dialect {
    pub fn of(program: &Program) -> Dialect {
        if program.main.type_name == "V1Switch" { Dialect::Bmv2 } else { Dialect::Plain }
    }
}

/// As p4c's `--arch` spells it.
impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Architecture::V1model => "v1model",
            Architecture::Tna => "tna",
            Architecture::T2na => "t2na",
            Architecture::Pna => "pna",
        })
    }
}

/// Reads and checks the P4 program at `path`, with the architectures' include files built in.
pub fn load(
    cx: &mut Context,
    loader: &dyn Loader,
    path: &Path,
    options: &p4::Options,
) -> Result<Parsed, Reported> {
    p4::parse(cx, loader, path, options, compiler(loader, path, options))
}

/// The compiler that a program is written for: the one that `-D` names, or else the one whose
/// architecture it includes.
fn compiler(loader: &dyn Loader, path: &Path, options: &p4::Options) -> &'static Builtins {
    match options.defines.iter().rfind(|(name, _)| name == TOFINO_MACRO) {
        Some((_, chip)) if chip.as_deref() == Some("2") => return &TOFINO2,
        Some(_) => return &TOFINO1,
        None => {}
    }
    for guess in [&BMV2, &TOFINO1, &TOFINO2] {
        let found = p4::scout(loader, path, options, guess);
        match found.architecture {
            Some("pna.p4") => return &DPDK,
            Some(file) if file == "t2na.p4" || file.starts_with("tofino2") => return &TOFINO2,
            Some(file) if file == "tna.p4" || file.starts_with("tofino1") => {
                return if guess.macros == TOFINO2.macros { &TOFINO2 } else { &TOFINO1 };
            }
            None if found.mentions(TOFINO_MACRO) => {}
            _ => break,
        }
    }
    &BMV2
}

fn other_package(program: &Program, expected: &str) -> Diagnostic {
    let main = &program.main;
    Diagnostic::error(format!("the package `{}` is not supported", main.type_name))
        .at(program.span(main.loc), format!("expected {expected}"))
}

/// The parsers and controls that a package is given.
fn blocks_of(package: &Package) -> Vec<BlockId> {
    let blocks = package.arguments.iter().filter_map(|argument| match argument.value {
        PackageValue::Block(block) => Some(block),
        _ => None,
    });
    blocks.collect()
}

/// The types of the headers and of the metadata, which follow the packet among a parser's parameters.
fn parser_structs(
    program: &Program,
    parser: BlockId,
    expected: &str,
) -> Result<(TypeId, TypeId), Diagnostic> {
    let at = |position: usize| {
        let parameter = program[parser].parameters.get(position);
        let variable =
            &program[parameter.ok_or_else(|| other_package(program, expected))?.variable];
        program.record(variable.ty).map(|_| variable.ty).ok_or_else(|| {
            let package = &program.main.type_name;
            Diagnostic::error(format!("`{package}` needs structs for its headers and metadata")).at(
                program.span(variable.loc),
                format!("this is `{}`", program.type_name(variable.ty)),
            )
        })
    };
    Ok((at(1)?, at(2)?))
}
