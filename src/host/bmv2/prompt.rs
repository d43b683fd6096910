//! What a network with a prompt needs besides its switches and links.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use ipnet::IpNet;
use serde::Serialize;

use super::wiring::mac_text;
use crate::network::topology::{Host, Route, Runner, Topology};

/// `Prompt` in `job.py` says what each part is.
#[derive(Serialize)]
pub struct Prompt {
    pub deploy: Option<Vec<String>>,
    pub follow: Vec<String>,
    pub watch: Vec<String>,
    pub upgrade: Vec<String>,
    pub is_linked: bool,
    pub progress: PathBuf,
    pub hosts: Vec<HostSetup>,
    pub stand_ins: Vec<StandIn>,
    pub folders: Vec<PathBuf>,
    pub scripts: Vec<Vec<String>>,
    pub script_folder: PathBuf,
}

/// A file that is at `path` while the network is up, with the contents of `source`.
#[derive(Serialize)]
pub struct StandIn {
    pub path: PathBuf,
    pub source: PathBuf,
}

#[derive(Serialize)]
pub struct HostSetup {
    name: String,
    ipv6: Option<String>,
    has_ipv6: bool,
    routes: Vec<(String, Option<String>)>,
    neighbours: BTreeMap<String, String>,
    commands: Vec<String>,
}

impl HostSetup {
    /// Without `static_arp`, hosts get no entries for each other that the topology does not spell out.
    pub fn all(topology: &Topology, static_arp: bool) -> Vec<HostSetup> {
        topology.hosts.iter().map(|host| HostSetup::of(topology, host, static_arp)).collect()
    }

    fn of(topology: &Topology, host: &Host, static_arp: bool) -> HostSetup {
        let initial = host.before_commands();
        // The tutorials leave all to a host's commands, so one with none could reach no other subnet.
        let is_bare =
            static_arp && topology.runner == Runner::Tutorials && host.commands.is_empty();
        let subnet = initial.arp_subnet.filter(|_| static_arp);
        let mut neighbours = BTreeMap::new();
        for other in topology.hosts.iter().filter(|other| other.name != host.name) {
            if is_bare || subnet.is_some_and(|subnet| subnet.contains(&other.ip)) {
                neighbours.insert(IpAddr::from(other.ip), other.mac);
            }
            let ipv6 = other.ipv6.filter(|_| is_bare && host.ipv6.is_some());
            neighbours.extend(ipv6.map(|address| (address.addr().into(), other.mac)));
        }
        neighbours.extend(&initial.neighbours);
        let families = [Some(IpNet::default()), host.ipv6.map(|_| IpNet::V6(Default::default()))];
        let defaults = families.into_iter().flatten().filter(|_| is_bare);
        let routes =
            defaults.map(|to| Route { to, via: None }).chain(initial.routes.iter().copied());
        HostSetup {
            name: host.name.clone(),
            ipv6: initial.ipv6.map(|address| address.to_string()),
            has_ipv6: host.ipv6.is_some(),
            routes: routes
                .map(|it| (it.to.to_string(), it.via.map(|via| via.to_string())))
                .collect(),
            neighbours: neighbours
                .iter()
                .map(|(ip, mac)| (ip.to_string(), mac_text(*mac)))
                .collect(),
            commands: host.commands.clone(),
        }
    }
}
