//! The tables that a control plane fills, and the entries for port roles.

use std::collections::BTreeMap;

use crate::backend::ControlObjects;
use crate::backend::names::Names;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::network::topology::{MAX_PORT, PortRole, Switch};

/// The tables that give the role of the ingress port and of the egress port.
pub const PORT_TABLES: usize = 2;

pub const REPORT_METER: &str = "tpc_report_limit";

pub const CONFIG_TABLE: &str = "tpc_config";

/// `rollouts` are the configuration's parameter for each property.
pub fn objects(prefix: &str, rollouts: Vec<String>) -> ControlObjects {
    let names = Names::new(prefix, []);
    ControlObjects {
        ingress_ports: names.fixed(&port_table("ingress")),
        egress_ports: names.fixed(&port_table("egress")),
        no_role: names.fixed("tpc_egress.tpc_to_unknown"),
        config: names.fixed(&format!("tpc_egress.{CONFIG_TABLE}")),
        rollouts,
    }
}

fn port_table(control: &str) -> String {
    format!("tpc_{control}.tpc_{control}_ports")
}

/// The entries of the two port tables. On a leaf, ranges cover the ports that nothing is said of.
pub fn port_entries(switch: &Switch, names: &Names) -> Vec<Command> {
    let mut ranges: BTreeMap<_, _> =
        switch.roles.iter().map(|(&port, &role)| ((port, port), role)).collect();
    if switch.is_leaf && switch.has_roles {
        let starts = [0].into_iter().chain(switch.roles.keys().map(|port| port + 1));
        let ends = switch.roles.keys().copied().chain([MAX_PORT + 1]);
        let gaps = starts.zip(ends).filter(|(start, end)| start < end);
        ranges.extend(gaps.map(|(start, end)| ((start, end - 1), PortRole::Edge)));
    }
    let entries = ["ingress", "egress"].into_iter().flat_map(|control| {
        ranges.iter().map(move |(&(low, high), &role)| {
            let hands_over = control == "egress" && switch.checker_ports.contains(&low);
            let role = if hands_over { "checker" } else { PortRole::name_of(Some(role)) };
            port_entry(control, [low.into(), high.into()], role, None, names)
        })
    });
    entries.collect()
}

/// `side` is the argument of a bridge's ingress actions.
pub fn port_entry(
    control: &str,
    keys: [u32; 2],
    role: &str,
    side: Option<u8>,
    names: &Names,
) -> Command {
    let direction = if control == "ingress" { "from" } else { "to" };
    let action = names.fixed(&format!("tpc_{control}.tpc_{direction}_{role}"));
    let arguments = side.into_iter().map(Into::into).collect();
    Command::TableAdd(Entry {
        table: names.fixed(&port_table(control)),
        keys: vec![KeyMatch::Range { low: keys[0].into(), high: keys[1].into() }],
        action: EntryAction::Direct(ActionCall { action, arguments }),
        priority: Some(1),
    })
}
