//! Reports as `watch` and `sim` write them, with repeats gathered.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::monitor::{Monitor, SwitchIds};
use crate::network::topology::Port;
use crate::operate::Flow;
use crate::project::Project;
use crate::report::{Fired, Kind, Report};
use crate::source::{Context, Diagnostic, FileId, Reported, Span};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReceivedReport {
    #[serde(default)]
    pub switch: Option<String>,
    pub switch_id: u16,
    pub ingress_port: Port,
    pub egress_port: Port,
    pub dropped: bool,
    pub fired: Vec<Statement>,
    #[serde(serialize_with = "to_hex", deserialize_with = "from_hex")]
    pub frame: Vec<u8>,
    /// How many reports this stands for.
    #[serde(default = "one")]
    pub count: u64,
}

/// A statement that fired.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Statement {
    pub kind: Kind,
    pub property: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub message: Option<String>,
    #[serde(default)]
    pub values: IndexMap<String, Value>,
    /// By label, the text of each value that holds switches' ids.
    #[serde(skip)]
    named: IndexMap<String, String>,
}

fn one() -> u64 {
    1
}

fn to_hex<S: serde::Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&hex::encode(bytes))
}

fn from_hex<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(String::deserialize(input)?).map_err(serde::de::Error::custom)
}

impl Statement {
    pub fn of(fired: &Fired) -> Statement {
        let values = fired.values.iter().map(|(name, it)| (name.clone(), serde_json::json!(it)));
        Statement {
            kind: fired.kind,
            property: fired.property.clone(),
            file: fired.place.as_ref().map(|it| it.file.clone()),
            line: fired.place.as_ref().map(|it| it.line),
            message: fired.message.clone(),
            values: values.collect(),
            named: fired.values.iter().map(|(name, it)| (name.clone(), it.to_string())).collect(),
        }
    }

    /// JSON has only the ids.
    pub(super) fn name_switches(&mut self, project: &Project) {
        let own = |it: &&Monitor| Some(&it.name) == self.property.as_ref();
        let Some(monitor) = project.monitors.iter().find(own) else { return };
        let name = |id: &Value| {
            let mut switches = project.topology.switches.iter();
            switches
                .find(|it| it.checked && *id == it.id)
                .map_or(id.to_string(), |it| it.name.clone())
        };
        let ids = SwitchIds::of(monitor);
        for (label, value) in &self.values {
            let all = monitor.alerts.iter().flat_map(|alert| &alert.values);
            let mut alike = all.filter(|it| it.label == *label).peekable();
            if alike.peek().is_some() && alike.all(|it| ids.are_in(&it.value)) {
                let text = match value {
                    Value::Array(items) => {
                        format!("[{}]", Vec::from_iter(items.iter().map(name)).join(", "))
                    }
                    id => name(id),
                };
                self.named.insert(label.clone(), text);
            }
        }
    }

    /// A snapshot has the property under another path, so the file does not count.
    fn is_at(&self, other: &Statement) -> bool {
        (self.kind, &self.property, self.line) == (other.kind, &other.property, other.line)
    }

    /// `first = 1, path = [s1, s4]`.
    pub fn listed_values(&self) -> String {
        let values = self.values.iter().map(|(name, value)| match (self.named.get(name), value) {
            (Some(text), _) | (_, Value::String(text)) => format!("{name} = {text}"),
            (_, other) => format!("{name} = {other}"),
        });
        Vec::from_iter(values).join(", ")
    }
}

impl ReceivedReport {
    pub fn of(report: &Report) -> ReceivedReport {
        ReceivedReport {
            switch: None,
            switch_id: report.switch_id,
            ingress_port: report.ingress_port,
            egress_port: report.egress_port,
            dropped: report.dropped,
            fired: report.fired.iter().map(Statement::of).collect(),
            frame: report.frame.clone(),
            count: 1,
        }
    }

    /// Whether `replayed` has these ports, statements and frame. Whether it was dropped depends on
    /// the rollout, and devices cut and pad a report differently.
    pub(super) fn is_like(&self, replayed: &ReceivedReport) -> bool {
        (self.ingress_port, self.egress_port) == (replayed.ingress_port, replayed.egress_port)
            && self.frame.iter().zip(&replayed.frame).all(|(ours, theirs)| ours == theirs)
            && self.fired.iter().all(|it| replayed.fired.iter().any(|other| it.is_at(other)))
    }

    /// A statement of `replayed` that lists other values than it does here.
    pub(super) fn other_values<'a>(&self, replayed: &'a ReceivedReport) -> Option<&'a Statement> {
        let is_listed = |it: &Statement| {
            let mut same = self.fired.iter().filter(|own| own.is_at(it)).peekable();
            same.peek().is_none() || same.any(|own| own.values == it.values)
        };
        replayed.fired.iter().find(|it| !is_listed(it))
    }
}

/// The first distinct reports. Those of one flow that say the same are one.
pub struct Inbox {
    limit: usize,
    reports: IndexMap<String, ReceivedReport>,
    /// How many reports came after the limit, and were like none before it.
    pub skipped: u64,
}

impl Inbox {
    pub fn new(limit: usize) -> Inbox {
        Inbox { limit, reports: IndexMap::new(), skipped: 0 }
    }

    pub fn add(&mut self, report: ReceivedReport) {
        let ReceivedReport { switch_id, ingress_port, egress_port, fired, frame, .. } = &report;
        let flow = Flow::of(frame, None);
        let identity = format!("{switch_id} {ingress_port} {egress_port} {flow:?} {fired:?}");
        if let Some(known) = self.reports.get_mut(&identity) {
            known.count = known.count.saturating_add(report.count);
        } else if self.reports.len() < self.limit {
            self.reports.insert(identity, report);
        } else {
            self.skipped = self.skipped.saturating_add(report.count);
        }
    }

    /// Lines that tell of something else, such as a switch that lost its checker, are passed over.
    pub fn add_json_lines(&mut self, cx: &mut Context, file: FileId) -> Result<(), Reported> {
        let (text, mut start) = (cx.sources.text(file).to_owned(), 0);
        for line in text.split_inclusive('\n') {
            let span = Span::new(file, start..start + line.trim_end().len());
            start += line.len();
            if line.trim().is_empty() {
                continue;
            }
            let read = serde_json::from_str::<serde_json::Map<_, _>>(line).and_then(|object| {
                object.contains_key("fired").then(|| serde_json::from_str(line)).transpose()
            });
            match read {
                Ok(report) => report.into_iter().for_each(|report| self.add(report)),
                // A watch may still be writing it.
                Err(why) if why.is_eof() && !line.ends_with('\n') => {
                    cx.warn(Diagnostic::warning("the last line is cut short").at(span, ""));
                }
                Err(why) => {
                    let error = Diagnostic::error("this line is not a report");
                    let hint = "`tpc watch --jsonl FILE` writes one report on each line";
                    return Err(cx.error(error.at(span, why.to_string()).hint(hint)));
                }
            }
        }
        Ok(())
    }

    pub fn reports(&self) -> impl ExactSizeIterator<Item = &ReceivedReport> {
        self.reports.values()
    }
}
