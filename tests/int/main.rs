//! Standard INT: the roles and the checker on every engine, and the command line.

mod bounds;
mod commands;
mod foreign;
mod node;
mod packet;
#[allow(dead_code)]
#[path = "../linking/rig.rs"]
mod rig;
mod roles;
mod sink;
#[path = "../support/mod.rs"]
mod support;
mod transparency;

use crate::support::{kernel, needs, nic, p4c, programs, project, simple_switch};

fn main() {
    support::run_trials([
        bounds::trials(),
        commands::trials(),
        foreign::trials(),
        roles::trials(),
        sink::trials(),
        transparency::trials(),
    ])
}
