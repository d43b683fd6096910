//! Whether a switch is the one that was meant, and has its checker.

use super::{Config, Schema, State, ports};
use crate::backend::Manifest;
use crate::network::topology::Port;

/// Those that are wrong say why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Health {
    Loaded,
    /// An upgrade has begun, and is not finished.
    Upgrading,
    /// As after a restart or a wipe.
    Lost(String),
    /// It is another switch, or runs another build.
    Mismatched(String),
    /// It cannot be reached or read.
    Unknown(String),
}

impl Health {
    /// Of a switch that runs the manifest's build. `linked` are its ports that must have a role.
    pub fn of(
        name: &str,
        linked: &[Port],
        state: &State,
        schema: &Schema,
        manifest: &Manifest,
    ) -> Health {
        let Some(config) = Config::of(state, manifest, schema) else {
            return Health::Lost("its entries are gone, as after a restart".to_owned());
        };
        // `any` stands for all switches, whatever ids the operator has given them.
        let own_id = manifest.switches.get(name).map(|switch| switch.id);
        if let Some(id) = config.switch_id().filter(|&id| Some(id) != own_id && name != "any") {
            return Health::Mismatched(format!("it holds the entries of switch {id}"));
        }
        let tables = ports::tables(manifest);
        let lacks_role = |&&port: &&Port| tables.iter().any(|it| !ports::has_role(state, it, port));
        match linked.iter().find(lacks_role) {
            Some(port) => Health::Lost(format!("it has no entry for port {port}")),
            None => Health::Loaded,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Health::Loaded => "loaded",
            Health::Upgrading => "upgrading",
            Health::Lost(_) => "lost",
            Health::Mismatched(_) => "mismatched",
            Health::Unknown(_) => "unknown",
        }
    }

    pub fn why(&self) -> Option<&str> {
        match self {
            Health::Loaded | Health::Upgrading => None,
            Health::Lost(why) | Health::Mismatched(why) | Health::Unknown(why) => Some(why),
        }
    }

    /// To follow the switch's name in a sentence.
    pub fn predicate(&self) -> String {
        match self {
            Health::Loaded => "has its checker".to_owned(),
            Health::Upgrading => "is being upgraded".to_owned(),
            Health::Lost(why) => format!("has lost its checker: {why}"),
            Health::Mismatched(why) => format!("is not as the manifest says: {why}"),
            Health::Unknown(why) => format!("cannot be asked whether it has its checker: {why}"),
        }
    }
}

/// What a switch says of itself, even when it holds no entries.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    pub device_id: u64,
    pub interfaces: Vec<String>,
}

impl Identity {
    /// The switch that its interfaces are named after, as Mininet names them: `s1-eth2`.
    pub fn name<'a>(&self, manifest: &'a Manifest) -> Option<&'a str> {
        let mut names = self.interfaces.iter().filter_map(|interface| {
            let (name, port) = interface.rsplit_once("-eth")?;
            port.parse::<Port>().ok().and(manifest.switches.get_key_value(name))
        });
        let (first, _) = names.next()?;
        names.all(|(name, _)| name == first).then_some(first)
    }

    /// Says why this is not the switch `name`, if that can be told.
    pub fn check(
        &self,
        name: &str,
        device_id: Option<u64>,
        manifest: &Manifest,
    ) -> Result<(), String> {
        if let Some(other) = self.name(manifest).filter(|&other| other != name) {
            return Err(format!("its interfaces are those of `{other}`"));
        }
        match device_id.filter(|&expected| expected != self.device_id) {
            Some(expected) => Err(format!("it is device {}, not {expected}", self.device_id)),
            None => Ok(()),
        }
    }
}
