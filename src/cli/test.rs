//! `tpc test`.

use anstyle::AnsiColor;
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;

use super::deployment::Deployer;
use super::engine::{self, Observer, Packet};
use super::html::{Html, HtmlFlag};
use super::project::Project;
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict, printable, stf};
use crate::host::bmv2::Bmv2;
use crate::scenario::{Absent, Judge, Scenario};
use crate::source::{Context, Diagnostic, Reported};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    page: HtmlFlag,
    /// What runs the packets
    #[arg(long, ignore_case = true, default_value = "sim")]
    engine: Engine,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    /// The built-in simulator
    Sim,
    /// p4c-bm2-ss and simple_switch, under Mininet
    Bmv2,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Serialize)]
struct Outcome {
    name: String,
    status: Status,
    failures: Vec<String>,
}

struct Tally {
    format: Format,
    outcomes: Vec<Outcome>,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = Settings::resolve(session, arguments.flags)?;
    if settings.scenarios.is_empty() && settings.packet_tests.is_empty() {
        let error = Diagnostic::error("there is nothing to test");
        return Err(session
            .cx
            .error(error.hint("name a scenario or `.stf` file, or a folder with a tpc.toml")));
    }
    if arguments.engine == Engine::Bmv2 && !settings.packet_tests.is_empty() {
        return Err(session.cx.error(Diagnostic::error("`.stf` files run only on `--engine sim`")));
    }
    if arguments.page.html.is_some() && settings.scenarios.is_empty() {
        return Err(session
            .cx
            .error(Diagnostic::error("`--html` draws scenarios, not `.stf` files")));
    }
    let mut tally = Tally { format: settings.format, outcomes: Vec::new() };
    for (input, failures) in settings.packet_tests.iter().zip(stf::run(session, &settings)?) {
        tally.add(session, &input.path.to_string_lossy(), Some(&failures));
    }
    if !settings.scenarios.is_empty() {
        let project = Project::load(session, settings)?;
        project.require_network(&mut session.cx)?;
        let bmv2 =
            session.check((arguments.engine == Engine::Bmv2).then(Bmv2::temporary).transpose())?;
        let mut html = arguments.page.open(session, "test", &project)?;
        let mut deployer = Deployer::new(&project);
        for scenario in project.scenarios(session, Absent::Refused)? {
            let applies = project.mode_for(&scenario).is_some();
            let failures = applies.then(|| {
                run_scenario(&mut session.cx, &mut deployer, &scenario, bmv2.as_ref(), &mut html)
            });
            tally.add(session, &scenario.name, failures.transpose()?.as_deref());
        }
        html.map(|html| html.write(session)).transpose()?;
    }
    Ok(tally.finish(session))
}

/// Returns the scenario's unmet expectations.
fn run_scenario(
    cx: &mut Context,
    deployer: &mut Deployer,
    scenario: &Scenario,
    bmv2: Option<&Bmv2>,
    html: &mut Option<Html>,
) -> Result<Vec<Diagnostic>, Reported> {
    let project = deployer.project;
    let deployment = deployer.for_scenario(cx, scenario)?;
    let mut network = deployer.simulate(cx, &deployment)?;
    let mut from_bmv2 = match bmv2 {
        None => None,
        Some(bmv2) => {
            let packets: Vec<Packet> = scenario.packets().collect();
            let forecast = engine::run_on_simulator(cx, deployer, &deployment, &packets)?;
            Some(
                engine::run_on_bmv2(cx, bmv2, project, &deployment, &packets, &forecast)?
                    .into_iter(),
            )
        }
    };
    let (observer, modes) = (Observer::new(&project.topology, &deployment), deployment.modes());
    let mut failures = Vec::new();
    html.iter_mut().for_each(|html| html.start(cx, &deployment, Some(scenario)));
    for send in &scenario.sends {
        let mut judge = Judge::new(send, &project.topology, &modes);
        for _ in 0..send.count {
            let emissions = match &mut from_bmv2 {
                Some(results) => results.next().unwrap_or_default(),
                None => engine::simulate_packet(cx, &mut network, (send.host, &send.frame)),
            };
            html.iter_mut().for_each(|html| html.emitted((send.host, &send.frame), &emissions));
            judge.observe(observer.observe(send.host, &emissions));
        }
        failures.extend(judge.failure());
    }
    if let Some(html) = html {
        failures.iter().for_each(|failure| html.fail(cx, failure));
    }
    Ok(failures)
}

impl Tally {
    /// A test with no list of failures was skipped.
    fn add(&mut self, session: &mut Session, name: &str, failures: Option<&[Diagnostic]>) {
        let (status, colour, label) = match failures {
            None => (Status::Skipped, AnsiColor::Yellow, "skip"),
            Some([]) => (Status::Passed, AnsiColor::Green, "ok  "),
            Some(_) => (Status::Failed, AnsiColor::Red, "FAIL"),
        };
        session.show_diagnostics();
        let (terminal, sources) = (&mut session.terminal, &session.cx.sources);
        let failures = failures.unwrap_or_default().iter();
        if self.format == Format::Text {
            terminal.line(format!("{} {}", terminal.paint(colour, label), printable(name)));
            failures.clone().for_each(|failure| terminal.result(failure, sources));
            terminal.flush();
        }
        let failures = failures.map(|failure| failure.render(sources, false)).collect();
        self.outcomes.push(Outcome { name: name.to_owned(), status, failures });
    }

    fn finish(self, session: &mut Session) -> Verdict {
        let [passed, failed, skipped] = [Status::Passed, Status::Failed, Status::Skipped]
            .map(|status| self.outcomes.iter().filter(|it| it.status == status).count());
        match self.format {
            Format::Text => session.terminal.line(format!("{passed} passed, {failed} failed, {skipped} skipped")),
            Format::Json => session.terminal.json(
                &json!({"passed": passed, "failed": failed, "skipped": skipped, "tests": self.outcomes}),
            ),
        }
        if failed == 0 { Verdict::Passed } else { Verdict::Failed }
    }
}
