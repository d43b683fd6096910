//! The implementation of the `tpc` command.
//!
//! The command line and the file formats are the stable interface. These modules are reachable only
//! so that the package's own tests and benchmarks can use them, and change without notice.

#![doc(hidden)]
// Only `cli` and `host` do I/O; clippy.toml lists what the rest may not use.
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro)]

pub mod arch;
pub mod backend;
pub mod bits;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod cli;
pub mod cover;
pub mod driver;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod host;
pub mod lang;
pub mod lsp;
pub mod monitor;
pub mod network;
pub mod operate;
pub mod p4;
pub mod packet;
pub mod page;
pub mod place;
pub mod project;
pub mod report;
pub mod scenario;
pub mod sim;
pub mod sla;
pub mod source;
pub mod suggest;
pub mod verify;
