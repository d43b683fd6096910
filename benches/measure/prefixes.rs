//! A proof over full tables, beside compiling the same project.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use fastrand::Rng;
use libtest_mimic::Failed;

use crate::cost::cost;
use crate::support::project::Project;
use crate::table;

const PREFIXES: usize = 100_000;
/// Most of the Internet's prefixes have 24 bits.
const LENGTHS: [u32; 13] = [24, 24, 24, 24, 24, 24, 23, 22, 22, 21, 20, 19, 16];

pub fn run() -> Result<(), Failed> {
    let (project, mut rng) = (Project::example("slicing"), Rng::with_seed(1));
    project.edit("router.p4", "size = 1024", &format!("size = {}", 2 * PREFIXES));
    project.write("values.toml", "default.slice = 1\n");
    // Each prefix is behind one of two hosts on one of three leaves.
    let mut homes = BTreeMap::new();
    while homes.len() < PREFIXES {
        let length = LENGTHS[rng.usize(..LENGTHS.len())];
        let address = rng.u32(11 << 24..224 << 24) & u32::MAX << (32 - length);
        homes.insert((Ipv4Addr::from_bits(address), length), (rng.usize(1..=3), rng.usize(1..=2)));
    }
    for (name, switch) in ["s1", "s2", "s3", "spine"].into_iter().zip(1..) {
        let routes = homes.iter().map(|((address, length), &(leaf, host))| {
            let port = match switch {
                4 => leaf,
                _ if switch == leaf => host,
                _ => rng.usize(3..=4),
            };
            format!("table_add routes forward {address}/{length} => {port}\n")
        });
        let file = format!("routes/{name}.txt");
        project.write(&file, project.read(&file) + &String::from_iter(routes));
    }
    let compiled = cost(&mut project.command("compile"), 0)?;
    let proved = cost(&mut project.command("verify"), 0)?;
    table(&["Prefixes on each of five switches", "`tpc compile`", "`tpc verify`", "Ratio"]);
    println!("| {PREFIXES} | {compiled} | {proved} | {:.1} |", proved.seconds / compiled.seconds);
    Ok(())
}
