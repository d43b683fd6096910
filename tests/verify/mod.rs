//! `tpc verify` on networks, `tpc diff`, and the symbolic executor under both.
//!
//! `TPC_CASES` sets the number of seeded cases, and `TPC_SEED` the first one's seed.

mod commands;
mod diff;
mod doubts;
mod examples;
mod exhaustive;
mod failure_sets;
mod failures;
mod induction;
mod networks;
mod path_limit;
mod properties;
mod size;
mod state;
mod switch;
mod tofino;
mod words;

use tpc::host::Disk;
use tpc::project::Project;
use tpc::project::{Overrides, Settings};
use tpc::source::Context;

use crate::support::generate;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [
        words::trials(),
        switch::trials(),
        properties::trials(),
        exhaustive::trials(),
        examples::trials(),
        commands::trials(),
        doubts::trials(),
        induction::trials(),
        failures::trials(),
        failure_sets::trials(),
        state::trials(),
        size::trials(),
        diff::trials(),
        path_limit::trials(),
        tofino::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    let first = generate::setting("TPC_SEED", 0);
    first..first + generate::setting("TPC_CASES", usual)
}

fn load(cx: &mut Context, folder: &std::path::Path) -> Project {
    let flags = Overrides { paths: vec![folder.to_owned()], ..Overrides::default() };
    let project = Settings::resolve(cx, &Disk::default(), flags)
        .and_then(|it| Project::load(cx, &Disk::default(), it));
    project.unwrap_or_else(|_| panic!("{}", cx.render()))
}
