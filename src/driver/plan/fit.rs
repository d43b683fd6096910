//! Asking the real compiler how programs fit a Tofino.

use std::rc::Rc;

use serde::Serialize;

use super::refusal::explain;
use crate::arch::tna;
use crate::driver::build::{BuildOptions, Builder};
use crate::p4::Rewriter;
use crate::project::{Program, Project};
use crate::source::{Context, Diagnostic};

/// What a program takes of the chip. With several pipelines, the most that any takes.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Fit {
    pub stages: usize,
    /// The share of the bits of all containers, as in the compiler's own summary.
    pub phv_percent: f64,
    /// The whole width of each container in use that any instruction can write.
    pub normal_bits: u32,
    /// The same for those that only pass from the parser to the deparser, on Tofino 1.
    pub tagalong_bits: u32,
    /// The same for Tofino 2's, which can only be copied.
    pub mocha_and_dark_bits: u32,
}

impl Fit {
    /// The most that either takes.
    pub fn max(self, other: Fit) -> Fit {
        Fit {
            stages: self.stages.max(other.stages),
            phv_percent: self.phv_percent.max(other.phv_percent),
            normal_bits: self.normal_bits.max(other.normal_bits),
            tagalong_bits: self.tagalong_bits.max(other.tagalong_bits),
            mocha_and_dark_bits: self.mocha_and_dark_bits.max(other.mocha_and_dark_bits),
        }
    }
}

pub trait Fitter {
    /// Why it cannot be used, if it cannot.
    fn prepare(&mut self) -> Result<(), String>;

    /// Nothing once the user has asked for the run to end.
    fn fit(&self, name: &str, text: &str, switch: &tna::Switch) -> Option<Result<Fit, Diagnostic>>;
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Fits {
    Measured(Vec<Row>),
    NotMeasured { not_measured: String },
}

#[derive(Serialize)]
pub struct Row {
    pub program: String,
    pub target: &'static str,
    pub is_linked: bool,
    #[serde(flatten)]
    pub fit: Option<Fit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why a linked program was refused, and a way out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// Each Tofino program alone, and then as `tpc compile` would link it. None if there is none.
pub fn measure(cx: &mut Context, project: &Project, fitter: &mut dyn Fitter) -> Option<Fits> {
    let on_chip = |program: &Rc<Program>| {
        Some((Rc::clone(program), tna::Switch::of(&program.parsed.program).ok()?))
    };
    let mut programs = Vec::from_iter(project.programs.iter().filter_map(on_chip));
    let excuse = |why: String| Some(Fits::NotMeasured { not_measured: why });
    programs.first()?;
    if let Err(why) = fitter.prepare() {
        return excuse(why);
    }
    // The comparison has already said what cannot be built.
    let variation = BuildOptions { for_real_switches: true, ..BuildOptions::default() };
    let Some(deployment) = cx.quietly(|cx| Builder::new(project).link(cx, variation)) else {
        return excuse("the properties cannot be built".into());
    };
    for program in deployment.setups.iter().flatten().map(|setup| &setup.program) {
        if !programs.iter().any(|(known, _)| Rc::ptr_eq(known, program)) {
            programs.extend(on_chip(program));
        }
    }
    let mut refused_alone = Vec::new();
    let rows = programs.iter().map_while(|(program, switch)| {
        let name = program.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let text =
            program.linked_text.clone().unwrap_or_else(|| Rewriter::new(&program.parsed).finish());
        let fit = fitter.fit(&name, &text, switch)?;
        let said = |error: &Diagnostic| {
            [std::slice::from_ref(&error.title), &error.notes].concat().join(":\n")
        };
        let (error, is_linked) = (fit.as_ref().err().map(said), program.linked_text.is_some());
        refused_alone.extend((error.is_some() && !is_linked).then_some(program.device));
        let compiles_alone = !refused_alone.contains(&program.device);
        Some(Row {
            program: name,
            target: program.device.name(),
            is_linked,
            cause: error.as_ref().filter(|_| is_linked).map(|it| explain(it, compiles_alone)),
            error,
            fit: fit.ok(),
        })
    });
    Some(Fits::Measured(rows.collect()))
}
