//! The part of `tpc plan` that asks the real compiler how programs fit a Tofino.

use std::fmt;
use std::io::{self, Write};
use std::rc::Rc;

use serde::Serialize;

use super::Session;
use super::deployment::Deployer;
use super::project::{Program, Project, Variation};
use crate::arch::tna;
use crate::host::tofino::{self, COMPILER, Fit};
use crate::network::topology::Device;
use crate::p4::Rewriter;
use crate::source::Diagnostic;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Fits {
    Measured(Vec<Row>),
    NotMeasured { not_measured: String },
}

#[derive(Serialize)]
pub struct Row {
    program: String,
    target: &'static str,
    is_linked: bool,
    #[serde(flatten)]
    fit: Option<Fit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// Each Tofino program alone, and then as `tpc compile` would link it. None if there is none.
pub fn measure(session: &mut Session, project: &Project) -> Option<Fits> {
    let is_tofino = |program: &&Rc<Program>| program.device != Device::Bmv2;
    let mut programs: Vec<Rc<Program>> =
        project.programs.iter().filter(is_tofino).cloned().collect();
    let excuse = |why: String| Some(Fits::NotMeasured { not_measured: why });
    if programs.is_empty() {
        return None;
    } else if !tofino::is_installed() {
        return excuse(format!("`{COMPILER}` is not on PATH"));
    }
    // The comparison has already said what cannot be built.
    let known = session.cx.diagnostics.len();
    let variation = Variation { for_real_switches: true, ..Variation::default() };
    let deployment = Deployer::new(project).link(&mut session.cx, variation);
    session.cx.diagnostics.truncate(known);
    let Ok(deployment) = deployment else { return excuse("the properties cannot be built".into()) };
    for program in deployment.setups.iter().flatten().map(|setup| &setup.program).filter(is_tofino)
    {
        if !programs.iter().any(|known| Rc::ptr_eq(known, program)) {
            programs.push(Rc::clone(program));
        }
    }
    let folder = match crate::host::scratch_folder() {
        Ok(folder) => folder,
        Err(error) => return excuse(error.title),
    };
    let rows = programs.iter().take_while(|_| !crate::host::was_interrupted()).map(|program| {
        let name = program.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let _ = writeln!(io::stderr(), "fitting {name} with {COMPILER}");
        let text =
            program.linked_text.clone().unwrap_or_else(|| Rewriter::new(&program.parsed).finish());
        let compiled = tna::Switch::of(&program.parsed.program)
            .and_then(|it| tofino::compile(folder.path(), &text, &it));
        let said = |error: &Diagnostic| {
            [error.title.clone()]
                .into_iter()
                .chain(error.notes.clone())
                .collect::<Vec<_>>()
                .join(":\n")
        };
        Row {
            program: name,
            target: program.device.name(),
            is_linked: program.linked_text.is_some(),
            error: compiled.as_ref().err().map(said),
            fit: compiled.ok().map(|it| it.fit),
        }
    });
    Some(Fits::Measured(rows.collect()))
}

impl fmt::Display for Fits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let rows = match self {
            Fits::NotMeasured { not_measured } => {
                return writeln!(out, "Stages and PHV were not measured: {not_measured}.");
            }
            Fits::Measured(rows) => rows,
        };
        let title = format!("As fitted by {COMPILER}");
        let label =
            |row: &Row| format!("  {}{}", row.program, if row.is_linked { "" } else { ", alone" });
        let width = rows.iter().map(|row| label(row).len()).fold(title.len(), usize::max);
        writeln!(out, "\n{title:width$}  target   stages  PHV")?;
        rows.iter().try_for_each(|row| {
            write!(out, "{:width$}  {:7}  ", label(row), row.target)?;
            match row.fit {
                Some(Fit { stages, phv_percent }) => {
                    writeln!(out, "{stages:<6}  {phv_percent:.1}%")
                }
                None => writeln!(out, "{}", row.error.as_deref().unwrap_or_default()),
            }
        })
    }
}
