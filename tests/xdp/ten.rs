//! The ten properties at once, on BMv2 under Mininet with an XDP checker on every host, against
//! the evaluator.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::path::Path;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Map, Value, json};
use tpc::driver::build::Builder;
use tpc::driver::run::{self, Engine, Packet};
use tpc::host::bmv2::{Bmv2, TOOLS};
use tpc::monitor::{Block, Field, Hop, Monitor, Sensors, Static, Switch, Trace};
use tpc::place::Mode;
use tpc::project::{Overrides, Target};

use crate::support::built::Built;
use crate::support::project::{Project, repository};
use crate::support::{TEN, kernel, needs};

const PACKETS: usize = 150;
const MAX_HOPS: u32 = 5;

pub fn trials() -> Vec<Trial> {
    let runs =
        [Mode::Hop, Mode::Edge].into_iter().flat_map(|it| [(it, "monitor"), (it, "enforce")]);
    let trials = runs.map(|(mode, rollout)| {
        let name = format!("xdp::ten::{mode:?}::{rollout}").to_lowercase();
        needs::trial(name, &[TOOLS, kernel::NEEDS].concat(), move || run(mode, rollout))
    });
    trials.collect()
}

/// Hosts and switches are counted from 1, as their names are. Switches 4 and 5 are the spines.
fn leaf_of(host: u16) -> u16 {
    host.div_ceil(2)
}

fn port_of(host: u16) -> u16 {
    2 - host % 2
}

fn address(host: u16) -> u32 {
    Ipv4Addr::new(10, 0, leaf_of(host) as u8, host as u8).into()
}

fn port_towards(switch: u16) -> u16 {
    if switch > 3 { switch - 1 } else { switch }
}

/// Each property has a fault planted somewhere. Keys are in decimal, which `lookup` relies on.
fn values() -> Value {
    let pairs = (1..=6).flat_map(|from| (1..=6).map(move |to| (from, to)));
    let paths = pairs.map(|(from, to)| {
        let [first, last] = [from, to].map(leaf_of);
        let path = if first == last { json!([first]) } else { json!([first, 4, last]) };
        (format!("{},{}", address(from), address(to)), path)
    });
    let mut values = json!({
        "default": {
            "slice": 1, "vlans": [10, 20], "is_leaf": true, "is_firewall": false, "open_ports": [1, 2],
            "tenant_at": {"1": 1, "2": 1}, "host_port": {}, "local_hosts": [],
            "expected_path": Map::from_iter(paths),
        },
        "switches": {
            "s2": {"open_ports": [1]},
            "s3": {"is_leaf": false, "tenant_at": {"1": 1, "2": 2}, "vlans": [20]},
            "s4": {"is_leaf": false, "is_firewall": true, "vlans": [10]},
            "s5": {"is_leaf": false, "slice": 2},
        },
    });
    for leaf in 1..=3 {
        let (own, hosts) = (&mut values["switches"][format!("s{leaf}")], [2 * leaf - 1, 2 * leaf]);
        own["local_hosts"] = json!(hosts.map(address));
        own["host_port"] =
            hosts.map(|it| (address(it).to_string(), port_of(it))).into_iter().collect();
    }
    values
}

fn project(rollout: &str) -> Project {
    let project = Project::copy_of("examples/common");
    for name in TEN {
        let path = repository().join(format!("examples/{name}/{name}.tpc"));
        project.write(format!("{name}.tpc"), std::fs::read(path).unwrap());
    }
    // The source router learns to pass a VLAN tag.
    let edit =
        |from: &str, more: &str| project.edit("source-router.p4", from, &format!("{from}{more}"));
    edit("0x1234;", "\nheader vlan_t { bit<4> flags; bit<12> id; bit<16> ether_type; }");
    edit("ethernet_t ethernet;", " vlan_t vlan;");
    edit("ETHERTYPE_ROUTE: parse_step;", " 0x8100: parse_vlan;");
    edit("packet.emit(hdr.ethernet);", " packet.emit(hdr.vlan);");
    let state = "state parse_vlan { packet.extract(hdr.vlan); transition parse_step; }";
    project.edit("source-router.p4", "state parse_step", &format!("{state} state parse_step"));
    project.edit("source-router.p4", "is_last == 1", "is_last == 1 && !hdr.vlan.isValid()");
    project.write("values.json", values().to_string());
    let settings = format!(
        "properties = {:?}\np4 = 'source-router.p4'\ntopology = 'source-routed.json'\n\
         values = 'values.json'\nmax_hops = {MAX_HOPS}\nrollout = '{rollout}'",
        TEN.map(|name| format!("{name}.tpc"))
    );
    project.write("tpc.toml", settings);
    project
}

#[derive(Debug)]
struct Walk {
    from: u16,
    to: u16,
    /// The host whose address the packet has, which need not be where it goes.
    addressee: u16,
    vlan: Option<u16>,
    switches: Vec<u16>,
}

impl Walk {
    fn new(random: &mut Rng) -> Walk {
        let [from, to] =
            [(); 2].map(|()| if random.bool() { random.u16(1..=3) } else { random.u16(1..=6) });
        let mut switches = vec![leaf_of(from)];
        let spine = |random: &mut Rng| if random.u8(..4) == 0 { 5 } else { 4 };
        if random.u8(..5) == 0 {
            switches.extend([spine(random), random.u16(1..=3)]);
        }
        if switches.last() != Some(&leaf_of(to)) {
            switches.extend([spine(random), leaf_of(to)]);
        }
        let addressee = if random.u8(..6) == 0 { random.u16(1..=6) } else { to };
        let vlan = [None, None, Some(10), Some(20)][random.usize(..4)];
        Walk { from, to, addressee, vlan, switches }
    }

    fn ports(&self, hop: usize) -> [u16; 2] {
        let before = hop.checked_sub(1).map(|at| self.switches[at]);
        let after = self.switches.get(hop + 1).copied();
        [
            before.map_or(port_of(self.from), port_towards),
            after.map_or(port_of(self.to), port_towards),
        ]
    }

    /// The frame once `hops` switches have forwarded it.
    fn frame(&self, hops: usize) -> Vec<u8> {
        let (mut frame, length) = (vec![2; 12], self.switches.len());
        frame.extend(self.vlan.iter().flat_map(|id| [0x8100, *id]).flat_map(u16::to_be_bytes));
        frame.extend(if hops == length && self.vlan.is_none() { [8, 0] } else { [0x12, 0x34] });
        frame.extend(
            (hops..length).map(|at| self.ports(at)[1] as u8 | u8::from(at + 1 == length) << 7),
        );
        let [source, destination] = [self.from, self.addressee].map(|it| address(it).to_be_bytes());
        let ip = etherparse::PacketBuilder::ipv4(source, destination, 64 - hops as u8);
        ip.udp(1, 2).write(&mut frame, &[7; 30]).unwrap();
        frame
    }

    /// Whether the evaluator rejects it.
    fn violates(&self, monitor: &Monitor, values: &Value) -> bool {
        let mut trace = Trace::new(monitor, MAX_HOPS);
        self.switches.iter().enumerate().any(|(at, &switch_id)| {
            let ([ingress_port, egress_port], last_hop) =
                (self.ports(at), at + 1 == self.switches.len());
            let hop = Hop { switch_id, last_hop, ingress_port, egress_port, ..Hop::default() };
            trace.visit(&hop, &Visit { walk: self, switch_id, values }, &mut Sensors::new()).drops()
        })
    }
}

struct Visit<'a> {
    walk: &'a Walk,
    switch_id: u16,
    values: &'a Value,
}

impl Switch for Visit<'_> {
    fn field(&self, field: &Field, _: Block) -> u128 {
        match &field.path[..] {
            "hdr.vlan.id" => self.walk.vlan.unwrap_or(0).into(),
            "hdr.vlan.isValid()" => self.walk.vlan.is_some().into(),
            "hdr.ipv4.isValid()" => 1,
            "hdr.ipv4.src" => address(self.walk.from).into(),
            "hdr.ipv4.dst" => address(self.walk.addressee).into(),
            other => panic!("the test does not know `{other}`"),
        }
    }

    fn lookup(&self, variable: &Static, keys: &[u128]) -> Vec<u128> {
        let own = self.values["switches"][format!("s{}", self.switch_id)].get(&variable.name);
        let mut value = own.unwrap_or(&self.values["default"][&variable.name]);
        if variable.ty.is_set {
            let is_member = value.as_array().unwrap().contains(&json!(keys[0] as u64));
            return Vec::from_iter(is_member.then_some(1));
        }
        if !keys.is_empty() {
            value = &value[Vec::from_iter(keys.iter().map(u128::to_string)).join(",")];
        }
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
        items.filter_map(|it| it.as_u64().or(it.as_bool().map(u64::from))).map(u128::from).collect()
    }
}

/// Under `monitor` every packet reaches its host, so every property gives its own verdict.
fn run(mode: Mode, rollout: &str) {
    let (folder, values) = (project(rollout), values());
    let flags = Overrides { mode: Some(mode), target: Some(Target::Xdp), ..Overrides::default() };
    let Built { mut cx, project, deployment } = Built::new(folder.folder(), flags);
    let mut random = Rng::with_seed(1);
    let walks: Vec<Walk> = (0..PACKETS).map(|_| Walk::new(&mut random)).collect();
    let frames: Vec<Vec<u8>> = walks.iter().map(|walk| walk.frame(0)).collect();
    let packets: Vec<Packet> = walks
        .iter()
        .zip(&frames)
        .map(|(it, frame)| (usize::from(it.from) - 1, &frame[..]))
        .collect();

    let cx = &mut cx;
    let bmv2 = Bmv2::new(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("bmv2")).unwrap();
    let results = run::run_on_simulator(cx, &mut Builder::new(&project), &deployment, &packets)
        .and_then(|it| bmv2.run(cx, &project, &deployment, &packets, &[], &it))
        .unwrap_or_else(|_| panic!("{}", cx.render()));

    let (mut violations, mut good) = (BTreeMap::<&str, usize>::new(), 0);
    for (walk, emissions) in walks.iter().zip(results) {
        let violated = project.monitors.iter().filter(|monitor| walk.violates(monitor, &values));
        let expected: BTreeSet<&str> = violated.map(|monitor| &monitor.name[..]).collect();
        expected.iter().for_each(|name| *violations.entry(name).or_default() += 1);
        good += usize::from(expected.is_empty());

        let (topology, exit) = (&project.topology, (leaf_of(walk.to) - 1, port_of(walk.to)));
        let reports = emissions
            .iter()
            .filter_map(|it| deployment.report_in(topology, it.switch, it.port, &it.frame));
        let fired: Vec<_> = reports.flat_map(|report| report.fired).collect();
        let blamed: BTreeSet<&str> =
            fired.iter().map(|it| it.property.as_deref().unwrap()).collect();
        // A switch that rejects a packet early ends the other properties' runs.
        match (mode, rollout) {
            (Mode::Hop, "enforce") if !blamed.is_empty() => {
                assert!(blamed.is_subset(&expected), "{walk:?}")
            }
            _ => assert_eq!(blamed, expected, "{walk:?}"),
        }
        let delivered = emissions.iter().filter(|it| (it.switch as u16, it.port) == exit);
        let delivered: Vec<Vec<u8>> = delivered.map(|it| it.frame.clone()).collect();
        let passes = expected.is_empty() || rollout == "monitor";
        assert_eq!(
            delivered,
            Vec::from_iter(passes.then(|| walk.frame(walk.switches.len()))),
            "{walk:?}"
        );
    }
    println!("{good} good packets, and violations: {violations:?}");
    assert!(good >= 20 && violations.len() == TEN.len() && violations.values().all(|&it| it >= 5));
}
