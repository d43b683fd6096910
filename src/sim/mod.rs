//! Runs P4 programs on a topology. Knows nothing of TPC.
