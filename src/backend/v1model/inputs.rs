//! Where a v1model program finds what a hop is given.

use super::Link;
use super::block::Scope;
use super::expression::{Text, fill};
use crate::backend::fields;
use crate::monitor::Scalar;
use crate::place::leaf_name;
use crate::place::term::{Input, Phase, Term};

pub const FIRST_HOP: &str = "tpc_meta.tpc_arrival == tpc_trace_starts";
pub const LATER_HOP: &str = "tpc_meta.tpc_arrival == tpc_trace_goes_on";
const DROPPED: &str = "tpc_std.egress_spec == tpc_drop_port";
const TO_EDGE: &str = "tpc_meta.tpc_role == tpc_edge";

pub fn last_hop(is_leaf: bool, watches_drops: bool) -> String {
    match (is_leaf, watches_drops) {
        (true, true) => format!("({DROPPED} || {TO_EDGE})"),
        (true, false) => format!("({TO_EDGE})"),
        (false, _) => format!("({DROPPED})"),
    }
}

pub fn ingress_port(link: &Link) -> &'static str {
    match link.loses_ingress_port() {
        true => "tpc_meta.tpc_ingress_port",
        false => "tpc_std.ingress_port",
    }
}

/// Enters `term` in `scope.given`, and gives the statement that saves it on arrival if it needs one.
pub fn give(
    scope: &mut Scope,
    link: &Link,
    (term, input): (Term, Input),
    watches_drops: bool,
) -> Option<String> {
    let space = scope.space;
    let names = scope.names.clone();
    let fixed = |text: &str, is_bool| Text::new(names.fixed(text), is_bool);
    let mut saving = None;
    let mut save = |wanted: &str, bits: u32, value: Text| {
        let place = scope.field(wanted, bits, true);
        saving = Some(fill(&place, &value));
        Text::new(place, false)
    };
    let now = match input {
        // The switch's configuration gives it.
        Input::SwitchId => return None,
        Input::FirstHop => fixed(&format!("({FIRST_HOP})"), true),
        Input::LastHop => fixed(&last_hop(true, watches_drops), true),
        Input::Dropped => fixed(&format!("({DROPPED})"), true),
        Input::IngressPort => fixed(ingress_port(link), false),
        Input::EgressPort if watches_drops => {
            fixed(&format!("({DROPPED} ? tpc_drop_port : tpc_std.egress_port)"), false)
        }
        Input::EgressPort => fixed("tpc_std.egress_port", false),
        Input::PacketLength(_) => fixed("tpc_std.packet_length", false),
        Input::Side => fixed("tpc_meta.tpc_side", false),
        Input::QueueLength => fixed("(bit<32>)tpc_std.deq_qdepth", false),
        Input::HopLatency => {
            let arrived =
                save("arrival_time", 48, fixed("tpc_std.ingress_global_timestamp", false));
            let left = names.fixed("tpc_std.egress_global_timestamp");
            Text::new(format!("((bit<32>)({left} - {}) * 1000)", arrived.as_bits()), false)
        }
        Input::Field(field, _) => {
            let roots =
                ["tpc_hdr.tpc_user", "tpc_meta.tpc_user", "tpc_std"].map(|r| names.fixed(r));
            let field = &space.catalog.fields[field];
            let resolved = fields::resolve(link.program, &field.path);
            let text = resolved.map_or(fields::zero(field.ty), |it| it.read(&roots));
            Text::new(text, field.ty == Scalar::Bool)
        }
    };
    let text = match input {
        Input::PacketLength(Phase::Arrival) | Input::Field(_, Phase::Arrival) => {
            save(&leaf_name(space, term), space.terms.width(term), now)
        }
        _ => now,
    };
    scope.given.insert(term, text);
    saving
}
