//! The tables and actions in the JSON that BMv2 runs.

use serde::Deserialize;
use serde_json::Value;

use crate::operate::{ActionInfo, Field, Schema, TableInfo};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Program {
    header_types: Vec<HeaderType>,
    headers: Vec<Header>,
    actions: Vec<Action>,
    pipelines: Vec<Pipeline>,
}

#[derive(Deserialize)]
struct HeaderType {
    name: String,
    /// Each is a list that starts with a name and a width.
    fields: Vec<Value>,
}

#[derive(Deserialize)]
struct Header {
    name: String,
    header_type: String,
}

#[derive(Deserialize)]
struct Action {
    name: String,
    runtime_data: Vec<Parameter>,
    #[serde(default)]
    primitives: Vec<Primitive>,
}

#[derive(Deserialize)]
struct Primitive {
    op: String,
    #[serde(default)]
    parameters: Value,
}

#[derive(Deserialize)]
struct Parameter {
    name: String,
    bitwidth: u32,
}

#[derive(Deserialize)]
struct Pipeline {
    tables: Vec<Table>,
}

#[derive(Deserialize)]
struct Table {
    name: String,
    max_size: usize,
    key: Vec<Key>,
}

#[derive(Deserialize)]
struct Key {
    /// A header and one of its fields.
    target: Value,
}

pub fn schema(json: &[u8]) -> serde_json::Result<Schema> {
    let program: Program = serde_json::from_slice(json)?;
    let width = |Key { target }: &Key| {
        let header = program.headers.iter().find(|header| target[0] == header.name)?;
        let layout = program.header_types.iter().find(|it| it.name == header.header_type)?;
        let field = layout.fields.iter().find(|field| field[0] == target[1])?;
        u32::try_from(field[1].as_u64()?).ok()
    };
    // Thrift goes by names, and a header's validity is the one field that its type does not list.
    let field = |width: Option<u32>| Field { id: 0, width: width.unwrap_or(1), kind: None };
    let tables = program.pipelines.iter().flat_map(|pipeline| &pipeline.tables).map(|table| {
        let keys = table.key.iter().map(|key| field(width(key))).collect();
        (table.name.clone(), TableInfo { id: 0, keys, size: table.max_size })
    });
    let actions = program.actions.iter().map(|action| {
        let parameters = action.runtime_data.iter().map(|it| field(Some(it.bitwidth))).collect();
        let parameter_names = action.runtime_data.iter().map(|it| it.name.clone()).collect();
        (action.name.clone(), ActionInfo { id: 0, parameters, parameter_names })
    });
    Ok(Schema { tables: tables.collect(), actions: actions.collect() })
}

/// The mirror sessions that the program clones to, unless it computes some.
pub fn constant_sessions(json: &[u8]) -> Option<Vec<u32>> {
    let program: Program = serde_json::from_slice(json).ok()?;
    let constant = |operand: &Value| {
        let digits = operand["value"].as_str().filter(|_| operand["type"] == "hexstr")?;
        u32::from_str_radix(digits.strip_prefix("0x")?, 16).ok()
    };
    let primitives = program.actions.iter().flat_map(|action| &action.primitives);
    let clones = primitives.filter(|it| it.op.starts_with("clone_"));
    clones.map(|clone| constant(&clone.parameters[0])).collect()
}
