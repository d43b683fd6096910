//! What a Tofino switch must load for its checker.

use super::Checker;
use super::map::Lookup;
use crate::arch::tna::{Chip, LOCAL_PORT_BITS, PIPES};
use crate::backend::Request;
use crate::backend::names::Names;
use crate::backend::tables::TableFiller;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::network::topology::{Port, PortRole, Switch};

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
        for side in [("egress", "to"), ("ingress", "from")] {
            commands.extend(
                self.pipes.iter().flat_map(|pipe| {
                    port_entries(switch, self.chip, side, &pipe.suffix, &self.names)
                }),
            );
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

/// A port inside the chip that nothing is said of recirculates. On a leaf, any other is an edge port.
fn port_entries(
    switch: &Switch,
    chip: Chip,
    (control, direction): (&str, &str),
    suffix: &str,
    names: &Names,
) -> Vec<Command> {
    let table = names.fixed(&format!("tpc_{control}{suffix}.tpc_{control}_ports"));
    let action = |role: &str| {
        let action = names.fixed(&format!("tpc_{control}{suffix}.tpc_{direction}_{role}"));
        EntryAction::Direct(ActionCall { action, arguments: Vec::new() })
    };
    let add = |port: Port, role| {
        Command::TableAdd(Entry {
            table: table.clone(),
            keys: vec![KeyMatch::Exact(port.into())],
            action: action(role),
            priority: None,
        })
    };
    let named = switch.roles.iter().map(|(port, role)| match role {
        _ if control == "egress" && switch.checker_ports.contains(port) => add(*port, "checker"),
        PortRole::Edge => add(*port, "edge"),
        PortRole::Fabric => add(*port, "fabric"),
        PortRole::Exempt => add(*port, "exempt"),
    });
    let mut commands: Vec<Command> = named.collect();
    if switch.has_roles {
        let recirculating = if chip == Chip::Tofino1 { 68..=71 } else { 6..=6 };
        let inner = (0..PIPES as Port)
            .flat_map(|pipe| recirculating.clone().map(move |port| pipe << LOCAL_PORT_BITS | port));
        commands.extend(
            inner
                .filter(|port| !switch.roles.contains_key(port))
                .map(|port| add(port, "recirculation")),
        );
    }
    if switch.has_roles && switch.is_leaf {
        commands.push(Command::TableSetDefault { table: table.clone(), action: action("edge") });
    }
    commands
}
