//! The violation record.
