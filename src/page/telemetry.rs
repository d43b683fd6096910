//! The telemetry in a frame on a link.

use crate::backend::stamp::{STAMP_AT, Stamp};
use crate::backend::{Manifest, TelemetryField};
use crate::bits::read_field;
use crate::report::Value;

#[derive(Default, PartialEq)]
pub struct Telemetry {
    /// How much the frame has grown.
    pub(super) bytes: usize,
    /// Whether it is on its way to a host's checker.
    pub(super) is_hand_off: bool,
    /// The packed fields, if they are this build's.
    state: Option<Vec<u8>>,
}

impl Telemetry {
    /// Of a frame that has `bytes` of it.
    pub fn new(frame: &[u8], bytes: usize, is_hand_off: bool, manifest: &Manifest) -> Telemetry {
        let layout = layout(manifest, is_hand_off).filter(|_| bytes > 0);
        let state = layout.and_then(|(stamp, fields)| state_in(frame, stamp, fields));
        Telemetry { bytes, is_hand_off, state: state.map(<[u8]>::to_vec) }
    }

    /// The value of each field, as a report would show it.
    pub(super) fn values(&self, manifest: &Manifest) -> Option<Vec<String>> {
        let (state, (_, fields)) = self.state.as_ref().zip(layout(manifest, self.is_hand_off))?;
        let mut offset = 0;
        let values = fields.iter().map(|field| {
            let raw = read_field(state, offset, field.bits).unwrap_or_default();
            offset += field.bits as usize;
            let value = match &field.codes {
                None => Value::scalar(&field.name, field.bits.max(1), raw),
                Some(book) => (manifest.report.codes.get(book))
                    .and_then(|book| book.get(raw as usize))
                    .map_or(Value::UnknownCode(raw), |number| Value::Number(number.0)),
            };
            value.to_string()
        });
        Some(values.collect())
    }
}

/// INT has none.
fn layout(manifest: &Manifest, is_hand_off: bool) -> Option<(Stamp, &[TelemetryField])> {
    match is_hand_off {
        true => manifest.hand_off.as_ref().and_then(|it| Some((it.stamp?, &it.fields[..]))),
        false => Some((manifest.stamp?, &manifest.telemetry[..])),
    }
}

fn state_in<'a>(frame: &'a [u8], stamp: Stamp, fields: &[TelemetryField]) -> Option<&'a [u8]> {
    // Behind any other stamp, such as that of a controller's packet, the fields mean nothing.
    stamp.bytes_in(frame)?;
    let start = STAMP_AT + stamp.bits as usize / 8;
    let bits: usize = fields.iter().map(|field| field.bits as usize).sum();
    frame.get(start..start + bits.div_ceil(8))
}
