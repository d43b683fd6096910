//! How long a keystroke's diagnostics take with fabric-tna loaded, beside `tpc check`.

use std::time::Instant;

use libtest_mimic::Failed;

use crate::support::editor::{Editor, uri};
use crate::support::needs;
use crate::support::project::Project;

const ROUNDS: usize = 5;
const PROPERTY: &str = "control set<prefix<32>> guarded;
bit<8> first_ttl = %hdr.ipv4.ttl;

when %hdr.ipv4.dst_addr in guarded;

check {
    if (first_ttl - %hdr.ipv4.ttl > path_length) reject(\"lost too much TTL\", first_ttl);
    if (!distinct(path)) reject(\"visited a switch twice\");
}
";
const TYPED: &str = "def is_tcp() = %hdr.ipv4.protocol == 6;";

pub fn run() -> Result<(), Failed> {
    let sources = needs::corpus().ok_or("needs TPC_CORPUS")?.join("stratum/fabric-tna/p4src");
    let (project, program) = (Project::empty(), sources.join("tna/fabric_tna.p4"));
    let defines = "['WITH_UPF', 'WITH_INT', '__TARGET_TOFINO__=1']";
    let keys = format!("p4 = {program:?}\ninclude = [{sources:?}]\ndefine = {defines}\n");
    project.write("tpc.toml", keys + "properties = ['ttl.tpc']");
    project.write("ttl.tpc", PROPERTY);
    let (mut editor, uri) = (Editor::start(&project), uri(&project.path("ttl.tpc")));
    let opening = seconds(|| _ = editor.write(&uri, PROPERTY, false));

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let check = seconds(|| _ = project.run("check", 0));
        let keystrokes = Vec::from_iter((1..=TYPED.len()).map(|end| {
            seconds(|| {
                let said = editor.write(&uri, &format!("{PROPERTY}{}", &TYPED[..end]), true);
                assert_eq!(
                    said.iter().any(|it| it["severity"] == 1),
                    end < TYPED.len(),
                    "{said:?}"
                );
            })
        }));
        let slowest = keystrokes.iter().copied().fold(0.0, f64::max);
        rounds.push([check, crate::median(keystrokes), slowest]);
    }
    let time = |side: usize| 1000.0 * crate::median(rounds.iter().map(|it| it[side]));
    let ratio = |side: usize| crate::median(rounds.iter().map(|it| it[side] / it[0]));
    crate::table(&[
        "`tpc check`",
        "Opening the file",
        "A keystroke, median",
        "The slowest keystroke",
    ]);
    let keystrokes = [1, 2].map(|side| format!("{:.1} ms ({:.3}×)", time(side), ratio(side)));
    println!("| {:.0} ms | {:.0} ms | {} |", time(0), 1000.0 * opening, keystrokes.join(" | "));
    Ok(())
}

fn seconds(step: impl FnOnce()) -> f64 {
    let started = Instant::now();
    step();
    started.elapsed().as_secs_f64()
}
