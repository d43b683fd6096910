//! A Wireshark dissector, in Lua, for one build's telemetry and reports.

use handlebars::Handlebars;
use serde_json::{Value, json};

use super::manifest::TelemetryField;
use super::{Encapsulation, Manifest};
use crate::report::{self, Statement};

const TEMPLATE: &str = include_str!("../../p4-templates/dissector.lua.hbs");
const INT_TEMPLATE: &str = include_str!("../../p4-templates/int/dissector.lua.hbs");

pub fn dissector(manifest: &Manifest) -> String {
    let layout = &manifest.report;
    let book = |name: &Option<String>| name.as_deref().map_or("nil".to_owned(), quoted);
    let state = |field: &TelemetryField| {
        let values = field.codes.iter().filter_map(|name| layout.codes.get(name)).flatten();
        let widest = values.map(|value| u128::BITS - value.0.leading_zeros()).max().unwrap_or(0);
        json!({
            "filter": filter_name(&field.name),
            "label": quoted(&field.name),
            "bits": field.bits,
            "width": field.bits.max(widest),
            "book": book(&field.codes),
        })
    };
    let carried = [("fabric", &manifest.telemetry, manifest.telemetry_bytes, manifest.stamp)];
    let tagged = manifest.stamp.and_then(|it| it.as_tag());
    let tagged = tagged.map(|it| ("tagged", &manifest.telemetry, it.bytes, Some(it)));
    let is_tag = manifest.encapsulation == Encapsulation::Tag;
    let handed = manifest.hand_off.iter().map(|it| ("hand_off", &it.fields, it.bytes, it.stamp));
    let carried = carried.into_iter().chain(tagged).chain(handed).map(|(name, fields, bytes, stamp)| {
        let states: Vec<Value> = fields.iter().filter(|it| it.bits > 0).map(state).collect();
        let of_ipv4 = stamp.and_then(|it| it.of_ipv4());
        json!({"name": name, "bytes": bytes, "states": states, "stamp": stamp, "of_ipv4": of_ipv4, "is_tag": stamp.map_or(is_tag, |it| it.encapsulation() == Encapsulation::Tag)})
    });
    let statements = layout.statements.iter().enumerate().map(|(index, statement)| {
        let values = statement.values.iter().enumerate().map(|(position, value)| {
            let fields = layout.fields_of(index, position);
            let parts =
                fields.iter().map(|(_, it)| json!({"bits": it.bits, "book": book(&it.codes)}));
            // The dissector starts after the Ethernet header.
            let shared_at = value.same_as.and(fields.first()).map(|(offset, _)| offset - 8 * 14);
            json!({
                "filter": filter_name(&value.label),
                "label": quoted(&value.label),
                "width": value.width,
                "is_list": value.is_list,
                "shared_at": shared_at,
                "is_switch": statement.switch_values.contains(&value.label),
                "parts": parts.collect::<Vec<_>>(),
            })
        });
        json!({"description": description(statement), "values": values.collect::<Vec<_>>()})
    });
    let books = layout.codes.iter().map(|(name, values)| {
        let values: Vec<String> = values.iter().map(|value| format!("{:x}", value.0)).collect();
        json!({"name": quoted(name), "values": values})
    });
    let mut ids = manifest.int.as_ref().map(|it| it.node_ids.clone()).unwrap_or_default();
    ids.extend(manifest.switches.iter().map(|(name, switch)| (name.clone(), switch.id)));
    let switches = ids.iter().map(|(name, id)| json!({"id": id, "name": quoted(name)}));
    let context = json!({
        "build": format!("{:08x}", layout.build),
        "telemetry_type": format!("{:#06x}", manifest.ether_type),
        "has_hand_off": manifest.hand_off.is_some(),
        "carried": carried.collect::<Vec<_>>(),
        "int": manifest.int,
        "report_type": format!("{:#06x}", report::ETHER_TYPE),
        "report_version": report::VERSION,
        "report_bytes": layout.header_bytes(),
        "statements": statements.collect::<Vec<_>>(),
        "books": books.collect::<Vec<_>>(),
        "switches": switches.collect::<Vec<_>>(),
    });
    let mut registry = Handlebars::new();
    registry.set_strict_mode(true);
    registry.register_escape_fn(handlebars::no_escape);
    let template = [TEMPLATE].into_iter().chain(manifest.int.as_ref().map(|_| INT_TEMPLATE));
    registry
        .render_template(&template.collect::<Vec<_>>().join("\n"), &context)
        .expect("the template is given all that it uses")
}

/// The members of a Lua table that say which statement this is.
fn description(statement: &Statement) -> String {
    let place = statement.place.as_ref();
    let members = [
        ("kind", Some(statement.kind.name().to_owned())),
        ("property", statement.property.clone()),
        ("message", statement.message.clone()),
        ("place", place.map(ToString::to_string)),
        ("source", place.map(|place| place.text.trim().to_owned())),
    ];
    let given =
        members.into_iter().filter_map(|(key, text)| Some(format!("{key} = {}", quoted(&text?))));
    given.collect::<Vec<_>>().join(", ")
}

/// A Lua string that holds exactly `text`, on one line of ASCII.
fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// What a display filter can call `label`.
fn filter_name(label: &str) -> String {
    let words = label.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.is_empty() { "unnamed".to_owned() } else { name }
}
