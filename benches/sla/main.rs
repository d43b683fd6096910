//! The figures of `docs/measurements.md`: `cargo bench --bench sla`. It reads the CPU time that Linux counts.

mod fabric;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../tests/support/mod.rs"]
mod support;

use tpc::driver::proof::ProofOptions;
use tpc::driver::sla::{Changes, SlaInputs};
use tpc::host::Disk;
use tpc::project::{Overrides, Settings};
use tpc::sla::model::FlowModel;
use tpc::source::Context;
use tpc::source::{Reported, Span};

use self::fabric::Fabric;
use self::support::monte_carlo;

fn cpu_milliseconds() -> f64 {
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat").expect("this is Linux");
    counts.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6
}

/// The mean time of as many runs as take a second, and the last one's result.
fn timed<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let (start, mut runs) = (cpu_milliseconds(), 0.0);
    loop {
        let result = work();
        runs += 1.0;
        let spent = cpu_milliseconds() - start;
        if spent >= 1000.0 {
            return (spent / runs, result);
        }
    }
}

fn measure(cx: &mut Context, fabric: Fabric) -> Result<Vec<(String, f64)>, Reported> {
    let (project, proof) = (fabric.project(), ProofOptions::default());
    let (load, study) = timed(|| {
        let flags = Overrides { paths: vec![project.folder().to_owned()], ..Overrides::default() };
        let settings = Settings::resolve(cx, &Disk::default(), flags)?;
        SlaInputs::load(cx, &Disk::default(), settings, &[], None)
    });
    let study = &study?;
    let conditions = study.subject.properties(cx, &study.conditions)?;
    let new_inputs = || proof.symbolic();
    let (prepare, prepared) = timed(|| {
        Ok((study.performance(cx, &Disk::default())?, Changes::new(cx, &study.subject, 0)?))
    });
    let (performance, mut changes) = prepared?;
    let (build, mut model) = timed(|| {
        let net = changes.switches.net();
        FlowModel::build(
            &study.traffic,
            &performance,
            &study.network(&net, &conditions, &new_inputs),
        )
    });
    let mut rows = vec![("Read the files".to_owned(), load + prepare), ("Build".to_owned(), build)];
    for query in &study.traffic.queries {
        let (time, outcome) = timed(|| model.answer(query));
        assert!(outcome.gap.is_none() && outcome.findings[0].slack.is_finite(), "{}", query.name);
        rows.push((query.name.clone(), time));
    }
    let (mut count, mut examined) = (0, 0);
    let (update, done) = timed(|| {
        let change = fabric.change(count);
        let span = Span::new(cx.sources.add("change", &change), 0..change.len());
        let (switch, old) = changes.apply(cx, span)?;
        let net = changes.switches.net();
        let affected = model.update(&study.network(&net, &conditions, &new_inputs), switch, &old);
        assert!(!affected.is_empty(), "{change}");
        (count, examined) = (count + 1, examined + affected.len());
        Ok(())
    });
    done?;
    rows.push(("Update".to_owned(), update));
    rows.push(("Streams in an update".to_owned(), examined as f64 / count as f64));
    rows.push(("Streams".to_owned(), model.streams.len() as f64));
    Ok(rows)
}

fn main() {
    let fabrics = [(100, 4), (100, 8), (1000, 4), (1000, 8)];
    let columns = fabrics.map(|(switches, classes)| {
        let cx = &mut Context::default();
        let rows = measure(cx, Fabric { switches, classes });
        rows.unwrap_or_else(|_| panic!("{}", cx.render()))
    });
    let titles =
        fabrics.map(|(switches, classes)| format!("{switches} switches, {classes} classes"));
    println!("| Milliseconds | {} |\n|---|---|---|---|---|", titles.join(" | "));
    for (at, (name, _)) in columns[0].iter().enumerate() {
        let cells = columns
            .each_ref()
            .map(|rows| tpc::network::quantity::significant(rows[at].1, 3).to_string());
        println!("| {name} | {} |", cells.join(" | "));
    }

    const DRAWS: usize = 4_000_000;
    println!(
        "\n| Chance | Error in the chance | Standard error of sampling | Error in the latency |"
    );
    println!("|---|---|---|---|");
    for (error, chance) in monte_carlo::errors(50, DRAWS).into_iter().zip(monte_carlo::CHANCES) {
        let standard = (chance * (1.0 - chance) / DRAWS as f64).sqrt();
        println!(
            "| {chance} | {:.6} | {standard:.6} | {:.2}% |",
            error.chance,
            100.0 * error.quantile
        );
    }
}
