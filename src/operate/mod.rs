//! The reasoning behind `deploy` and `watch`: what to write to running switches, and what to say of
//! their reports.

mod change;
mod config;
mod flow;
mod fold;
mod schema;
mod sighting;
mod stamp;
mod state;
mod telemetry_report;

pub use change::{Change, Stage, changes};
pub use config::Config;
pub use flow::Flow;
pub use fold::Folder;
pub use schema::{ActionInfo, Field, Schema, TableInfo};
pub use sighting::{Atlas, Sighting};
pub use stamp::{has_foreign_codes, stamps};
pub use state::{Key, Limit, Mirror, State, TableState};
pub use telemetry_report::{DEFAULT_DOMAIN, TelemetryReports};
