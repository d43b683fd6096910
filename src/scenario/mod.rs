//! Packets to send, what to expect, and the judging of a run.
