//! Finding the hosts of a network that runs under Mininet.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use indexmap::IndexMap;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc::{F_UNLCK, F_WRLCK, flock};

use super::Site;

/// For each XDP host, its interface and a descriptor of its namespace in the process that wrote this.
const SITES_FILE: &str = "xdp-hosts.json";

/// The XDP hosts of the network whose scripts are in `folder`, if it is running.
///
/// The network keeps its file locked. So a file that it has left behind names nothing, and the kernel
/// says which process it is, as this PID namespace counts them.
pub fn sites_of_network(folder: &Path) -> Vec<Site> {
    let read = || {
        let file = File::open(folder.join(SITES_FILE)).ok()?;
        let mut lock = flock { l_type: F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
        fcntl(&file, FcntlArg::F_GETLK(&mut lock))
            .ok()
            .filter(|_| lock.l_type != F_UNLCK as i16)?;
        let hosts: IndexMap<String, (String, u32)> =
            serde_json::from_reader(BufReader::new(file)).ok()?;
        let sites = hosts.into_iter().map(|(host, (interface, descriptor))| {
            let namespace = Some(format!("/proc/{}/fd/{descriptor}", lock.l_pid).into());
            Site { host, interface, namespace }
        });
        Some(sites.collect())
    };
    read().unwrap_or_default()
}
