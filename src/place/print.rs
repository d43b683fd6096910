//! A machine as text, for `--print-after`.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::machine::{Machine, Workspace};
use super::term::{Input, Node, Part, Phase, Term};
use crate::source::{Sources, Span};

/// A short identifier for what `term` holds.
pub fn leaf_name(space: &Workspace, term: Term) -> String {
    match space.terms.node(term) {
        Node::Input(input) => input_name(space, *input),
        Node::Lookup(lookup) => {
            let source = &space.catalog.statics[lookup.source];
            let code = if source.book.is_some() { "_code" } else { "" };
            match lookup.part {
                Part::Length => format!("{}_count", source.name),
                Part::Item(index) if source.is_list() => format!("{}_{index}{code}", source.name),
                Part::Item(_) => format!("{}{code}", source.name),
            }
        }
        Node::Cast(inner) if space.terms.name(term).is_none() => leaf_name(space, *inner),
        _ => space.terms.name(term).unwrap_or("value").to_owned(),
    }
}

fn input_name(space: &Workspace, input: Input) -> String {
    let name = match input {
        Input::SwitchId => "switch_id",
        Input::FirstHop => "first_hop",
        Input::LastHop => "last_hop",
        Input::Dropped => "to_be_dropped",
        Input::IngressPort => "ingress_port",
        Input::EgressPort => "egress_port",
        Input::PacketLength(Phase::Arrival) => "arrival_length",
        Input::PacketLength(Phase::Departure) => "packet_length",
        Input::QueueLength => "queue_length",
        Input::HopLatency => "hop_latency",
        Input::Side => "side",
        Input::Field(field, phase) => {
            let words = space.catalog.fields[field].path.split(|c: char| !c.is_alphanumeric());
            let words: Vec<&str> = words.skip(1).filter(|word| !word.is_empty()).collect();
            let when = if phase == Phase::Arrival { "arrival_" } else { "" };
            return format!("{when}{}", words.join("_"));
        }
    };
    name.to_owned()
}

pub fn print(space: &Workspace, machine: &Machine, sources: &Sources) -> String {
    print_with(space, machine, |span| format!(" (line {})", sources.line(span)))
}

/// A checksum of what a machine carries and decides. Comments, lines and messages do not change it.
pub fn fingerprint(space: &Workspace, machine: &Machine) -> u32 {
    const CRC32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    CRC32.checksum(print_with(space, machine, |_| String::new()).as_bytes())
}

fn print_with(space: &Workspace, machine: &Machine, place: impl Fn(Span) -> String) -> String {
    const LONGEST_INLINE: usize = 48;
    let terms = &space.terms;
    let mut out = String::new();
    let mut texts: FxHashMap<Term, String> = FxHashMap::default();
    let live = machine.states_behind(terms, machine.roots());
    let states = || machine.states.iter().filter(|state| live.contains(&state.term));
    for state in states() {
        _ = writeln!(out, "carry {}: {} bits", state.name, state.wire_bits);
        texts.insert(state.term, state.name.clone());
    }
    let values =
        machine.checks.iter().flat_map(|c| &c.values).flat_map(|v| v.parts.iter().copied());
    let roots = machine.effects().into_iter().chain(values).chain(states().map(|s| s.next));
    for (number, term) in terms.reachable(roots).into_iter().enumerate() {
        let of = |operand: &Term| texts[operand].as_str();
        let list = |parts: &[Term]| parts.iter().map(of).collect::<Vec<_>>().join(", ");
        let mut text = match terms.node(term) {
            Node::State(_) if texts.contains_key(&term) => continue,
            Node::Constant(value) => value.to_string(),
            Node::Input(_) | Node::Sensor(_) => leaf_name(space, term),
            Node::State(_) | Node::Hole(_) | Node::Unknown => "?".into(),
            Node::Lookup(lookup) => {
                let keys = Some(list(&lookup.keys)).filter(|keys| !keys.is_empty());
                let keys = keys.map_or(String::new(), |keys| format!("[{keys}]"));
                let owner = lookup.owner.map_or(String::new(), |id| format!(" of {}", of(&id)));
                format!("@{}{keys}{owner}", leaf_name(space, term))
            }
            Node::Not(a) => format!("{}{}", if terms.width(term) == 1 { "!" } else { "~" }, of(a)),
            Node::Binary(op, a, b) => {
                format!("({} {} {})", of(a), op.symbol(terms.width(*a) == 1), of(b))
            }
            Node::If(condition, a, b) => format!("({} ? {} : {})", of(condition), of(a), of(b)),
            Node::Cast(a) => format!("(bit<{}>){}", terms.width(term), of(a)),
            Node::Hash(arguments) => format!("hash({})", list(arguments)),
        };
        if text.len() > LONGEST_INLINE {
            _ = writeln!(out, "t{number} = {text}");
            text = format!("t{number}");
        }
        texts.insert(term, text);
    }
    if let Some(when) = machine.when {
        _ = writeln!(out, "when {}", texts[&when]);
    }
    for access in &machine.accesses {
        let sensor = &space.catalog.sensors[access.sensor].name;
        _ = writeln!(out, "sensor {sensor}[{}] = {}", texts[&access.index], texts[&access.new]);
    }
    for check in &machine.checks {
        let statement = &space.catalog.statements[check.statement];
        let outcome = format!("{:?}", statement.outcome).to_lowercase();
        _ = writeln!(out, "{outcome}{} if {}", place(statement.span), texts[&check.condition]);
    }
    for state in states() {
        _ = writeln!(out, "{}' = {}", state.name, texts[&state.next]);
    }
    out
}
