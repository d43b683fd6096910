//! The TPC front end and the evaluator.

mod corpus;
mod definitions;
mod diagnostics;
mod inference;
mod limits;
mod manual;
mod meaning;
mod prefixes;
mod reports;
mod slips;

use tpc::lang::{self, Environment, FieldError, FieldTypes, NoProgram, SwitchName};
use tpc::monitor::{Constant, Monitor, Scalar};
use tpc::source::{Context, MemoryLoader};

/// The monitor, if there is no error, and every diagnostic as text.
fn check_with(source: &str, fields: &dyn FieldTypes) -> (Option<Monitor>, String) {
    let mut cx = Context::default();
    let file = cx.sources.add("property.tpc", source);
    let monitor = lang::compile(&mut cx, file, "property", fields).ok();
    assert_eq!(monitor.is_none(), cx.error_count() > 0, "{source}");
    (monitor, cx.render())
}

fn check(source: &str) -> (Option<Monitor>, String) {
    check_with(source, &NoProgram)
}

/// Has two constants, and leaves each field's type to its use.
struct Constants;

impl FieldTypes for Constants {
    fn type_of(&self, _: &str) -> Result<Option<Scalar>, FieldError> {
        Ok(None)
    }

    fn constant(&self, path: &str) -> Result<Option<Constant>, FieldError> {
        Ok(match path {
            "TYPE_IPV4" => Some(Constant::Typed(0x0800, Scalar::Bits(16))),
            "Class.GOLD" => Some(Constant::Typed(2, Scalar::Bits(2))),
            _ => None,
        })
    }
}

/// Checks a file among others, with the switches `s1` to `s5`, `leaf-1` and the unchecked `hub`.
fn check_among(source: &str, others: &MemoryLoader) -> (Vec<Monitor>, String) {
    let names = ["s1", "s2", "s3", "s4", "s5", "leaf-1", "hub"].into_iter().zip(1..);
    let switches =
        names.map(|(name, id)| SwitchName { name: name.into(), id, is_checked: name != "hub" });
    let environment =
        Environment { fields: &Constants, switches: &Vec::from_iter(switches), loader: others };
    let mut cx = Context::default();
    let file = cx.sources.add("property.tpc", source);
    let compiled = lang::compile_file(&mut cx, file, "property", environment).ok();
    assert_eq!(compiled.is_none(), cx.error_count() > 0, "{source}");
    (compiled.map_or(Vec::new(), |it| it.monitors), cx.render())
}

fn compile(source: &str) -> Monitor {
    let (monitor, diagnostics) = check(source);
    monitor.unwrap_or_else(|| panic!("{diagnostics}"))
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [
        corpus::trials(),
        definitions::trials(),
        diagnostics::trials(),
        inference::trials(),
        limits::trials(),
        manual::trials(),
        meaning::trials(),
        prefixes::trials(),
        reports::trials(),
        slips::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
