//! The project's two switches as real processes, joined by veth pairs, at their default addresses.

use std::fs::{self, File};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::project::{Project, udp};
use crate::support::simple_switch::own_socket;
use crate::support::wire::{PATIENCE, Process, Tap, eventually};

pub const GRPC: &str = "simple_switch_grpc";
pub const THRIFT: &str = "simple_switch";

/// The hosts are the interfaces `h1` and `h2`, and reports arrive on `r1` and `r2`.
pub struct Lab {
    pub project: Project,
    pub switches: Vec<Process>,
    binary: &'static str,
}

impl Lab {
    /// The switches have their routes, and nothing of the checker's. Under [`GRPC`], the report port
    /// is the CPU port.
    pub fn start(project: Project, binary: &'static str) -> Lab {
        project.run_line("tpc compile", 0);
        project.run_line("p4c-bm2-ss build/leaf.p4 -o leaf.json --p4runtime-files leaf.bin", 0);
        let _ = fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
        project.run_line("ip link set lo up", 0);
        for (near, far) in
            [("h1", "s1p1"), ("s1p2", "s2p1"), ("s2p2", "h2"), ("r1", "s1r"), ("r2", "s2r")]
        {
            project.run_line(&format!("ip link add {near} type veth peer name {far}"), 0);
            [near, far]
                .iter()
                .for_each(|end| _ = project.run_line(&format!("ip link set {end} up"), 0));
        }
        let mut lab = Lab { project, switches: Vec::new(), binary };
        lab.switches = vec![lab.start_switch(0), lab.start_switch(1)];
        lab
    }

    pub fn start_switch(&self, position: u16) -> Process {
        let (name, thrift, grpc) =
            (format!("s{}", position + 1), 9090 + position, 50051 + position);
        let rest = match self.binary {
            GRPC => format!("--no-p4 -- --grpc-server-addr 127.0.0.1:{grpc} --cpu-port 64"),
            _ => format!("-i 64@{name}r leaf.json"),
        };
        let ports = format!("-i 1@{name}p1 -i 2@{name}p2 --thrift-port {thrift}");
        let socket = own_socket(self.binary, &name).join(" ");
        let line = format!("{} {ports} {socket} --device-id {position} {rest}", self.binary);
        let mut process = self.spawn(&line, &name);
        eventually("the switch listens", || {
            let has_ended = process.0.try_wait().unwrap().is_some();
            assert!(!has_ended, "{name} ended:\n{}", self.project.read(&format!("{name}.err")));
            TcpStream::connect(("127.0.0.1", thrift)).is_ok()
        });
        if self.binary == GRPC {
            self.push_pipeline(position, grpc);
        }
        self.cli(position, &self.project.read("routes.txt"));
        process
    }

    /// Its output goes to `NAME.out` and `NAME.err`.
    pub fn spawn(&self, line: &str, name: &str) -> Process {
        let log = |kind| File::create(self.project.path(format!("{name}.{kind}"))).unwrap();
        Process(
            self.project.command_line(line).stdout(log("out")).stderr(log("err")).spawn().unwrap(),
        )
    }

    pub fn watch(&self, flags: &str) -> Process {
        let process = self.spawn(&format!("tpc watch {flags}"), "watch");
        self.wait_for("watch.err", "watching");
        process
    }

    #[track_caller]
    pub fn wait_for(&self, file: &str, text: &str) {
        let started = Instant::now();
        while !self.project.read(file).contains(text) {
            assert!(started.elapsed() < PATIENCE, "no `{text}` in:\n{}", self.project.read(file));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn cli(&self, position: u16, commands: &str) -> String {
        fs::write(self.project.path("cli.txt"), commands).unwrap();
        let mut cli = self
            .project
            .command_line(&format!("simple_switch_CLI --thrift-port {}", 9090 + position));
        let output = cli.stdin(File::open(self.project.path("cli.txt")).unwrap()).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// What a controller does first. The server takes it from anyone while no stream is open.
    fn push_pipeline(&self, device: u16, port: u16) {
        #[derive(prost::Message)]
        struct Config {
            #[prost(bytes, tag = "1")]
            p4info: Vec<u8>,
            #[prost(bytes, tag = "2")]
            program: Vec<u8>,
        }
        #[derive(prost::Message)]
        struct SetConfig {
            #[prost(uint64, tag = "1")]
            device_id: u64,
            #[prost(int32, tag = "4")]
            action: i32,
            #[prost(message, tag = "5")]
            config: Option<Config>,
        }
        const VERIFY_AND_COMMIT: i32 = 3;
        let [p4info, program] =
            ["leaf.bin", "leaf.json"].map(|it| fs::read(self.project.path(it)).unwrap());
        let config = Some(Config { p4info, program });
        let request = SetConfig { device_id: device.into(), action: VERIFY_AND_COMMIT, config };
        eventually("the switch serves gRPC", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let endpoint =
                tonic::transport::Endpoint::from_shared(format!("http://127.0.0.1:{port}"));
            let mut grpc = tonic::client::Grpc::new(endpoint.unwrap().connect().await.unwrap());
            grpc.ready().await.unwrap();
            let path = "/p4.v1.P4Runtime/SetForwardingPipelineConfig".try_into().unwrap();
            let codec = tonic_prost::ProstCodec::<SetConfig, ()>::default();
            grpc.unary(tonic::Request::new(request), path, codec).await.unwrap();
        });
    }

    /// How many changes a deployment makes on each switch.
    #[track_caller]
    pub fn deploy(&self, flags: &str) -> Vec<usize> {
        let output = self.project.run_line(&format!("tpc deploy --format json {flags}"), 0);
        let result: Value = serde_json::from_str(&output.out).unwrap();
        let switches = result["switches"].as_object().unwrap().values();
        switches.map(|switch| switch["changes"].as_array().unwrap().len()).collect()
    }

    /// How often the statements of a property have fired, on all switches.
    pub fn fired(&self, property: &str) -> u64 {
        let result: Value =
            serde_json::from_str(&self.project.run_line("tpc counters --format json", 0).out)
                .unwrap();
        let cells =
            result["switches"].as_object().unwrap().values().flat_map(|it| it.as_array().unwrap());
        cells.filter(|it| it["property"] == property).map(|it| it["count"].as_u64().unwrap()).sum()
    }

    /// Whether a packet from `h1` reaches `h2`. One that does not must be counted by a property.
    pub fn delivers(&self, port: u16) -> bool {
        let all_fired = || self.fired("zones") + self.fired("ports");
        let (before, mut h2) = (all_fired(), Tap::open("h2"));
        Tap::open("h1").send(&udp(1000, port));
        let mut has_arrived = false;
        eventually("the packet arrives or is counted", || {
            has_arrived = h2.next().is_some();
            has_arrived || all_fired() > before
        });
        has_arrived || h2.next().is_some()
    }
}
