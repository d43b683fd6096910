//! Changing BMv2's program over Thrift.
//!
//! Once a program has been loaded, every read and write goes to it, while packets still meet the old one.
//! So all is read first, and turned into a script of calls.

use std::collections::BTreeSet;

use super::program::Program;
use super::wire::Value;
use super::{Thrift, refusal};
use crate::bits::Crc;
use crate::host::control::DeviceResult;
use crate::operate::{Change, Schema};

const SWAP_IS_DISABLED: i32 = 1;
const NO_SWAP_IS_PENDING: i32 = 3;

#[derive(Clone)]
pub struct Call {
    /// `SERVICE:METHOD`.
    pub(super) method: String,
    pub(super) arguments: Vec<Value>,
}

impl Call {
    /// Of a method whose first two arguments are the context and an object's name.
    pub(super) fn on(method: &str, object: &str, rest: Vec<Value>) -> Call {
        let arguments = [Value::I32(0), Value::text(object)].into_iter().chain(rest).collect();
        Call { method: format!("standard:{method}"), arguments }
    }

    pub fn write_count(counter: &str, index: usize, packets: u64) -> Call {
        let count = Value::fields([Value::I64(0), Value::I64(packets as i64)]);
        Call::on("bm_counter_write", counter, vec![Value::I32(index as i32), count])
    }

    pub fn set_crc(calculation: &str, crc: &Crc) -> Call {
        let number =
            |it: u64| if crc.width == 16 { Value::I16(it as i16) } else { Value::I32(it as i32) };
        let numbers = [crc.polynomial, crc.initial, crc.final_xor].map(number);
        let config = Value::fields(
            numbers.into_iter().chain([crc.reflects_data, crc.reflects_result].map(Value::Bool)),
        );
        Call::on(&format!("bm_set_crc{}_custom_parameters", crc.width), calculation, vec![config])
    }

    fn object(&self) -> String {
        String::from_utf8_lossy(self.arguments.get(1).map_or(&[], Value::bytes)).into_owned()
    }

    pub(super) fn refusal(&self, code: i32) -> String {
        match (self.method.strip_prefix("standard:"), self.arguments[0].number::<i32>()) {
            (Some(method), _) => refusal(method, &self.object(), code),
            (None, session) => format!("it refuses mirror session {}", session.unwrap_or_default()),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Value::fields([Value::text(&self.method), Value::fields(self.arguments.clone())]).to_bytes()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Call> {
        let call = Value::from_bytes(bytes)?;
        let Value::Struct(arguments) = call.field(2) else { return None };
        let method = String::from_utf8(call.field(1).bytes().to_vec()).ok()?;
        Some(Call { method, arguments: arguments.iter().map(|it| it.1.clone()).collect() })
    }
}

impl Thrift {
    /// The JSON of the program that it runs or, in the midst of a swap, is about to.
    pub fn program(&mut self) -> DeviceResult<Vec<u8>> {
        let json = self.wire.call("standard:bm_get_config", Vec::new())?;
        Ok(json.unwrap_or(Value::Absent).bytes().to_vec())
    }

    /// Only by asking for a swap can one learn whether it is allowed. With none pending, nothing happens.
    pub fn check_can_swap(&mut self) -> DeviceResult<()> {
        match self.wire.call("standard:bm_swap_configs", Vec::new())? {
            Err(NO_SWAP_IS_PENDING) => Ok(()),
            Err(SWAP_IS_DISABLED) => Err("it was started without `-- --enable-swap`".to_owned()),
            _ => {
                Err("something else was swapping its program, and that swap is now complete"
                    .to_owned())
            }
        }
    }

    pub fn schema_of(json: &[u8]) -> DeviceResult<Schema> {
        Ok(parse(json)?.schema())
    }

    /// The calls that make `changes` in a program that has `schema`.
    pub fn script(&mut self, schema: Schema, changes: &[&Change]) -> DeviceResult<Vec<Call>> {
        let running = std::mem::replace(&mut self.schema, schema);
        let calls = changes.iter().map(|it| self.request(it)).collect();
        self.schema = running;
        calls
    }

    pub fn load(&mut self, json: &[u8]) -> DeviceResult<()> {
        let loaded =
            self.wire.call("standard:bm_load_new_config", vec![Value::Bytes(json.to_vec())])?;
        loaded.map(drop).map_err(|_| "something else is swapping its program".to_owned())
    }

    pub fn fill(&mut self, script: &[Call]) -> DeviceResult<()> {
        self.call_all(script).map(drop)
    }

    /// Empties what a part of `script` has filled. `reset_state` would also wipe the multicast groups,
    /// which the running program shares.
    pub fn undo(&mut self, script: &[Call]) -> DeviceResult<()> {
        let objects = |is_chosen: fn(&str) -> bool| -> BTreeSet<String> {
            script.iter().filter(|it| is_chosen(&it.method)).map(Call::object).collect()
        };
        // Clearing a table would leave its members marked as in use.
        for table in objects(|it| it.contains("_indirect_")) {
            self.delete_all(&table, "bm_mt_get_entries", "bm_mt_indirect_delete_entry", 3)?;
        }
        let resets =
            objects(|it| it.contains("_set_default_member") || it.contains("_set_default_group"));
        let resets =
            resets.iter().map(|it| Call::on("bm_mt_indirect_reset_default_entry", it, Vec::new()));
        self.fill(&Vec::from_iter(resets))?;
        for profile in objects(|it| it.contains("_act_prof_")) {
            self.delete_all(
                &profile,
                "bm_mt_act_prof_get_groups",
                "bm_mt_act_prof_delete_group",
                1,
            )?;
            self.delete_all(
                &profile,
                "bm_mt_act_prof_get_members",
                "bm_mt_act_prof_delete_member",
                1,
            )?;
        }
        let tables = objects(|it| it.ends_with("_add_entry"));
        self.fill(&Vec::from_iter(
            tables.iter().map(|it| Call::on("bm_mt_clear_entries", it, vec![Value::Bool(false)])),
        ))
    }

    /// Calls `delete` with the handle, in field `handle`, of all that `list` gives.
    fn delete_all(
        &mut self,
        object: &str,
        list: &str,
        delete: &str,
        handle: i16,
    ) -> DeviceResult<()> {
        let listed = self.call(list, object, Vec::new())?;
        let deletions = listed
            .items()
            .iter()
            .map(|it| Call::on(delete, object, vec![it.field(handle).clone()]));
        self.fill(&Vec::from_iter(deletions))
    }

    /// It does nothing if the swap is already complete.
    pub fn commit(&mut self) -> DeviceResult<()> {
        match self.wire.call("standard:bm_swap_configs", Vec::new())? {
            Ok(_) | Err(NO_SWAP_IS_PENDING) => Ok(()),
            Err(code) => Err(format!("it refuses to swap, with code {code}")),
        }
    }

    pub fn remove_mirror(&mut self, session: u32) -> DeviceResult<()> {
        self.wire
            .call("simple_switch:mirroring_session_delete", vec![Value::I32(session as i32)])
            .map(drop)
    }
}

pub(super) fn parse(json: &[u8]) -> DeviceResult<Program> {
    Program::parse(json).map_err(|cause| format!("its program cannot be understood: {cause}"))
}
