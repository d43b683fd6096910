//! Comparing control-plane names with those in p4c's P4Info.

use std::collections::BTreeSet;

use tpc::p4::typed::{Direction, Program, RoutineKind};

/// Lines such as `table Forward.routes key hdr.ipv4.dstAddr`.
pub fn ours(program: &Program) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let reached = program.reached();
    for table in reached.tables.iter().map(|&id| &program[id]) {
        names.insert(format!("table {}", table.path));
        names.extend(table.keys.iter().map(|key| format!("table {} key {}", table.path, key.name)));
    }
    let routines = reached.routines.iter().map(|&id| &program[id]);
    for action in routines.filter(|routine| routine.kind == RoutineKind::Action) {
        names.insert(format!("action {}", action.path));
        for data in action.parameters.iter().filter(|p| p.direction == Direction::None) {
            names.insert(format!("action {} parameter {}", action.path, data.control_plane_name));
        }
    }
    names.extend(reached.externs.iter().map(|&id| format!("extern {}", program[id].path)));
    names.extend(program.value_sets.iter().map(|set| format!("value_set {}", set.path)));
    names
}

/// The same lines, from P4Info's text form.
fn theirs(p4info: &str) -> BTreeSet<String> {
    let (mut names, mut open, mut owner) = (BTreeSet::new(), Vec::new(), String::new());
    for line in p4info.lines().map(str::trim) {
        if let Some(message) = line.strip_suffix(" {") {
            open.push(message);
        } else if line == "}" {
            open.pop();
        } else if let Some(name) = line.strip_prefix("name: ") {
            let name = unescape(name.trim_matches('"'));
            let kind = match open[..] {
                ["tables", "match_fields"] => "key",
                ["actions", "params"] => "parameter",
                ["tables", "preamble"] => "table",
                ["actions", "preamble"] => "action",
                ["value_sets", "preamble"] => "value_set",
                ["digests" | "controller_packet_metadata", ..] => continue,
                [_, "preamble"] => "extern",
                _ => continue,
            };
            if open[1] == "preamble" {
                owner = format!("{kind} {name}");
                names.insert(owner.clone());
            } else {
                names.insert(format!("{owner} {kind} {name}"));
            }
        }
    }
    names
}

/// P4Info writes bytes outside ASCII in octal.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        let (octal, rest) = piece.split_at(3);
        bytes.push(u8::from_str_radix(octal, 8).unwrap());
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).unwrap()
}

/// p4c also leaves out dead code, so the program may have more names than P4Info, but not fewer.
pub fn missing(program: &Program, p4info: &str) -> Vec<String> {
    theirs(p4info).difference(&ours(program)).cloned().collect()
}
