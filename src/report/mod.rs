//! The violation record: its layout, which the manifest stores, and its decoding.

mod encode;
mod layout;
mod record;
mod value;

pub use encode::{ADDRESSES, Heading};
pub use layout::{
    ETHER_TYPE, FIXED_BYTES, FRAME_BYTES, FieldLayout, Kind, Layout, Place, Statement, VERSION,
    ValueId, ValueLayout,
};
pub use record::{Damage, Fired, Report};
pub use value::{Number, Value};
