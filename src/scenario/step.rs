//! What happens to the network between two packets.

use super::Change;
use crate::network::document::{Checked, Member, Node};
use crate::network::quantity::Quantity;
use crate::network::topology::{Endpoint, Port, Topology};
use crate::network::values::Values;
use crate::source::{Diagnostic, Span};

const KEYS: &[&str] = &["link_down", "link_up", "wait", "entries", "remove", "values", "restart"];

#[derive(Debug, Clone)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum StepKind {
    Link { ends: [Endpoint; 2], is_up: bool },
    Wait { nanoseconds: u64 },
    Entries(Change),
    Values(Values),
    Restart { switch: usize },
}

/// A step for each thing that one `[[scenario.step]]` does, in the order of its keys.
pub(super) fn read(node: &Node, topology: &Topology) -> Checked<Vec<Step>> {
    node.allow_only(KEYS)?;
    let mut steps = Vec::new();
    for Member { key, node, .. } in node.members()? {
        let mut add = |kind, span| steps.push(Step { kind, span });
        match &key[..] {
            "link_down" | "link_up" => {
                let is_one = node.items()?.iter().all(|it| it.items().is_err());
                for link in if is_one { std::slice::from_ref(node) } else { node.items()? } {
                    let (ends, is_up) = (link_named(link, topology)?, key == "link_up");
                    add(StepKind::Link { ends, is_up }, link.span);
                }
            }
            "wait" => {
                add(StepKind::Wait { nanoseconds: Quantity::Time.read(node)? as u64 }, node.span)
            }
            "values" => add(StepKind::Values(Values::read(node)?), node.span),
            "restart" => {
                for name in node.one_or_more() {
                    let switch = topology.switch_named(name.text()?, name.span)?;
                    add(StepKind::Restart { switch }, name.span);
                }
            }
            _ => {
                for change in Change::read(node.members()?, key == "remove", topology)? {
                    let span = change.span;
                    add(StepKind::Entries(change), span);
                }
            }
        }
    }
    match steps.is_empty() {
        true => Err(node
            .error("this step does nothing")
            .note(format!("its keys are `{}`", KEYS.join("`, `")))),
        false => Ok(steps),
    }
}

/// `["s1", "s3"]`, or `["s1-p3", "s3"]` where the two have several links.
fn link_named(node: &Node, topology: &Topology) -> Checked<[Endpoint; 2]> {
    let [first, second] = node.items()? else {
        return Err(node.error("a link is named by its two ends").hint("write `[\"s1\", \"s2\"]`"));
    };
    let (first, second) = (NamedEnd::read(first, topology)?, NamedEnd::read(second, topology)?);
    let mut links = topology.links.iter().map(|link| link.ends).filter(|&[a, b]| {
        let is = |named: &NamedEnd, end| named.is(end, topology);
        is(&first, a) && is(&second, b) || is(&first, b) && is(&second, a)
    });
    match (links.next(), links.next()) {
        (Some(ends), None) => Ok(ends),
        (None, _) => Err(node.error("the topology has no such link")),
        (Some(ends), Some(_)) => {
            let [a, b] = ends.map(|end| end_name(end, topology));
            let error = node.error("these two have several links");
            Err(error.hint(format!("name one by its ports, as in `[\"{a}\", \"{b}\"]`")))
        }
    }
}

/// `h1` or `s1-p3`.
pub fn end_name(end: Endpoint, topology: &Topology) -> String {
    match end {
        Endpoint::Host(_) => topology.name_of(end).to_owned(),
        Endpoint::Switch(_, port) => format!("{}-p{port}", topology.name_of(end)),
    }
}

struct NamedEnd<'a> {
    node: &'a str,
    port: Option<Port>,
}

impl<'a> NamedEnd<'a> {
    fn read(node: &'a Node, topology: &Topology) -> Checked<NamedEnd<'a>> {
        let hosts = topology.hosts.iter().map(|it| &it.name);
        let names = hosts.chain(topology.switches.iter().map(|it| &it.name));
        let (text, is_known) = (node.text()?.trim(), |name| names.clone().any(|it| it == name));
        let with_port =
            text.rsplit_once("-p").and_then(|(name, port)| Some((name, port.parse().ok()?)));
        match with_port {
            _ if is_known(text) => Ok(NamedEnd { node: text, port: None }),
            Some((name, port)) if is_known(name) => Ok(NamedEnd { node: name, port: Some(port) }),
            _ => Err(Diagnostic::error(format!("the topology has no host or switch `{text}`"))
                .at(node.span, "")
                .suggest(text, names.clone())),
        }
    }

    fn is(&self, end: Endpoint, topology: &Topology) -> bool {
        topology.name_of(end) == self.node
            && self.port.is_none_or(|port| matches!(end, Endpoint::Switch(_, own) if own == port))
    }
}
