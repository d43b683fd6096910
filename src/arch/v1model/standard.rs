//! Values of `standard_metadata` that mean something to the switch.

/// Packets sent here are dropped.
pub const DROP_PORT: u64 = 511;

/// The values of `instance_type`.
#[derive(Clone, Copy)]
pub enum Instance {
    Normal = 0,
    IngressClone = 1,
    EgressClone = 2,
    Recirculated = 4,
    Replicated = 5,
    Resubmitted = 6,
}
