//! The time of `tpc compile` against p4c's, and how it grows with each part of the input.

use std::fmt::Write;
use std::fs;

use libtest_mimic::Failed;
use serde_json::{Map, Value, json};

use crate::clos::{Clos, files};
use crate::cost::{Cost, cost};
use crate::support::TEN;
use crate::support::p4c::P4C;
use crate::support::project::Project;
use crate::table;

/// Two sizes take turns so many times, and the round with the median ratio is shown.
const ROUNDS: usize = 7;

/// Also gives the programs that were written.
fn compile(project: &Project, properties: &[&str]) -> Result<(Cost, Vec<String>), Failed> {
    let cost = cost(&mut project.command(&format!("compile {} -o build", files(properties))), 0)?;
    let names = fs::read_dir(project.path("build"))?
        .flatten()
        .filter_map(|it| it.file_name().into_string().ok());
    Ok((cost, names.filter(|name| name.ends_with(".p4")).collect()))
}

pub fn run() -> Result<(), Failed> {
    let clos = Clos::leaf_spine(4, 2);
    table(&["Properties", "`tpc compile`", "p4c on its output", "p4c takes"]);
    for (name, properties) in [("slicing", &TEN[..1]), ("ten", &TEN[..])] {
        let project = clos.project();
        let (own, programs) = compile(&project, properties)?;
        let mut p4c = 0.0;
        for program in programs {
            p4c +=
                cost(&mut project.command_line(&format!("{P4C} build/{program} -o out.json")), 0)?
                    .seconds;
        }
        let ratio = p4c / own.seconds;
        println!("| {name} | {:.3} s | {p4c:.1} s | {ratio:.0} times as long |", own.seconds);
    }

    println!();
    table(&["What grows", "From", "To", "Time", "Ratio", "Range", "Memory", "Programs"]);
    let switches = [24, 48].map(|k| Clos::fat_tree(k).switch_count());
    growth("Switches of a fat tree", switches, |count| {
        Clos::fat_tree((count * 4 / 5).isqrt()).project()
    })?;
    growth("Table entries on a switch", [10_000, 100_000], |count| with_routes(clos, count))?;
    growth("Dict entries on a leaf", [10_000, 100_000], |count| with_dict(clos, count))?;
    growth("Lines of P4", [3_000, 30_000], |count| with_lines(clos, count))
}

fn growth(what: &str, sizes: [usize; 2], make: impl Fn(usize) -> Project) -> Result<(), Failed> {
    let ([from, to], [small, large]) = (sizes, sizes.map(make));
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let ((small, _), (large, programs)) = (compile(&small, &TEN)?, compile(&large, &TEN)?);
        rounds.push((large.seconds / small.seconds, small, large, programs));
    }
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (ratio, small, large, programs) = &rounds[ROUNDS / 2];
    let spread = format!("{:.1} to {:.1}", rounds[0].0, rounds[ROUNDS - 1].0);
    let times = format!("{:.2} s to {:.2} s", small.seconds, large.seconds);
    println!(
        "| {what} | {from} | {to} | {times} | {ratio:.1} | {spread} | {} MiB | {} |",
        large.megabytes,
        programs.len()
    );
    Ok(())
}

fn address(number: usize) -> String {
    std::net::Ipv4Addr::from_bits(0x0b00_0000 + number as u32).to_string()
}

fn with_routes(clos: Clos, count: usize) -> Project {
    let project = clos.project();
    project.edit("router.p4", "size = 1024", &format!("size = {}", 2 * count));
    let route = |number| format!("table_add routes forward {}/32 => 1\n", address(number));
    let routes: String = (0..count).map(route).collect();
    for file in (1..=clos.switch_count()).map(|number| format!("s{number}.txt")) {
        project.write(&file, project.read(&file) + &routes);
    }
    project
}

fn with_dict(clos: Clos, count: usize) -> Project {
    let (project, mut values) = (clos.project(), clos.values());
    let ports: Map<_, _> =
        (0..count).map(|number| (address(number), json!(number % 2 + 1))).collect();
    let switches = values["switches"].as_object_mut().unwrap().values_mut();
    switches
        .filter_map(|switch| switch.get_mut("host_port"))
        .for_each(|it| *it = Value::Object(ports.clone()));
    project.write("values.json", values.to_string());
    project
}

/// Adds controls of ten lines, each with a table, and applies them in egress.
fn with_lines(clos: Clos, count: usize) -> Project {
    let (project, mut controls, mut calls) = (clos.project(), String::new(), String::new());
    for number in 0..count / 10 {
        writeln!(
            controls,
            "control Step{number}(inout headers_t hdr) {{
    action mark(bit<6> dscp) {{ hdr.ipv4.dscp = dscp; }}
    table marks {{
        key = {{ hdr.ipv4.src: ternary; hdr.ports.dst: exact; }}
        actions = {{ mark; NoAction; }}
    }}
    apply {{ if (hdr.ipv4.id == {number}) {{ marks.apply(); }} }}
}}\n"
        )
        .unwrap();
        writeln!(calls, "        Step{number}.apply(hdr);").unwrap();
    }
    let applied = format!("standard_metadata) {{\n    apply {{\n{calls}    }}");
    project.edit("router.p4", "standard_metadata) {\n    apply { }", &applied);
    project.edit("router.p4", "control RouterEgress", &(controls + "control RouterEgress"));
    project
}
