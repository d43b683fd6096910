//! A project with its traffic file.

use std::path::Path;

use crate::cli::Session;
use crate::cli::project::{Project, all};
use crate::cli::proof::{ProofFlags, Subject, condition};
use crate::cli::settings::{Input, Settings};
use crate::monitor::Monitor;
use crate::network::topology::Files;
use crate::sla::classes::Class;
use crate::sla::paths::Network;
use crate::sla::performance::Performance;
use crate::sla::traffic::Traffic;
use crate::source::{Context, Diagnostic, Reported, Span};
use crate::verify::World;
use crate::verify::property::Property;
use crate::verify::walk::Net;

const USUAL_FILE: &str = "traffic.toml";

pub struct Study {
    pub subject: Subject,
    pub traffic: Traffic,
    /// Each class, and then each assumption.
    pub conditions: Vec<Monitor>,
}

impl Study {
    pub fn load(
        session: &mut Session,
        settings: Settings,
        flags: &ProofFlags,
        scenario: Option<&str>,
    ) -> Result<Study, Reported> {
        let usual = Some(settings.folder.join(USUAL_FILE)).filter(|it| it.is_file());
        let input = settings.traffic.clone().or(usual.map(|path| Input { path, named_at: None }));
        let Some(Input { path, named_at }) = input else {
            let hint = format!("write `{USUAL_FILE}`, or name one with `--traffic`");
            return Err(session.cx.error(Diagnostic::error("no traffic file is given").hint(hint)));
        };
        let project = Project::load(session, settings)?;
        let subject = Subject::new(session, project, flags, scenario)?;
        let (Session { cx, disk, .. }, project) = (session, &subject.project);
        let file = cx.load(disk, &path, named_at)?;
        let traffic =
            Traffic::parse(cx, (file, &Files::new(disk, &path, None)), &project.topology)?;
        let mut conditions = all(traffic.classes.0.iter().map(|it| compile(cx, project, it)))?;
        conditions.extend(subject.assumptions.iter().cloned());
        Ok(Study { subject, traffic, conditions })
    }

    pub fn performance(&self, session: &mut Session) -> Result<Performance<'_>, Reported> {
        let Project { settings, topology, .. } = &self.subject.project;
        let path = settings.topology.as_ref().map_or(Path::new(""), |it| &it.path);
        let files = Files::new(&session.disk, path, None);
        Performance::read(&mut session.cx, &files, topology, &self.traffic.classes)
    }

    pub fn network<'a>(
        &self,
        net: &'a Net,
        conditions: &'a [Property],
        new_world: &'a dyn Fn() -> World,
    ) -> Network<'a> {
        let (max_hops, loop_links) = (self.subject.max_hops, self.subject.loop_links());
        Network { net, conditions, max_hops, loop_links, new_world }
    }
}

/// What is wrong with a class is shown in the traffic file.
fn compile(cx: &mut Context, project: &Project, class: &Class) -> Result<Monitor, Reported> {
    let (known, whole, name) =
        (cx.diagnostics.len(), class.condition_span, format!("class {}", class.name));
    let monitor = condition(cx, project, &name, &class.condition);
    // With escapes, the text is not as it was written.
    let start =
        cx.sources.snippet(whole).find(&class.condition).map(|at| whole.start as usize + at);
    for (span, _) in cx.diagnostics[known..].iter_mut().flat_map(|it| &mut it.labels) {
        if cx.sources.name(span.file) == name {
            let [from, to] = [span.start, span.end]
                .map(|it| (it as usize).saturating_sub("when ".len()).min(class.condition.len()));
            *span = start.map_or(whole, |start| Span::new(whole.file, start + from..start + to));
        }
    }
    monitor
}
