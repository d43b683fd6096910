//! A case compiled, linked, read back from its P4 text, and run on the simulator.

use std::path::Path;
use std::rc::Rc;

use tpc::backend::{self, Encapsulation, Forwarding, Manifest, Request, Rollout, SwitchInput};
use tpc::monitor::Monitor;
use tpc::network::entries::Command;
use tpc::network::topology::{Endpoint, Port, PortRole, Topology};
use tpc::network::values::Values;
use tpc::place::{MaxHops, Mode};
use tpc::report::{Fired, Kind, Layout};
use tpc::sim::{Admission, Event, EventKind, Executable, Network, Switch};
use tpc::source::{Context, MemoryLoader, Reported, Severity};
use tpc::{arch, p4};

use super::hosts::{HostRun, Hosts};
use super::int;
use super::judge::Failure;
use crate::support::generate::network::Packet;
use crate::support::generate::{Case, PROGRAM, forwarding_files};

/// Every switch has these: one that the topology names for its controller, and one that it omits.
pub const CPU_PORT: Port = 20;
pub const UNLISTED_PORT: Port = 21;

pub struct Compiler<'a> {
    case: &'a Case,
    pub rollout: Rollout,
    pub max_hops: MaxHops,
    pub uses_prefix: bool,
    pub uses_int: bool,
    /// The build that the next one replaces.
    pub previous: Option<Manifest>,
    hosts: Option<Hosts>,
    cx: Context,
    topology: Topology,
    values: Values,
    program: p4::Parsed,
}

/// The forwarding program that suits `case`, and the file that it includes.
pub fn programs(case: &Case) -> [(String, String); 2] {
    forwarding_files().map(|(name, text)| match name == PROGRAM {
        true if case.on_tofino => {
            (name, include_str!("../../examples/common/tna-source-router.p4").into())
        }
        _ if case.uses_int => (name, int::program(&text)),
        _ => (name, text),
    })
}

fn refusal(cx: &mut Context, stage: &str) -> Failure {
    cx.diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    let title = cx.diagnostics.first().map_or("", |diagnostic| &diagnostic.title);
    let failure = Failure::new(format!("{stage}: {title}"), cx.render());
    cx.diagnostics.clear();
    failure
}

impl<'a> Compiler<'a> {
    /// `cx` holds the properties' sources, and each of `edits` replaces some text of the program.
    pub fn new(
        case: &'a Case,
        hosts: Option<Hosts>,
        mut cx: Context,
        edits: &[(&str, &str)],
    ) -> Result<Self, Failure> {
        let mut programs = programs(case);
        for (old, new) in edits {
            assert!(programs[0].1.contains(old), "the program has no `{old}`");
            programs[0].1 = programs[0].1.replace(old, new);
        }
        let all = case.files().into_iter().chain(programs);
        let loader =
            all.fold(MemoryLoader::default(), |loader, (name, text)| loader.with(name, text));
        let load = |cx: &mut Context| -> Result<_, Reported> {
            let topology = Topology::load(cx, &loader, Path::new("topology.json"), None, None)?;
            let values = Values::load(cx, &loader, Path::new("values.json"), None)?;
            Ok((
                topology,
                values,
                arch::load(cx, &loader, Path::new(PROGRAM), &p4::Options::default())?,
            ))
        };
        let (mut topology, values, program) =
            load(&mut cx).map_err(|_| refusal(&mut cx, "loading"))?;
        if let Some(hosts) = hosts {
            topology.give_checkers(hosts.kind);
            // So one leaf has a host of each sort.
            topology.check_on_leaves(|host| host.name == "h2");
            topology.checkers.retain(|host| host.name != "h2");
        }
        topology.switches.iter_mut().for_each(|it| _ = it.roles.insert(CPU_PORT, PortRole::Exempt));
        Ok(Compiler {
            case,
            rollout: Rollout::Enforce,
            max_hops: MaxHops::Given(case.max_hops),
            uses_prefix: case.uses_prefix,
            uses_int: case.uses_int,
            previous: None,
            hosts,
            cx,
            topology,
            values,
            program,
        })
    }

    /// `None` if the case is one of those that cannot be built in this mode.
    pub fn link(&mut self, monitors: &[Monitor], mode: Mode) -> Result<Option<Linked>, Failure> {
        let Compiler { case, hosts, cx, topology, values, program, .. } = self;
        let input = |_| Some(SwitchInput { program: 0, commands: &[] });
        let options = int::options();
        let request = Request {
            monitors,
            topology,
            values,
            programs: &[Forwarding {
                name: "source-router".into(),
                parsed: program,
                device: backend::device_of(&program.program),
            }],
            switches: &topology.switches.iter().map(input).collect::<Vec<_>>(),
            nics: &[],
            mode,
            max_hops: self.max_hops,
            ether_type: 0x88b5,
            encapsulation: (self.uses_prefix && !self.uses_int).then_some(Encapsulation::Prefix),
            int: self.uses_int.then_some(&options),
            previous: self.previous.as_ref(),
            rollout: &vec![self.rollout; monitors.len()],
            report_rate: None,
            taken_stamps: &[],
            bridge: None,
            print_after: &[],
        };
        let Ok(build) = backend::compile(cx, &request) else {
            let failure = refusal(cx, &format!("compiling for {mode:?}"));
            let is_excused = mode == Mode::Edge
                && failure.kind.contains("last hop")
                && case.properties.iter().any(|property| property.may_need_every_hop)
                || failure.kind.contains("does not fit a Tofino")
                || failure.kind.contains("needs a report of")
                || failure.kind.contains("needs what INT does not carry");
            return if is_excused { Ok(None) } else { Err(failure) };
        };
        let mut executables = Vec::new();
        for linked in &build.programs {
            let loader = MemoryLoader::default().with(&linked.file_name, &linked.text[..]);
            let parsed =
                arch::load(cx, &loader, Path::new(&linked.file_name), &p4::Options::default());
            let executable =
                parsed.and_then(|it| Executable::compile(&it.program).map_err(|e| cx.error(e)));
            executables
                .push(executable.map_err(|_| refusal(cx, &format!("reading back {mode:?}")))?);
        }
        let hosts = hosts.map(|hosts| (hosts.start)(&build, &topology.checkers)).transpose();
        let hosts = hosts.map_err(|why| Failure::new("a host's checker does not start", why))?;
        let switches = build.switches.into_iter().flatten();
        let switches = switches.map(|it| (executables[it.program].clone(), it.commands)).collect();
        Ok(Some(Linked {
            topology: topology.clone(),
            switches,
            hosts: hosts.unwrap_or_default(),
            max_hops: build.manifest.max_hops,
            has_default_room: matches!(self.max_hops, MaxHops::Default(_)),
            layouts: vec![build.manifest.report.clone()],
            manifest: build.manifest,
            uses_int: case.uses_int,
        }))
    }
}

pub struct Linked {
    topology: Topology,
    pub switches: Vec<(Executable, Vec<Command>)>,
    /// One for each of the topology's checkers.
    hosts: Vec<HostRun>,
    /// The longest path that it promises to judge.
    pub max_hops: u32,
    /// Then a list whose items do not travel need not be bounded by `max_hops`.
    pub has_default_room: bool,
    pub manifest: Manifest,
    /// Of each build that some switch runs.
    pub layouts: Vec<Layout>,
    uses_int: bool,
}

#[derive(Debug, Default)]
pub struct Observation {
    /// Each with the host that received it.
    pub delivered: Vec<(usize, Vec<u8>)>,
    /// What left by [`UNLISTED_PORT`].
    pub escaped: Vec<Vec<u8>>,
    /// In the order in which their reports left.
    pub fired: Vec<Fired>,
    /// Whether a report says that its packet was dropped.
    pub is_reported_dropped: bool,
}

impl Observation {
    pub fn has(&self, kind: Kind) -> bool {
        self.fired.iter().any(|fired| fired.kind == kind)
    }
}

impl Linked {
    pub fn network(&self) -> Network {
        let switches = self.switches.iter().map(|(executable, commands)| {
            let mut switch = Switch::new(executable);
            commands.iter().for_each(|command| switch.apply(command).unwrap());
            Some(switch)
        });
        let mut network = Network::new(&self.topology, switches.collect());
        for (host, run) in self.topology.checkers.iter().zip(&self.hosts) {
            let (run, report_port) =
                (Rc::clone(run), self.topology.switches[host.switch].report_port);
            let filter = move |frame: &mut Vec<u8>, _| {
                let judgement = run.borrow_mut()(frame);
                let report = judgement.report.map(|it| (report_port, it));
                Admission { passes: judgement.passes, report }
            };
            network.set_filter(host.switch, host.port.unwrap(), Box::new(filter));
        }
        network
    }

    pub fn send(&self, network: &mut Network, packet: &Packet) -> Result<Observation, Failure> {
        self.send_as(network, packet, Endpoint::Host(packet.from), &self.outer(packet))
    }

    /// What goes before the packet's own frame.
    pub fn outer(&self, packet: &Packet) -> Vec<u8> {
        if self.uses_int { int::outer(packet) } else { Vec::new() }
    }

    pub fn send_as(
        &self,
        network: &mut Network,
        packet: &Packet,
        from: Endpoint,
        outer: &[u8],
    ) -> Result<Observation, Failure> {
        let mut seen = Observation::default();
        let mut problem = None;
        let inner = |frame: &[u8]| frame.strip_prefix(outer).unwrap_or(&[]).to_vec();
        network.inject(from, network.now(), &[outer, &packet.frame(0)].concat());
        network.run(&mut |event: Event| match event.kind {
            EventKind::Delivered { host, frame } => {
                seen.delivered.push((host, inner(frame)));
            }
            EventKind::Left { port: UNLISTED_PORT, frame, .. } => seen.escaped.push(inner(frame)),
            EventKind::Left { frame, .. } => {
                match self.layouts.iter().find_map(|layout| layout.decode(frame).ok()) {
                    Some(report) => {
                        seen.is_reported_dropped |= report.dropped;
                        seen.fired.extend(report.fired);
                    }
                    None => problem = Some("a frame that is no report leaves".to_owned()),
                }
            }
            EventKind::Dropped { reason, .. } if reason.is_fault() => {
                problem = Some(reason.to_string())
            }
            _ => {}
        });
        problem.map_or(Ok(seen), |problem| Err(Failure::new(problem, format!("{packet:?}"))))
    }
}
