//! Per-hop against last-hop checking, for each of the ten properties and for all together.

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::clos::{Clos, DESTINATION, files};
use crate::path::{Chain, Programs, race};
use crate::support::TEN;
use crate::support::project::{Project, repository};
use crate::{plot, table};

const MODES: [&str; 2] = ["hop", "edge"];
const ROUNDS: usize = 7;
const PLOT: &str = "docs/placement.svg";

/// A column of the table and a panel of the plot.
pub struct Measure {
    pub title: &'static str,
    pub decimals: usize,
}

pub const MEASURES: [Measure; 6] = [
    Measure { title: "Bytes on a link", decimals: 0 },
    Measure { title: "Core CPU", decimals: 2 },
    Measure { title: "Edge CPU", decimals: 2 },
    Measure { title: "Violator's hops", decimals: 0 },
    Measure { title: "Throughput", decimals: 2 },
    Measure { title: "Latency", decimals: 2 },
];

pub struct Row {
    pub name: &'static str,
    /// For each mode, a figure for each measure.
    pub figures: [[f64; MEASURES.len()]; 2],
}

pub fn run() -> Result<(), Failed> {
    let networks = [
        ("Leaf-spine, 8 leaves and 4 spines", Clos::leaf_spine(8, 4)),
        ("Fat tree, k = 4", Clos::fat_tree(4)),
    ];
    let mut results = Vec::new();
    for (title, clos) in networks {
        println!("### {title}\n");
        table(&[&["Property"][..], &MEASURES.map(|measure| measure.title)].concat());
        results.push((title, network(clos)?));
    }
    std::fs::write(repository().join(PLOT), plot::svg(&results))?;
    eprintln!("wrote {PLOT}");
    Ok(())
}

fn network(clos: Clos) -> Result<Vec<Row>, Failed> {
    let (project, path, frame) = (clos.project(), clos.path(), clos.frame(true));
    let mut programs = Programs::default();
    let mut start = |build| Chain::start(&mut programs, &project, build, (&path, &frame));
    let (mut base, mut rows) = (start(None)?, Vec::new());
    let alone = TEN.iter().map(|name| (*name, std::slice::from_ref(name)));
    for (name, properties) in alone.chain([("all ten", &TEN[..])]) {
        let mut linked = Vec::new();
        for mode in MODES {
            project.run(&format!("compile {} --mode {mode} -o {mode}", files(properties)), 0);
            linked.push(start(Some(mode))?);
        }
        race(&mut base, &mut linked, ROUNDS)?;
        let last = path.len() - 1;
        let figures = [0, 1].map(|mode| {
            let chain = &linked[mode];
            let cost = |hops| 1.0 / chain.share_of(&base, hops);
            [
                (chain.frames().iter().map(|it| it.len()).max().unwrap() - frame.len()) as f64,
                cost(1..last),
                (cost(0..1) + cost(last..last + 1)) / 2.0,
                violators_hops(clos, &project, properties, MODES[mode]),
                chain.share_of(&base, 0..last + 1),
                chain.latency() / base.latency(),
            ]
        });
        let cells = MEASURES.iter().enumerate().map(|(at, Measure { decimals, .. })| {
            format!("{:.decimals$} / {:.decimals$}", figures[0][at], figures[1][at])
        });
        println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
        rows.push(Row { name, figures });
    }
    let (cpu, latency) = (base.cpu().iter().sum::<f64>(), base.latency());
    println!(
        "\nUnlinked, the {} switches take {cpu:.0} µs of CPU for a packet, and delay it by {latency:.0} µs.\n",
        path.len()
    );
    Ok(rows)
}

/// How many switches a packet visits before it is rejected, as a mean over the properties' faults.
fn violators_hops(clos: Clos, project: &Project, properties: &[&str], mode: &str) -> f64 {
    let scenarios: Vec<Value> = properties.iter().map(|name| fault(clos, name)).collect();
    project.write("scenarios.toml", toml::to_string(&json!({ "scenario": scenarios })).unwrap());
    let run =
        project.run(&format!("sim {} --mode {mode} --format json", files(properties)), 0).json();
    let hops = run["packets"].as_array().unwrap().iter().map(|packet| {
        let route = &packet["routes"][0];
        assert_eq!(route["verdict"], "rejected", "{packet}");
        route["path"].as_array().unwrap().len() - 1
    });
    hops.sum::<usize>() as f64 / properties.len() as f64
}

/// A scenario that breaks `property`, at the second switch if the property is about the whole path.
fn fault(clos: Clos, property: &str) -> Value {
    let path = clos.path();
    let [first, second, last] = [0, 1, path.len() - 1].map(|at| &path[at].switch);
    let (source, address) = clos.source();
    let mut scenario =
        json!({ "name": property, "send": [{ "from": source, "to": "h0x1x1", "vlan": 10 }] });
    let (switch, name, value) = match property {
        "slicing" => (second, "slice", json!(2)),
        "vlan-isolation" => (second, "vlans", json!([20])),
        "leaf-spine" => (first, "is_leaf", json!(false)),
        "reachability" => (last, "host_port", json!({ DESTINATION: 2 })),
        "isolation" => (last, "tenant_at", json!({ "1": 2 })),
        "waypointing" => (&path[path.len() - 2].switch, "is_firewall", json!(false)),
        "egress-ports" => (last, "open_ports", json!([2])),
        "path-length" => (last, "local_hosts", json!([std::net::Ipv4Addr::from(address)])),
        "path-validation" => {
            (last, "expected_path", json!({ clos.flow_to(DESTINATION): [first, last] }))
        }
        _ => {
            let back = format!("table_add routes forward {DESTINATION}/32 => {}", path[1].ports[0]);
            scenario["entries"] = json!({ second: [back] });
            return scenario;
        }
    };
    scenario["values"] = json!({ "switches": { switch: { name: value } } });
    scenario
}
