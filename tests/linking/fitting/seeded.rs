//! Random properties through the real compiler. Each fits, or `tpc` refuses it at its line.

use libtest_mimic::Trial;
use tpc::host::tofino::COMPILER;

use super::{PYTHON, VARIANTS, fit_of};
use crate::equivalence::linked::programs;
use crate::support::generate::{Case, setting};
use crate::support::needs;
use crate::support::project::{Project, assert_has, copy_tree};

pub fn trials() -> Vec<Trial> {
    let first = setting("TPC_SEED", 0);
    let trials = (first..first + setting("TPC_FIT_CASES", 2)).map(|seed| {
        let name = format!("linking::fitting::seeded::{seed}");
        needs::trial(name, &[COMPILER, PYTHON], move || fits_or_is_refused(seed))
    });
    trials.collect()
}

fn fits_or_is_refused(seed: u64) {
    let (mut case, project) = (Case { on_tofino: true, ..Case::new(seed) }, Project::empty());
    case.properties.truncate(1);
    for (name, text) in case.files().into_iter().chain(programs(&case)) {
        project.write(name, text);
    }
    if let Some(kept) = std::env::var_os("TPC_KEEP") {
        copy_tree(project.folder(), &std::path::Path::new(&kept).join(seed.to_string()));
    }
    let (target, mode) = VARIANTS[seed as usize % VARIANTS.len()];
    let mode = if case.properties[0].may_need_every_hop { "hop" } else { mode };
    let mut command = project.command(&format!("compile --target {target} --mode {mode} -o out"));
    let output = command.output().unwrap();
    if output.status.success() {
        return println!("seed {seed} fits: {:?}", fit_of(&project, &["s1"]));
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let (_, refusal) = said.split_once("this does not fit a Tofino").expect(&said);
    assert_has(refusal, ".tpc:");
    println!("seed {seed} is refused");
}
