//! `--junit`: results as the XML that CI servers read.

use std::path::{Path, PathBuf};

use super::session::{Session, Verdict};
use crate::host::{self, Disk};
use crate::source::{Diagnostic, Reported, Severity};

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

#[derive(clap::Args)]
pub struct JunitFlag {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub struct JunitReport {
    path: PathBuf,
    suite: &'static str,
    cases: Vec<TestCase>,
}

pub struct TestCase {
    pub name: String,
    pub outcome: Outcome,
}

pub enum Outcome {
    Passed,
    Skipped,
    Failed {
        kind: &'static str,
        message: String,
        text: String,
    },
    /// The run could not go on.
    Error {
        message: String,
        text: String,
    },
}

impl JunitFlag {
    /// Refuses, before any work is done, a file that must not be replaced.
    pub fn open(&self, session: &mut Session, suite: &'static str) -> Result<(), Reported> {
        let Some(path) = self.junit.clone() else { return Ok(()) };
        let is_named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("xml"));
        let is_report = |bytes: Vec<u8>| bytes.is_empty() || bytes.starts_with(b"<?xml");
        if path.exists()
            && !(Disk::read_output(&path).is_some_and(|it| is_named_so || is_report(it)))
        {
            return Err(session.cx.error(refusal(&path)));
        }
        session.junit = Some(JunitReport { path, suite, cases: Vec::new() });
        Ok(())
    }
}

fn refusal(path: &Path) -> Diagnostic {
    Diagnostic::error(format!("cannot write `{}`: it exists, and is not a report", path.display()))
        .hint("`--junit` takes the name of the report, such as `--junit results.xml`")
}

pub fn record(session: &mut Session, cases: impl IntoIterator<Item = TestCase>) {
    if let Some(report) = &mut session.junit {
        report.cases.extend(cases);
    }
}

/// Bad input is a case too, or else an earlier run's report would stand for this one.
pub fn finish(
    session: &mut Session,
    result: Result<Verdict, Reported>,
) -> Result<Verdict, Reported> {
    let Some(mut report) = session.junit.take().filter(|_| !host::was_interrupted()) else {
        return result;
    };
    if result.is_err() {
        let first = session.cx.diagnostics.iter().find(|it| it.severity == Severity::Error);
        let message = first.map(|it| it.title.clone()).unwrap_or_default();
        let outcome = Outcome::Error { message, text: session.cx.render() };
        report.cases.push(TestCase { name: "the input".to_owned(), outcome });
    }
    session.check(host::rewrite(&report.path, report.xml().as_bytes())).and(result)
}

impl JunitReport {
    fn xml(&self) -> String {
        let count =
            |is: fn(&Outcome) -> bool| self.cases.iter().filter(|it| is(&it.outcome)).count();
        let suite = self.suite;
        let totals = format!(
            r#"name="{suite}" tests="{}" failures="{}" errors="{}""#,
            self.cases.len(),
            count(|it| matches!(it, Outcome::Failed { .. })),
            count(|it| matches!(it, Outcome::Error { .. })),
        );
        let skipped = count(|it| matches!(it, Outcome::Skipped));
        let cases = String::from_iter(self.cases.iter().map(|it| it.xml(suite)));
        format!(
            "{DECLARATION}\n<testsuites {totals}>\n  <testsuite {totals} skipped=\"{skipped}\">\n\
             {cases}  </testsuite>\n</testsuites>\n"
        )
    }
}

impl TestCase {
    fn xml(&self, suite: &str) -> String {
        let start = format!(r#"    <testcase classname="{suite}" name="{}""#, escaped(&self.name));
        let element = |tag: &str, kind: &str, message: &str, text: &str| {
            let (message, text) = (escaped(message), escaped(text));
            format!(r#"<{tag} type="{kind}" message="{message}">{text}</{tag}>"#)
        };
        let inner = match &self.outcome {
            Outcome::Passed => return start + "/>\n",
            Outcome::Skipped => "<skipped/>".to_owned(),
            Outcome::Failed { kind, message, text } => element("failure", kind, message, text),
            Outcome::Error { message, text } => element("error", "input", message, text),
        };
        format!("{start}>\n      {inner}\n    </testcase>\n")
    }
}

/// XML 1.0 has no way to write most control characters.
fn escaped(text: &str) -> String {
    let is_illegal =
        |it: char| it.is_control() && it != '\n' || ('\u{fffe}'..='\u{ffff}').contains(&it);
    let text = text.replace(is_illegal, " ").replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
