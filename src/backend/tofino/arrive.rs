//! What ingress does: it judges how the packet came, and computes what egress cannot.

use std::ops::Range;

use serde_json::{Value, json};

use super::map::{Action, Holder, Mapped, Mapper, Place, Step};
use super::signals::{Signals, Time, Translated, found};
use crate::backend::names::Names;
use crate::backend::policy::{self, Drops, Fault};
use crate::monitor::BinaryOp::Concatenate;
use crate::network::topology::PortRole;
use crate::place::term::Term;

/// The bridge's `tpc_arrival`. Its two highest bits are set on a packet with a trace.
pub fn code(arrival: policy::Arrival) -> u128 {
    match arrival {
        policy::Arrival::NotJudged => 0,
        policy::Arrival::Fault(fault) => fault.index() as u128 + 1,
        policy::Arrival::TraceStarts => 6,
        policy::Arrival::TraceGoesOn => 7,
    }
}

/// Those that can happen without INT.
pub fn faults() -> impl Iterator<Item = Fault> {
    Fault::ALL.into_iter().filter(|&fault| fault != Fault::Exempt)
}

/// Each action of the ingress port table, and the role that it stands for.
const PORTS: [(&str, Option<PortRole>); 5] = [
    ("edge", Some(PortRole::Edge)),
    ("fabric", Some(PortRole::Fabric)),
    ("exempt", Some(PortRole::Exempt)),
    (RECIRCULATION, None),
    ("unknown", None),
];
const RECIRCULATION: &str = "recirculation";

const BRIDGE: &str = "tpc_meta.tpc_bridge";
/// The bridge of a recirculated packet's earlier pass.
const LOOPED: &str = "tpc_meta.tpc_hop.tpc_earlier_pass";

/// The outcome for a packet that is still on the same hop.
const GOES_ROUND: u128 = 16;

pub struct Arrival {
    /// For each action of the port table, the code that the frame then gets.
    codes: Vec<(&'static str, Term)>,
    is_recirculated: Term,
    pub is_judged: Term,
}

impl Arrival {
    pub fn new(signals: &mut Signals, translated: &Translated, has_edge: bool) -> Arrival {
        use policy::Carried::*;
        let settled = signals.own("tpc_meta.tpc_bridge.tpc_arrival", 3, 1, [true, false]);
        let is_whole =
            signals.own("tpc_meta.tpc_hop.tpc_mark.tpc_is_complete", 1, 0, [true, false]);
        let detail = signals.own("tpc_meta.tpc_hop.tpc_mark.tpc_detail", 2, 0, [true, false]);
        let (is_marked, terms) = (signals.marked(), &mut signals.terms);
        let [is_foreign, is_exempt, is_recirculated] =
            [found::FOREIGN, found::EXEMPT, found::RECIRCULATED].map(|it| terms.equals(detail, it));
        // The first that holds says what the frame carries.
        let tests = [
            (CutShort, is_recirculated),
            (Nothing, terms.not(is_marked)),
            (CutShort, terms.not(is_whole)),
            (ExemptMark, is_exempt),
            (Foreign, is_foreign),
            (Impossible, translated.is_inconsistent),
        ];
        let ports = PORTS.into_iter().filter(|it| has_edge || it.1 != Some(PortRole::Edge));
        let codes = ports.map(|(name, role)| {
            let traced = terms.constant(code(policy::Arrival::of(role, Trace)), 3);
            let outcome = tests.iter().rfold(traced, |otherwise, &(carried, holds)| {
                let then = terms.constant(code(policy::Arrival::of(role, carried)), 3);
                terms.choose(holds, then, otherwise)
            });
            (name, outcome)
        });
        let codes = codes.collect();
        let has_trace = terms.exceeds(settled, code(policy::Arrival::TraceStarts) - 1);
        Arrival { codes, is_recirculated, is_judged: terms.and_not(has_trace, is_recirculated) }
    }

    /// Applies the port table, and then one for the port's role. That settles the code and counts a
    /// fault, and it ends ingress for a doomed packet. The chip follows a table's action to the next table
    /// within a stage, so the two take one.
    ///
    /// A resubmitted packet was counted on its first pass. A recirculated one gets back the bridge's
    /// `kept` fields. Returns where the statements that do this stand.
    pub fn settle(
        &self,
        mapper: &mut Mapper,
        is_resubmitted: Term,
        kept: &[String],
        suffix: &str,
    ) -> Mapped<Range<usize>> {
        mapper.begin("arrival");
        let names = mapper.names.clone();
        let (counter, cells) = (names.fixed("tpc_faults") + suffix, faults().count());
        let declaration =
            format!("Counter<bit<64>, bit<3>>({cells}, CounterType_t.PACKETS) {counter};");
        let mut declarations = vec![declaration];
        let mut lines = vec![names.fixed("switch (tpc_ingress_ports.apply().action_run) {")];
        for &(port, arrived) in &self.codes {
            let terms = &mut *mapper.terms;
            let arrived = terms.binary(Concatenate, is_resubmitted, arrived);
            let (mut outcome, again) = (terms.cast(arrived, 5), terms.constant(GOES_ROUND, 5));
            if port == RECIRCULATION {
                outcome = terms.choose(self.is_recirculated, again, outcome);
            }
            let outcome = mapper.lower(outcome)?;
            let decision = mapper.decide(outcome)?;
            let mut step =
                Step { declarations: std::mem::take(&mut declarations), ..Step::default() };
            // The detour copies the port through one.
            step.needs.hash_units = 1;
            mapper.branch(&format!("arrival_from_{port}"), &decision, step, |outcome| {
                let (name, body) = consequence(outcome, kept, &counter, &names);
                (format!("{name}_from_{port}"), body)
            });
            let application = mapper.code.applied.pop().unwrap_or_default();
            lines.push(format!("    {}{port}: {{ {application} }}", names.fixed("tpc_from_")));
        }
        let start = mapper.code.applied.len();
        mapper.code.applied.extend(lines.into_iter().chain(["}".to_owned()]));
        Ok(start..mapper.code.applied.len())
    }
}

/// The compiler puts whatever follows an `exit` in a later stage, so the tables that need not wait for
/// the arrival move ahead of the statements that `settle` it.
pub fn hoist_past(mapper: &mut Mapper, settle: Range<usize>) {
    let (bridge, code) = (mapper.names.fixed(BRIDGE), &mut mapper.code);
    let following = code.applied[settle.end..].iter();
    let count = following.take_while(|it| code.is_first_and_apart(it, &bridge)).count();
    code.applied[settle.start..settle.end + count].rotate_right(count);
}

/// The name and the statements of the action for an outcome.
fn consequence(
    outcome: u128,
    kept: &[String],
    counter: &str,
    names: &Names,
) -> (&'static str, Vec<String>) {
    if outcome >= GOES_ROUND {
        return ("same_hop", from_first_pass(kept, names));
    }
    let bridge = names.fixed(BRIDGE);
    let (arrived, is_again) = (outcome & 7, outcome > 7);
    let mut body = vec![format!("{bridge}.{} = {arrived};", names.fixed("tpc_arrival"))];
    let Some(fault) = faults().find(|&it| code(policy::Arrival::Fault(it)) == arrived) else {
        let name = ["not_judged", "trace_starts", "trace_goes_on"];
        return (name[arrived.saturating_sub(5) as usize], body);
    };
    body.extend((!is_again).then(|| format!("{counter}.count({});", fault.index())));
    if fault.drops() == Drops::Always {
        body.extend([names.fixed("tpc_divert_to_report();"), "exit;".to_owned()]);
    }
    (fault.kind().name(), body)
}

/// The statements that give a recirculated packet back these fields of its bridge.
fn from_first_pass(fields: &[String], names: &Names) -> Vec<String> {
    let [bridge, looped] = [BRIDGE, LOOPED].map(|it| names.fixed(it));
    fields.iter().map(|field| format!("{bridge}.{field} = {looped}.{field};")).collect()
}

/// Gives a recirculated packet back what its first pass computed. This has to follow the tables that
/// compute it, so it stands apart from the arrival's table, which need not wait for them. It takes the
/// place of the last of them, if it can, and so saves a stage.
pub fn restore<'a>(mapper: &mut Mapper, kept: impl Iterator<Item = &'a Carried>) {
    let [bridge, looped] = [BRIDGE, LOOPED].map(|it| mapper.names.fixed(it));
    let kept = Vec::from_iter(kept.map(|it| it.name.clone()));
    if kept.is_empty() {
        return;
    }
    let (body, name) =
        (from_first_pass(&kept, mapper.names), mapper.names.unique("restore_first_pass"));
    let code = &mut mapper.code;
    let is_kept = |place: &String| kept.iter().any(|it| *place == format!("{bridge}.{it}"));
    let last = code.steps.last().filter(|it| it.only_sets.as_ref().is_some_and(is_kept));
    let replaced =
        last.and_then(|step| code.applied.pop_if(|it| *it == format!("{}.apply();", step.name)));
    let otherwise = replaced.map_or(String::new(), |it| format!(" else {{ {it} }}"));
    code.applied.push(format!("if ({looped}.isValid()) {{ {name}(); }}{otherwise}"));
    let actions = vec![Action { name, parameters: String::new(), body }];
    code.steps.push(Step { actions, ..Step::default() });
}

/// A value that ingress computes and the bridge header carries.
pub struct Carried {
    pub term: Term,
    pub name: String,
    pub bits: u32,
    pub time: Time,
    /// Whether it is the one flag that has room beside the arrival and the port.
    pub is_beside_port: bool,
}

impl Carried {
    /// How much longer it makes the bridge.
    pub fn added_bits(&self) -> u32 {
        if self.is_beside_port { 0 } else { self.bits.next_multiple_of(8) }
    }

    /// Two tables in one stage cannot write one container, so a narrow field gets its own.
    pub fn context(&self) -> Value {
        let padded = self.bits.next_multiple_of(8);
        let container = Some(padded).filter(|&bits| bits <= 16);
        json!({ "name": self.name, "bits": self.bits, "spare": padded - self.bits, "container": container })
    }

    pub fn place(&self, bridge: &str) -> Place {
        let kind = if self.bits.is_multiple_of(8) { Holder::Whole } else { Holder::Packed };
        Place::new(format!("{bridge}.{}", self.name), self.bits, kind)
    }
}
