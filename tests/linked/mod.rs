//! `tpc verify --linked`: what it proves, and what it catches.

mod command;
mod planted;
mod proved;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    [proved::trials(), planted::trials(), command::trials()].into_iter().flatten().collect()
}
