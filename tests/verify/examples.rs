//! Each example that keeps no state is proved, and its planted fault is found.

use libtest_mimic::Trial;
use tpc::host::bmv2::TOOLS;

use crate::support::project::{Output, Project};
use crate::support::{kernel, needs};

/// What brings the fault about. Where hosts write the routes, it is that they keep to nothing.
enum Fault {
    Scenario(&'static str),
    /// Routes are still bounded, so that the test is quick.
    Routes,
    AnyTraffic,
}

const EXAMPLES: [(&str, Fault); 18] = [
    ("slicing", Fault::Scenario("another slice")),
    ("loops", Fault::Routes),
    ("vlan-isolation", Fault::Scenario("rewrites the tag")),
    ("leaf-spine", Fault::Scenario("hosts on a spine")),
    ("reachability", Fault::Scenario("wrong leaf")),
    ("isolation", Fault::AnyTraffic),
    ("waypointing", Fault::Routes),
    ("egress-ports", Fault::Scenario("stale route")),
    ("path-length", Fault::Routes),
    ("path-validation", Fault::Routes),
    ("valley-free", Fault::Routes),
    ("service-chain", Fault::Routes),
    ("black-hole", Fault::Scenario("missing route")),
    ("latency-budget", Fault::Scenario("slow link")),
    ("prefixes", Fault::AnyTraffic),
    ("host-xdp", Fault::Scenario("around the firewall")),
    ("nic-pna", Fault::Scenario("other spine")),
    ("int-core", Fault::Scenario("around the firewall")),
];

pub fn trials() -> Vec<Trial> {
    let each = EXAMPLES.iter().flat_map(|(name, fault)| {
        let hosts = match *name {
            "host-xdp" => kernel::NEEDS,
            _ => &[],
        };
        [
            needs::trial(format!("verify::examples::proved::{name}"), &[], || {
                is_proved(name, &examples())
            }),
            needs::trial(format!("verify::examples::sim::{name}"), &[], || {
                is_caught(name, &examples(), fault, "sim")
            }),
            needs::trial(
                format!("verify::examples::bmv2::{name}"),
                &[TOOLS, hosts].concat(),
                || is_caught(name, &examples(), fault, "bmv2"),
            ),
        ]
    });
    // Tofino switches do not write INT.
    let on_tofino = EXAMPLES.iter().filter(|it| it.0 != "int-core").map(|(name, fault)| {
        needs::trial(format!("verify::examples::tofino::{name}"), &[], move || {
            let project = examples();
            let settings = format!("{name}/tpc.toml");
            let router = ["source-router.p4", "router.p4"]
                .into_iter()
                .find(|it| project.read(&settings).contains(it))
                .unwrap();
            project.edit(&settings, router, &format!("tna-{router}"));
            is_proved(name, &project);
            is_caught(name, &project, fault, "sim")
        })
    });
    each.chain(on_tofino).collect()
}

fn examples() -> Project {
    Project::copy_of("examples")
}

fn verify(name: &str, project: &Project, arguments: &[&str], status: i32) -> serde_json::Value {
    // Time is unknown, unless switches are idle.
    let idle = if name == "latency-budget" { "--idle" } else { "" };
    Output::of(
        project.command(&format!("verify {name} --format json {idle}")).args(arguments),
        status,
    )
    .json()
}

fn is_proved(name: &str, project: &Project) {
    let proved = verify(name, project, &[], 0);
    assert_eq!([&proved["properties"][0]["answer"], &proved["loops"]["answer"]], ["holds"; 2]);
    assert!(proved["longest_path"]["switches"].as_u64() >= Some(3), "{proved}");
}

fn is_caught(name: &str, project: &Project, fault: &Fault, engine: &str) {
    let arguments = match fault {
        Fault::Scenario(words) => ["--scenario", words],
        Fault::Routes => ["--assume", "!%hdr.route[5].isValid()"],
        Fault::AnyTraffic => ["--assume", "true"],
    };
    let found = verify(name, project, &arguments, 1);
    assert_eq!(found["properties"][0]["answer"], "violated", "{found:#}");
    let scenario = found["properties"][0]["violations"][0]["scenario"].as_str().unwrap();
    let expects = if name == "black-hole" { "\nreported = [{" } else { "\nrejected = [{" };
    assert!(project.read(scenario).contains(expects), "{}", project.read(scenario));
    let tested =
        project.run(&format!("test {name} {scenario} --engine {engine} --format json"), 0).json();
    assert_eq!(tested["passed"], 1);
}
