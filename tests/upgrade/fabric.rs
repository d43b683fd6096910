//! Two leaves and two spines as real processes, which start with no checker.
//!
//! The project's topology lacks the spine `s4` at first. Only the switches know their routes. The hosts `h1` and
//! `h2` are bare interfaces, and `h3` and `h4` have network stacks.

use std::fs::{self, File};
use std::net::TcpStream;
use std::path::Path;

use serde_json::Value;
use tpc::host::bmv2::WORK_FOLDER;

use crate::operate::lab::{GRPC, push_pipeline};
use crate::support::project::{Output, Project, repository};
use crate::support::simple_switch::own_socket;
use crate::support::wire::{Process, eventually};

/// Each switch's routes to `10.0.N.0/24`, where host N is.
const ROUTES: [[u16; 4]; 4] = [[1, 3, 2, 3], [3, 1, 3, 2], [1, 2, 1, 2], [1, 2, 1, 2]];
const LINKS: [(&str, &str); 4] = [
    ("s1-eth3", "s3-eth1"),
    ("s2-eth3", "s3-eth2"),
    ("s1-eth4", "s4-eth1"),
    ("s2-eth4", "s4-eth2"),
];
const HOSTS: [&str; 4] = ["s1-eth1", "s2-eth1", "s1-eth2", "s2-eth2"];

pub struct Fabric {
    pub project: Project,
    /// What every `deploy` and `counters` is given.
    flags: &'static str,
    _switches: Vec<Process>,
}

impl Fabric {
    /// `flags` go after the switches' own `--`.
    pub fn start(binary: &str, flags: &str) -> Fabric {
        Fabric::running(Path::new("router.p4"), binary, flags)
    }

    pub fn running(program: &Path, binary: &str, flags: &str) -> Fabric {
        let project = Project::copy_of("tests/upgrade/project");
        for name in ["router.p4", "ipv4.p4"] {
            fs::copy(repository().join("examples/common").join(name), project.path(name)).unwrap();
        }
        let mut p4c =
            project.command_line("p4c-bm2-ss -o router.json --p4runtime-files router.bin");
        Output::of(p4c.arg(program), 0);
        (1..).zip(HOSTS).for_each(|(number, port)| project.add_link(&format!("h{number}"), port));
        for (near, far) in LINKS {
            project.add_link(near, far);
            [near, far]
                .iter()
                .for_each(|it| _ = project.run_line(&format!("ip link set {it} mtu 1600"), 0));
        }
        let start = |position: u16| {
            let (name, thrift, grpc) =
                (format!("s{}", position + 1), 9090 + position, 50051 + position);
            project.add_link(&format!("r{}", position + 1), &format!("{name}-r"));
            let ports = (1..=if position < 2 { 4 } else { 2 })
                .map(|port| format!("-i {port}@{name}-eth{port} "));
            let rest = match binary {
                GRPC => format!("--no-p4 -- --grpc-server-addr 127.0.0.1:{grpc}"),
                _ => format!("router.json -- {flags}"),
            };
            let (ports, socket) = (String::from_iter(ports), own_socket(binary, &name).join(" "));
            let line = format!(
                "{binary} {ports} -i 511@{name}-r {socket} --log-level off --thrift-port {thrift} --device-id {position} {rest}"
            );
            let process = project.spawn(&line, &name);
            eventually("the switch listens", || TcpStream::connect(("127.0.0.1", thrift)).is_ok());
            if binary == GRPC {
                let [program, p4info] =
                    ["router.json", "router.bin"].map(|it| fs::read(project.path(it)).unwrap());
                let endpoint =
                    tonic::transport::Endpoint::from_shared(format!("http://127.0.0.1:{grpc}"))
                        .unwrap();
                push_pipeline(endpoint, position, program, p4info);
            }
            process
        };
        let switches = (0..4).map(start).collect();
        let fabric = Fabric {
            project,
            flags: if binary == GRPC { "--protocol p4runtime" } else { "" },
            _switches: switches,
        };
        for (position, ports) in (0..).zip(ROUTES) {
            let routes = (1..).zip(ports).map(|(host, port)| {
                format!("table_add routes forward 10.0.{host}.0/24 => {port}\n")
            });
            fabric.cli(position, &format!("set_queue_depth 100000\n{}", String::from_iter(routes)));
        }
        fabric
    }

    /// Keeps what p4c makes from one run of the tests to the next.
    pub fn keeping_programs(self) -> Fabric {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bmv2");
        [&kept, &self.project.path("build")].iter().for_each(|it| fs::create_dir_all(it).unwrap());
        std::os::unix::fs::symlink(kept, self.project.path("build").join(WORK_FOLDER)).unwrap();
        self
    }

    pub fn cli(&self, position: u16, commands: &str) -> String {
        self.project.write("cli.txt", commands);
        let mut cli = self
            .project
            .command_line(&format!("simple_switch_CLI --thrift-port {}", 9090 + position));
        Output::of(cli.stdin(File::open(self.project.path("cli.txt")).unwrap()), 0).out
    }

    pub fn line(&self, arguments: &str) -> String {
        format!("tpc {arguments} {}", self.flags)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Output {
        self.project.run_line(&self.line(arguments), status)
    }

    pub fn set_properties(&self, names: &[&str]) {
        let text = self.project.read("tpc.toml");
        let files = Vec::from_iter(names.iter().map(|it| format!("{it}.tpc")));
        self.project.write(
            "tpc.toml",
            format!("properties = {files:?}\n{}", text.split_once('\n').unwrap().1),
        );
    }

    /// The counts of all switches, for statements of which `key` is `value`.
    pub fn counted(&self, key: &str, value: &str) -> u64 {
        let result: Value = self.run("counters --format json", 0).json();
        let cells =
            result["switches"].as_object().unwrap().values().flat_map(|it| it.as_array().unwrap());
        cells.filter(|it| it[key] == value).map(|it| it["count"].as_u64().unwrap()).sum()
    }

    /// Gives `h3` and `h4` namespaces and addresses, and starts one TCP connection between them.
    pub fn start_iperf(&self) -> [Process; 4] {
        let run = |line: String| _ = self.project.run_line(&line, 0);
        let holders = [(3, 4), (4, 3)].map(|(own, other)| {
            let holder = self.project.spawn("unshare --net sleep 100000", "holder");
            let namespace = |pid: &str| fs::read_link(format!("/proc/{pid}/ns/net")).unwrap();
            let id = holder.0.id().to_string();
            eventually("the host has its namespace", || namespace(&id) != namespace("self"));
            run(format!("ethtool -K h{own} tx off tso off gso off"));
            run(format!("ip link set h{own} netns {id}"));
            let inside = |line: String| run(format!("nsenter -t {id} -n {line}"));
            inside(format!("ip link set h{own} address 02:00:00:00:00:0{own} addrgenmode none up"));
            inside(format!("ip address add 10.0.{own}.1/16 dev h{own}"));
            inside(format!(
                "ip neighbour add 10.0.{other}.1 lladdr 02:00:00:00:00:0{other} dev h{own}"
            ));
            holder
        });
        let [client, server] =
            holders.each_ref().map(|it| format!("nsenter -t {} -n iperf3 --forceflush", it.0.id()));
        let server = self.project.spawn(&format!("{server} -s"), "server");
        self.project.wait_for("server.out", "listening");
        let client =
            self.project.spawn(&format!("{client} -c 10.0.4.1 -t 0 -b 60K -l 3000"), "client");
        self.project.wait_for("client.out", "connected");
        let [first, second] = holders;
        [client, server, first, second]
    }
}
