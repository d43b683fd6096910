//! Everything that the user's files say, read and checked.

pub mod field_reads;
pub mod init;
pub mod int;
mod library;
mod link_down;
mod load;
mod nics;
mod paths;
mod program;
pub mod properties;
pub mod rollout;
pub mod settings;
mod snapshot;
pub mod write;

use std::rc::Rc;

pub use self::library::readable_programs;
pub use self::load::{load_bare_topology, load_topology};
pub use self::nics::Nics;
pub use self::paths::{Input, PROJECT_FILE, PathKind};
pub use self::program::{Program, Setup, stem};
pub use self::properties::switch_names;
pub use self::settings::{Format, Overrides, Settings, Target};
use crate::backend::Rollout;
use crate::monitor::Monitor;
use crate::network::entries::Places;
use crate::network::topology::{Endpoint, Topology};
use crate::network::values::Values;
use crate::place::Mode;
use crate::scenario::{self, Absent, Names, Scenario};
use crate::source::{Context, Diagnostic, Loader, Reported, all};
use crate::{p4, packet};

#[derive(Clone)]
pub struct Project {
    pub settings: Settings,
    pub topology: Topology,
    pub values: Values,
    pub monitors: Vec<Monitor>,
    /// For each property, what the user has asked for.
    pub rollout: Vec<Option<Rollout>>,
    /// The programs of the checked switches, each once.
    pub programs: Vec<Rc<Program>>,
    /// By position in the topology. Absent for an L2 device, or where no program is given.
    pub setups: Vec<Option<Setup>>,
    pub nics: Nics,
    /// By position in the topology, where the entries were written.
    pub places: Rc<[Places]>,
}

impl Project {
    /// Refuses a project in which some checked switch has nothing to run.
    pub fn require_programs(&self, cx: &mut Context) -> Result<(), Reported> {
        let mut switches = self.topology.switches.iter().zip(&self.setups);
        let Some((switch, _)) =
            switches.find(|(switch, setup)| switch.is_linked() && setup.is_none())
        else {
            return Ok(());
        };
        let title = match self.programs.is_empty() {
            true => "no forwarding program is given".to_owned(),
            false => format!("`{}` has no forwarding program", switch.name),
        };
        Err(cx.error(Diagnostic::error(title).hint("name one with `--p4`, or `p4` in tpc.toml")))
    }

    /// Refuses a project in which no host can send a packet.
    pub fn require_network(&self, cx: &mut Context) -> Result<(), Reported> {
        let mut unknown = self.topology.switches.iter().filter(|it| it.program.is_none());
        if let Some(span) = unknown.find_map(|switch| switch.speaks_int) {
            let error = Diagnostic::error("a switch that speaks INT needs a `program` to be run");
            let hint = "give it one, or take this key out so that tpc's transit role stands in";
            return Err(cx.error(error.at(span, "").hint(hint)));
        }
        let error = match &self.settings.topology {
            None => Diagnostic::error("no topology is given")
                .hint("name one with `--topology`, or `topology` in tpc.toml"),
            Some(input) if self.topology.hosts.is_empty() || self.topology.links.is_empty() => {
                let path = input.path.display();
                Diagnostic::error(format!(
                    "`{path}` needs hosts and links before packets can be sent"
                ))
            }
            Some(_) => return Ok(()),
        };
        Err(cx.error(error))
    }

    pub fn scenarios(
        &self,
        cx: &mut Context,
        loader: &dyn Loader,
        absent: Absent,
    ) -> Result<Vec<Scenario>, Reported> {
        let properties: Vec<&str> = self.monitors.iter().map(|it| it.name.as_str()).collect();
        let programs = &self.first_programs();
        let names = Names { topology: &self.topology, properties: &properties, programs, absent };
        let files = all(self.settings.scenarios.iter().map(|input| {
            let file = cx.load(loader, &input.path, input.named_at)?;
            scenario::parse(cx, file, names)
        }));
        Ok(files?.concat())
    }

    /// The longest path that is planned for, before any entries are looked at.
    pub fn max_hops(&self) -> u32 {
        self.settings.max_hops.unwrap_or_else(|| self.topology.default_max_hops())
    }

    /// By host, the program that parses what it sends. Behind an L2 device, that is the project's first.
    pub fn first_programs(&self) -> Vec<Option<&p4::typed::Program>> {
        let mut programs = vec![None; self.topology.hosts.len()];
        let usual = self.programs.first().map(|it| &it.parsed.program);
        // In reverse, so that a host with several links keeps its first.
        for link in self.topology.links.iter().rev() {
            if let [Endpoint::Host(host), Endpoint::Switch(switch, _)]
            | [Endpoint::Switch(switch, _), Endpoint::Host(host)] = link.ends
            {
                programs[host] = self.program_on(switch).or(usual);
            }
        }
        programs
    }

    pub fn program_on(&self, switch: usize) -> Option<&p4::typed::Program> {
        self.setups[switch].as_ref().map(|it| &it.program.parsed.program)
    }

    /// A few words about a frame that `host` sends.
    pub fn describe(&self, host: usize, frame: &[u8]) -> String {
        packet::describe(frame, self.first_programs()[host])
    }

    /// The mode in which a scenario runs. None if the user has asked for the other one.
    pub fn mode_for(&self, scenario: &Scenario) -> Option<Mode> {
        let wanted = match scenario.mode {
            None => return Some(self.settings.mode),
            Some(scenario::Mode::Hop) => Mode::Hop,
            Some(scenario::Mode::Edge) => Mode::Edge,
        };
        [Mode::Auto, wanted].contains(&self.settings.mode).then_some(wanted)
    }
}
