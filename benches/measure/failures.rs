//! What one failed link adds to a proof on a fat tree.

use libtest_mimic::Failed;

use crate::clos::{Clos, files};
use crate::cost::cost;
use crate::proving::{SEVEN, TAGS};
use crate::table;

const K: usize = 8;

/// A switch whose uplink has failed takes the next one. One whose downlink has failed drops.
const REROUTE: &str = "routes.apply();
    bit<1> is_down = 0;
    down.read(is_down, (bit<32>) standard_metadata.egress_spec);
    if (is_down == 1 || failed.apply().hit) {
        backups.apply();
    }";
const OBJECTS: &str = "register<bit<1>>(512) down;
    action use(bit<9> port) { standard_metadata.egress_spec = port; }
    table failed { key = { standard_metadata.egress_spec: exact; } actions = { NoAction; } }
    table backups {
        key = { standard_metadata.egress_spec: exact; }
        actions = { use; drop; }
        default_action = drop();
    }
    table routes {";

pub fn run() -> Result<(), Failed> {
    let clos = Clos::fat_tree(K);
    let project = clos.project();
    clos.spread(&project);
    project.edit("router.p4", "routes.apply();", REROUTE);
    project.edit("router.p4", "table routes {", OBJECTS);
    let backup = |port| format!("table_add backups use {port} => {}\n", K / 2 + 1 + port % (K / 2));
    for file in (1..=K * K).map(|it| format!("s{it}.txt")) {
        project.write(&file, project.read(&file) + &String::from_iter((K / 2 + 1..=K).map(backup)));
    }
    let settings = project.read("tpc.toml") + "max_hops = 7\n";
    let kept = Vec::from_iter(SEVEN.into_iter().filter(|&it| it != "egress-ports"));
    let verify = |link_down: &str, failures: usize| {
        project.write("tpc.toml", format!("{settings}link_down = ['{link_down}']\n"));
        let line = format!("verify {} --jobs 1 --failures {failures}", files(&kept));
        cost(project.command(&line).args(["--assume", TAGS]), 0)
    };
    table(&["`link_down`", "No failure", "One failure", "Ratio"]);
    let commands = ["register_write down {port} 1", "table_add failed NoAction {port} =>"];
    let plain = verify(commands[0], 0)?;
    for command in commands {
        let failed = verify(command, 1)?;
        println!("| `{command}` | {plain} | {failed} | {:.1} |", failed.seconds / plain.seconds);
    }
    Ok(())
}
