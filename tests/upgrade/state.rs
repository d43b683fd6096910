//! Each kind of object that a control plane fills, through an installation and a removal.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use libtest_mimic::Trial;

use super::isolated;
use crate::operate::lab::{GRPC, THRIFT};
use crate::snapshot::forwarding::{cli, really_received, start, start_with_controller};
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("upgrade::state::survives_over_thrift", &[], over_thrift),
        isolated(
            "upgrade::state::survives_over_p4runtime",
            &[GRPC, "python: grpc p4"],
            over_p4runtime,
        ),
    ]
}

const PROPERTY: &str = "check { if (%hdr.probe.flow == 77) reject; }";

/// With the handle of every entry, member and group.
fn dump(project: &Project) -> String {
    let tables = ["routes", "marks", "spread"].map(|it| format!("table_dump {it}\n")).concat();
    let others =
        "register_read cells\nregister_read wide\nmeter_get_rates limits 1\npvs_get Parser.types\n";
    // Linking changes what BMv2 calls a key's header.
    let said = cli(project, &(tables + others));
    let lines =
        said.lines().map(|it| it.strip_prefix("* ").map_or(it, |it| it.split_once(':').unwrap().1));
    Vec::from_iter(lines).join("\n")
}

/// Leads from `port` to the switch's Thrift port, and breaks a connection that calls `method`.
fn break_at(port: u16, method: &'static str) {
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let serve = move |mut client: TcpStream| {
        let mut switch = TcpStream::connect("127.0.0.1:9090").unwrap();
        let [mut from, mut to] = [&switch, &client].map(|it| it.try_clone().unwrap());
        [&switch, &client].iter().for_each(|it| it.set_nodelay(true).unwrap());
        thread::spawn(move || std::io::copy(&mut from, &mut to));
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            if buffer[..length].windows(method.len()).any(|it| it == method.as_bytes()) {
                break;
            }
            let _ = switch.write_all(&buffer[..length]);
        }
        [switch, client].iter().for_each(|it| _ = it.shutdown(Shutdown::Both));
    };
    thread::spawn(move || {
        listener.incoming().for_each(|it| _ = thread::spawn(move || serve(it.unwrap())))
    });
}

fn over_thrift() {
    let (project, _switch) = start(THRIFT, "program.json -- --enable-swap");
    // Handles with gaps between them, and some that have been given out more than once.
    let churn = "table_add routes forward 10.7.0.0/16 => 2\ntable_add routes forward 10.8.0.0/16 => 2\ntable_delete routes 3\n\
        table_add routes forward 10.2.0.0/16 => 2\ntable_delete routes 16777216\n\
        table_add marks mark 4&&&4 0->9 0&&&0 => 1 7\ntable_add marks mark 8&&&8 0->9 0&&&0 => 1 8\ntable_delete marks 3\n";
    cli(&project, &(project.read("controller.txt") + churn));
    let (held, received) = (dump(&project), really_received());
    assert_has(&held, "Dumping entry 0x1000003");
    project.write("flow.tpc", PROPERTY);

    // The old program goes on, with the new one half filled behind it.
    break_at(9190, "bm_register_write");
    assert_has(
        &project.run("deploy --upgrade . flow.tpc --switch s1=thrift://9190", 2).err,
        "the upgrade is unfinished",
    );
    assert_eq!(really_received(), received);
    assert_has(
        &project.run("deploy --upgrade . flow.tpc --dry-run", 2).err,
        "until its swap is finished",
    );
    assert_has(
        &project.run("deploy --upgrade . flow.tpc", 0).out,
        "s1: finish the swap that was cut short",
    );
    assert_eq!((dump(&project), really_received()), (held.clone(), received.clone()));
    assert_has(&cli(&project, "meter_get_rates own_limit 2\n"), "info rate = 0.75");

    let planned = project.run("deploy --upgrade --dry-run --format json", 0).json();
    let steps = Vec::from_iter(
        planned["steps"].as_array().unwrap().iter().map(|it| it["step"].as_str().unwrap()),
    );
    assert_eq!(steps, ["bridge", "turn", "drain", "final"]);
    assert_has(&cli(&project, "show_tables\n"), "tpc_config");
    break_at(9191, "bm_load_new_config");
    project.run("deploy --upgrade --switch s1=thrift://9191", 2);
    project.run("deploy --upgrade", 0);
    assert_eq!((dump(&project), really_received()), (held, received));

    cli(&project, "register_write wide 1 -1\n");
    assert_has(&project.run("deploy --upgrade . flow.tpc", 2).err, "more than the 63 bits");
}

fn over_p4runtime() {
    let (project, _processes) = start_with_controller();
    let served = || {
        project.run("snapshot -o now --protocol p4runtime", 0);
        project.read("now/s1-commands.txt")
    };
    let before = (served(), really_received());
    project.write("flow.tpc", PROPERTY);

    // By default the controller stays the primary, and its server knows every entry by the same handle.
    project.run("deploy --upgrade . flow.tpc", 0);
    assert_eq!((served(), really_received()), before);
    assert_eq!(project.read("controller.out"), "filled\n");
    project.run("deploy --upgrade", 0);

    let alone = "deploy --upgrade --protocol p4runtime --role none";
    assert_has(
        &project.run(&format!("{alone} . flow.tpc"), 2).err,
        "only Thrift can carry `Ingress.cells` over",
    );
    assert_has(
        &project.run(&format!("{alone} . flow.tpc --reset-registers"), 2).err,
        "a controller is the primary",
    );
    let output = project.run(&format!("{alone} . flow.tpc --reset-registers --election-id 9"), 0);
    assert_has(&output.err, "forgets multicast groups");
    assert_eq!((served(), really_received()), before);

    // Thrift carries the registers beside it, and a swap that was cut short is finished.
    cli(&project, "register_write cells 3 700\n");
    break_at(9190, "bm_register_write");
    let topology = project.read("topology.json");
    project.edit("topology.json", r#""s1": {}"#, r#""s1": {"thrift": 9190, "p4runtime": 50051}"#);
    project.run("deploy --upgrade --election-id 9", 2);
    project.write("topology.json", topology);
    assert_has(&project.run("deploy --upgrade --election-id 9", 0).out, "finish the swap");
    assert_eq!((served(), really_received()), before);
    assert_has(&cli(&project, "register_read cells 3\n"), "= 700");
}
