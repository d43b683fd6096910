//! The figures of `docs/measurements.md`: `cargo bench --bench measure -- [PART...]`.

mod clos;
mod compiling;
mod cost;
mod editing;
mod failures;
mod forwarding;
mod path;
mod placing;
mod plot;
mod prefixes;
mod programs;
mod proving;
mod reading;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../tests/support/mod.rs"]
mod support;

use libtest_mimic::Failed;

type Part = fn() -> Result<(), Failed>;

const PARTS: [(&str, Part); 10] = [
    ("forwarding", forwarding::run),
    ("compiling", compiling::run),
    ("placing", placing::run),
    ("proving", proving::run),
    ("speedup", proving::beside_baseline),
    ("failures", failures::run),
    ("prefixes", prefixes::run),
    ("programs", programs::run),
    ("reading", reading::run),
    ("editing", editing::run),
];

const NEED_NO_SWITCH: [&str; 6] =
    ["proving", "speedup", "failures", "prefixes", "programs", "editing"];

fn main() -> Result<(), Failed> {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    if let Some(name) = wanted.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        return Err(format!("`{name}` is not one of {:?}", PARTS.map(|(part, _)| part)).into());
    }
    let tools = [&support::simple_switch::TOOLS[..], &["taskset"]].concat();
    let missing = support::needs::missing(&tools);
    let needs_switch =
        wanted.is_empty() || wanted.iter().any(|it| !NEED_NO_SWITCH.contains(&&it[..]));
    if !missing.is_empty() && needs_switch {
        return Err(format!("needs {}", missing.join(", ")).into());
    }
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n## {name}\n");
            run()?;
        }
    }
    Ok(())
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints the head of a Markdown table.
fn table(titles: &[&str]) {
    println!("| {} |\n{}|", titles.join(" | "), "|---".repeat(titles.len()));
}
