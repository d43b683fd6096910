//! The utilisation of links, with and without a failure.

use serde_json::{Value, json};

use super::line::{CLASSES, FLOW, Network, path, worst};

const QUERY: &str = "kind = 'utilisation'; at_most = '95%'";
const SECOND: &str = "[[flow]]\nname = 'g'\nfrom = 'h3'\nto = 'h2'\nclass = 'udp'\nload = 50\n";

/// The diamond, in which `s1` sends UDP by way of `b`.
fn balanced() -> Network {
    let mut diamond = Network::diamond();
    diamond.set("s1", "middlebox", json!({"states": {"only": {"forward": {"udp": 4}}}}));
    diamond
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        a_failure_moves_one_flow_onto_another,
        a_flow_is_divided_only_if_it_is_spread,
        loads_meet_only_in_states_that_hold_together,
        a_detour_keeps_its_middlebox,
        loads_that_vary_are_convolved,
        a_failed_link_loses_what_is_sent_into_it,
        under_failures_flows_take_the_paths_that_the_switches_choose,
    ]
}

fn a_failure_moves_one_flow_onto_another() {
    let flows = format!("{FLOW}class = 'tcp'\n{SECOND}");
    assert_eq!(
        worst(&balanced().ask_of(&flows, &format!("{QUERY}; failures = 'none'"), 0))["value"],
        0.6
    );
    for (failures, failed) in [("links", "s1 - b"), ("switches", "b")] {
        let query = balanced().ask_of(&flows, &format!("{QUERY}; failures = '{failures}'"), 1);
        assert_eq!(query["violations"].as_array().unwrap().len(), 4);
        let found = worst(&query);
        assert_eq!((&found["value"], &found["failure"]), (&json!(1.1), &json!(failed)));
        assert_eq!((&found["bottleneck"], &path(found)[..]), (&json!("s1 -> a"), "h1 s1 a s2 h2"));
    }
}

fn a_flow_is_divided_only_if_it_is_spread() {
    let diamond = Network::diamond();
    diamond.hash_at_s1();
    let (intact, spread) =
        (format!("{QUERY}; failures = 'none'"), format!("{FLOW}spread = true\n"));
    assert_eq!(worst(&diamond.ask(&intact, 0))["value"], 0.6);
    assert_eq!(worst(&diamond.ask_of(&spread, &intact, 0))["value"], 0.3);
    assert_eq!(worst(&diamond.ask_of(&spread, QUERY, 0))["value"], 0.6);
}

fn loads_meet_only_in_states_that_hold_together() {
    let mut diamond = Network::diamond();
    let states =
        json!({"x": {"forward": {"udp": 4}, "on": {"swap": "y"}}, "y": {"forward": {"tcp": 4}}});
    diamond.set("s1", "middlebox", json!({ "states": states }));
    let flows = format!("{FLOW}class = 'tcp'\n{SECOND}");
    assert_eq!(
        worst(&diamond.ask_of(&flows, &format!("{QUERY}; failures = 'none'"), 0))["value"],
        0.6
    );
}

fn a_detour_keeps_its_middlebox() {
    let mut diamond = Network::diamond();
    diamond.topology["links"].as_array_mut().unwrap().push(json!(["b-p3", "a-p3", 1, 10]));
    let query = format!("{QUERY}; failures = 'links'");
    diamond.ask(&query, 0);
    diamond.set("a", "middlebox", json!({"states": {"on": {}}}));
    let found = diamond.ask(&query, 1);
    let violations = found["violations"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(violations.map(|it| json!([it["failure"], it["value"], path(it)]))),
        [json!(["s1 - a", 6.0, "h1 s1 b a s2 h2"]), json!(["a - s2", 6.0, "h1 s1 a b s2 h2"])]
    );
}

fn loads_that_vary_are_convolved() {
    let load = "load = { distribution = 'uniform', min = 0, max = 60 }";
    let flows = format!("[[flow]]\nname = 'f'\nfrom = 'h1'\nto = ['h2', 'h3']\n{load}\n");
    let line = Network::line();
    assert_eq!(worst(&line.ask_of(&flows, QUERY, 0))["value"], 0.6);
    // The sum is triangular, and passes 120 - x with the chance (x / 60)² / 2.
    let found = line.ask_of(&flows, &format!("{QUERY}; probability = 0.02"), 1);
    assert!((worst(&found)["value"].as_f64().unwrap() - 1.08).abs() < 1e-3, "{found}");
    line.ask_of(&flows, &format!("{QUERY}; probability = 0.125"), 0);
}

/// The result of one query, with any one link down.
fn under_one_failure(network: &Network, flows: &str, query: &str, status: i32) -> Value {
    network.save(&format!("{CLASSES}{flows}[[query]]\n{}\n", query.replace(';', "\n")));
    network.project.run("sla --failures 1 --format json", status).json()["queries"][0].take()
}

fn a_failed_link_loses_what_is_sent_into_it() {
    let query = under_one_failure(&Network::diamond(), FLOW, "kind = 'hops'; at_most = 3", 1);
    assert_eq!(worst(&query)["summary"], "some packets are lost");
    assert_eq!(worst(&query)["failed_links"], json!([["s1-p3", "a-p1"]]));
}

/// `s1` and `s2` have one link for UDP and one for the rest, and each is the other's backup.
fn under_failures_flows_take_the_paths_that_the_switches_choose() {
    let links = json!([
        ["h1", "s1-p1"],
        ["h3", "s1-p2"],
        ["h2", "s2-p1"],
        ["s1-p3", "s2-p3", 1, 100],
        ["s1-p4", "s2-p4", 7, 100],
    ]);
    let network = Network::new(&[("s1", &[1, 3, 2]), ("s2", &[3, 1, 3])], links);
    let choice = "routes.apply();
        if (standard_metadata.egress_spec == 3) {
            bit<9> port = hdr.ipv4.protocol == 17 ? 9w4 : 9w3;
            bit<1> is_down;
            down.read(is_down, (bit<32>) port);
            standard_metadata.egress_spec = is_down == 1 ? 7 - port : port;
        }";
    network.project.edit("router.p4", "routes.apply();", choice);
    network.project.edit("router.p4", "action drop()", "register<bit<1>>(8) down; action drop()");
    let settings = network.project.read("tpc.toml") + "link_down = 'register_write down {port} 1'";
    network.project.write("tpc.toml", settings);
    let (flows, load) =
        (format!("{FLOW}class = 'tcp'\n{SECOND}"), format!("{QUERY}; failures = 'none'"));
    assert_eq!(worst(&network.ask_of(&flows, &load, 0))["value"], 0.6);
    let found = under_one_failure(&network, &flows, &load, 1);
    assert_eq!(worst(&found)["value"], 1.1);
    assert_eq!(worst(&found)["failed_links"].as_array().map(Vec::len), Some(1));

    let latency = "kind = 'mean-latency'; at_most = '5ms'; flows = 'f'";
    network.ask_of(&flows, latency, 0);
    let found = under_one_failure(&network, &flows, latency, 1);
    assert_eq!(worst(&found)["failed_links"], json!([["s1-p3", "s2-p3"]]));
}
