//! What a Tofino switch must load for its checker.

use super::Checker;
use super::map::Lookup;
use crate::arch::tna::Chip;
use crate::backend::Request;
use crate::backend::bridge::{Bridge, LAST_PORT};
use crate::backend::names::Names;
use crate::backend::tables::TableFiller;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::network::topology::{Port, PortRole, Switch, Topology};

impl Checker {
    /// The port entries come last, so that no trace starts on a half-loaded switch.
    pub fn entries(
        &self,
        filler: &TableFiller,
        position: usize,
        request: &Request,
    ) -> Vec<Command> {
        let switch = &request.topology.switches[position];
        let port = switch.report_port;
        let relay = self.relay_session.map(|session| Command::MirrorToPort { session, port });
        let mut commands = Vec::from_iter(relay);
        for pipe in &self.pipes {
            let reporter = self.names.fixed(&format!("tpc_egress{}.tpc_reports.", pipe.suffix));
            let named = |name| reporter.clone() + &self.names.fixed(name);
            commands.extend(request.limit_reports(named("tpc_report_limit")));
            let action = EntryAction::Direct(ActionCall {
                action: named("tpc_sign"),
                arguments: vec![switch.id.into()],
            });
            commands.push(Command::TableSetDefault { table: named("tpc_signature"), action });
            for lookup in &pipe.lookups {
                commands.extend(
                    filler
                        .fill(&lookup.table, position)
                        .into_iter()
                        .filter(|it| can_match(it, lookup)),
                );
            }
        }
        for control in ["egress", "ingress"] {
            commands.extend(self.pipes.iter().flat_map(|pipe| {
                let table = PortTable { control, suffix: &pipe.suffix, names: &self.names };
                match request.bridge {
                    Some(bridge) => table.of_bridge(bridge, request.topology, position, self.chip),
                    None => table.of_switch(switch, self.chip),
                }
            }));
        }
        commands
    }
}

/// A key is only as wide as the values that it can take.
fn can_match(command: &Command, lookup: &Lookup) -> bool {
    let Command::TableAdd(entry) = command else { return true };
    let fits = |(key, &width): (&KeyMatch, &u32)| !matches!(key, KeyMatch::Exact(value) if value.bits() > width.into());
    entry.keys.iter().zip(&lookup.key_widths).all(fits)
}

/// The ports inside the chip that the topology says nothing of.
fn recirculating(switch: &Switch, chip: Chip) -> impl Iterator<Item = Port> {
    chip.recirculation_ports().filter(|port| !switch.roles.contains_key(port))
}

/// The port table of one pipeline's ingress or egress.
struct PortTable<'a> {
    control: &'a str,
    suffix: &'a str,
    names: &'a Names,
}

impl PortTable<'_> {
    fn name(&self) -> String {
        let PortTable { control, suffix, names } = self;
        names.fixed(&format!("tpc_{control}{suffix}.tpc_{control}_ports"))
    }

    fn action(&self, role: &str, side: Option<u8>) -> EntryAction {
        let PortTable { control, suffix, names } = self;
        let direction = if *control == "ingress" { "from" } else { "to" };
        let action = names.fixed(&format!("tpc_{control}{suffix}.tpc_{direction}_{role}"));
        EntryAction::Direct(ActionCall {
            action,
            arguments: side.into_iter().map(Into::into).collect(),
        })
    }

    fn entry(&self, keys: &[Port], action: EntryAction) -> Command {
        let keys = keys.iter().map(|&it| KeyMatch::Exact(it.into())).collect();
        Command::TableAdd(Entry { table: self.name(), keys, action, priority: None })
    }

    /// On a leaf, a port that nothing is said of is an edge port.
    fn of_switch(&self, switch: &Switch, chip: Chip) -> Vec<Command> {
        let add = |port: Port, role| self.entry(&[port], self.action(role, None));
        let named = switch.roles.iter().map(|(&port, &role)| {
            let hands_over = self.control == "egress" && switch.checker_ports.contains(&port);
            add(port, if hands_over { "checker" } else { PortRole::name_of(Some(role)) })
        });
        let mut commands: Vec<Command> = named.collect();
        if switch.has_roles {
            commands.extend(recirculating(switch, chip).map(|port| add(port, "recirculation")));
        }
        if switch.has_roles && switch.is_leaf {
            let (table, action) = (self.name(), self.action("edge", None));
            commands.push(Command::TableSetDefault { table, action });
        }
        commands
    }

    /// Its keys are a side or, in ingress, a stamp, and then a port. A default action could serve only one side, so each port has entries.
    fn of_bridge(
        &self,
        bridge: &Bridge,
        topology: &Topology,
        at: usize,
        chip: Chip,
    ) -> Vec<Command> {
        let switch = &topology.switches[at];
        let inner: Vec<Port> = recirculating(switch, chip).collect();
        let firsts: Vec<u8> = if self.control == "egress" {
            bridge.numbers().collect()
        } else {
            bridge.stamp_numbers().collect()
        };
        let keys =
            firsts.into_iter().flat_map(|side| (0..=LAST_PORT).map(move |port| (side, port)));
        let entries = keys.map(|(side, port)| {
            let action = if inner.contains(&port) {
                self.action("recirculation", None)
            } else if self.control == "egress" {
                self.action(PortRole::name_of(bridge.role(side, &switch.name, port)), None)
            } else {
                let (side, role) = bridge.arrival(topology, at, side, port);
                self.action(PortRole::name_of(role), Some(side))
            };
            self.entry(&[side.into(), port], action)
        });
        entries.collect()
    }
}
