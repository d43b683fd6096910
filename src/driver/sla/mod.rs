//! Answering queries about bandwidth and latency, and again after each change to an entry.

mod changes;
pub mod report;
pub mod shown;
mod study;

pub use self::changes::{Changes, changes_in};
use self::report::{Answer, Changed, Report};
pub use self::study::SlaInputs;
use super::OutputFiles;
use super::proof::ProofOptions;
use crate::sla::answers::QueryResult;
use crate::sla::model::FlowModel;
use crate::sla::performance::Performance;
use crate::sla::query::Demand;
use crate::sla::{Stream, budgets};
use crate::source::{Context, Diagnostic, Reported, Span};
use crate::verify::property::Property;

/// A network whose flows have been followed.
pub struct SlaAnalysis<'a> {
    study: &'a SlaInputs,
    options: &'a ProofOptions,
    conditions: Vec<Property<'a>>,
    changes: Changes<'a>,
    model: FlowModel<'a>,
    changed: Vec<Changed>,
    /// After the last change.
    answers: Option<Vec<Answer>>,
}

impl<'a> SlaAnalysis<'a> {
    pub fn new(
        cx: &mut Context,
        study: &'a SlaInputs,
        performance: &'a Performance<'a>,
        options: &'a ProofOptions,
    ) -> Result<Self, Reported> {
        let conditions = study.subject.properties(cx, &study.conditions)?;
        let changes = Changes::new(cx, &study.subject, options.failures)?;
        let model = FlowModel::build(
            &study.traffic,
            performance,
            &study.network(&changes.switches.net(), &conditions, &|| options.symbolic()),
        );
        Ok(SlaAnalysis {
            study,
            options,
            conditions,
            changes,
            model,
            changed: Vec::new(),
            answers: None,
        })
    }

    /// Makes the change that is written at `span`, and examines again only what it affects.
    pub fn change(&mut self, cx: &mut Context, span: Span) -> Result<&Changed, Reported> {
        let SlaAnalysis { study, options, conditions, changes, model, changed, answers } = self;
        let before = answers.take().unwrap_or_else(|| report::answers(&outcomes(model)));
        let (switch, old) = changes.apply(cx, span)?;
        let (net, new_inputs) = (changes.switches.net(), || options.symbolic());
        let examined = model.update(&study.network(&net, conditions, &new_inputs), switch, &old);
        let outcomes = outcomes(model);
        *answers = Some(report::answers(&outcomes));
        let project = &study.subject.project;
        changed.push(Changed::new(cx, project, (span, &examined), model, (&before, &outcomes)));
        Ok(&changed[changed.len() - 1])
    }

    /// With the properties that watch the tightest budgets.
    pub fn finish(self, cx: &mut Context) -> (Report, OutputFiles) {
        let (model, project) = (&self.model, &self.study.subject.project);
        let outcomes = outcomes(model);
        warn_of_what_matches_nothing(cx, model, &outcomes);
        let files = budgets::files(model, &outcomes, &project.values);
        let files = Vec::from_iter(files.into_iter().map(|(name, text)| (name, text.into_bytes())));
        let folder = project.settings.output_folder().join("sla");
        let paths = files.iter().map(|(name, _)| folder.join(name).display().to_string()).collect();
        let is_stale = |name: &str, read: &dyn Fn() -> Vec<u8>| {
            name.ends_with(".tpc") && read().starts_with(budgets::HEADING.as_bytes())
        };
        let report = Report::new(cx, project, model, &outcomes, (self.changed, paths));
        (report, OutputFiles { folder, files, is_stale: Box::new(is_stale) })
    }
}

fn outcomes<'m>(model: &'m FlowModel) -> Vec<QueryResult<'m>> {
    model.traffic.queries.iter().map(|query| model.answer(query)).collect()
}

fn warn_of_what_matches_nothing(cx: &mut Context, model: &FlowModel, outcomes: &[QueryResult]) {
    let mut warn = |title: String, span, label: &str| {
        cx.warn(Diagnostic::warning(title).at(span, label));
    };
    let is_settled = model.streams.values().all(|it| it.gap.is_none());
    for (class, _) in
        model.traffic.classes.0.iter().zip(&model.is_matched).filter(|it| !it.1 && is_settled)
    {
        let title = format!("the class `{}` matches nothing", class.name);
        warn(title, class.name_span, "no packet of any flow is in it");
    }
    for flow in &model.traffic.flows {
        let found = flow.pairs.iter().map(|&pair| &model.streams[&Stream::new(flow, pair, None)]);
        let empty = found.filter(|it| it.paths.is_empty() && it.gap.is_none()).count();
        let title = match empty {
            0 => continue,
            all if all == flow.pairs.len() => format!("the flow `{}` matches nothing", flow.name),
            _ => format!("the flow `{}` matches nothing between some of its hosts", flow.name),
        };
        warn(title, flow.span, "no well-formed packet between its hosts is in its class");
    }
    for (query, outcome) in
        model.traffic.queries.iter().zip(outcomes).filter(|it| it.1.gap.is_none())
    {
        let is_unbounded = outcome.findings.iter().all(|it| it.bottleneck.is_none());
        let (title, label) = match query.demand {
            Demand::Utilisation { .. } if outcome.findings.is_empty() => {
                ("matches nothing", "no flow with a `load` crosses a link with a bandwidth")
            }
            _ if query.selected.is_empty() => ("matches nothing", "no flow joins these hosts"),
            _ if outcome.findings.is_empty() => {
                ("matches nothing", "its flows have no such packets")
            }
            Demand::Bandwidth { .. } if is_unbounded => {
                ("cannot fail", "nothing on its paths has a bandwidth or a limit")
            }
            Demand::Latency { .. } | Demand::MeanLatency { .. } if is_unbounded => {
                ("cannot fail", "nothing on its paths has a delay")
            }
            _ => continue,
        };
        warn(format!("this query {title}"), query.span, label);
    }
}
