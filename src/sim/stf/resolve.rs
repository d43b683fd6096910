//! Turns an STF statement into commands, finding the program's objects as p4c's runner does.

use num_bigint::BigUint;

use super::parse::{Call, Control, Key};
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::p4::typed::{Direction, Program, Table, TableKey};
use crate::source::Diagnostic;

/// In STF the highest priority wins, so the runner takes each from this number.
const TOP_PRIORITY: u32 = 10_000;

type Resolved<T> = Result<T, Diagnostic>;

/// The item whose name is `name`, or else the only one whose name ends in it.
fn find<T: Copy, S: AsRef<str>>(kind: &str, name: &str, items: &[(S, T)]) -> Resolved<T> {
    let dotted = format!(".{name}");
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|it| it == name, &|it| it.ends_with(&dotted), &|it| it.ends_with(name)];
    for test in tests {
        let mut found = items.iter().filter(|(known, _)| test(known.as_ref()));
        if let Some((first, item)) = found.next() {
            return match found.find(|(other, _)| other.as_ref() != first.as_ref()) {
                None => Ok(*item),
                Some((second, _)) => Err(Diagnostic::error(format!(
                    "`{name}` could be the {kind} `{}` or `{}`",
                    first.as_ref(),
                    second.as_ref()
                ))),
            };
        }
    }
    let names = items.iter().filter_map(|(known, _)| known.as_ref().rsplit('.').next());
    Err(Diagnostic::error(format!("there is no {kind} `{name}`")).suggest(name, names))
}

pub(super) fn commands(program: &Program, control: &Control) -> Resolved<Vec<Command>> {
    let tables: Vec<_> = program.tables.iter().map(|table| (&table.path, table)).collect();
    Ok(vec![match control {
        Control::Add { table, priority, keys, action } => {
            let table = find("table", table, &tables)?;
            Command::TableAdd(Entry {
                table: table.path.clone(),
                keys: matches(program, table, keys)?,
                action: call(program, table, action)?,
                priority: Some(TOP_PRIORITY.saturating_sub(priority.unwrap_or(0))),
            })
        }
        Control::SetDefault { table, action } => {
            let table = find("table", table, &tables)?;
            Command::TableSetDefault {
                table: table.path.clone(),
                action: call(program, table, action)?,
            }
        }
        Control::RemoveAll => {
            let changeable = program.tables.iter().filter(|table| !table.entries_are_const);
            return Ok(changeable
                .map(|it| Command::TableClear { table: it.path.clone() })
                .collect());
        }
        Control::Command(command) => {
            let mut command = command.clone();
            if let Command::RegisterWrite { register: name, .. }
            | Command::RegisterReset { register: name }
            | Command::MeterSetRates { meter: name, .. } = &mut command
            {
                let objects: Vec<_> =
                    program.externs.iter().map(|it| (&it.path, &it.path)).collect();
                *name = find("register or meter", name, &objects)?.clone();
            }
            command
        }
    }])
}

fn call(program: &Program, table: &Table, call: &Call) -> Resolved<EntryAction> {
    let actions = table.actions.iter().map(|listed| &program[listed.action]);
    let action = find("action", &call.name, &actions.map(|it| (&it.path, it)).collect::<Vec<_>>())?;
    let data = action.parameters.iter().filter(|it| it.direction == Direction::None);
    let names: Vec<_> = data.map(|parameter| &parameter.control_plane_name).collect();
    if let Some((name, _)) = call.arguments.iter().find(|(name, _)| !names.contains(&name)) {
        let error = Diagnostic::error(format!("`{}` has no parameter `{name}`", action.path));
        return Err(error.suggest(name, names));
    }
    let argument = |name: &&String| match call.arguments.iter().find(|(given, _)| given == *name) {
        Some((_, value)) => Ok(value.clone()),
        None => Err(Diagnostic::error(format!("`{}` needs a value for `{name}`", action.path))),
    };
    let arguments = names.iter().map(argument).collect::<Resolved<_>>()?;
    Ok(EntryAction::Direct(ActionCall { action: action.path.clone(), arguments }))
}

/// STF writes `stack[1]` as `stack$1`, and a header's `$valid$` as `valid`.
fn spelling(name: &str) -> String {
    let plain = name.replace("$valid$", "valid").replace("isValid()", "valid");
    plain.trim_end_matches('$').replace('[', "$").replace(']', "")
}

fn matches(program: &Program, table: &Table, given: &[(String, Key)]) -> Resolved<Vec<KeyMatch>> {
    let keys: Vec<_> = table.keys.iter().filter(|key| key.match_kind != "selector").collect();
    let names: Vec<_> = keys.iter().map(|key| spelling(&key.name)).zip(0..).collect();
    let mut values = vec![None; keys.len()];
    for (name, value) in given {
        values[find::<usize, _>("key", &spelling(name), &names)?] = Some(value);
    }
    Ok(keys.into_iter().zip(values).map(|(key, value)| key_match(program, key, value)).collect())
}

/// A key that is left out matches anything, or zero if it is exact.
fn key_match(program: &Program, key: &TableKey, given: Option<&Key>) -> KeyMatch {
    let width = program.bit_width(key.value.ty).unwrap_or(32);
    let ones = (BigUint::from(1u8) << width) - 1u8;
    let value = given.map(|key| key.value.clone()).unwrap_or_default();
    let mask = given.map(|key| key.mask.as_ref().unwrap_or(&ones) & &ones).unwrap_or_default();
    match key.match_kind.as_str() {
        "ternary" | "optional" => KeyMatch::Ternary { value, mask },
        "lpm" => {
            let length = given.and_then(|key| key.length).unwrap_or(mask.count_ones() as u32);
            KeyMatch::Prefix { value, length }
        }
        "range" if given.is_none() => KeyMatch::Range { low: value, high: ones },
        _ => KeyMatch::Exact(value),
    }
}
