//! What a leaf sends to a host that does the checking.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Shared;
use super::expression::{Text, bare};
use crate::place::term::Term;
use crate::place::{Role, handed};
use crate::target::{Encapsulation, layout};

/// The templates' `hand`, which is null for a role that hands nothing over. `texts` has the role's
/// handed terms.
pub fn context(shared: &Shared, role: &Role, texts: &FxHashMap<Term, Text>) -> Value {
    let Some(host) = shared.plan.host.as_ref().filter(|_| !role.handed.is_empty()) else {
        return Value::Null;
    };
    let encapsulation = if shared.is_tag { Encapsulation::Tag } else { Encapsulation::Prefix };
    let (terms, mut names) = (&shared.plan.space.terms, shared.names.clone());
    let fields = host.states.iter().zip(&role.handed).enumerate().map(|(at, (state, &term))| {
        let (bits, constant) = (state.wire_bits, terms.value(term));
        let value = match constant {
            Some(value) => value.to_string(),
            None if terms.width(term) == bits => bare(&texts[&term].as_bits()).to_owned(),
            None => format!("(bit<{bits}>){}", texts[&term].as_bits()),
        };
        let (blank, value) =
            if at == handed::STAMP { (value, None) } else { ("0".into(), Some(value)) };
        json!({ "name": names.unique(&state.name), "bits": bits, "blank": blank, "value": value })
    });
    let mut fields: Vec<Value> = fields.collect();
    let (name, bits) = (shared.names.fixed("tpc_padding"), layout::padding(host, encapsulation));
    fields.extend(
        (bits > 0).then(|| json!({ "name": name, "bits": bits, "blank": "0", "value": null })),
    );
    json!({
        "fields": fields,
        "bytes": layout::telemetry_bytes(host, encapsulation),
    })
}
