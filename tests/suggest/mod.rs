//! `tpc suggest`.

mod changes;
#[allow(dead_code)]
#[path = "../../benches/measure/clos.rs"]
mod clos;
mod kinds;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [changes::trials(), kinds::trials()].into_iter().flatten().collect()
}
