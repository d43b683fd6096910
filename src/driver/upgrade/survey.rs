//! From what the switches hold to the checkers that judge packets now.

use std::collections::BTreeMap;
use std::rc::Rc;

use num_traits::ToPrimitive;

use crate::backend::bridge::{LAST_PORT, UNCHECKED};
use crate::backend::{Manifest, Output, Rollout, Side, SideSwitch, StoredBuild};
use crate::driver::snapshot::HeldStatics;
use crate::network::entries::{ActionCall, KeyMatch};
use crate::network::topology::{Port, PortRole, Topology};
use crate::operate::{Schema, State, has_foreign_codes};
use crate::source::Diagnostic;

/// One running switch.
#[derive(Clone, Default)]
pub struct Observed {
    /// Absent if it has no checker.
    pub build: Option<Rc<StoredBuild>>,
    /// Its checker's entries. Where they cannot be read, they are taken to be those of the build.
    pub state: Option<State>,
    pub schema: Option<Schema>,
}

pub struct Survey {
    /// Those that start traces on some port.
    pub sides: Vec<Side>,
    /// For each switch and port, which of them takes a frame with no stamp. They count from 1.
    pub starts: BTreeMap<usize, Vec<u8>>,
}

fn entry_for<'a>(state: &'a State, table: &str, port: Port) -> Option<&'a ActionCall> {
    let found = state.entries(table).find(|(key, _)| {
        matches!(&key.fields[..], [KeyMatch::Range { low, high }] if (low..=high).contains(&&port.into()))
    });
    found.map(|(_, call)| call)
}

/// Whether a leaf leaves the check to the host beyond `port`.
pub fn hands_over(state: &State, manifest: &Manifest, port: Port) -> bool {
    entry_for(state, &manifest.objects.egress_ports, port)
        .is_some_and(|it| it.action.ends_with("_checker"))
}

impl Observed {
    /// What it holds, unless it has lost that.
    fn loaded(&self) -> Option<(&StoredBuild, &State)> {
        let (build, state) = (self.build.as_deref()?, self.state.as_ref()?);
        let config = state.tables.get(&build.manifest.objects.config)?.default.as_ref()?;
        (!config.arguments.is_empty()).then_some((build, state))
    }

    /// For each port, the side that starts there. Nothing on a bridge that has lost its entries.
    fn starts(&self, name: &str) -> Option<Vec<Option<&Side>>> {
        let ports = 0..=LAST_PORT;
        let Some(build) = self.build.as_deref().filter(|it| it.is_bridge) else {
            return Some(ports.map(|_| self.build.as_ref()?.sides.first()).collect());
        };
        let side = |port| {
            let call =
                entry_for(self.state.as_ref()?, &build.manifest.objects.ingress_ports, port)?;
            match call.arguments.first()?.to_usize()?.checked_sub(1) {
                Some(at) => build.sides.get(at).map(Some),
                None => Some(None),
            }
        };
        // A port that is in the fabric for several sides names the mildest, whichever way it is turned.
        let usual = side(LAST_PORT)?;
        let turned = |port| {
            let is_fabric = |it: Option<&Side>| {
                it.is_some_and(|it| it.role(name, port) == Some(PortRole::Fabric))
            };
            side(port).map(|named| if is_fabric(named) && is_fabric(usual) { usual } else { named })
        };
        ports.map(turned).collect()
    }
}

pub fn survey(
    topology: &Topology,
    observed: &BTreeMap<usize, Observed>,
) -> Result<Survey, Diagnostic> {
    let (mut sides, mut starts) = (Vec::<Side>::new(), BTreeMap::new());
    for (&position, switch) in observed {
        let Some(found) = switch.starts(&topology.switches[position].name) else { continue };
        let mut number = |side: Option<&Side>| {
            let Some(side) = side else { return Ok(UNCHECKED) };
            let known = sides.iter().position(|it| it.has_stamp_of(side));
            if known.is_none() {
                sides.push(as_it_runs(side, topology, observed)?);
            }
            Ok(1 + known.unwrap_or(sides.len() - 1) as u8)
        };
        starts
            .insert(position, found.into_iter().map(&mut number).collect::<Result<Vec<u8>, _>>()?);
    }
    // Every switch understands a side that starts somewhere, so an empty bridge may start any.
    let any = starts.values().map(|ports| ports[usize::from(LAST_PORT)]).max();
    for &position in observed.keys() {
        let unloaded = || {
            Diagnostic::error("every switch runs a bridge, and has lost its entries")
                .hint("restart them with the programs that `tpc compile` writes")
        };
        let ports = vec![any.ok_or_else(unloaded)?; usize::from(LAST_PORT) + 1];
        starts.entry(position).or_insert(ports);
    }
    Ok(Survey { sides, starts })
}

/// A bridge's record has its sides as they were found. Any other side is read from its switches, since
/// the folder may hold values or a topology that were compiled and never deployed.
fn as_it_runs(
    stored: &Side,
    topology: &Topology,
    observed: &BTreeMap<usize, Observed>,
) -> Result<Side, Diagnostic> {
    let bridges = observed.values().filter_map(|it| it.build.as_deref()).filter(|it| it.is_bridge);
    if let Some(side) = bridges.flat_map(|it| &it.sides).find(|it| it.has_stamp_of(stored)) {
        return Ok(side.clone());
    }
    let (mut side, mut statics) = (stored.clone(), stored.machine.statics(topology));
    let (mut held, mut rollouts) = (HeldStatics::default(), BTreeMap::<usize, Vec<u8>>::new());
    for (&position, switch) in observed {
        let is_of_side =
            |it: &(&StoredBuild, _)| it.0.sides.iter().any(|it| it.has_stamp_of(stored));
        let Some((build, state)) = switch.loaded().filter(is_of_side) else { continue };
        let (name, manifest) = (&topology.switches[position].name, &build.manifest);
        let role = |port| {
            let action = &entry_for(state, &manifest.objects.ingress_ports, port)?.action;
            PortRole::ALL.into_iter().find(|&it| action.ends_with(PortRole::name_of(Some(it))))
        };
        let config = state.tables[&manifest.objects.config].default.iter();
        let id = config.filter_map(|it| it.arguments[0].to_u16()).next().unwrap_or_default();
        side.switches.insert(name.clone(), SideSwitch::new(id, role));

        let is_alike = manifest.report.build == stored.build;
        let program = manifest.switches.get(name).filter(|_| is_alike).map(|it| &it.program);
        let knows_codes = !has_foreign_codes(state, manifest);
        let codes = knows_codes.then_some(&manifest.report);
        for table in program.and_then(|it| build.tables.get(it)).into_iter().flatten() {
            held.add(topology, &statics, codes, position, table, state);
            let call = state.tables.get(&table.name).and_then(|it| it.default.as_ref());
            for (output, argument) in
                table.outputs.iter().zip(call.iter().flat_map(|it| &it.arguments))
            {
                if let &Output::Rollout(property) = output {
                    rollouts.entry(property).or_default().extend(argument.to_u8());
                }
            }
        }
    }
    held.write_over(&mut statics).map_err(|(holder, name, why)| {
        let switch = &topology.switches[holder].name;
        Diagnostic::error(format!("cannot read the static `{name}` from `{switch}`: {why}")).hint(
            "name the folder of the last deployment with `-o`, or deploy the running project again",
        )
    })?;
    side.machine.set_statics(&statics, topology);
    for (at, property) in side.properties.iter_mut().enumerate() {
        property.rollout = match rollouts.get(&at).and_then(|it| it.iter().min()) {
            Some(0) => Rollout::Off,
            Some(1) => Rollout::Monitor,
            Some(_) => Rollout::Enforce,
            None => property.rollout,
        };
    }
    Ok(side)
}
