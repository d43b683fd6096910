//! Bringing running switches and hosts to a build's entries, in an order that is safe under traffic.

mod devices;
mod mtu;
mod plan;
mod remote;
pub mod selection;
mod switch;
mod switches;
mod values;

pub use devices::{BuildStore, Changes, Channel, ControlPlane, Hosts, Notify, Refusal};
pub use mtu::check_room_for_upgrade;
pub use plan::{Deployed, Plan, update_hosts};
pub use remote::{DeviceResult, Remote, Site, for_each};
pub use switch::{Running, refuse_tofino};
pub use switches::Switches;
pub use values::{require_build, with_current_values};
