//! Asking a switch whether it has its checker, and what that has counted.

use super::{Connection, DeviceResult, NO_PROGRAM};
use crate::backend::Manifest;
use crate::driver::deploy::Remote;
use crate::operate::{Config, Health, port_tables};

pub struct Inspection {
    pub health: Health,
    /// For each of the report's statements. Absent unless it is the right switch, of the right build.
    pub counts: Option<Vec<u64>>,
}

impl From<Health> for Inspection {
    fn from(health: Health) -> Inspection {
        Inspection { health, counts: None }
    }
}

pub fn inspect(remote: &Remote, manifest: &Manifest, wants_counts: bool) -> Inspection {
    let mut connection = match remote.connect(manifest) {
        Ok(connection) => connection,
        Err(why) if why.contains(NO_PROGRAM) => return Health::Lost(why).into(),
        Err(why) => return Health::Unknown(why).into(),
    };
    let asked = ask(&mut connection, remote, manifest, wants_counts).or_else(|why| {
        connection = remote.bypass(connection.protocol, &why, manifest).ok_or(why)?;
        ask(&mut connection, remote, manifest, wants_counts)
    });
    match asked {
        Ok(inspection) => inspection,
        Err(why) => {
            let health = Health::Unknown(format!("{}: {why}", connection.route));
            // The counters of a server that has lost track of the tables can still be read.
            let is_readable = wants_counts && super::p4runtime::is_out_of_step(&why);
            let counts = is_readable.then(|| connection.client.counters(manifest).ok()).flatten();
            Inspection { health, counts }
        }
    }
}

fn ask(
    Connection { client, route, .. }: &mut Connection,
    remote: &Remote,
    manifest: &Manifest,
    wants_counts: bool,
) -> DeviceResult<Inspection> {
    let located = |why| format!("{route}: {why}");
    if let Err(why) = remote.check(&client.identity()?, manifest) {
        return Ok(Health::Mismatched(located(why)).into());
    }
    if let Err(why) = client.schema().check_build(manifest) {
        let kind =
            if client.schema().build().is_some() { Health::Mismatched } else { Health::Lost };
        return Ok(kind(located(why)).into());
    }
    let [ingress, egress] = port_tables(manifest);
    let state = client.read_tables(&[Config::table(manifest), ingress, egress])?;
    match Health::of(&remote.name, &remote.linked_ports, &state, client.schema(), manifest) {
        Health::Mismatched(why) => Ok(Health::Mismatched(located(why)).into()),
        health => {
            let counts = wants_counts.then(|| client.counters(manifest)).transpose()?;
            Ok(Inspection { health, counts })
        }
    }
}
