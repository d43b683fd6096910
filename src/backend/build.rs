//! From a request to linked programs, entries and the manifest.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::json;

use super::bridge::{self, BridgeDesign};
use super::hosts::{self, HostCheck};
use super::identity::build_id;
use super::interface::{Design, EntryFiles, Generated};
use super::manifest::{HandOff, MANIFEST_VERSION, PropertyEntry};
use super::names::free_prefix;
use super::negotiate::Backends;
use super::policy::Policy;
use super::statics::StaticValues;
use super::stored::{STORED_BUILD_VERSION, Side, StoredBuild};
use super::templates::BUILD_PLACEHOLDER;
use super::wire::Wire;
use super::{Build, File, Manifest, Request, SwitchBuild, SwitchEntry, int, layout};
use crate::network::entries::Command;
use crate::network::topology::Device;
use crate::place::{self, Plan, Role, StoredSensor};
use crate::source::{Context, Diagnostic, Reported};

/// The switches' share of a build.
struct Switches {
    programs: Vec<File>,
    /// By position in the topology.
    built: BTreeMap<usize, (SwitchBuild, EntryFiles)>,
}

pub fn compile(cx: &mut Context, request: &Request) -> Result<Build, Reported> {
    if let Some(bridge) = request.bridge {
        return bridge::compile(cx, request, bridge);
    }
    let backends = cx.check(check_request(request).and_then(|()| Backends::new(request)))?;
    let (plan, int) = backends.with_problem(|problem| match request.int {
        Some(options) => int::plan(cx, request, problem, options).map(|(it, int)| (it, Some(int))),
        None => place::plan(cx, problem).map(|plan| (plan, None)),
    })?;
    cx.check(hosts::check_size(&plan, request))?;
    generate(cx, &backends, &plan, int.as_ref(), None)
}

pub(super) fn generate(
    cx: &mut Context,
    backends: &Backends,
    plan: &Plan,
    int: Option<&int::Int>,
    bridge: Option<&BridgeDesign>,
) -> Result<Build, Reported> {
    let request = backends.framing.request;
    let policy = &Policy::new(request);
    let mut layout = backends.report_layout(plan, policy, &cx.sources);
    bridge.iter().for_each(|it| it.bridge.describe(&mut layout));
    let identifiers: Vec<_> = request.programs.iter().map(|p| p.parsed.identifiers()).collect();
    let design = Design {
        framing: backends.framing,
        plan,
        policy,
        statics: &StaticValues::new(plan, request.topology),
        layout: &layout,
        wire: Wire::new(plan, &backends.framing),
        int,
        bridge,
        prefix: &free_prefix(&identifiers),
        mirror_session: backends.mirror_session,
    };
    let mut switches = cx.check(link_switches(&design, backends))?;

    let mut report = design.layout.clone();
    report.build = identify(&design, &mut switches.programs);
    let design = Design { layout: &report, ..design };
    let mut manifest = manifest(&design, backends, &switches);
    let hosts = HostCheck::new(&design).map(|check| hosts::build(&design, check));
    let (hosts, described) = cx.check(hosts.transpose())?.unzip();
    manifest.hosts = described.unwrap_or_default();
    let stored = stored(&design, backends, &switches, &manifest);
    let Switches { programs, mut built } = switches;
    Ok(Build {
        manifest,
        programs,
        switches: (0..request.switches.len()).map(|at| Some(built.remove(&at)?.0)).collect(),
        hosts,
        carries_items: plan.machine.carries_items,
        statics: plan.space.catalog.statics.clone(),
        stored,
        printed: plan.printed.clone(),
    })
}

fn stored(
    design: &Design,
    backends: &Backends,
    switches: &Switches,
    manifest: &Manifest,
) -> StoredBuild {
    let registers = backends.all.iter().find_map(|it| it.registers(design)).unwrap_or_default();
    let sensors = design.plan.space.catalog.sensors.iter().map(StoredSensor::from);
    let tables = (switches.built.values())
        .map(|(it, _)| (switches.programs[it.program].file_name.clone(), it.tables.clone()));
    StoredBuild {
        version: STORED_BUILD_VERSION,
        manifest: manifest.clone(),
        is_bridge: design.bridge.is_some(),
        sides: match design.bridge {
            Some(it) => it.bridge.sides.clone(),
            None => Vec::from_iter(design.int.is_none().then(|| Side::of(design))),
        },
        sensors: sensors.zip(registers).collect(),
        tables: tables.collect(),
    }
}

fn check_request(request: &Request) -> Result<(), Diagnostic> {
    int::check_request(request)?;
    request.topology.exposed.map_or(Ok(()), |span| {
        Err(Diagnostic::error("hosts share this unchecked switch with the fabric")
            .at(span, "they would receive telemetry, and could forge it")
            .hint("link the hosts to a checked switch, or to an unchecked one with one uplink"))
    })
}

/// One program for each role and forwarding program that some switch has.
fn link_switches(design: &Design, backends: &Backends) -> Result<Switches, Diagnostic> {
    let (request, roles) = (design.framing.request, &design.plan.roles);
    let (mut programs, mut built) = (Vec::new(), BTreeMap::new());
    for role in roles {
        let mut by_program: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &switch in &role.switches {
            let Some(input) = &request.switches[switch] else { continue };
            by_program.entry(input.program).or_default().push(switch);
        }
        for (source, members) in by_program {
            let Generated { text, loads } =
                backends.all[source].generate(design, role, &members)?;
            for (position, load) in members.into_iter().zip(loads) {
                let port = request.topology.switches[position].report_port;
                let mirror = Command::MirrorToPort { session: design.mirror_session, port };
                let commands = [mirror].into_iter().chain(load.commands).collect();
                let build = SwitchBuild { program: programs.len(), commands, tables: load.tables };
                built.insert(position, (build, load.files));
            }
            let file_name = file_name(request, roles, role, source, &programs);
            programs.push(File { file_name, text });
        }
    }
    Ok(Switches { programs, built })
}

/// Works out the build's id, and writes it into the programs.
fn identify(design: &Design, programs: &mut [File]) -> u32 {
    // With INT, a host may be all that runs the check, so the switches' programs do not identify it.
    let checked = design.int.map_or(String::new(), |int| {
        let statements = design.layout.statements.iter();
        let shapes: Vec<_> = statements.map(|it| json!([it.kind, it.drops(), it.values])).collect();
        json!([int.domain, design.wire.fabric.fingerprint, shapes]).to_string()
    });
    let id = build_id(programs, design.prefix, &checked);
    for program in programs {
        program.text = program.text.replace(BUILD_PLACEHOLDER, &format!("{id:08x}"));
    }
    id
}

/// All of it but the hosts.
fn manifest(design: &Design, backends: &Backends, switches: &Switches) -> Manifest {
    let Design { plan, wire, prefix, .. } = *design;
    let request = design.framing.request;
    let properties = request.monitors.iter().zip(&plan.placements).enumerate().map(
        |(number, (monitor, &mode))| {
            (monitor.name.clone(), PropertyEntry { mode, rollout: request.rollout_of(number) })
        },
    );
    let mut manifest = Manifest {
        version: MANIFEST_VERSION,
        target: request.programs.first().map_or(Device::Bmv2, |it| it.device).name().into(),
        max_hops: plan.max_hops(),
        telemetry_bytes: wire.fabric.bytes,
        tag_bytes: wire.fabric.as_tag().map(|it| it.bytes),
        encapsulation: design.framing.usual_encapsulation(),
        ether_type: request.ether_type,
        prefix: prefix.to_owned(),
        mirror_session: design.mirror_session,
        counter: format!("{prefix}fired"),
        meter: format!("{prefix}report_limit"),
        objects: backends.all.iter().find_map(|it| it.objects(design)).unwrap_or_default(),
        properties: properties.collect(),
        switches: switch_entries(request, switches),
        hosts: IndexMap::new(),
        hand_off: plan.host.as_ref().zip(wire.hand_off).map(|(host, stamp)| HandOff {
            bytes: stamp.bytes,
            stamp: Some(stamp),
            fields: layout::telemetry_fields(host, request.monitors),
        }),
        int: None,
        stamp: Some(wire.fabric),
        telemetry: layout::telemetry_fields(&plan.machine, request.monitors),
        report: design.layout.clone(),
    };
    design.int.iter().for_each(|int| int.describe(request, &mut manifest));
    if let Some(BridgeDesign { bridge, .. }) = design.bridge {
        // Its own layout never crosses a link.
        (manifest.stamp, manifest.telemetry) = (None, Vec::new());
        manifest.telemetry_bytes = bridge.telemetry_bytes();
    }
    manifest
}

/// `leaf.p4` or `transit.p4`, with as much more as tells the programs apart.
fn file_name(
    request: &Request,
    roles: &[Role],
    role: &Role,
    source: usize,
    named: &[File],
) -> String {
    let first = &request.topology.switches[role.switches[0]];
    let mut name = match role.is_leaf {
        _ if request.topology.is_unspecified() => first.name.clone(),
        true => "leaf".to_owned(),
        false => "transit".to_owned(),
    };
    let commonest = roles
        .iter()
        .rev()
        .filter(|other| other.is_leaf == role.is_leaf)
        .max_by_key(|other| other.switches.len());
    if commonest.is_some_and(|commonest| commonest.switches != role.switches) {
        name = format!("{name}-{}", first.name);
    }
    if request.programs.len() > 1 {
        name = format!("{}-{name}", request.programs[source].name);
    }
    let candidates =
        (1..).map(|n| if n == 1 { format!("{name}.p4") } else { format!("{name}-{n}.p4") });
    candidates
        .into_iter()
        .find(|file| named.iter().all(|p| p.file_name != *file))
        .unwrap_or(name.clone())
}

fn switch_entries(request: &Request, switches: &Switches) -> IndexMap<String, SwitchEntry> {
    let is_mixed = request.programs.iter().any(|it| it.device != request.programs[0].device);
    let entries = switches.built.iter().filter_map(|(&position, (build, files))| {
        let switch = &request.topology.switches[position];
        let device = request.programs[request.switches[position].as_ref()?.program].device;
        let entry = SwitchEntry {
            id: switch.id,
            program: switches.programs[build.program].file_name.clone(),
            target: is_mixed.then(|| device.name().into()),
            commands: files.commands.clone(),
            runtime_json: files.runtime_json.clone(),
            bfrt: files.bfrt.clone(),
            report_port: switch.report_port,
        };
        Some((switch.name.clone(), entry))
    });
    entries.collect()
}
