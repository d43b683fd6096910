//! Service levels: whether bandwidth, latency and utilisation hold on the paths that `verify` finds.
//!
//! `traffic` and `performance` read the inputs. `paths` follows each stream of packets, and `model`
//! keeps the paths current. `answers` and `utilisation` compose performance along them. `monitoring`
//! and `budgets` say how to watch the flows that have least slack.

pub mod answers;
pub mod budgets;
pub mod classes;
mod element;
mod failures;
mod finding;
mod flow;
mod footprint;
mod middlebox;
pub mod model;
pub mod monitoring;
pub mod paths;
pub mod performance;
pub mod query;
mod reroute;
mod resources;
mod stream;
pub mod sum;
mod tracer;
pub mod traffic;
pub mod utilisation;

pub use self::stream::Stream;
