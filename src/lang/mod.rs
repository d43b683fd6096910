//! TPC text to a monitor.
