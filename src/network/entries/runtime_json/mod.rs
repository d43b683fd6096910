//! The P4 tutorials' `runtime_json` files, which their runner loads through P4Runtime.

mod read;
mod write;

pub(super) use read::read;
pub use write::write_runtime_json;

/// BMv2's P4Runtime server gives each clone session the multicast group this far above its id.
const CLONE_GROUP_BASE: u16 = 0x8000;

/// Converts a priority, in either direction, as that server does. In P4Runtime the highest wins.
fn invert_priority(priority: u32) -> u32 {
    (i32::MAX as u32).saturating_sub(priority)
}
