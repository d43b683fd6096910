//! A project as a proof sees it: unlinked programs, their entries, and what hosts may send.

use crate::backend::ProgramFields;
use crate::driver::build::Builder;
use crate::driver::symbolic::Switches;
use crate::lang;
use crate::monitor::Monitor;
use crate::place::{ids_of, values_of};
use crate::project::{Project, switch_names};
use crate::scenario::{Absent, Scenario};
use crate::source::{Context, Diagnostic, Loader, MemoryLoader, Reported, Severity, all};
use crate::verify::SymbolicInputs;
use crate::verify::failures::Failures;
use crate::verify::logic::{Bit, Solver, Watch};
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::walk::{Net, Sender, Source};

/// The least that packets which loop are followed for.
const LOOP_LINKS: usize = 24;
/// An induction that closes at all seldom takes a tenth of this.
const INDUCTION_WORK: u64 = 1 << 26;

#[derive(Clone, Default)]
pub struct ProofOptions {
    /// Conditions on the packets that enter.
    pub assume: Vec<String>,
    /// Whether switches are taken as just started.
    pub idle: bool,
    /// How many fabric links may be down at once.
    pub failures: usize,
    /// The most threads to use. Zero is one.
    pub jobs: usize,
    /// Stops the proof, and tells how far it is.
    pub watch: Watch,
}

impl ProofOptions {
    /// The inputs of a network's proof.
    pub fn symbolic(&self) -> SymbolicInputs {
        self.symbolic_under(&self.watch)
    }

    /// The inputs of an induction, which may never close, and so has a budget.
    pub fn for_induction(&self) -> SymbolicInputs {
        self.symbolic_under(&self.watch.within(INDUCTION_WORK))
    }

    fn symbolic_under(&self, watch: &Watch) -> SymbolicInputs {
        let mut symbolic = SymbolicInputs::new(Solver::Diagrams, watch);
        symbolic.is_idle = self.idle;
        symbolic
    }
}

pub struct Subject {
    /// With a scenario's faults planted in its entries and values.
    pub project: Project,
    pub planted: Option<Scenario>,
    pub max_hops: u32,
    /// Of each, only the `when` counts.
    pub assumptions: Vec<Monitor>,
}

impl Subject {
    /// `scenario` names one of the project's whose faults are to be planted. Any `assume` replaces
    /// the project's own.
    pub fn new(
        cx: &mut Context,
        loader: &dyn Loader,
        mut project: Project,
        assume: &[String],
        scenario: Option<&str>,
    ) -> Result<Subject, Reported> {
        project.require_network(cx)?;
        let planted =
            scenario.map(|name| named_scenario(cx, loader, &project, name)).transpose()?;
        let mut builder = Builder::new(&project);
        let mut deployment = builder.unlinked(cx)?;
        if let Some(scenario) = &planted {
            deployment = deployment.planted(cx, scenario)?;
        }
        // The simulator refuses what BMv2 would, and its messages say why.
        builder.simulate(cx, &deployment)?;
        project.setups = deployment.setups;
        if let Some(scenario) = &planted {
            project.values.overlay(&scenario.values);
            project.settings.max_hops = scenario.max_hops.or(project.settings.max_hops);
        }
        let max_hops = project.max_hops();
        if !assume.is_empty() {
            project.settings.assume = assume.to_vec();
        }
        let conditions = project.settings.assume.iter();
        let assumptions = all(conditions.map(|it| condition(cx, &project, "assumption", it)))?;
        Ok(Subject { project, planted, max_hops, assumptions })
    }

    pub fn loop_links(&self) -> usize {
        LOOP_LINKS.max(2 * self.max_hops as usize)
    }

    pub fn switches(&self, cx: &mut Context) -> Result<Switches<'_>, Reported> {
        Switches::of(&self.project).map_err(|error| cx.error(error))
    }

    /// With up to `most` fabric links down.
    pub fn fallible_switches(
        &self,
        cx: &mut Context,
        most: usize,
    ) -> Result<Switches<'_>, Reported> {
        let [failures] = Failures::of([&self.project.topology], most);
        self.switches(cx)?.under(cx, &self.project, failures)
    }

    /// The monitors, with the values of their statics.
    pub fn properties<'m>(
        &self,
        cx: &mut Context,
        monitors: &'m [Monitor],
    ) -> Result<Vec<Property<'m>>, Reported> {
        let Project { values, topology, .. } = &self.project;
        all(monitors.iter().map(|monitor| {
            let statics = monitor.statics.iter().map(|it| {
                let given = values_of(cx, it, (values, topology), self.max_hops)?;
                Ok(given.unwrap_or_else(|| ids_of(topology)))
            });
            Ok(Property { monitor, statics: all(statics)? })
        }))
    }

    /// Every packet that each host may send. `sender` numbers the project's hosts.
    pub fn traffic<'a>(
        &self,
        cx: &mut Context,
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        sender: &Sender,
    ) -> Result<Vec<(Source, Bit)>, Reported> {
        let sent = self.admitted(symbolic, net, sender, &self.properties(cx, &self.assumptions)?);
        if !sent.iter().any(|(source, when)| !source.is_cpu() && symbolic.logic.may(*when)) {
            let error = Diagnostic::error("no host can send a packet that meets the assumptions");
            return Err(cx.error(error.note("anything would hold")));
        }
        Ok(sent)
    }

    /// The same, given the assumptions' values.
    pub fn admitted<'a>(
        &self,
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        sender: &Sender,
        assumptions: &[Property],
    ) -> Vec<(Source, Bit)> {
        net.prepare(symbolic);
        let sent = sender.share(symbolic, &net.sources(), Bit::TRUE);
        SymbolicChecker::new(symbolic, net, assumptions, self.max_hops).admitted(&sent)
    }
}

fn named_scenario(
    cx: &mut Context,
    loader: &dyn Loader,
    project: &Project,
    name: &str,
) -> Result<Scenario, Reported> {
    let mut scenarios = project.scenarios(cx, loader, Absent::Unjudged)?;
    let names: Vec<String> = scenarios.iter().map(|it| it.name.clone()).collect();
    let is_exact = names.iter().any(|it| it == name);
    scenarios.retain(|it| if is_exact { it.name == name } else { it.name.contains(name) });
    let title = match scenarios.len() {
        1 => return Ok(scenarios.remove(0)),
        0 => format!("no scenario's name contains `{name}`"),
        _ => format!("`{name}` is in the name of more than one scenario"),
    };
    Err(cx.error(names.into_iter().fold(Diagnostic::error(title), Diagnostic::note)))
}

/// A monitor whose `when` is `text`.
pub fn condition(
    cx: &mut Context,
    project: &Project,
    name: &str,
    text: &str,
) -> Result<Monitor, Reported> {
    let typed: Vec<_> = project.programs.iter().map(|program| &program.parsed.program).collect();
    let (file, known) = (cx.sources.add(name, &format!("when {text}\n;")), cx.diagnostics.len());
    let (switches, loader) = (&switch_names(&project.topology), &MemoryLoader::default());
    let environment = lang::Environment { fields: &ProgramFields(&typed), switches, loader };
    let monitor = lang::compile_one(cx, file, name, environment);
    // Its warnings are about a property that checks nothing.
    let said = cx.diagnostics.split_off(known);
    cx.diagnostics.extend(said.into_iter().filter(|it| it.severity == Severity::Error));
    monitor
}
