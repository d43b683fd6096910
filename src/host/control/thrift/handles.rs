//! Adding entries, members and groups so that each gets back its handle.
//!
//! Controllers, and P4Runtime's own server, name them by handle. BMv2 gives out the lowest free index, and
//! puts above an entry's index the number of times that this has been freed. So gaps are plugged and then
//! opened again, and an entry is added and deleted until its number is right.

use std::collections::{BTreeMap, HashSet};

use num_bigint::BigUint;
use thrift::protocol::TType;

use super::swap::Call;
use super::wire::Value;
use crate::operate::Field;

const INDEX_BITS: u32 = 24;
const INDEX: u32 = (1 << INDEX_BITS) - 1;

pub fn handle_in(value: &Value) -> u32 {
    value.number::<i32>().unwrap_or(-1) as u32
}

/// `wanted` has each handle and the call that adds it. `plugs` must give a call for each gap.
pub fn in_place(
    wanted: &BTreeMap<u32, Call>,
    mut plugs: impl Iterator<Item = Call>,
    delete: impl Fn(Value) -> Call,
) -> Option<Vec<Call>> {
    let by_index: BTreeMap<u32, u32> =
        wanted.keys().map(|handle| (handle & INDEX, *handle)).collect();
    let delete = |handle: u32| delete(Value::I32(handle as i32));
    let (mut calls, mut gaps) = (Vec::new(), Vec::new());
    for index in 0..by_index.keys().last().map_or(0, |last| last + 1) {
        let Some(handle) = by_index.get(&index) else {
            calls.push(plugs.next()?);
            gaps.push(index);
            continue;
        };
        for earlier in 0..handle >> INDEX_BITS {
            calls.extend([wanted[handle].clone(), delete(earlier << INDEX_BITS | index)]);
        }
        calls.push(wanted[handle].clone());
    }
    calls.extend(gaps.into_iter().map(delete));
    Some(calls)
}

/// How many indexes [`in_place`] takes.
pub fn span(wanted: &BTreeMap<u32, Call>) -> usize {
    wanted.keys().map(|handle| (handle & INDEX) as usize + 1).max().unwrap_or(0)
}

/// Keys and options that none of `entries` has, for a table with keys of these widths.
pub fn free_keys<'a>(
    entries: &'a [Value],
    widths: &'a [u32],
) -> impl Iterator<Item = [Value; 2]> + 'a {
    const EXACT: i32 = 0;
    const PREFIX: i32 = 1;
    let identity = |key: &[Value; 2]| Value::fields(key.clone()).to_bytes();
    let taken: HashSet<Vec<u8>> =
        entries.iter().map(|it| identity(&[1, 2].map(|at| it.field(at).clone()))).collect();
    let kind = |field: &Value| field.field(1).number::<i32>().unwrap_or(-1);
    let (fields, options) =
        entries.first().map_or((&[][..], &Value::Absent), |it| (it.field(1).items(), it.field(2)));
    let is_ranked = fields.iter().any(move |it| kind(it) > PREFIX);
    let count = if is_ranked { INDEX } else { 1 << widths.iter().sum::<u32>().min(INDEX_BITS) };
    let keys = (0..count).map(move |number| {
        if is_ranked {
            return [
                Value::List(TType::Struct, fields.to_vec()),
                Value::fields([Value::I32(number as i32)]),
            ];
        }
        let mut rest = BigUint::from(number);
        let fields = fields.iter().zip(widths).map(|(field, &width)| {
            let bytes = Value::Bytes(
                Field { id: 0, width, kind: None }.bytes(&(&rest % (BigUint::from(1u8) << width))),
            );
            rest >>= width;
            let length = (kind(field) != EXACT).then_some(Value::I32(width as i32));
            let values = Value::fields([bytes].into_iter().chain(length));
            Value::Struct(vec![(1, Value::I32(kind(field))), (kind(field) as i16 + 2, values)])
        });
        [Value::List(TType::Struct, fields.collect()), options.clone()]
    });
    keys.filter(move |key| !taken.contains(&identity(key)))
}
