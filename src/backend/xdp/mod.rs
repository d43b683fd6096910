//! A host's checker as a C program for XDP, and the contents of its maps.
//!
//! A framing's template gives `tpc_open`, which fills the machine's states from the frame, and
//! `tpc_strip`. The rest knows nothing of frames.

mod body;
mod entries;
mod expression;
mod hand_off;
mod int;
mod policy;
mod settings;
mod shortcut;
mod statics;

use std::collections::HashMap;
use std::rc::Rc;

use handlebars::Handlebars;
use serde_json::{Value, json};

pub use entries::Entries;
pub use settings::{SETTINGS_MAP, Settings};

use super::File;
use super::hosts::{BURST_NS, Framing, HostCheck, NO_PORT, Verdict};
use super::interface::{Backend, Design, Generated, HostEntries, HostLoad};
use super::names::comment;
use super::policy::Drops;
use super::templates::merged;
use crate::place::term::Node;
use crate::report;
use crate::source::Diagnostic;
use body::Body;
use expression::{is_wide, put_field};
use statics::Statics;

pub const PROGRAM_FILE: &str = "host.bpf.c";

/// The most 64-bit words in a map's row. The kernel allows a per-CPU one 32 KiB.
const MAX_ROW_WORDS: usize = 4096;

/// The kernel allows a program 64 maps, of which the checker has up to seven of its own.
const MAX_TABLES: usize = 57;

/// Up to this many words of work are left to the compiler's registers and stack.
const MAX_WORDS_IN_REGISTERS: usize = 100;

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../p4-templates/xdp/", $name, ".c.hbs")))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = embed!(
    "host.bpf",
    "kernel",
    "arithmetic",
    "statics",
    "hand_off",
    "int",
    "report",
    "check",
    "shortcut"
);

pub struct Xdp;

impl Backend for Xdp {
    type Check = HostCheck;
    type Load = HostLoad;

    fn generate(
        &self,
        design: &Design,
        check: &HostCheck,
        members: &[usize],
    ) -> Result<Generated<HostLoad>, Diagnostic> {
        let (topology, (text, statics)) = (design.framing.request.topology, program(check)?);
        let mut by_leaf = HashMap::new();
        let loads = members.iter().map(|&position| {
            let leaf = topology.checkers[position].switch;
            let entries_file = format!("{}-xdp.json", topology.switches[leaf].name);
            let mut files = Vec::new();
            let entries = by_leaf.entry(leaf).or_insert_with(|| {
                let entries = Entries::new(check, &statics, &text, leaf);
                let text = format!("{}\n", json!(entries));
                files.push(File { file_name: entries_file.clone(), text });
                Rc::new(entries)
            });
            HostLoad { entries: HostEntries::Maps(Rc::clone(entries)), entries_file, files }
        });
        Ok(Generated { loads: loads.collect(), text })
    }
}

fn program(check: &HostCheck) -> Result<(String, Statics), Diagnostic> {
    let terms = &check.space.terms;
    let conditions = || check.verdicts.iter().map(|verdict| verdict.condition);
    let values = || check.verdicts.iter().flat_map(|verdict| verdict.values.iter().copied());
    let used = check.used_terms();
    let statics = Statics::new(check, &used);
    let mut body = Body::new(check, &statics, &used);
    let framing = match &check.framing {
        &Framing::HandOff { encapsulation, ether_type, stamp } => {
            hand_off::context(check, &body, (encapsulation, ether_type, stamp))
        }
        Framing::Int(domain) => int::context(check, &mut body, domain),
    };
    let shortcut = match check.framing {
        Framing::HandOff { stamp, .. } => shortcut::context(check, &statics, &used, stamp),
        Framing::Int(_) => Value::Null,
    };
    let deciding = body.compute(conditions(), "return TPC_UNCONFIGURED;");
    let explaining = body.compute(values(), "return;");
    // Two more words hold the ports.
    check_size(check, (statics.longest_row().max(body.words + 2), "words"), MAX_ROW_WORDS)
        .map_err(|it| it.hint("use `--mode hop`, shorter lists or a smaller `--max-hops`"))?;
    check_size(check, (statics.tables.len(), "tables"), MAX_TABLES)
        .map_err(|it| it.hint("use fewer sets and dicts"))?;

    let any_condition: Vec<&str> = conditions().map(|condition| body.text(condition)).collect();
    let verdicts = check.verdicts.iter().map(|it| verdict_context(check, it, &body, &statics));
    let properties: Vec<&str> = check.properties.iter().map(|(name, _)| &name[..]).collect();
    let hashes = used.iter().any(|&term| matches!(terms.node(term), Node::Hash(_)));
    let (settings, tables) = statics.context(check);
    let context = json!({
        "properties": comment(&properties.join(", ")),
        "is_wide": used.iter().any(|&term| is_wide(terms.width(term))),
        "crc_table": hashes.then(crc_table),
        "settings": settings,
        "tables": tables,
        "work": body.members,
        "work_in_map": u8::from(body.words > MAX_WORDS_IN_REGISTERS),
        "framing": framing,
        "shortcut": shortcut,
        "report": report_context(check),
        "deciding": deciding,
        "any_condition": if any_condition.is_empty() { "0".to_owned() } else { any_condition.join(" | ") },
        "explaining": explaining,
        "verdicts": verdicts.collect::<Value>(),
    });
    Ok((render(&merged([&context, &policy::context(check, &statics)])), statics))
}

fn check_size(
    check: &HostCheck,
    (needed, unit): (usize, &str),
    most: usize,
) -> Result<(), Diagnostic> {
    if needed <= most {
        return Ok(());
    }
    let error = Diagnostic::error(format!("the check needs {needed} {unit} on an XDP host"));
    let first =
        check.machine.checks.first().map(|it| check.space.catalog.statements[it.statement].span);
    Err(first.into_iter().fold(error, |it, span| it.at(span, format!("the most is {most}"))))
}

fn render(context: &Value) -> String {
    let mut registry = Handlebars::new();
    registry.set_strict_mode(true);
    registry.register_escape_fn(handlebars::no_escape);
    for (name, text) in TEMPLATES {
        registry.register_template_string(name, text).expect("the templates parse");
    }
    registry.render("host.bpf", context).expect("the templates are given all they use")
}

/// What each value of four bits does to a CRC-32.
fn crc_table() -> Vec<String> {
    const POLYNOMIAL: u32 = 0xEDB8_8320;
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * POLYNOMIAL);
    (0..16).map(|nibble| format!("{:#010x}", (0..4).fold(nibble, step))).collect()
}

fn report_context(check: &HostCheck) -> Value {
    let opening = [
        (0, 48, report::ADDRESSES >> 48),
        (48, 48, report::ADDRESSES & crate::bits::mask(48)),
        (96, 16, report::ETHER_TYPE.into()),
        (112, 8, report::VERSION.into()),
        (120, 32, check.report.build.into()),
    ];
    json!({
        "opening": opening.map(|(at, bits, value)| format!("tpc_put(record, {at}, {bits}, {value:#x});")),
        "header_bytes": check.report.header_bytes(),
        "frame_bytes": report::FRAME_BYTES,
        "statements": check.report.statements.len(),
        "no_port": NO_PORT,
        "burst_ns": BURST_NS,
    })
}

fn verdict_context(check: &HostCheck, verdict: &Verdict, body: &Body, statics: &Statics) -> Value {
    let (statement, mut puts) = (&check.report.statements[verdict.index], Vec::new());
    for ((offset, field), &value) in
        check.report.filled_by(verdict.index).into_iter().zip(&verdict.values)
    {
        puts.extend(put_field(offset, field.bits, body.text(value)));
    }
    let property = &check.properties[verdict.rule.property].0;
    json!({
        "comment": comment(&match &statement.place {
            Some(place) => format!("{place}: {}", place.text),
            None => format!("{property}: {}", statement.message.as_deref().unwrap_or_default()),
        }),
        "condition": body.text(verdict.condition),
        "rollout": statics.rollouts[verdict.rule.property],
        "index": verdict.index,
        "offset": check.report.flag_offset(verdict.index),
        "puts": puts,
        "drops": (verdict.rule.drops != Drops::Never).then(|| policy::drops(check, statics, verdict.rule.drops)),
    })
}
