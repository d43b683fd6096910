//! One BMv2 switch in the course of an upgrade, over either protocol or both.
//!
//! The program goes in over P4Runtime where the server's P4Info must follow it, and otherwise over Thrift,
//! which leaves a controller undisturbed. Thrift carries whatever the server cannot.

use std::time::Duration;

use prost::Message;

use super::p4runtime::{P4Runtime, is_out_of_step};
use super::thrift::{Call, Share, Thrift};
use super::{Client, DeviceResult};
use crate::backend::{Manifest, StoredBuild};
use crate::bits::Crc;
use crate::driver::deploy::Remote;
use crate::driver::upgrade::carried_counts;
use crate::network::topology::control::{Access, Protocol};
use crate::operate::{self, Change, Identity, Mirror, Schema, State};

/// How long to try the protocol that only helps.
const PATIENCE_WITH_HELPER: Duration = Duration::from_secs(10);

/// All that a swap writes. It is saved first, because the old program cannot be read once the new is loaded.
#[derive(Clone, PartialEq, Message)]
pub struct Script {
    #[prost(bytes, tag = "1")]
    json: Vec<u8>,
    /// Present if the program goes in over P4Runtime.
    #[prost(bytes, optional, tag = "2")]
    p4info: Option<Vec<u8>>,
    #[prost(bytes, repeated, tag = "3")]
    updates: Vec<Vec<u8>>,
    #[prost(bytes, repeated, tag = "4")]
    calls: Vec<Vec<u8>>,
    /// The mirror session of a checker that is going, which Thrift removes afterwards.
    #[prost(uint32, optional, tag = "5")]
    stale_session: Option<u32>,
    /// Whether it makes the user's multicast groups or mirror sessions anew.
    #[prost(bool, tag = "6")]
    pub remakes_copies: bool,
}

/// What a switch is to run next.
pub struct Next<'a> {
    pub json: &'a [u8],
    /// Needed only if the program goes in over P4Runtime.
    pub p4info: Option<&'a [u8]>,
    /// Absent if it has no checker.
    pub build: Option<&'a StoredBuild>,
    pub checker: &'a State,
    /// The custom CRCs that the project's entries set, since no switch tells its own.
    pub crcs: &'a [(String, Crc)],
    /// Whether registers and value sets may start afresh where they cannot be read.
    pub may_reset: bool,
}

pub struct Swappable {
    pub remote: Remote,
    thrift: Option<Thrift>,
    /// Present if the program goes in this way.
    p4runtime: Option<P4Runtime>,
}

impl Swappable {
    pub fn connect(remote: &Remote) -> DeviceResult<Swappable> {
        let Remote { control, timeout, .. } = remote;
        let by_p4runtime = || {
            P4Runtime::connect(control, *timeout)
                .map_err(|why| format!("{} at {}: {why}", Protocol::P4Runtime, control.p4runtime))
        };
        let by_thrift = |timeout| {
            Thrift::connect(&control.thrift, timeout)
                .map_err(|why| format!("{} at {}: {why}", Protocol::Thrift, control.thrift))
        };
        // Another switch may have the usual Thrift port, and Thrift must not get round TLS or a role.
        let helper = || {
            let is_allowed = control.access == Access::default()
                && control.thrift.host == control.p4runtime.host;
            let mut client =
                is_allowed.then(|| by_thrift(PATIENCE_WITH_HELPER.min(*timeout)).ok())??;
            (client.identity().ok()?.device_id == control.device_id).then_some(client)
        };
        let (thrift, p4runtime) = match control.protocol {
            Some(Protocol::Thrift) => (Some(by_thrift(*timeout)?), None),
            Some(Protocol::P4Runtime) => (helper(), Some(by_p4runtime()?)),
            None => match by_p4runtime() {
                Ok(served) => match helper() {
                    Some(helper) if served.schema().build().is_none() => (Some(helper), None),
                    helper => (helper, Some(served)),
                },
                Err(first) => (
                    Some(by_thrift(*timeout).map_err(|second| format!("{first}; {second}"))?),
                    None,
                ),
            },
        };
        Ok(Swappable { remote: remote.clone(), thrift, p4runtime })
    }

    pub fn takes_p4info(&self) -> bool {
        self.p4runtime.is_some()
    }

    pub fn route(&self) -> String {
        match self.p4runtime {
            Some(_) => format!("{} at {}", Protocol::P4Runtime, self.remote.control.p4runtime),
            None => format!("{} at {}", Protocol::Thrift, self.remote.control.thrift),
        }
    }

    /// Thrift where there is a choice, since it shows the switch and not a server's record of it.
    fn reader(&mut self) -> &mut dyn Client {
        match (&mut self.thrift, &mut self.p4runtime) {
            (Some(thrift), _) => thrift,
            (None, served) => served.as_mut().expect("one protocol has answered"),
        }
    }

    pub fn schema(&mut self) -> Schema {
        self.reader().schema().clone()
    }

    pub fn identity(&mut self) -> DeviceResult<Identity> {
        self.reader().identity()
    }

    pub fn read(&mut self, manifest: &Manifest) -> DeviceResult<State> {
        self.reader().read(manifest)
    }

    pub fn counts(&mut self, counter: &str, cells: usize) -> DeviceResult<Vec<u64>> {
        self.reader().counts(counter, cells)
    }

    /// Becomes P4Runtime's primary until the connection ends.
    fn claim(&mut self) -> DeviceResult<()> {
        let election_id = self.remote.election_id;
        self.p4runtime.iter_mut().try_for_each(|it| it.claim(election_id))
    }

    /// Whether it would take the script. A `dry_run` makes no bid, which could displace a controller.
    pub fn check(&mut self, script: &Script, dry_run: bool) -> DeviceResult<()> {
        self.thrift.iter_mut().try_for_each(Thrift::check_can_swap)?;
        let Some(p4info) = script.p4info.as_ref().filter(|_| !dry_run) else { return Ok(()) };
        self.claim()?;
        self.p4runtime
            .iter_mut()
            .try_for_each(|it| it.verify(&script.json, p4info).inspect(|()| it.resign()))
    }

    /// Reads all that is to survive. `running` is absent if the switch has no checker that is known.
    pub fn script(&mut self, running: Option<&StoredBuild>, next: &Next) -> DeviceResult<Script> {
        let prefix = self.schema().prefix().map(String::from);
        let (checker, manifest) = (prefix.as_deref(), next.build.map(|it| &it.manifest));
        let schema = match next.p4info {
            Some(p4info) => P4Runtime::schema_of(p4info)?,
            None => Thrift::schema_of(next.json)?,
        };
        schema.check_room(next.checker)?;
        let changes = manifest
            .iter()
            .flat_map(|it| operate::changes(it, &schema, &State::default(), next.checker));
        let changes: Vec<Change> = changes.map(|(_, change)| change).collect();
        let changes: Vec<&Change> = changes.iter().collect();
        let [old_session, session] =
            [running, next.build].map(|it| Some(it?.manifest.mirror_session));
        let stale_session = old_session.filter(|_| old_session != session);
        if let Some(session) = session.filter(|_| old_session != session) {
            self.check_session_is_free(session, next.checker)?;
        }
        let sensors = running.iter().flat_map(|it| &it.sensors).filter_map(|(sensor, now)| {
            let (_, name) = next.build?.sensors.iter().find(|(it, _)| it == sensor)?;
            Some((now.clone(), name.clone()))
        });
        let sensors = &Vec::from_iter(sensors);
        let counter = manifest.map_or("", |it| &it.counter);

        let mut script = Script {
            json: next.json.to_vec(),
            p4info: next.p4info.map(<[u8]>::to_vec),
            ..Script::default()
        };
        let mut share = Share { tables: true, meters_and_counters: true, checker, sensors };
        if let (Some(served), Some(p4info)) = (&mut self.p4runtime, next.p4info) {
            // A swap over Thrift may have left the server with another build's P4Info.
            let prefix = served.schema().prefix().map(String::from);
            let checker = prefix.as_deref();
            let unserved = served.unserved(checker).or(sensors.first().map(|it| it.0.as_str()));
            let unserved = unserved.or(next.crcs.first().map(|it| it.0.as_str()));
            if let (None, Some(name), false) = (&self.thrift, unserved, next.may_reset) {
                return Err(format!(
                    "only Thrift can carry `{name}` over; let tpc reach it, or give `--reset-registers`"
                ));
            }
            script.updates =
                served.carried_copies(&Vec::from_iter(old_session.into_iter().chain(session)))?;
            script.remakes_copies = !script.updates.is_empty();
            script.updates.extend(stale_session.into_iter().flat_map(P4Runtime::removal_of_mirror));
            // The server cannot read tables that have been written over Thrift.
            share.tables = match served.carried_tables(p4info, checker) {
                Err(why) if is_out_of_step(&why) && self.thrift.is_some() => true,
                tables => tables.map(|it| script.updates.extend(it)).map(|()| false)?,
            };
            script.updates.extend(served.carried_arrays(p4info, checker)?);
            share.meters_and_counters = false;
        }
        let counts = match running.zip(next.build) {
            Some((from, to)) => carried_counts(from, &self.reader().counters(&from.manifest)?, to),
            None => Vec::new(),
        };
        let mut calls: Vec<Call> =
            next.crcs.iter().map(|(name, crc)| Call::set_crc(name, crc)).collect();
        match (next.p4info, &mut self.thrift) {
            (Some(p4info), _) => {
                script.updates.extend(P4Runtime::script(p4info, &changes, counter, &counts)?)
            }
            (None, Some(thrift)) => {
                calls.extend(thrift.script(schema, &changes)?);
                calls.extend(
                    counts
                        .iter()
                        .enumerate()
                        .map(|(at, &count)| Call::write_count(counter, at, count)),
                );
                script.stale_session = stale_session;
            }
            (None, None) => return Err("its program needs a P4Info".to_owned()),
        }
        if let Some(thrift) = &mut self.thrift {
            calls.extend(thrift.carried(next.json, &share)?);
            script.calls = calls.iter().map(Call::to_bytes).collect();
        }
        Ok(script)
    }

    /// The project's files need not show every session that a controller has made.
    fn check_session_is_free(&mut self, session: u32, wanted: &State) -> DeviceResult<()> {
        // P4Runtime's own record is the better one, since it makes each session a multicast group.
        let held = match &mut self.p4runtime {
            Some(served) => served.mirror(session)?,
            None => self.reader().mirror(session)?,
        };
        match held.filter(|&it: &Mirror| Some(it) != wanted.mirror) {
            Some(_) => Err(format!(
                "its mirror session {session} is in use; list that in the switch's entries, and tpc takes another"
            )),
            None => Ok(()),
        }
    }

    /// Whether the script's program has been loaded, be it running yet or not.
    pub fn has_loaded(&mut self, script: &Script) -> DeviceResult<bool> {
        match (&mut self.thrift, &self.p4runtime, &script.p4info) {
            (Some(thrift), ..) => Ok(thrift.program()? == script.json),
            (None, Some(served), Some(p4info)) => Ok(served.has(p4info)),
            _ => Err("its swap was begun over Thrift".to_owned()),
        }
    }

    /// The protocol that the script was made for. A swap changes what [`Self::connect`] would choose.
    pub fn protocol_of(script: &Script) -> Protocol {
        if script.p4info.is_some() { Protocol::P4Runtime } else { Protocol::Thrift }
    }

    pub fn load(&mut self, script: &Script) -> DeviceResult<()> {
        self.claim()?;
        match (self.p4runtime.as_mut().zip(script.p4info.as_ref()), &mut self.thrift) {
            (Some((served, p4info)), _) => served.load(&script.json, p4info),
            (None, thrift) => thrift.iter_mut().try_for_each(|it| it.load(&script.json)),
        }
    }

    /// If it `repeats` an attempt, a part may have been written already.
    pub fn fill(&mut self, script: &Script, repeats: bool) -> DeviceResult<()> {
        if repeats {
            self.claim()?;
        }
        self.p4runtime.iter_mut().try_for_each(|it| it.fill(&script.updates, repeats))?;
        let calls: Option<Vec<Call>> = script.calls.iter().map(|it| Call::from_bytes(it)).collect();
        let calls = calls.ok_or("the record of its swap is damaged")?;
        if calls.is_empty() {
            return Ok(());
        }
        let thrift = self.thrift.as_mut().ok_or("its swap needs Thrift, which does not answer")?;
        if repeats {
            thrift.undo(&calls)?;
        }
        thrift.fill(&calls)
    }

    /// If it `repeats` an attempt, the swap may be complete already.
    pub fn commit(&mut self, script: &Script, repeats: bool) -> DeviceResult<()> {
        if repeats {
            self.claim()?;
        }
        match (&mut self.p4runtime, &mut self.thrift) {
            // The server has one answer for a swap that has failed and one that is not pending.
            (Some(served), _) => served.commit().or_else(|why| {
                if repeats && why.ends_with("(Unknown)") { Ok(()) } else { Err(why) }
            }),
            (None, thrift) => thrift.iter_mut().try_for_each(|thrift| {
                thrift.commit()?;
                script.stale_session.into_iter().try_for_each(|it| thrift.remove_mirror(it))
            }),
        }
    }
}
