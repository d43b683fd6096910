//! What ingress does: it judges how the packet came, and computes what egress cannot.

use serde_json::{Value, json};

use super::map::{Holder, Mapped, Mapper, Place, Step};
use super::signals::{Signals, arrival};
use crate::monitor::BinaryOp::Concatenate;
use crate::place::term::Term;

pub struct Arrival {
    /// What becomes of the code that the port table gave.
    code: Term,
    pub is_judged: Term,
}

impl Arrival {
    pub fn new(signals: &mut Signals, is_inconsistent: Term) -> Arrival {
        let port = signals.own("tpc_meta.tpc_bridge.tpc_arrival", 3, 1, [true, false]);
        let is_whole = signals.own("tpc_meta.tpc_hop.tpc_mark.tpc_whole", 1, 0, [true, false]);
        let (is_marked, terms) = (signals.marked(), &mut signals.terms);
        let [forged, malformed, goes_on] = [arrival::FORGED, arrival::MALFORMED, arrival::GOES_ON]
            .map(|code| terms.constant(code, 3));
        let [is_edge, is_fabric] =
            [arrival::STARTS, arrival::UNTRACKED].map(|code| terms.equals(port, code));
        // Spelling the table's codes out leaves no rows for those that it never gives.
        let given = [0, arrival::UNTRACKED, arrival::STARTS].into_iter();
        let unknown = terms.constant(arrival::UNCONFIGURED, 3);
        let port = given.fold(unknown, |others, code| {
            let (is_given, code) = (terms.equals(port, code), terms.constant(code, 3));
            terms.choose(is_given, code, others)
        });
        let from_fabric = terms.choose(is_inconsistent, malformed, goes_on);
        let whole = terms.choose(is_fabric, from_fabric, port);
        let inside = terms.choose(is_whole, whole, malformed);
        let marked = terms.choose(is_edge, forged, inside);
        let code = terms.choose(is_marked, marked, port);
        Arrival { code, is_judged: terms.exceeds(code, arrival::STARTS - 1) }
    }

    /// Settles the code, counts a fault, and dooms the packet where that is one. A resubmitted
    /// packet was counted on its first pass.
    pub fn settle(&self, mapper: &mut Mapper, is_resubmitted: Term, suffix: &str) -> Mapped<()> {
        mapper.begin("arrival");
        let terms = &mut *mapper.terms;
        let outcome = terms.binary(Concatenate, is_resubmitted, self.code);
        let outcome = mapper.lower(outcome)?;
        let decision = mapper.decide(outcome)?;
        let names = mapper.names.clone();
        let counter = format!("tpc_faults{suffix}");
        let declaration = format!("Counter<bit<64>, bit<2>>(4, CounterType_t.PACKETS) {counter};");
        let step = Step { declarations: vec![names.fixed(&declaration)], ..Step::default() };
        mapper.branch("arrival", &decision, step, |outcome| {
            let (code, is_again) = (outcome & 7, outcome > 7);
            let name = [
                "not_judged",
                "forged",
                "malformed",
                "untracked",
                "unconfigured",
                "",
                "trace_starts",
                "trace_goes_on",
            ][code as usize];
            let mut body = vec![format!("tpc_meta.tpc_bridge.tpc_arrival = {code};")];
            if [arrival::FORGED, arrival::MALFORMED].contains(&code) {
                body.push("tpc_meta.tpc_hop.tpc_mark.tpc_doomed = 1;".into());
            }
            if (arrival::FORGED..=arrival::UNCONFIGURED).contains(&code) && !is_again {
                body.push(format!("{counter}.count({});", code - 1));
            }
            (format!("is_{name}"), body.iter().map(|line| names.fixed(line)).collect())
        });
        Ok(())
    }
}

/// A value that ingress computes and the bridge header carries.
pub struct Carried {
    pub term: Term,
    pub name: String,
    pub bits: u32,
    pub is_late: bool,
}

impl Carried {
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
