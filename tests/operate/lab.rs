//! The project's line of switches as real processes, joined by veth pairs, at their default addresses.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use super::project::{Project, udp};
use crate::support::simple_switch::own_socket;
use crate::support::wire::{PATIENCE, Process, Tap, eventually};

pub const GRPC: &str = "simple_switch_grpc";
pub const THRIFT: &str = "simple_switch";
const TLS: &str = " --grpc-server-ssl --grpc-server-with-client-auth --grpc-server-cacert ca.pem \
    --grpc-server-cert switch.pem --grpc-server-key switch.key";

/// The hosts are the interfaces `h1` and `h2`, and reports arrive on `r1`, `r2` and so on.
pub struct Lab {
    pub project: Project,
    pub switches: Vec<Process>,
    /// For each switch, the output folder whose program it is started with.
    pub folders: Vec<&'static str>,
    binary: &'static str,
    has_tls: bool,
}

impl Lab {
    /// The switches have their routes, and nothing of the checker's. Under [`GRPC`], the report port
    /// is the CPU port.
    pub fn start(project: Project, binary: &'static str) -> Lab {
        project.run_line("tpc compile", 0);
        Lab::start_as_built(project, binary)
    }

    /// The project must hold `ca.pem`, and a `.pem` and a `.key` for each of `switch` and `client`.
    pub fn start_with_tls(project: Project) -> Lab {
        project.run_line("tpc compile", 0);
        Lab::launch(project, GRPC, true)
    }

    pub fn start_as_built(project: Project, binary: &'static str) -> Lab {
        Lab::launch(project, binary, false)
    }

    fn launch(project: Project, binary: &'static str, has_tls: bool) -> Lab {
        let count = project.manifest("build")["switches"].as_object().unwrap().len();
        let mut pairs = vec![("h1".to_owned(), "s1p1".to_owned())];
        for number in 1..=count {
            let next = if number == count { "h2".into() } else { format!("s{}p1", number + 1) };
            pairs.extend([
                (format!("s{number}p2"), next),
                (format!("r{number}"), format!("s{number}r")),
            ]);
        }
        pairs.iter().for_each(|(near, far)| project.add_link(near, far));
        let mut lab =
            Lab { project, switches: Vec::new(), folders: vec!["build"; count], binary, has_tls };
        lab.switches = (0..count as u16).map(|position| lab.start_switch(position)).collect();
        lab
    }

    /// As after a crash, once its controller has restored its routes.
    pub fn restart(&mut self, position: u16) {
        self.switches.remove(position.into());
        self.switches.insert(position.into(), self.start_switch(position));
    }

    /// Runs p4c the first time, so a switch keeps its program when the folder is written again.
    /// Returns the names of the JSON and of the P4Info.
    fn compiled(&self, position: u16) -> [String; 2] {
        let folder = self.folders[usize::from(position)];
        let manifest = self.project.manifest(folder);
        let program =
            manifest["switches"][format!("s{}", position + 1)]["program"].as_str().unwrap();
        let [json, info] = ["json", "bin"].map(|it| format!("{folder}-{program}.{it}"));
        if !self.project.path(&json).exists() {
            let p4c = format!("p4c-bm2-ss {folder}/{program} -o {json} --p4runtime-files {info}");
            self.project.run_line(&p4c, 0);
        }
        [json, info]
    }

    pub fn start_switch(&self, position: u16) -> Process {
        let (name, thrift, grpc) =
            (format!("s{}", position + 1), 9090 + position, 50051 + position);
        let manifest = self.project.manifest(self.folders[usize::from(position)]);
        let (reports, [json, _]) =
            (&manifest["switches"][&name]["report_port"], self.compiled(position));
        let rest = match self.binary {
            GRPC => format!("--no-p4 -- --grpc-server-addr 127.0.0.1:{grpc} --cpu-port {reports}"),
            _ => format!("-i {reports}@{name}r {json}"),
        };
        let ports = format!("-i 1@{name}p1 -i 2@{name}p2 --thrift-port {thrift}");
        let socket = own_socket(self.binary, &name).join(" ");
        let tls = if self.has_tls { TLS } else { "" };
        let line = format!("{} {ports} {socket} --device-id {position} {rest}{tls}", self.binary);
        let mut process = self.project.spawn(&line, &name);
        eventually("the switch listens", || {
            let has_ended = process.0.try_wait().unwrap().is_some();
            assert!(!has_ended, "{name} ended:\n{}", self.project.read(&format!("{name}.err")));
            TcpStream::connect(("127.0.0.1", thrift)).is_ok()
        });
        if self.binary == GRPC {
            let [program, p4info] =
                self.compiled(position).map(|it| fs::read(self.project.path(it)).unwrap());
            push_pipeline(self.endpoint(grpc), position, program, p4info);
        }
        self.cli(position, &self.project.read("routes.txt"));
        process
    }

    pub fn cli(&self, position: u16, commands: &str) -> String {
        fs::write(self.project.path("cli.txt"), commands).unwrap();
        let mut cli = self
            .project
            .command_line(&format!("simple_switch_CLI --thrift-port {}", 9090 + position));
        let output = cli.stdin(File::open(self.project.path("cli.txt")).unwrap()).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn endpoint(&self, port: u16) -> Endpoint {
        let at = |scheme| Endpoint::from_shared(format!("{scheme}://127.0.0.1:{port}")).unwrap();
        if !self.has_tls {
            return at("http");
        }
        let pem = |name| self.project.read(name);
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(pem("ca.pem")))
            .identity(Identity::from_pem(pem("client.pem"), pem("client.key")));
        at("https").tls_config(tls.domain_name("switch.example")).unwrap()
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

    /// How often anything has been counted, on all switches.
    fn counted(&self) -> u64 {
        let on = |(position, folder): (usize, &&str)| {
            let line = format!("counters --format json -o {folder} --only s{}", position + 1);
            let result = self.project.run(&line, 0).json();
            let cells = result["switches"][format!("s{}", position + 1)].as_array().unwrap().iter();
            cells.map(|it| it["count"].as_u64().unwrap()).sum::<u64>()
        };
        self.folders.iter().enumerate().map(on).sum()
    }

    /// What `h2` gets of a packet from `h1`. One that is dropped must be counted.
    pub fn arrival(&self, port: u16) -> Option<Vec<u8>> {
        let (before, mut h2) = (self.counted(), Tap::open("h2"));
        Tap::open("h1").send(&udp(1000, port));
        let mut frame = None;
        eventually("the packet arrives or is counted", || {
            frame = h2.next();
            frame.is_some() || self.counted() > before
        });
        frame.or_else(|| h2.next())
    }

    /// A packet that is delivered must be whole, but for what routing changes.
    pub fn delivers(&self, port: u16) -> bool {
        let (sent, arrived) = (udp(1000, port), self.arrival(port));
        let unrouted = |frame: &[u8]| [&frame[12..22], &frame[26..]].concat();
        arrived.inspect(|frame| assert_eq!(unrouted(frame), unrouted(&sent))).is_some()
    }
}

impl Project {
    /// A veth pair, on which the kernel sends nothing of its own.
    pub fn add_link(&self, near: &str, far: &str) {
        let _ = fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
        self.run_line(&format!("ip link add {near} type veth peer name {far}"), 0);
        ["lo", near, far]
            .iter()
            .for_each(|it| _ = self.run_line(&format!("ip link set {it} up"), 0));
    }

    /// Its output goes to `NAME.out` and `NAME.err`.
    pub fn spawn(&self, line: &str, name: &str) -> Process {
        let log = |kind| File::create(self.path(format!("{name}.{kind}"))).unwrap();
        Process(self.command_line(line).stdout(log("out")).stderr(log("err")).spawn().unwrap())
    }

    pub fn watch(&self, flags: &str) -> Process {
        let process = self.spawn(&format!("tpc watch {flags}"), "watch");
        self.wait_for("watch.err", "watching");
        process
    }

    #[track_caller]
    pub fn wait_for(&self, file: &str, text: &str) {
        let started = Instant::now();
        while !self.read(file).contains(text) {
            assert!(started.elapsed() < PATIENCE, "no `{text}` in:\n{}", self.read(file));
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub fn signal(process: &Process, name: &str) {
    let kill = format!("kill -{name} {}", process.0.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// The sum of the series that start so, if there are any.
pub fn metric(start: &str) -> Option<u64> {
    let mut server = TcpStream::connect("127.0.0.1:9464").unwrap();
    server.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut page = String::new();
    server.read_to_string(&mut page).unwrap();
    let series = page.lines().filter(|line| line.starts_with(start));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).reduce(|a, b| a + b)
}

/// What a controller does first. The server takes it from anyone while no stream is open.
pub fn push_pipeline(endpoint: Endpoint, device: u16, program: Vec<u8>, p4info: Vec<u8>) {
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
    let config = Some(Config { p4info, program });
    let request = SetConfig { device_id: device.into(), action: VERIFY_AND_COMMIT, config };
    let port = endpoint.uri().port_u16().unwrap();
    eventually("the switch serves gRPC", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut grpc = tonic::client::Grpc::new(endpoint.connect().await.unwrap());
        grpc.ready().await.unwrap();
        let path = "/p4.v1.P4Runtime/SetForwardingPipelineConfig".try_into().unwrap();
        let codec = tonic_prost::ProstCodec::<SetConfig, ()>::default();
        grpc.unary(tonic::Request::new(request), path, codec).await.unwrap();
    });
}
