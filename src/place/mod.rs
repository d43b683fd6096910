//! Where each computation runs, and which bits travel.
