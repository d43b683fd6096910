//! A witness as a scenario, which expects all that the simulator showed.

use toml::{Table, Value};

use super::witness::Case;
use crate::backend::Rollout;
use crate::driver::proof::{Replay, Sent, link_names};
use crate::place::Mode;
use crate::project::Project;
use crate::report::{Fired, Kind};
use crate::scenario::Scenario;
use crate::source::Context;

/// Paths longer than this, as in a loop, are not written into a scenario.
const MAX_EXPECTED_SWITCHES: usize = 1024;

pub struct WitnessScenario<'a> {
    /// As it was replayed.
    pub project: &'a Project,
    pub planted: Option<&'a Scenario>,
    pub name: &'a str,
    /// Unless it is the project's.
    pub mode: Option<Mode>,
    pub case: &'a Case,
    pub replay: &'a Replay,
}

impl WitnessScenario<'_> {
    pub fn text(&self, cx: &Context) -> String {
        let (project, mut scenario) = (self.project, self.planted(cx).unwrap_or_default());
        scenario.insert("name".into(), self.name.into());
        scenario.retain(|key, _| !matches!(key, "mode" | "step" | "send"));
        let mode = self.mode.map(|it| if it == Mode::Hop { "hop" } else { "edge" });
        scenario.extend(mode.map(|it| ("mode".to_owned(), it.into())));
        scenario.extend(project.settings.max_hops.map(|hops| ("max_hops".to_owned(), hops.into())));
        let mut monitors = project.monitors.iter().zip(&project.rollout);
        let with = match monitors.find(|(_, rollout)| **rollout != Some(Rollout::Off)) {
            Some((it, _)) if project.monitors.len() > 1 => {
                format!("`--rollout off,{}=enforce`", it.name)
            }
            Some((it, _)) => format!("only the property {:?}", it.name),
            None => "`--rollout off`, or no property".to_owned(),
        };
        let mut text = format!("# Found by `tpc verify`. Run it with {with}.\n\n");
        text += &Table::from_iter([("scenario".to_owned(), vec![scenario].into())]).to_string();
        // Steps and packets run in the order of the file, which a table would not keep.
        for ends in link_names(&project.topology, &self.case.down) {
            text += &format!("\n[[scenario.step]]\nlink_down = {}\n", Value::from(ends.to_vec()));
        }
        let earlier = self.case.earlier.iter().map(|sent| self.send(sent));
        for send in earlier.chain([self.last()]) {
            text += "\n[[scenario.send]]\n";
            text.extend(send.iter().map(|(key, value)| format!("{key} = {value}\n")));
        }
        text
    }

    fn send(&self, sent: &Sent) -> Table {
        let keys =
            [("from", sent.sender(&self.project.topology)), ("frame", hex::encode(&sent.frame))];
        keys.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect()
    }

    fn last(&self) -> Table {
        let (topology, seen) = (&self.project.topology, &self.replay.seen);
        let switch = |at: usize| Value::from(&topology.switches[at].name[..]);
        let mut send = self.send(&self.case.last);
        let mut add = |key: &str, value: Value| {
            if let Value::Array(list) = send.entry(key).or_insert(Value::Array(Vec::new())) {
                list.push(value);
            }
        };
        for (at, report) in &seen.reports {
            for Fired { kind, property, .. } in &report.fired {
                let (key, what) = match (kind, property) {
                    (Kind::Reject, Some(name)) => ("rejected", ("by", Value::from(&name[..]))),
                    (Kind::Report, Some(name)) => ("reported", ("by", Value::from(&name[..]))),
                    _ => ("fault", ("kind", format!("{kind:?}").to_lowercase().into())),
                };
                let alert = [(what.0.to_owned(), what.1), ("at".to_owned(), switch(*at))];
                add(key, Table::from_iter(alert).into());
            }
        }
        let has_property = !self.project.monitors.is_empty();
        for &at in seen.delivered.iter().filter(|_| has_property) {
            add("delivered", topology.hosts[at].name.clone().into());
        }
        // With no report, only the path shows a loop or a loss.
        if seen.reports.is_empty() && seen.path.len() <= MAX_EXPECTED_SWITCHES {
            seen.path.iter().for_each(|&at| add("path", switch(at)));
        }
        if has_property && seen.reports.is_empty() && seen.delivered.is_empty() {
            send.insert("dropped".into(), true.into());
        }
        send
    }

    /// The scenario whose faults were planted, as its file has it.
    fn planted(&self, cx: &Context) -> Option<Table> {
        let planted = self.planted?;
        let file: Table = cx.sources.text(planted.sends.first()?.span.file).parse().ok()?;
        let listed = file.get("scenario")?;
        let mut all = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice).iter();
        all.find(|it| it.get("name").and_then(Value::as_str) == Some(&planted.name))?
            .as_table()
            .cloned()
    }
}
