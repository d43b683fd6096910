//! The implementation of the `tpc` command.
//!
//! The command line and the file formats are the stable interface. These modules are reachable only
//! so that the package's own tests and benchmarks can use them, and change without notice.

#![doc(hidden)]

pub mod arch;
pub mod bits;
pub mod cli;
pub mod host;
pub mod lang;
pub mod monitor;
pub mod network;
pub mod p4;
pub mod place;
pub mod report;
pub mod scenario;
pub mod sim;
pub mod source;
pub mod target;
