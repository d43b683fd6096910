//! What scripts rely on: `--deny-warnings`, `--junit`, and a short account of a large run.

use serde_json::json;

use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = crate::support::trials![
        a_warning_stops_a_command_before_it_writes,
        every_command_takes_deny_warnings,
        tests_become_junit_cases,
        claims_become_junit_cases,
        junit_tells_of_bad_input_and_spares_other_files,
        many_hosts_get_a_summary_and_the_exceptions,
    ];
    trials.extend(crate::support::trials![needs &["python3"]; an_xml_parser_reads_any_name]);
    trials
}

fn a_warning_stops_a_command_before_it_writes() {
    let project = Project::example("slicing");
    project.run("check --deny-warnings", 0);
    // Only linking finds that the static has no value.
    project.write("values.toml", "");
    assert_has(&project.run("compile --deny-warnings", 2).err, "`--deny-warnings` allows no");
    assert!(!project.path("build").exists());
    project.run("compile", 0);
    project.write("slicing.tpc", "bool unread;\ncheck { if (path_length > 9) reject; }");
    for command in ["check", "plan", "sim", "test", "verify", "cover", "deploy --dry-run"] {
        let output = project.run(&format!("{command} --deny-warnings"), 2);
        assert_has(&output.err, "never read");
        assert_eq!(output.out, "", "{command}");
    }
    assert_eq!(project.run("--deny-warnings check --format json", 2).json()["ok"], false);
    project.run("topology --mode hop --deny-warnings", 2);
}

fn every_command_takes_deny_warnings() {
    let project = Project::empty();
    let help = project.run("--help", 0).out;
    let listed = help.lines().skip_while(|it| *it != "Commands:").skip(1);
    let names = listed.take_while(|it| !it.is_empty()).filter_map(|it| it[2..].split(' ').next());
    let commands = Vec::from_iter(names.filter(|it| !matches!(*it, "" | "help")));
    assert!(commands.contains(&"watch"), "{help}");
    for command in commands {
        assert_has(&project.run(&format!("{command} --help"), 0).out, "--deny-warnings");
    }
}

fn tests_become_junit_cases() {
    let project = Project::example("slicing");
    let passed = project.run("test --junit out/all.xml --format json", 0).json()["passed"].clone();
    assert_has(
        &project.read("out/all.xml"),
        &format!(r#"tests="{passed}" failures="0" errors="0""#),
    );
    project.write("slicing.tpc", "check { if (@slice == 9) reject; }");
    let failed = project.run("test --junit out/all.xml --format json", 1).json()["failed"].clone();
    let xml = project.read("out/all.xml");
    assert_eq!(json!(xml.matches(r#"<failure type="failed""#).count()), failed);
    assert_has(&xml, "scenarios.toml:");
}

fn claims_become_junit_cases() {
    let project = Project::example("slicing");
    project.write("never.tpc", "when %hdr.ipv4.dst == 9.9.9.9; check { reject; }");
    project.write("short.tpc", "check { if (path_length > 1) reject(\"<long>\"); }");
    project.run("verify slicing.tpc never.tpc short.tpc --junit r.xml", 1);
    let xml = project.read("r.xml");
    for part in [
        r#"tests="4" failures="2" errors="0""#,
        r#"<testcase classname="tpc verify" name="slicing"/>"#,
        r#"<failure type="unknown" message="no packet reaches the check"#,
        r#"<failure type="violated" message="short.tpc:1: &lt;long&gt;: h"#,
    ] {
        assert_has(&xml, part);
    }
    project.edit("router.p4", "apply {", "apply { @assert(\"hdr.ipv4.ttl == 7\") {}");
    project.run("verify router.p4 --assertions --junit r.xml", 1);
    assert_has(&project.read("r.xml"), r#"name="router.p4:"#);
}

fn junit_tells_of_bad_input_and_spares_other_files() {
    let project = Project::example("slicing");
    let scenarios = project.read("scenarios.toml");
    assert_has(&project.run("test --junit scenarios.toml", 2).err, "is not a report");
    assert_eq!(project.read("scenarios.toml"), scenarios);
    project.run("test --junit r.xml", 0);
    project.write("slicing.tpc", "check { reject }");
    project.run("test --junit r.xml", 2);
    assert_has(&project.read("r.xml"), r#"<error type="input" message="missing `;`">"#);
}

fn an_xml_parser_reads_any_name() {
    let project = Project::example("slicing");
    let scenario = r#"name = "a <b> & \"c\" ]]> \u0001é""#;
    project.write(
        "scenarios.toml",
        format!("[[scenario]]\n{scenario}\n[[scenario.send]]\nfrom = 'h1'\nto = 'h2'"),
    );
    project.run("test --junit r.xml", 0);
    let script = "import xml.etree.ElementTree as t\n\
        print(ascii(t.parse('r.xml').find('testsuite/testcase').get('name')))";
    project.write("read.py", script);
    assert_eq!(project.run_line("python3 read.py", 0).out.trim(), r#"'a <b> & "c" ]]>  \xe9'"#);
}

/// One switch, which has no route to the last host and sends the first's packets to the second.
fn many_hosts_get_a_summary_and_the_exceptions() {
    const HOSTS: usize = 40;
    let project = Project::copy_of("examples/common");
    let host = |at| {
        (
            format!("h{at}"),
            json!({"ip": format!("10.0.0.{at}/24"), "mac": format!("02:00:00:00:00:{at:02x}")}),
        )
    };
    let topology = json!({
        "hosts": serde_json::Map::from_iter((1..=HOSTS).map(host)),
        "switches": {"s1": {"cli_input": "s1.txt"}},
        "links": Vec::from_iter((1..=HOSTS).map(|at| [format!("h{at}"), format!("s1-p{at}")])),
    });
    let route = |at: usize| format!("table_add routes forward 10.0.0.{at}/32 => {}\n", at.max(2));
    project.write("s1.txt", String::from_iter((1..HOSTS).map(route)));
    project.write("topology.json", topology.to_string());
    let sim = |flags| project.run(&format!("sim router.p4 --topology topology.json {flags}"), 0);
    let text = sim("").out;
    assert_has(&text, "1482 delivered through 1 switch\n  39 dropped");
    assert_has(&text, "  39 delivered to another host\n");
    assert_has(&text, "1560 packets sent: 1521 delivered");
    assert_eq!(text.matches(" sends ").count(), 20);
    assert_eq!(sim("--show all").out.matches(" sends ").count(), 1560);
    assert_eq!(sim("--format json").json()["packets"].as_array().unwrap().len(), 1560);
    let brief = sim("--format json --show exceptions").json();
    assert_eq!(
        brief["outcomes"][0],
        json!({"outcome": "delivered through 1 switch", "count": 1482})
    );
}
