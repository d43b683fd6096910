//! The simulator, on a snapshot of tables that only a controller filled, against the real switch.

use std::fs::{self, File};
use std::net::TcpStream;

use libtest_mimic::Trial;
use pcap_file::pcap::PcapReader;

use super::isolated;
use crate::support::project::{Output, Project, assert_has, contents};
use crate::support::simple_switch::own_socket;
use crate::support::wire::{Process, Tap, eventually};

const GRPC: &str = "simple_switch_grpc";
const HOSTS: [&str; 3] = ["h1", "h2", "h3"];

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("snapshot::forwarding::matches_simple_switch", &[], over_thrift),
        isolated(
            "snapshot::forwarding::matches_simple_switch_grpc",
            &[GRPC, "python: grpc p4"],
            over_p4runtime,
        ),
    ]
}

pub fn start(binary: &str, arguments: &str) -> (Project, Process) {
    let project = Project::copy_of("tests/snapshot/project");
    project.run_line("p4c-bm2-ss everything.p4 -o program.json --p4runtime-files info.bin", 0);
    HOSTS.iter().for_each(|host| project.add_link(host, &format!("to-{host}")));
    let socket = own_socket(binary, "s1").join(" ");
    let line = format!("{binary} -i 1@to-h1 -i 2@to-h2 -i 3@to-h3 {socket} {arguments}");
    let switch = project.spawn(&line, "s1");
    eventually("the switch listens", || TcpStream::connect("127.0.0.1:9090").is_ok());
    (project, switch)
}

/// A P4Runtime switch, once its controller has filled the tables.
pub fn start_with_controller() -> (Project, [Process; 2]) {
    let (project, switch) = start(GRPC, "--no-p4 -- --grpc-server-addr 127.0.0.1:50051");
    let mut controller = project.spawn("python controller.py", "controller");
    eventually("the controller has filled the tables", || {
        assert!(controller.0.try_wait().unwrap().is_none(), "{}", project.read("controller.err"));
        project.read("controller.out").contains("filled")
    });
    (project, [controller, switch])
}

pub fn cli(project: &Project, commands: &str) -> String {
    project.write("cli.txt", commands);
    let mut cli = project.command_line("simple_switch_CLI");
    let said = Output::of(cli.stdin(File::open(project.path("cli.txt")).unwrap()), 0).out;
    assert!(!said.contains("Error") && !said.contains("Invalid"), "{said}");
    said
}

/// Every route, class and flow, under a type that is parsed, one that may be, and one that is not.
fn probes() -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    for (ether_type, flows) in [(0x9000u16, 6), (0x9001, 1), (0x9002, 1)] {
        for dst in [[10, 2, 1, 1], [10, 2, 2, 1], [10, 3, 0, 1], [10, 4, 0, 1], [10, 9, 0, 1]] {
            for (class, flow) in (0..3).flat_map(|class| (0..flows).map(move |it| (class, it))) {
                let ethernet = [&[2; 12][..], &ether_type.to_be_bytes()].concat();
                frames.push([&ethernet[..], &dst, &[0, flow, class], &[0; 43]].concat());
            }
        }
    }
    frames
}

/// What each host gets, sorted.
pub fn really_received() -> Vec<Vec<Vec<u8>>> {
    let mut taps = HOSTS.map(Tap::open);
    let received: [_; 2] = std::thread::scope(|scope| {
        let [sender, others @ ..] = &mut taps;
        let listeners = others.each_mut().map(|tap| {
            scope.spawn(|| {
                let first = tap.wait();
                let mut frames = vec![first];
                // Two silent waits in a row end it.
                while let Some(frame) = tap.next().or_else(|| tap.next()) {
                    frames.push(frame);
                }
                frames.sort();
                frames
            })
        });
        for frame in probes() {
            sender.send(&frame);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        listeners.map(|it| it.join().unwrap())
    });
    received.into()
}

fn simulated(project: &Project, arguments: &str) -> Vec<Vec<Vec<u8>>> {
    project.write_capture("in.pcap", &probes());
    project.run(&format!("sim {arguments} --send h1=in.pcap -o out"), 0);
    let received = HOSTS[1..].iter().map(|host| {
        let bytes = fs::read(project.path(format!("out/{host}.pcap"))).unwrap_or_default();
        let mut frames = Vec::new();
        if let Ok(mut reader) = PcapReader::new(&bytes[..]) {
            while let Some(packet) = reader.next_packet() {
                frames.push(packet.unwrap().data.into_owned());
            }
        }
        frames.sort();
        frames
    });
    received.collect()
}

fn assert_has_meters(commands: &str) {
    assert_has(commands, "meter_set_rates Ingress.limits 1 0.25:1000 0.5:3000\n");
    // The entry that was added last sorts first, and its rates go with it.
    assert_has(commands, "meter_set_rates Ingress.own_limit 0 0.5:1000 0.75:2000\n");
}

fn over_thrift() {
    let (project, _switch) = start("simple_switch", "program.json");
    project.run("snapshot -o empty", 0);
    assert_eq!(project.read("empty/s1-commands.txt"), "");
    cli(&project, &project.read("controller.txt"));
    let summary = project.run("snapshot -o before --format json", 0).json();
    assert_eq!(summary["switches"]["s1"]["entries"], 9);
    assert_eq!(summary["switches"]["s1"]["unread"], serde_json::json!({}));
    assert_has_meters(&project.read("before/s1-commands.txt"));
    let real = really_received();
    assert!(real.iter().all(|it| it.len() > 30));
    assert_eq!(simulated(&project, "before"), real);
    assert_eq!(simulated(&project, "--live"), real);
    assert_ne!(simulated(&project, ""), real);

    // The same entry under another handle is the same snapshot.
    cli(&project, "table_delete routes 3\ntable_add routes forward 10.2.0.0/16 => 2\n");
    project.run("snapshot -o again", 0);
    assert_eq!(contents(&project.path("again")), contents(&project.path("before")));
    project.run("diff before again", 0);
    cli(&project, "table_set_default routes forward 2\n");
    project.run("snapshot -o again", 0);
    project.run("diff before again", 1);

    cli(&project, "register_write wide 1 -1\n");
    let output = project.run("snapshot -o again", 0);
    assert_has(&output.out, "not read: register Ingress.wide");
    project.write("mine/values.json", "{}");
    assert_has(&project.run("snapshot -o mine", 2).err, "is not a snapshot's");
    project.write("other.p4", project.read("everything.p4").replace("Ingress(", "Other("));
    let refusal = project.run("snapshot -o other --p4 other.p4", 2).err;
    assert_has(&refusal, "none of the project's tables");
}

fn over_p4runtime() {
    let (project, _processes) = start_with_controller();
    let output = project.run("snapshot -o grpc --protocol p4runtime", 0);
    let unread = "value_set Parser.types, register Ingress.cells, register Ingress.wide";
    assert_has(&output.out, &format!("not read: {unread}\n"));
    let commands = project.read("grpc/s1-commands.txt");
    assert_has_meters(&commands);
    let real = really_received();
    assert!(real.iter().all(|it| it.len() > 30));
    assert_eq!(simulated(&project, "grpc"), real);
    assert_has(&project.run("verify grpc", 1).out, "`Parser.types` of `s1` was not read");

    assert_has(&project.run("snapshot -o thrift", 0).out, "Thrift at");
    assert_eq!(project.read("thrift/s1-commands.txt"), commands);
    assert_eq!(project.read("controller.out"), "filled\n");
}
