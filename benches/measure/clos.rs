//! Leaf-spine and fat-tree networks as projects, with routes and with values for the ten properties.
//!
//! Host `n` of leaf `l` in pod `p` is `10.p.l.n`. Traffic goes up by a switch's first uplink.

use std::fmt::Write;
use std::fs;

use etherparse::{PacketBuilder, VlanId};
use serde_json::{Map, Value, json};

use crate::support::TEN;
use crate::support::project::{Project, repository};

pub const DESTINATION: &str = "10.0.1.1";
const VLAN: u16 = 10;
const DROP_PORT: usize = 511;

#[derive(Clone, Copy)]
pub struct Clos {
    pods: usize,
    /// In each pod.
    leaves: usize,
    spines: usize,
    /// Above each spine.
    cores: usize,
    /// On each leaf.
    hosts: usize,
}

/// A switch on a path, and the ports by which the path enters and leaves it.
pub struct Hop {
    pub switch: String,
    pub ports: [u16; 2],
}

impl Clos {
    pub fn leaf_spine(leaves: usize, spines: usize) -> Clos {
        Clos { pods: 1, leaves, spines, cores: 0, hosts: 2 }
    }

    pub fn fat_tree(k: usize) -> Clos {
        Clos { pods: k, leaves: k / 2, spines: k / 2, cores: k / 2, hosts: k / 2 }
    }

    pub fn switch_count(self) -> usize {
        self.pods * (self.leaves + self.spines) + self.spines * self.cores
    }

    fn leaf(self, pod: usize, leaf: usize) -> String {
        format!("s{}", pod * self.leaves + leaf)
    }

    fn spine(self, pod: usize, spine: usize) -> String {
        format!("s{}", self.pods * self.leaves + pod * self.spines + spine)
    }

    fn core(self, spine: usize, core: usize) -> String {
        format!("s{}", self.pods * (self.leaves + self.spines) + (spine - 1) * self.cores + core)
    }

    /// The name and address of the host that sends: the first on the last leaf.
    pub fn source(self) -> (String, [u8; 4]) {
        let pod = self.pods - 1;
        (format!("h{pod}x{}x1", self.leaves), [10, pod as u8, self.leaves as u8, 1])
    }

    /// From the source to the first host of a leaf in pod 0.
    pub fn path(self) -> Vec<Hop> {
        self.path_to(0, 1)
    }

    fn path_to(self, pod: usize, leaf: usize) -> Vec<Hop> {
        let (home, up) = (self.pods - 1, self.hosts + 1);
        let mut hops = vec![(self.leaf(home, self.leaves), [1, up])];
        if pod == home {
            hops.push((self.spine(pod, 1), [self.leaves, leaf]));
        } else {
            hops.push((self.spine(home, 1), [self.leaves, self.leaves + 1]));
            hops.push((self.core(1, 1), [self.pods, pod + 1]));
            hops.push((self.spine(pod, 1), [self.leaves + 1, leaf]));
        }
        hops.push((self.leaf(pod, leaf), [up, 1]));
        let hop =
            |(switch, ports): (_, [usize; 2])| Hop { switch, ports: ports.map(|it| it as u16) };
        hops.into_iter().map(hop).collect()
    }

    /// A 64-byte UDP frame along the path, with a VLAN tag if asked.
    pub fn frame(self, is_tagged: bool) -> Vec<u8> {
        let ethernet = PacketBuilder::ethernet2([2; 6], [4; 6]);
        let (source, destination) = (self.source().1, [10, 0, 1, 1]);
        let ip = match is_tagged {
            true => {
                ethernet.single_vlan(VlanId::try_new(VLAN).unwrap()).ipv4(source, destination, 64)
            }
            false => ethernet.ipv4(source, destination, 64),
        };
        let (udp, mut frame) = (ip.udp(4096, 4097), Vec::new());
        let payload = vec![0; 64 - udp.size(0)];
        udp.write(&mut frame, &payload).unwrap();
        frame
    }

    /// A project with `router.p4`, all ten properties' files and values under which the path is right.
    pub fn project(self) -> Project {
        self.project_with(|prefix, port| format!("table_add routes forward {prefix} => {port}"))
    }

    /// `route` gives the command that sends a prefix to a port.
    pub fn project_with(self, route: impl Fn(&str, usize) -> String) -> Project {
        let project = Project::empty();
        let example =
            |path: &str| fs::read_to_string(repository().join("examples").join(path)).unwrap();
        for file in ["router.p4", "ipv4.p4"] {
            project.write(file, example(&format!("common/{file}")));
        }
        for name in TEN {
            project.write(format!("{name}.tpc"), example(&format!("{name}/{name}.tpc")));
        }
        project.edit("waypointing.tpc", "10.0.3.0/24", "10.0.1.0/24");
        project.edit("path-length.tpc", "? 1 : 3", &format!("? 1 : {}", self.path().len()));
        project.write(
            "tpc.toml",
            "p4 = 'router.p4'\ntopology = 'topology.json'\nvalues = 'values.json'\n",
        );
        project.write("values.json", self.values().to_string());

        let (mut hosts, mut switches, mut links) = (Map::new(), Map::new(), Vec::new());
        let mut add = |switch: &str, down: Vec<String>, has_uplinks: bool| {
            let mut text = String::new();
            let prefixes = down.into_iter().chain(has_uplinks.then(|| "10.0.0.0/8".into()));
            for (prefix, port) in prefixes.zip(1..) {
                writeln!(text, "{}", route(&prefix, port)).unwrap();
            }
            project.write(format!("{switch}.txt"), text);
            switches.insert(switch.into(), json!({ "cli_input": format!("{switch}.txt") }));
        };
        for pod in 0..self.pods {
            for leaf in 1..=self.leaves {
                let name = self.leaf(pod, leaf);
                add(
                    &name,
                    (1..=self.hosts).map(|n| format!("10.{pod}.{leaf}.{n}/32")).collect(),
                    true,
                );
                for n in 1..=self.hosts {
                    let host = format!("h{pod}x{leaf}x{n}");
                    links.push([host.clone(), format!("{name}-p{n}")]);
                    let mac = format!("02:00:00:{pod:02x}:{leaf:02x}:{n:02x}");
                    hosts.insert(
                        host,
                        json!({ "ip": format!("10.{pod}.{leaf}.{n}/8"), "mac": mac }),
                    );
                }
                links.extend((1..=self.spines).map(|spine| {
                    [
                        format!("{name}-p{}", self.hosts + spine),
                        format!("{}-p{leaf}", self.spine(pod, spine)),
                    ]
                }));
            }
            for spine in 1..=self.spines {
                let name = self.spine(pod, spine);
                let down = (1..=self.leaves).map(|leaf| format!("10.{pod}.{leaf}.0/24"));
                add(&name, down.collect(), self.cores > 0);
                links.extend((1..=self.cores).map(|core| {
                    [
                        format!("{name}-p{}", self.leaves + core),
                        format!("{}-p{}", self.core(spine, core), pod + 1),
                    ]
                }));
            }
        }
        for (spine, core) in (1..=self.spines).flat_map(|s| (1..=self.cores).map(move |c| (s, c))) {
            let down = (0..self.pods).map(|pod| format!("10.{pod}.0.0/16"));
            add(&self.core(spine, core), down.collect(), false);
        }
        let topology = json!({ "hosts": hosts, "switches": switches, "links": links });
        project.write("topology.json", topology.to_string());
        project
    }

    /// Adds routes that spread traffic over all uplinks: a leaf's by the leaf that it is for, and a
    /// spine's by the pod. Returns how many entries the network then has.
    pub fn spread(self, project: &Project) -> usize {
        let mut count = self.pods * self.spines * self.cores;
        let mut add = |switch: String, routes: Vec<(String, usize)>| {
            let mut text = project.read(&format!("{switch}.txt"));
            for (prefix, port) in routes {
                writeln!(text, "table_add routes forward {prefix} => {port}").unwrap();
            }
            count += text.lines().count();
            project.write(format!("{switch}.txt"), text);
        };
        let leaves =
            || (0..self.pods).flat_map(|pod| (1..=self.leaves).map(move |leaf| (pod, leaf)));
        for (pod, leaf) in leaves() {
            let up = |(p, l)| {
                (format!("10.{p}.{l}.0/24"), self.hosts + 1 + (p + l + leaf) % self.spines)
            };
            let own = (format!("10.{pod}.{leaf}.0/24"), DROP_PORT);
            add(
                self.leaf(pod, leaf),
                leaves().filter(|it| *it != (pod, leaf)).map(up).chain([own]).collect(),
            );
        }
        for (pod, spine) in
            (0..self.pods).flat_map(|pod| (1..=self.spines).map(move |it| (pod, it)))
        {
            let port =
                |p| if p == pod { DROP_PORT } else { self.leaves + 1 + (p + pod) % self.cores };
            add(
                self.spine(pod, spine),
                (0..self.pods).map(|p| (format!("10.{p}.0.0/16"), port(p))).collect(),
            );
        }
        count
    }

    /// What `expected_path` is keyed by, for traffic from the source.
    pub fn flow_to(self, address: &str) -> String {
        format!("{}, {address}", std::net::Ipv4Addr::from(self.source().1))
    }

    pub fn values(self) -> Value {
        let ports = || 1..=self.hosts;
        let tenants: Map<_, _> = ports().map(|port| (port.to_string(), json!(1))).collect();
        let mut values = json!({ "switches": {}, "default": {
            "slice": 1, "vlans": [VLAN], "is_leaf": false, "is_firewall": false, "tenant_at": tenants,
            "open_ports": Vec::from_iter(ports()), "host_port": {}, "local_hosts": [], "expected_path": {},
        }});
        for (pod, leaf) in (0..self.pods).flat_map(|p| (1..=self.leaves).map(move |l| (p, l))) {
            let addresses: Vec<String> = ports().map(|n| format!("10.{pod}.{leaf}.{n}")).collect();
            let path: Vec<String> =
                self.path_to(pod, leaf).into_iter().map(|hop| hop.switch).collect();
            let paths = addresses.iter().map(|address| (self.flow_to(address), json!(path)));
            values["switches"][self.leaf(pod, leaf)] = json!({
                "is_leaf": true,
                "host_port": Map::from_iter(addresses.iter().cloned().zip(ports().map(Value::from))),
                "expected_path": Map::from_iter(paths),
                "local_hosts": addresses,
            });
        }
        values["switches"][self.spine(0, 1)] = json!({ "is_firewall": true });
        values
    }
}

/// The properties' files, as arguments.
pub fn files(properties: &[&str]) -> String {
    properties.iter().map(|name| format!("{name}.tpc")).collect::<Vec<_>>().join(" ")
}
