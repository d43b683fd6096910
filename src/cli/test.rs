//! `tpc test`.

use anstyle::AnsiColor;
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;

use super::flags::Flags;
use super::html::HtmlFlag;
use super::junit::{self, JunitFlag, Outcome, TestCase};
use super::session::{Session, Verdict};
use crate::driver::build::Builder;
use crate::driver::run;
use crate::host::bmv2::Bmv2;
use crate::project::Format;
use crate::scenario::Absent;
use crate::source::{Diagnostic, Reported, printable};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    page: HtmlFlag,
    #[command(flatten)]
    junit: JunitFlag,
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
struct TestResult {
    name: String,
    status: Status,
    failures: Vec<String>,
}

struct Tally {
    format: Format,
    outcomes: Vec<TestResult>,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    arguments.junit.open(session, "tpc test")?;
    let settings = session.settings(arguments.flags)?;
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
    let Session { cx, disk, .. } = session;
    let tested =
        settings.packet_tests.iter().map(|it| run::packet_test(cx, disk, settings.clone(), it));
    for (input, failures) in
        settings.packet_tests.iter().zip(tested.collect::<Result<Vec<_>, _>>()?)
    {
        tally.add(session, &input.path.to_string_lossy(), Some(&failures));
    }
    if !settings.scenarios.is_empty() {
        let project = session.load(settings)?;
        project.require_network(&mut session.cx)?;
        let bmv2 =
            session.check((arguments.engine == Engine::Bmv2).then(Bmv2::temporary).transpose())?;
        let mut html = arguments.page.open(session, "test", &project)?;
        let mut builder = Builder::new(&project);
        for scenario in project.scenarios(&mut session.cx, &session.disk, Absent::Refused)? {
            let applies = project.mode_for(&scenario).is_some();
            let failures = applies.then(|| {
                let engine = bmv2.as_ref().map(|it| it as &dyn run::Engine);
                run::scenario(&mut session.cx, &mut builder, &scenario, engine, &mut html)
            });
            tally.add(session, &scenario.name, failures.transpose()?.as_deref());
        }
        arguments.page.finish(session, html)?;
    }
    Ok(tally.finish(session))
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
        let message = failures.clone().next().map(|it| it.title.clone()).unwrap_or_default();
        let failures = Vec::from_iter(failures.map(|failure| failure.render(sources, false)));
        let outcome = match status {
            Status::Passed => Outcome::Passed,
            Status::Skipped => Outcome::Skipped,
            Status::Failed => Outcome::Failed { kind: "failed", message, text: failures.concat() },
        };
        junit::record(session, [TestCase { name: name.to_owned(), outcome }]);
        self.outcomes.push(TestResult { name: name.to_owned(), status, failures });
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
        Verdict::of(failed == 0)
    }
}
