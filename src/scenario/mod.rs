//! Packets to send, what to expect of them, and the judging of a run.

mod enforcement;
mod expectation;
mod judge;
mod packet;
mod step;

pub use enforcement::Enforcement;
pub use expectation::Expectations;
pub use judge::{ExpectationChecker, Observation};
pub use packet::{fill_addresses, ordinary_packets};
pub use step::{Step, StepKind, end_name};

use crate::network::document::{self, Checked, Member, Node, read_each};
use crate::network::entries::{self, Catalog, Command, InstalledEntries};
use crate::network::topology::Topology;
use crate::network::values::Values;
use crate::p4::typed::Program;
use crate::source::{Context, FileId, Reported, Span};

const MAX_COUNT: u32 = 1_000_000;

/// Where a property is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Hop,
    Edge,
}

#[derive(Debug, Clone)]
pub struct Scenario {
    pub name: String,
    /// The only mode in which it applies.
    pub mode: Option<Mode>,
    pub max_hops: Option<u32>,
    pub values: Values,
    changes: Vec<Change>,
    pub sends: Vec<Send>,
}

/// A planted change to one switch's entries.
#[derive(Debug, Clone)]
pub struct Change {
    pub switch: usize,
    pub removes: bool,
    pub text: String,
    span: Span,
}

#[derive(Debug, Clone)]
pub struct Send {
    /// What happens before it.
    pub steps: Vec<Step>,
    pub host: usize,
    pub frame: Vec<u8>,
    pub count: u32,
    pub expectations: Expectations,
    pub span: Span,
}

/// What a scenario may name.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub topology: &'a Topology,
    pub properties: &'a [&'a str],
    /// By host, the program that parses what it sends.
    pub programs: &'a [Option<&'a Program>],
    pub absent: Absent,
}

/// What becomes of an expectation that names a property which the project lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absent {
    Refused,
    Unjudged,
}

pub fn parse(cx: &mut Context, file: FileId, names: Names) -> Result<Vec<Scenario>, Reported> {
    let root = document::parse_toml(cx, file)?;
    let listed = root.allow_only(&["scenario"]).and_then(|()| root.required("scenario"));
    let listed = listed.map_err(|error| cx.error(error.hint("start each with `[[scenario]]`")))?;
    read_each(cx, listed.one_or_more(), |node| Scenario::read(node, names))
}

impl Scenario {
    fn read(node: &Node, names: Names) -> Checked<Scenario> {
        node.allow_only(&[
            "name", "mode", "max_hops", "values", "entries", "remove", "step", "send",
        ])?;
        let modes = [("hop", Mode::Hop), ("edge", Mode::Edge), ("last-hop", Mode::Edge)];
        let mut changes = Vec::new();
        for (key, removes) in [("remove", true), ("entries", false)] {
            changes.extend(Change::read(node.members_of(key)?, removes, names.topology)?);
        }
        let sends = node.required("send")?.one_or_more().iter();
        let mut sends = sends.map(|send| Send::read(send, names)).collect::<Checked<Vec<_>>>()?;
        for step in node.get("step").map_or(&[][..], Node::one_or_more) {
            let steps = step::read(step, names.topology)?;
            let next = sends.partition_point(|send| send.span.start < step.span.start);
            let late = || {
                step.error("no packet follows this step")
                    .note("steps and packets run in the order of the file")
            };
            sends.get_mut(next).ok_or_else(late)?.steps.extend(steps);
        }
        Ok(Scenario {
            name: node.required("name")?.text()?.to_owned(),
            mode: node.optional("mode", |mode| mode.choice(&modes))?,
            max_hops: node.optional("max_hops", |hops| hops.between(1, u8::MAX.into()))?,
            values: node.optional("values", Values::read)?.unwrap_or_default(),
            changes,
            sends,
        })
    }

    pub fn has_steps(&self) -> bool {
        self.sends.iter().any(|send| !send.steps.is_empty())
    }

    /// Those that meet the network as it starts.
    pub fn sends_before_steps(&self) -> impl Iterator<Item = &Send> {
        self.sends.iter().take_while(|send| send.steps.is_empty())
    }

    /// Every frame in the order of sending, and the host that sends it.
    pub fn packets(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let sends = self.sends.iter();
        sends
            .flat_map(|send| std::iter::repeat_n((send.host, &send.frame[..]), send.count as usize))
    }

    /// Each switch whose entries it changes, and where it first says so.
    pub fn changed_switches(&self) -> Vec<(usize, Span)> {
        let mut switches: Vec<_> = self.changes.iter().map(|it| (it.switch, it.span)).collect();
        switches.sort_unstable();
        switches.dedup_by_key(|(switch, _)| *switch);
        switches
    }

    /// What `switch` holds once the scenario's changes follow its own `commands`.
    pub fn plant(
        &self,
        cx: &mut Context,
        switch: usize,
        commands: &[Command],
        catalog: &Catalog,
    ) -> Result<Vec<Command>, Reported> {
        let mut installed = InstalledEntries::replay(commands, catalog);
        for change in self.changes.iter().filter(|change| change.switch == switch) {
            change.plant(cx, catalog, &mut installed)?;
        }
        Ok(installed.into_commands())
    }
}

impl Change {
    /// From lists of commands, each under its switch's name.
    fn read(members: &[Member], removes: bool, topology: &Topology) -> Checked<Vec<Change>> {
        let mut changes = Vec::new();
        for member in members {
            let switch = topology.switch_named(&member.key, member.key_span)?;
            for line in member.node.one_or_more() {
                let text = line.text()?.to_owned();
                changes.push(Change { switch, removes, text, span: line.span });
            }
        }
        Ok(changes)
    }

    pub fn plant(
        &self,
        cx: &mut Context,
        catalog: &Catalog,
        installed: &mut InstalledEntries,
    ) -> Result<(), Reported> {
        let plant = if self.removes { entries::plant_removal } else { entries::plant_command };
        plant(cx, &self.text, self.span, catalog, installed)
    }
}

impl Send {
    fn read(node: &Node, names: Names) -> Checked<Send> {
        let own: &[&str] = &["from", "count", "frame", "judge", "hop", "edge"];
        node.allow_only(&[own, packet::KEYS, expectation::KEYS].concat())?;
        let from = node.required("from")?;
        let host = names.topology.host_named(from.text()?, from.span)?;
        Ok(Send {
            steps: Vec::new(),
            host,
            frame: packet::read(node, host, names)?,
            count: node.optional("count", |count| count.between(1, MAX_COUNT))?.unwrap_or(1),
            expectations: Expectations::read(node, names)?,
            span: node.span,
        })
    }
}
