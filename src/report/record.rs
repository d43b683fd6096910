//! Reading a report from the frame that a switch sent.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::{ETHER_TYPE, FieldLayout, Kind, Layout, Place, VERSION, Value, ValueLayout};
use crate::bits::read_field;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub switch_id: u16,
    pub ingress_port: u16,
    /// 511 for a packet that was never given a port.
    pub egress_port: u16,
    pub dropped: bool,
    pub fired: Vec<Fired>,
    /// The start of the frame as it would have left, without telemetry.
    #[serde(serialize_with = "as_hex")]
    pub frame: Vec<u8>,
}

fn as_hex<S: serde::Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&hex::encode(bytes))
}

/// A statement that fired.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fired {
    /// Its position in [`Layout::statements`].
    #[serde(skip)]
    pub statement: usize,
    pub kind: Kind,
    pub property: Option<String>,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub message: Option<String>,
    pub values: IndexMap<String, Value>,
}

/// Why a frame is not a report of this build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Damage {
    NotAReport,
    CutShort,
    OtherVersion(u8),
    OtherBuild(u32),
    Inconsistent,
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Damage::NotAReport => write!(out, "the frame is not a report"),
            Damage::CutShort => write!(out, "the report is cut short"),
            Damage::OtherVersion(version) => write!(out, "the report has version {version}"),
            Damage::OtherBuild(build) => write!(out, "the report is from build {build:#010x}"),
            Damage::Inconsistent => write!(out, "the report contradicts itself"),
        }
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl Reader<'_> {
    fn take(&mut self, bits: u32) -> Result<u128, Damage> {
        let value = read_field(self.bytes, self.offset, bits).ok_or(Damage::CutShort)?;
        self.offset += bits as usize;
        Ok(value)
    }
}

impl Layout {
    pub fn decode(&self, bytes: &[u8]) -> Result<Report, Damage> {
        let mut reader = Reader { bytes, offset: 96 };
        if reader.take(16) != Ok(ETHER_TYPE.into()) {
            return Err(Damage::NotAReport);
        }
        match reader.take(8)? as u8 {
            VERSION => {}
            other => return Err(Damage::OtherVersion(other)),
        }
        let build = reader.take(32)? as u32;
        if build != self.build {
            return Err(Damage::OtherBuild(build));
        }
        let switch_id = reader.take(16)? as u16;
        let ingress_port = reader.take(16)? as u16;
        let egress_port = reader.take(16)? as u16;
        let dropped = reader.take(8)? != 0;
        let mut fired = Vec::new();
        for (index, statement) in self.statements.iter().enumerate() {
            if reader.take(1)? == 0 {
                let fields = statement.values.iter().flat_map(|value| &value.fields);
                reader.offset += fields.map(|field| field.bits as usize).sum::<usize>();
                continue;
            }
            let mut values = IndexMap::new();
            for value in &statement.values {
                let mut read = match value.same_as {
                    None => self.read_value(value, &value.fields, &mut reader)?,
                    Some(home) => {
                        let (offset, fields) = self.locate(home).ok_or(Damage::Inconsistent)?;
                        self.read_value(value, fields, &mut Reader { bytes, offset })?
                    }
                };
                if statement.switch_values.contains(&value.label) {
                    read.name_switches(&self.switches);
                }
                values.insert(value.label.clone(), read);
            }
            fired.push(Fired {
                statement: index,
                kind: statement.kind,
                property: statement.property.clone(),
                place: statement.place.clone(),
                message: statement.message.clone(),
                values,
            });
        }
        let frame = bytes.get(self.header_bytes()..).ok_or(Damage::CutShort)?.to_vec();
        if fired.is_empty() {
            return Err(Damage::Inconsistent);
        }
        Ok(Report { switch_id, ingress_port, egress_port, dropped, fired, frame })
    }

    fn read_value(
        &self,
        layout: &ValueLayout,
        fields: &[FieldLayout],
        reader: &mut Reader,
    ) -> Result<Value, Damage> {
        let mut fields = fields.iter();
        let length = match layout.is_list {
            true => reader.take(fields.next().ok_or(Damage::Inconsistent)?.bits)?,
            false => 1,
        };
        let mut items = Vec::new();
        for field in fields {
            let raw = reader.take(field.bits)?;
            let value = match &field.codes {
                None => Some(raw),
                Some(book) => self.codes.get(book).and_then(|b| b.get(raw as usize)).map(|n| n.0),
            };
            items.push(value.map_or(Value::UnknownCode(raw), |value| {
                Value::scalar(&layout.label, layout.width, value)
            }));
        }
        if length > items.len() as u128 {
            return Err(Damage::Inconsistent);
        }
        items.truncate(length as usize);
        Ok(if layout.is_list { Value::List(items) } else { items.remove(0) })
    }
}
