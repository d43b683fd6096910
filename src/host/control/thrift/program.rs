//! The objects in the JSON that BMv2 runs.

use serde::Deserialize;
use serde_json::Value;

use crate::operate::{ActionInfo, Field, Schema, TableInfo};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Program {
    header_types: Vec<HeaderType>,
    headers: Vec<Header>,
    pub actions: Vec<Action>,
    pipelines: Vec<Pipeline>,
    pub meter_arrays: Vec<Array>,
    pub counter_arrays: Vec<Array>,
    pub register_arrays: Vec<Array>,
    pub parse_vsets: Vec<Array>,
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
pub struct Action {
    pub name: String,
    #[serde(default)]
    pub id: u64,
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
    #[serde(default)]
    action_profiles: Vec<Array>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Table {
    pub name: String,
    pub max_size: usize,
    pub key: Vec<Key>,
    /// `simple`, `indirect` or `indirect_ws`.
    #[serde(rename = "type")]
    pub kind: String,
    pub actions: Vec<String>,
    pub action_profile: Option<String>,
    pub with_counters: bool,
    pub direct_meters: Option<String>,
    pub default_entry: Option<DefaultEntry>,
    /// Those of the program itself, which no control plane can change.
    pub entries: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DefaultEntry {
    pub action_id: u64,
    pub action_data: Vec<String>,
    pub action_entry_const: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Key {
    pub match_type: String,
    /// A header and one of its fields.
    target: Value,
    pub mask: Option<String>,
}

/// A register, a meter, a counter, a value set or an action profile.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Array {
    pub name: String,
    pub size: u32,
    #[serde(alias = "compressed_bitwidth")]
    pub bitwidth: u32,
    /// It belongs to a table's entries.
    pub is_direct: bool,
}

impl Action {
    pub fn widths(&self) -> Vec<u32> {
        self.runtime_data.iter().map(|it| it.bitwidth).collect()
    }
}

impl Program {
    pub fn parse(json: &[u8]) -> serde_json::Result<Program> {
        serde_json::from_slice(json)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.tables)
    }

    pub fn profiles(&self) -> impl Iterator<Item = &Array> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.action_profiles)
    }

    /// A header's validity is the one field that its type does not list.
    pub fn width(&self, Key { target, .. }: &Key) -> u32 {
        let listed = || {
            let header = self.headers.iter().find(|header| target[0] == header.name)?;
            let layout = self.header_types.iter().find(|it| it.name == header.header_type)?;
            let field = layout.fields.iter().find(|field| field[0] == target[1])?;
            u32::try_from(field[1].as_u64()?).ok()
        };
        listed().unwrap_or(1)
    }

    pub fn schema(&self) -> Schema {
        // Thrift goes by names.
        let field = |width: u32| Field { id: 0, width, kind: None };
        let tables = self.tables().map(|table| {
            let keys = table.key.iter().map(|key| field(self.width(key))).collect();
            (table.name.clone(), TableInfo { id: 0, keys, size: table.max_size })
        });
        let actions = self.actions.iter().map(|action| {
            let parameters = action.widths().into_iter().map(field).collect();
            let parameter_names = action.runtime_data.iter().map(|it| it.name.clone()).collect();
            (action.name.clone(), ActionInfo { id: 0, parameters, parameter_names })
        });
        Schema { tables: tables.collect(), actions: actions.collect() }
    }
}

/// The mirror sessions that the program clones to, unless it computes some.
pub fn constant_sessions(json: &[u8]) -> Option<Vec<u32>> {
    let program = Program::parse(json).ok()?;
    let constant = |operand: &Value| {
        let digits = operand["value"].as_str().filter(|_| operand["type"] == "hexstr")?;
        u32::from_str_radix(digits.strip_prefix("0x")?, 16).ok()
    };
    let primitives = program.actions.iter().flat_map(|action| &action.primitives);
    let clones = primitives.filter(|it| it.op.starts_with("clone_"));
    clones.map(|clone| constant(&clone.parameters[0])).collect()
}
