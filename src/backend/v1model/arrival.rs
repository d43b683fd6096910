//! The policy on how packets arrive, as the tests of the ingress port table's actions.

use serde_json::{Value, json};

use super::Shared;
use crate::backend::policy::{Arrival, Carried, Drops, Fault};
use crate::network::topology::PortRole;

/// The constant that the templates declare for it.
fn name(arrival: Arrival) -> String {
    match arrival {
        Arrival::Fault(Fault::Exempt) => "tpc_exempt_kind".into(),
        Arrival::Fault(fault) => format!("tpc_{}", fault.kind().name()),
        Arrival::NotJudged => "tpc_not_judged".into(),
        Arrival::TraceStarts => "tpc_trace_starts".into(),
        Arrival::TraceGoesOn => "tpc_trace_goes_on".into(),
    }
}

/// The templates' `arrivals`. `ethernet` is theirs too, and `impossible` are the tests that this
/// build's telemetry fails if it is damaged.
pub fn context(shared: &Shared, ethernet: &Value, impossible: &[String]) -> Value {
    let fixed = |text: &str| shared.names.fixed(text);
    let stamp = shared.wire.fabric;
    let is_bare = fixed("!tpc_hdr.tpc_telemetry.isValid()");
    let was_skipped = fixed("tpc_meta.tpc_skipped != 0");
    let [header, bits] =
        ["header", "type_bits"].map(|key| ethernet[key].as_str().unwrap_or_default());
    let lacks_type = fixed(" == tpc_telemetry_type && !tpc_hdr.tpc_saved.isValid()");
    let lacks_type = shared.wire.is_tag().then(|| format!("{bits}{lacks_type}"));
    let cut_short = match &lacks_type {
        Some(lacks_type) => {
            let has_ended = fixed("tpc_std.parser_error == error.PacketTooShort");
            format!("{header}.isValid() && {lacks_type} && {has_ended}")
        }
        None => {
            is_bare.clone()
                + &fixed(" && tpc_meta.tpc_is_wrapped == 1 && tpc_meta.tpc_skipped == 0")
        }
    };
    let mut is_other = vec![fixed(match shared.shortens() {
        true => "(tpc_hdr.tpc_telemetry.tpc_stamp | 1) != tpc_ipv4_stamp",
        false => "tpc_hdr.tpc_telemetry.tpc_stamp != tpc_own_stamp",
    })];
    if stamp.padding_bits > 0 {
        is_other.push(fixed(&format!("tpc_hdr.tpc_telemetry.tpc_padding != {}", stamp.padding)));
    }
    // With INT, this build's own prefix never crosses a link.
    let in_int = |carried, text| shared.is_int.then(|| (carried, fixed(text)));
    let is_prefixed = in_int(Carried::Foreign, "tpc_meta.tpc_found == tpc_int_foreign");
    let is_exempt = in_int(Carried::ExemptKind, "tpc_meta.tpc_found == tpc_int_exempt_kind");

    let found = [Some((Carried::CutShort, cut_short)), Some((Carried::Foreign, was_skipped))];
    let found: Vec<_> =
        found.into_iter().chain([is_prefixed.clone(), is_exempt]).flatten().collect();
    let carries_more = [fixed("tpc_hdr.tpc_telemetry.isValid()")].into_iter();
    let carries_more: Vec<String> =
        carries_more.chain(found.iter().map(|it| it.1.clone())).collect();
    let no_trace =
        [is_bare.clone()].into_iter().chain(is_prefixed.map(|it| it.1)).chain(lacks_type);
    let no_trace: Vec<String> =
        no_trace.chain(is_other.clone()).chain(impossible.to_vec()).collect();

    // The first test that holds says what the frame carries.
    let rest = [
        (Carried::Nothing, is_bare),
        (Carried::ExemptMark, fixed("tpc_hdr.tpc_telemetry.tpc_stamp == tpc_exempt_stamp")),
        (Carried::Foreign, is_other.join(" || ")),
    ];
    let tests = [found, rest.into()].concat();
    let chain = |port| {
        let otherwise = Arrival::of(port, Carried::Impossible);
        let outcomes = tests.iter().map(|(carried, test)| (Arrival::of(port, *carried), test));
        let mut outcomes: Vec<_> = outcomes.filter(|it| it.0 != Arrival::TraceStarts).collect();
        while outcomes.pop_if(|it| it.0 == otherwise).is_some() {}
        let branches =
            outcomes.iter().map(|&(it, test)| json!({ "test": test, "then": fixed(&name(it)) }));
        json!({ "branches": branches.collect::<Value>(), "otherwise": fixed(&name(otherwise)) })
    };

    let faults = Fault::ALL.map(|fault| {
        json!({
            "name": fixed(&name(Arrival::Fault(fault))),
            "index": fault.index(),
            "flag": fixed(&format!("tpc_is_{}", fault.kind().name())),
            "is_reported": fault.is_reported(),
            "closes": fault.drops() == Drops::IfFailingClosed,
        })
    });
    let refused = Fault::ALL.into_iter().take_while(|fault| fault.drops() == Drops::Always).last();
    let all = Fault::ALL.map(Arrival::Fault).into_iter().chain([Arrival::NotJudged]);
    let excused = all.filter(|it| !it.needs_a_role()).map(|it| fixed(&name(it)));
    json!({
        "faults": faults,
        "last_refused": refused.map(|fault| fixed(&name(Arrival::Fault(fault)))),
        "needing_no_role": excused.collect::<Value>(),
        "fails_closed": shared.drops(Drops::IfFailingClosed),
        "carries_more": carries_more,
        "no_trace": no_trace,
        "edge": chain(Some(PortRole::Edge)),
        "fabric": chain(Some(PortRole::Fabric)),
        "exempt": chain(Some(PortRole::Exempt)),
        "unknown": chain(None),
    })
}
