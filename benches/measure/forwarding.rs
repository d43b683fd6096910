//! What share of its packets per CPU-second a program keeps on BMv2 once properties are linked in.

use libtest_mimic::Failed;

use crate::clos::{Clos, files};
use crate::path::{Chain, Programs, race};
use crate::support::TEN;
use crate::support::needs;
use crate::support::project::Project;

const ROUNDS: usize = 31;
const BASIC: &str = "p4lang/tutorials/exercises/basic/solution/basic.p4";

pub fn run() -> Result<(), Failed> {
    let clos = Clos::leaf_spine(4, 2);
    let titles = ["Program", "Properties", "First leaf", "Spine", "Last leaf", "Whole path"];
    let more = ["Unlinked, packets per CPU-second", "Instructions", "Unlinked", "Share"];
    crate::table(&[&titles[..], &more].concat());
    match needs::corpus() {
        Some(corpus) => {
            measure("basic.p4", clos, &basic(clos, &std::fs::read(corpus.join(BASIC))?), false)?
        }
        None => eprintln!("basic.p4 is skipped: needs {}", needs::CORPUS),
    }
    measure("router.p4", clos, &clos.project(), true)
}

/// The tutorials' program has other names for its fields, and no VLANs: the DS field stands in.
fn basic(clos: Clos, program: &[u8]) -> Project {
    let project = clos.project_with(|prefix, port| {
        format!("table_add ipv4_lpm ipv4_forward {prefix} => 02:00:00:00:00:01 {port}")
    });
    project.write("router.p4", program);
    for file in TEN.map(|name| format!("{name}.tpc")) {
        let text = project
            .read(&file)
            .replace("ipv4.src", "ipv4.srcAddr")
            .replace("ipv4.dst", "ipv4.dstAddr");
        let text = text.replace("vlan.id", "ipv4.diffserv").replace("vlan.isValid", "ipv4.isValid");
        project.write(file, text.replace("bit<12>", "bit<8>"));
    }
    let mut values = clos.values();
    values["default"]["vlans"] = [0].into();
    project.write("values.json", values.to_string());
    project
}

fn measure(program: &str, clos: Clos, project: &Project, is_tagged: bool) -> Result<(), Failed> {
    let (path, frame, mut programs) = (clos.path(), clos.frame(is_tagged), Programs::default());
    let start = |programs: &mut _, build| Chain::start(programs, project, build, (&path, &frame));
    let builds = [("slicing", &TEN[..1]), ("ten", &TEN[..])];
    let (mut base, mut linked) = (start(&mut programs, None)?, Vec::new());
    for (name, properties) in builds {
        project.run(&format!("compile {} -o {name}", files(properties)), 0);
        linked.push(start(&mut programs, Some(name))?);
    }
    race(&mut base, &mut linked, ROUNDS)?;
    let rate = 1e6 * path.len() as f64 / base.cpu().iter().sum::<f64>();
    programs.use_callgrind();
    let mut count = |build| -> Result<Option<u64>, Failed> {
        if !needs::missing(&["valgrind"]).is_empty() {
            return Ok(None);
        }
        Ok(Some(start(&mut programs, build)?.instructions()?.iter().sum()))
    };
    let unlinked = count(None)?;
    for ((name, _), chain) in builds.iter().zip(&linked) {
        let shares =
            [0..1, 1..2, 2..3, 0..3].map(|hops| format!("{:.2}", chain.share_of(&base, hops)));
        let counts =
            count(Some(*name))?.zip(unlinked).map_or("needs valgrind | |".into(), |(own, base)| {
                format!("{own} | {base} | {:.2}", base as f64 / own as f64)
            });
        println!("| `{program}` | {name} | {} | {rate:.0} | {counts} |", shares.join(" | "));
    }
    Ok(())
}
