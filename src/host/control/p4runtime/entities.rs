//! Between the checker's objects and P4Runtime's entities.

use num_bigint::BigUint;
use num_traits::ToPrimitive;

use super::id_of;
use super::messages::*;
use super::state_messages::Prefix;
use crate::host::control::{DeviceResult, lacks};
use crate::network::entries::{self, KeyMatch, MatchKind};
use crate::operate::{ActionInfo, Change, Field, Key, Mirror, Schema, State, TableInfo};

impl From<TableEntry> for Entity {
    fn from(entry: TableEntry) -> Entity {
        Entity { table_entry: Some(entry), ..Entity::default() }
    }
}

impl From<MeterEntry> for Entity {
    fn from(entry: MeterEntry) -> Entity {
        Entity { meter_entry: Some(entry), ..Entity::default() }
    }
}

impl From<CloneSession> for Entity {
    fn from(session: CloneSession) -> Entity {
        Entity {
            replication: Some(Replication { clone_session: Some(session), group: None }),
            ..Entity::default()
        }
    }
}

pub fn schema(info: &P4Info) -> Schema {
    let fields = |members: &[Member]| {
        members
            .iter()
            .map(|member| Field { id: member.id, width: member.bitwidth, kind: None })
            .collect()
    };
    let key = |field: &MatchField| {
        let kind = match field.match_type {
            3 => Some(MatchKind::Prefix),
            4 => Some(MatchKind::Ternary),
            _ => None,
        };
        Field { id: field.id, width: field.bitwidth, kind }
    };
    let tables = info.tables.iter().map(|table| {
        let (id, size) = (table.preamble.id, table.size as usize);
        (
            table.preamble.name.clone(),
            TableInfo { id, keys: table.match_fields.iter().map(key).collect(), size },
        )
    });
    let actions = info.actions.iter().map(|Action { preamble, params }| {
        let parameter_names = params.iter().map(|param| param.name.clone()).collect();
        (
            preamble.name.clone(),
            ActionInfo { id: preamble.id, parameters: fields(params), parameter_names },
        )
    });
    Schema { tables: tables.collect(), actions: actions.collect() }
}

/// In P4Runtime the highest priority wins. This converts either way.
pub fn inverted(priority: u32) -> u32 {
    (i32::MAX as u32).saturating_sub(priority)
}

/// Adds an entry that was read to `state`.
pub fn record(state: &mut State, schema: &Schema, entry: TableEntry) {
    let Some((name, table)) = schema.tables.iter().find(|(_, it)| it.id == entry.table_id) else {
        return;
    };
    let number = |bytes: &[u8]| BigUint::from_bytes_be(bytes);
    let given = entry.action.and_then(|it| it.action).unwrap_or_default();
    let action = schema.actions.iter().find(|(_, action)| action.id == given.action_id);
    let arguments = action.iter().flat_map(|(_, action)| &action.parameters).map(|field| {
        let argument = given.params.iter().find(|argument| argument.param_id == field.id);
        number(argument.map_or(&[], |argument| &argument.value))
    });
    let call = entries::ActionCall {
        arguments: arguments.collect(),
        action: action.map(|(name, _)| name.clone()).unwrap_or_default(),
    };
    let fields = table.keys.iter().map(|&field| {
        match entry.matches.iter().find(|given| given.field_id == field.id) {
            Some(FieldMatch { exact: Some(exact), .. }) => KeyMatch::Exact(number(&exact.low)),
            Some(FieldMatch { range: Some(range), .. }) => {
                KeyMatch::Range { low: number(&range.low), high: number(&range.high) }
            }
            Some(FieldMatch { prefix: Some(prefix), .. }) => {
                KeyMatch::Prefix { value: number(&prefix.value), length: prefix.length }
            }
            Some(FieldMatch { ternary: Some(ternary), .. }) => {
                KeyMatch::Ternary { value: number(&ternary.low), mask: number(&ternary.high) }
            }
            _ => field.every_value(),
        }
    });
    let contents = state.tables.entry(name.clone()).or_default();
    if entry.is_default_action {
        contents.default = Some(call);
    } else {
        let priority = (entry.priority > 0).then(|| inverted(entry.priority as u32));
        contents.entries.insert(Key { fields: fields.collect(), priority }, call);
    }
}

pub fn mirror(session: &CloneSession) -> Mirror {
    let ([replica], 0) = (&session.replicas[..], session.packet_length_bytes) else {
        return Mirror::Other;
    };
    let port = replica.egress_port.map_or(BigUint::from_bytes_be(&replica.port), BigUint::from);
    port.to_u16().map_or(Mirror::Other, Mirror::Port)
}

pub fn update(info: &P4Info, schema: &Schema, change: &Change) -> DeviceResult<Update> {
    let entry = |table, key, call| table_entry(schema, table, key, call).map(Entity::from);
    let (kind, entity) = match change {
        &Change::Mirror { session, port, exists } => {
            let replicas = vec![Replica { egress_port: Some(port.into()), ..Replica::default() }];
            let session = CloneSession { session_id: session, replicas, packet_length_bytes: 0 };
            (if exists { MODIFY } else { INSERT }, session.into())
        }
        Change::Limit { meter, limit } => {
            let config = limit.map(|limit| {
                let (rate, burst) = (limit.per_second as i64, limit.burst as i64);
                MeterConfig { cir: rate, cburst: burst, pir: rate, pburst: burst }
            });
            let meter_id = id_of(&info.meters, meter)?;
            (MODIFY, MeterEntry { meter_id, index: Some(Index::default()), config }.into())
        }
        Change::Default { table, call } => (MODIFY, entry(table, None, Some(call))?),
        Change::Insert { table, key, call } => (INSERT, entry(table, Some(key), Some(call))?),
        Change::Modify { table, key, call } => (MODIFY, entry(table, Some(key), Some(call))?),
        Change::Delete { table, key } => (DELETE, entry(table, Some(key), None)?),
    };
    Ok(Update { kind, entity })
}

/// With no key, the default entry.
fn table_entry(
    schema: &Schema,
    name: &str,
    key: Option<&Key>,
    call: Option<&entries::ActionCall>,
) -> DeviceResult<TableEntry> {
    let table = schema.tables.get(name).ok_or_else(|| lacks(name))?;
    let mut matches = Vec::new();
    for (&field, given) in table.keys.iter().zip(key.iter().flat_map(|key| &key.fields)) {
        let bounds = |low, high| Some(Bounds { low: field.bytes(low), high: field.bytes(high) });
        let mut written = FieldMatch { field_id: field.id, ..FieldMatch::default() };
        match given {
            _ if *given == field.every_value() => continue,
            KeyMatch::Exact(value) => {
                written.exact = Some(Bounds { low: field.bytes(value), high: Vec::new() });
            }
            KeyMatch::Prefix { value, length } => {
                written.prefix = Some(Prefix { value: field.bytes(value), length: *length });
            }
            KeyMatch::Ternary { value, mask } => written.ternary = bounds(value, mask),
            KeyMatch::Range { low, high } => written.range = bounds(low, high),
        }
        matches.push(written);
    }
    let action = call.map(|call| {
        let info = schema.actions.get(&call.action).ok_or_else(|| lacks(&call.action))?;
        let params = (info.parameters.iter().zip(&call.arguments))
            .map(|(field, value)| Argument { param_id: field.id, value: field.bytes(value) });
        DeviceResult::Ok(TableAction {
            action: Some(ActionCall { action_id: info.id, params: params.collect() }),
            ..TableAction::default()
        })
    });
    Ok(TableEntry {
        table_id: table.id,
        matches,
        action: action.transpose()?,
        priority: key.and_then(|key| key.priority).map_or(0, |it| inverted(it) as i32),
        is_default_action: key.is_none(),
        ..TableEntry::default()
    })
}
