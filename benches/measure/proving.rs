//! How the time and memory of `tpc verify` grow with a fat tree.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Failed;

use crate::clos::{Clos, files};
use crate::cost::cost;
use crate::table;

/// Those of the ten properties that hold of all that hosts there send.
pub const SEVEN: [&str; 7] = [
    "slicing",
    "loops",
    "vlan-isolation",
    "leaf-spine",
    "reachability",
    "isolation",
    "egress-ports",
];

pub const TAGS: &str = "!%hdr.vlan.isValid() || %hdr.vlan.id == 10";

pub fn run() -> Result<(), Failed> {
    table(&["Switches", "Hosts", "Entries", "Slicing", "Seven properties", "A planted fault"]);
    let mut first = None;
    for k in [8, 16, 24] {
        let (clos, mut cells) = (Clos::fat_tree(k), Vec::new());
        let project = clos.project();
        let entries = clos.spread(&project);
        let verify = |properties: &[&str], status| {
            let mut command = project.command(&format!("verify {}", files(properties)));
            cost(command.args(["--assume", TAGS]), status)
        };
        let proved = [verify(&SEVEN[..1], 0)?, verify(&SEVEN, 0)?];
        let mut values = clos.values();
        values["switches"][format!("s{}", clos.switch_count())] = serde_json::json!({ "slice": 2 });
        project.write("values.json", values.to_string());
        let costs = Vec::from_iter(proved.into_iter().chain([verify(&SEVEN[..1], 1)?]));
        assert!(project.path("build/slicing.witness.toml").exists());
        let least = first.get_or_insert_with(|| Vec::from_iter(costs.iter().map(|it| it.seconds)));
        for (cost, least) in costs.iter().zip(least) {
            cells.push(format!(
                "{:.1} s ({:.0}×), {} MiB",
                cost.seconds,
                cost.seconds / *least,
                cost.megabytes
            ));
        }
        println!(
            "| {} | {} | {entries} | {} |",
            clos.switch_count(),
            k * k * k / 4,
            cells.join(" | ")
        );
    }
    Ok(())
}

/// Seven properties on 720 switches, here and with the `tpc` that `TPC_BASELINE` names.
pub fn beside_baseline() -> Result<(), Failed> {
    let Some(baseline) = std::env::var_os("TPC_BASELINE") else {
        println!(
            "Set TPC_BASELINE to the `target/PROFILE/tpc` of another checkout to compare with it."
        );
        return Ok(());
    };
    let clos = Clos::fat_tree(24);
    let project = clos.project();
    clos.spread(&project);
    // Both prove the baseline's own examples, since it may lack the library.
    let checkout =
        Path::new(&baseline).ancestors().nth(3).ok_or("TPC_BASELINE is in no checkout")?;
    for name in SEVEN {
        let file = format!("{name}.tpc");
        project.write(&file, std::fs::read(checkout.join("examples").join(name).join(&file))?);
    }
    let (mut ours, mut theirs) =
        (project.command(&format!("verify {}", files(&SEVEN))), Command::new(baseline));
    ours.args(["--assume", TAGS]);
    theirs.args(ours.get_args()).current_dir(project.folder());
    let (new, old) = (cost(&mut ours, 0)?, cost(&mut theirs, 0)?);
    table(&["", "CPU time and memory", "Elapsed"]);
    println!("| Baseline | {old} | {:.1} s |", old.elapsed);
    println!("| This build | {new} | {:.1} s |", new.elapsed);
    println!("| Ratio | {:.1} | {:.1} |", old.seconds / new.seconds, old.elapsed / new.elapsed);
    Ok(())
}
