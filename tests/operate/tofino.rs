//! A Tofino's script, with the SDK's own client and the compiler's own schema, against a stand-in server.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use libtest_mimic::Trial;
use tpc::arch::tna::Switch;
use tpc::host::{Disk, tofino};
use tpc::p4::Options;

use super::project::{Project, assert_has};
use crate::support::rig::Program;
use crate::support::trials;
use crate::support::wire::Process;

const NEEDS: &[&str] = &[tofino::COMPILER, "python: bfrt_grpc grpc six"];

const ACL: &str = "
    Register<bit<32>, bit<8>>(4) limits;
    RegisterAction<bit<32>, bit<8>, bit<32>>(limits) count = {
        void apply(inout bit<32> cell) { cell = cell + 1; }
    };

    table acl {
        key = { hdr.vlan[0].id: ternary; hdr.vlan[0].isValid(): exact; }
        actions = { drop; NoAction; }
        size = 16;
    }

    table routes {";

/// In the order of a snapshot. The priorities are those of P4Runtime's 20 and 10.
const OWN_ENTRIES: &str = "\
table_set_default RouterIngress.acl NoAction
table_add RouterIngress.acl NoAction 9&&&0xfff 1 => 2147483627
table_add RouterIngress.acl RouterIngress.drop 8&&&0xff8 1 => 2147483637
table_add RouterIngress.routes RouterIngress.forward 10.0.1.1/32 => 1
table_add RouterIngress.routes RouterIngress.retag 10.0.2.0/24 => 3 7
mc_mgrp_create 5
mc_node_create 2 1 3
mc_node_associate 5 0
mirroring_add 7 2
register_write RouterIngress.limits 2 99
";

pub fn trials() -> Vec<Trial> {
    let mut all = trials![keys_and_priorities_are_as_the_driver_takes_them];
    all.extend(trials![needs NEEDS; the_real_client_loads_and_reads_beside_a_controller]);
    all
}

fn with_acl(entries: &str) -> Project {
    let project = Project::example("isolation");
    let program = (project.read("tna-router.p4"))
        .replace("vlan_t vlan;", "vlan_t[1] vlan;")
        .replace("hdr.vlan.", "hdr.vlan[0].")
        .replace("extract(hdr.vlan)", "extract(hdr.vlan[0])")
        .replace("\n    table routes {", ACL)
        .replace("routes.apply();", "routes.apply(); acl.apply(); count.execute(0);");
    project.write("tna-router.p4", program);
    project.write("routes/s1.txt", entries);
    let inputs = "properties = ['isolation.tpc']\ntopology = 'routed.json'\nvalues = 'values.toml'";
    project.write("tpc.toml", format!("{inputs}\np4 = 'tna-router.p4'"));
    project.run("compile", 0);
    project
}

fn keys_and_priorities_are_as_the_driver_takes_them() {
    let cases = [
        ([5, 70], [5, 70]),
        ([2_147_483_627, 2_147_483_637], [16_777_195, 16_777_205]),
        ([9, 1 << 24], [0, 1]),
    ];
    for (given, written) in cases {
        let entries = given.map(|it| format!("table_add acl drop {}&&&255 1 => {it}\n", it % 256));
        let script = with_acl(&entries.concat()).read("build/s1-bfrt.py");
        let steps = script.lines().filter(|it| it.contains(r#"{"table": "RouterIngress.acl""#));
        assert_eq!(steps.clone().count(), 2);
        for (step, priority) in steps.zip(written) {
            assert_has(step, &format!(r#"["$MATCH_PRIORITY", 0, {{"value": {priority}}}]"#));
            assert_has(step, r#"["hdr.vlan$0.id", 12,"#);
            assert_has(step, r#"["hdr.vlan$0.$valid", 1,"#);
        }
    }
}

fn the_real_client_loads_and_reads_beside_a_controller() {
    let project = with_acl(OWN_ENTRIES);
    let (folder, leaf) = (Path::new(env!("CARGO_TARGET_TMPDIR")), project.path("build/leaf.p4"));
    let program = Program::load(&Disk::default(), &leaf, &Options::default()).unwrap();
    let switch = Switch::of(&program.parsed.program).unwrap();
    let text = project.read("build/leaf.p4");
    let schema = tofino::compile(&folder.join(tofino::COMPILER), &text, &switch).unwrap().schema;
    let script =
        |flags: &str, status| project.run_line(&format!("python build/s1-bfrt.py {flags}"), status);
    assert_has(&script(&format!("--check {}", schema.display()), 0).out, "entries agree");

    project.write("server.py", include_str!("bfrt_server.py"));
    let mut command = project.command_line("python server.py");
    let piped = command.arg(schema).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = Process(piped.spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = format!("127.0.0.1:{port}");
    assert_has(&script(&address, 0).out, "removed 0");
    assert_has(&script(&address, 0).out, "removed 0");
    assert_has(&script(&format!("{address} --program other"), 1).err, "runs no program other");

    // Two counters have a cell for `forged`, and one has the property's.
    let counts = script(&format!("{address} --counters"), 0).out;
    assert_has(&counts, "s1\n           2  forged\n");
    assert_has(&counts, " 7  isolation.tpc:5: reject: reached another tenant\n");

    assert_has(&script(&format!("{address} --snapshot now"), 0).err, "`checker` is not in");
    let narrowed = OWN_ENTRIES.replace("2147483627", "16777195").replace("2147483637", "16777205");
    assert_eq!(project.read("now/s1-commands.txt"), narrowed);
    let settings: toml::Table = project.read("now/tpc.toml").parse().unwrap();
    assert_eq!(settings["p4"].as_str(), Some("../tna-router.p4"));
    assert_eq!(settings["entries"]["s1"].as_str(), Some("s1-commands.txt"));
    assert_eq!(settings["unread"]["s1"].to_string(), r#"["checker"]"#);
    assert_has(&script(&format!("{address} --snapshot ."), 1).err, "is no snapshot of");
}
