//! Per target: generated P4, linking and entries.
