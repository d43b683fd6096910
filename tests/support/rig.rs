//! Compiling properties into a network, and watching packets cross it.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tpc::backend::{self, Build, Encapsulation, Forwarding, ProgramFields, Request, SwitchInput};
use tpc::network::entries::{self, Catalog, Command};
use tpc::network::topology::{Endpoint, NamedPath, Port, Switch as Described, Topology};
use tpc::network::values::Values;
use tpc::p4::{Options, Parsed};
use tpc::place::{MaxHops, Mode};
use tpc::report::Report;
use tpc::sim::{Event, EventKind, Executable, Network, Switch};
use tpc::source::{Context, Loader, MemoryLoader, Reported, Span};

use tpc::host::Disk;

/// A file under `tests`.
pub fn file(path: &str) -> PathBuf {
    // The fuzzers are a package of their own, a folder further down.
    Path::new(env!("CARGO_MANIFEST_DIR").trim_end_matches(".fuzz")).join("tests").join(path)
}

fn checked<T>(step: impl FnOnce(&mut Context) -> Result<T, Reported>) -> Result<T, String> {
    let mut cx = Context::default();
    step(&mut cx).map_err(|_| cx.render())
}

/// A forwarding program with its entries.
pub struct Program {
    pub parsed: Parsed,
    pub commands: Vec<Command>,
}

impl Program {
    pub fn load(loader: &dyn Loader, path: &Path, options: &Options) -> Result<Program, String> {
        checked(|cx| {
            let parsed = tpc::arch::load(cx, loader, path, options)?;
            let span = Span::new(cx.sources.add("test", ""), 0..0);
            let path = Some(path.with_extension("commands")).filter(|path| loader.is_file(path));
            let cli_input = path.map(|path| NamedPath { path, span });
            let switch = Described { cli_input, ..Described::new("s1", 1) };
            let commands = entries::load(cx, loader, &switch, &Catalog::new(&parsed.program))?;
            Ok(Program { parsed, commands })
        })
    }

    pub fn read(path: &str) -> Program {
        Program::load(&Disk::default(), &file(path), &Options::default())
            .unwrap_or_else(|said| panic!("{said}"))
    }

    pub fn from_text(text: &str) -> Result<Program, String> {
        let loader = MemoryLoader::default().with("main.p4", text);
        Program::load(&loader, Path::new("main.p4"), &Options::default())
    }
}

pub fn topology(json: Value) -> Topology {
    let loader = MemoryLoader::default().with("topology.json", json.to_string());
    checked(|cx| Topology::load(cx, &loader, Path::new("topology.json"), None, None))
        .unwrap_or_else(|said| panic!("{said}"))
}

/// What is to be built. Switch 0 runs the first program, and every other switch the last.
#[derive(Clone)]
pub struct Rig<'a> {
    pub topology: &'a Topology,
    pub programs: Vec<&'a Program>,
    pub properties: Vec<&'a str>,
    pub values: Value,
    pub mode: Mode,
    pub max_hops: u32,
    pub encapsulation: Option<Encapsulation>,
    pub int: Option<backend::int::Options>,
    pub rollout: Vec<backend::Rollout>,
    pub report_rate: Option<u32>,
    pub previous: Option<&'a backend::Manifest>,
}

impl<'a> Rig<'a> {
    pub fn new(topology: &'a Topology, programs: &[&'a Program], property: &'a str) -> Self {
        Rig {
            topology,
            programs: programs.to_vec(),
            properties: vec![property],
            values: serde_json::json!({}),
            mode: Mode::Hop,
            max_hops: topology.default_max_hops(),
            encapsulation: None,
            int: None,
            rollout: Vec::new(),
            report_rate: None,
            previous: None,
        }
    }

    fn program_of(&self, switch: usize) -> Option<usize> {
        let program = if switch == 0 { 0 } else { self.programs.len() - 1 };
        self.topology.switches[switch].is_linked().then_some(program)
    }

    /// The properties are named `p0`, `p1` and so on.
    pub fn request<T>(
        &self,
        step: impl FnOnce(&mut Context, &Request) -> Result<T, Reported>,
    ) -> Result<T, String> {
        checked(|cx| {
            let typed: Vec<_> = self.programs.iter().map(|p| &p.parsed.program).collect();
            let monitors = self.properties.iter().enumerate().map(|(number, text)| {
                let file = cx.sources.add(format!("p{number}.tpc"), text);
                tpc::lang::compile(cx, file, &format!("p{number}"), &ProgramFields(&typed))
            });
            let monitors = monitors.collect::<Result<Vec<_>, _>>()?;
            let loader = MemoryLoader::default().with("values.json", self.values.to_string());
            let values = Values::load(cx, &loader, Path::new("values.json"), None)?;
            let programs = self.programs.iter().enumerate();
            let programs = programs.map(|(at, p)| Forwarding {
                name: format!("f{at}"),
                parsed: &p.parsed,
                device: backend::device_of(&p.parsed.program),
            });
            let switches = (0..self.topology.switches.len()).map(|switch| {
                let program = self.program_of(switch)?;
                Some(SwitchInput { program, commands: &self.programs[program].commands })
            });
            let request = Request {
                monitors: &monitors,
                topology: self.topology,
                values: &values,
                programs: &programs.collect::<Vec<_>>(),
                switches: &switches.collect::<Vec<_>>(),
                nics: &[],
                mode: self.mode,
                max_hops: MaxHops::Given(self.max_hops),
                ether_type: backend::DEFAULT_ETHER_TYPE,
                encapsulation: self.encapsulation,
                int: self.int.as_ref(),
                previous: self.previous,
                rollout: &self.rollout,
                report_rate: self.report_rate,
                taken_stamps: &[],
                bridge: None,
                print_after: &[],
            };
            step(cx, &request)
        })
    }

    pub fn compile(&self) -> Result<Build, String> {
        self.request(backend::compile)
    }

    #[track_caller]
    pub fn built(&self) -> Build {
        self.compile().unwrap_or_else(|said| panic!("{said}"))
    }

    /// The user's entries for a switch, and then the checker's.
    pub fn commands(&self, build: &Build, switch: usize) -> Vec<Command> {
        let own = self
            .program_of(switch)
            .iter()
            .flat_map(|&at| self.programs[at].commands.clone())
            .collect();
        [own, build.switches[switch].iter().flat_map(|s| s.commands.clone()).collect::<Vec<_>>()]
            .concat()
    }

    pub fn unlinked(&self) -> Result<Running, String> {
        let executables =
            self.programs.iter().map(|p| executable(p)).collect::<Result<Vec<_>, _>>()?;
        let switches = (0..self.topology.switches.len()).map(|switch| {
            self.program_of(switch).map(|at| start(&executables[at], &self.programs[at].commands))
        });
        Ok(Running { network: Network::new(self.topology, switches.collect()), reports: None })
    }

    pub fn run(&self, build: &Build) -> Result<Running, String> {
        let executables = build.programs.iter().map(|p| executable(&Program::from_text(&p.text)?));
        let executables = executables.collect::<Result<Vec<_>, _>>()?;
        let switches = build.switches.iter().enumerate().map(|(position, switch)| {
            Some(start(&executables[switch.as_ref()?.program], &self.commands(build, position)))
        });
        let ports = self.topology.switches.iter().map(|switch| switch.report_port).collect();
        let reports = Some((build.manifest.report.clone(), ports));
        Ok(Running { network: Network::new(self.topology, switches.collect()), reports })
    }

    #[track_caller]
    pub fn linked(&self) -> Running {
        self.run(&self.built()).unwrap_or_else(|said| panic!("{said}"))
    }
}

pub fn executable(program: &Program) -> Result<Executable, String> {
    Executable::compile(&program.parsed.program).map_err(|error| error.title)
}

pub fn start(executable: &Executable, commands: &[Command]) -> Switch {
    let mut switch = Switch::new(executable);
    commands.iter().for_each(|command| switch.apply(command).unwrap());
    switch
}

pub struct Running {
    pub network: Network,
    reports: Option<(tpc::report::Layout, Vec<Port>)>,
}

#[derive(Default, Debug)]
pub struct Seen {
    /// What reached a host or left by a port with no link, sorted.
    pub out: Vec<(Endpoint, Vec<u8>)>,
    pub reports: Vec<Report>,
    pub arrivals: Vec<(usize, Port, Vec<u8>)>,
    /// Whether the simulator had to stop the packet.
    pub ran_away: bool,
}

impl Seen {
    /// For each statement that fired, `reject@3`: its kind and the id of the switch.
    pub fn fired(&self) -> Vec<String> {
        let all =
            self.reports.iter().flat_map(|r| r.fired.iter().map(|f| (f.kind.name(), r.switch_id)));
        all.map(|(kind, switch)| format!("{kind}@{switch}")).collect()
    }
}

impl std::fmt::Display for Seen {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.out
            .iter()
            .try_for_each(|(to, frame)| writeln!(out, "{to:?} {}", hex::encode(frame)))?;
        writeln!(out, "{:?}", self.fired())
    }
}

impl Running {
    pub fn send(&mut self, from: Endpoint, frame: &[u8]) -> Seen {
        let mut seen = Seen::default();
        self.network.inject(from, self.network.now(), frame);
        self.network.run(&mut |event: Event| match event.kind {
            EventKind::Delivered { host, frame } => {
                seen.out.push((Endpoint::Host(host), frame.into()))
            }
            EventKind::Left { switch, port, frame } => {
                let layout = self.reports.as_ref().filter(|(_, ports)| ports[switch] == port);
                match layout.and_then(|(layout, _)| layout.decode(frame).ok()) {
                    Some(report) => seen.reports.push(report),
                    None => seen.out.push((Endpoint::Switch(switch, port), frame.into())),
                }
            }
            EventKind::Arrived { switch, port, frame } => {
                seen.arrivals.push((switch, port, frame.into()))
            }
            EventKind::Dropped { reason, .. } => seen.ran_away |= reason.is_fault(),
            _ => {}
        });
        seen.out.sort();
        seen
    }

    /// The exact count of a statement of the report on a switch.
    pub fn count(&self, switch: usize, statement: u32) -> u64 {
        self.network.switch(switch).unwrap().counter("tpc_fired", statement).unwrap().packets
    }
}
