//! A project as its devices run it: linked programs, read back from their text, and entries.

use std::rc::Rc;

use crate::backend::hosts::HostsBuild;
use crate::backend::stamp::Stamp;
use crate::backend::{Manifest, Rollout, StoredBuild, int};
use crate::network::topology::{Endpoint, Port, Topology};
use crate::operate::{self, State};
use crate::place::Placement;
use crate::project::{Nics, Project, Setup};
use crate::report::Report;
use crate::scenario::{Enforcement, Mode, Scenario};
use crate::source::{Context, Diagnostic, Reported, counted, printable};

#[derive(Clone)]
pub struct Deployment {
    /// Absent where nothing is linked.
    pub manifest: Option<Rc<Manifest>>,
    /// The same, with all else that an upgrade needs of the build.
    pub stored: Option<Rc<StoredBuild>>,
    /// By position in the topology. Absent for an L2 device.
    pub setups: Vec<Option<Setup>>,
    /// Absent if no host has a checker.
    pub hosts: Option<Rc<HostsBuild>>,
    pub nics: Nics,
    /// What the passes printed.
    pub printed: String,
    /// The links that have failed, each by its ends.
    pub down: Vec<[Endpoint; 2]>,
}

impl Deployment {
    /// The forwarding programs alone.
    pub fn unlinked(cx: &mut Context, project: &Project) -> Result<Deployment, Reported> {
        project.require_programs(cx)?;
        let (setups, nics, printed) = (project.setups.clone(), Nics::new(), String::new());
        Ok(Deployment {
            manifest: None,
            stored: None,
            setups,
            hosts: None,
            nics,
            printed,
            down: Vec::new(),
        })
    }

    /// Its id, if a checker is linked.
    pub fn build(&self) -> Option<u32> {
        self.manifest.as_ref().map(|it| it.report.build)
    }

    /// What the checker's objects are to hold on the switch at this position.
    pub fn checker_state(&self, project: &Project, position: usize) -> State {
        let users_own = project.setups[position].as_ref().map_or(0, |setup| setup.commands.len());
        let linked = self.setups[position].iter().flat_map(|setup| &setup.commands[users_own..]);
        let stamps = self.manifest.iter().flat_map(|manifest| operate::stamps(manifest));
        State::after(&linked.cloned().chain(stamps).collect::<Vec<_>>())
    }

    /// Which statements drop packets.
    pub fn enforcement(&self) -> Enforcement {
        let Some(manifest) = &self.manifest else { return Enforcement::default() };
        Enforcement::new(&manifest.report, |property| {
            manifest.properties.get(property).is_some_and(|it| it.rollout == Rollout::Enforce)
        })
    }

    /// With a scenario's changes to entries.
    pub fn planted(
        mut self,
        cx: &mut Context,
        scenario: &Scenario,
    ) -> Result<Deployment, Reported> {
        for (switch, span) in scenario.changed_switches() {
            let Some(setup) = &mut self.setups[switch] else {
                return Err(cx.error(Diagnostic::error("an L2 device has no tables").at(span, "")));
            };
            setup.commands = scenario.plant(cx, switch, &setup.commands, &setup.program.catalog)?;
        }
        Ok(self)
    }

    /// With these links down too, and the switches at their ends told so by `link_down`.
    pub fn with_failures(
        mut self,
        cx: &mut Context,
        project: &Project,
        links: &[[Endpoint; 2]],
    ) -> Result<Deployment, Reported> {
        self.down.extend(links);
        for (switch, setup) in self.setups.iter_mut().enumerate() {
            let ports = ports_of(links, switch);
            if let Some(Setup { program, commands }) = setup.as_mut().filter(|_| !ports.is_empty())
            {
                *commands = project.told_of_failures(cx, switch, commands, program, &ports)?;
            }
        }
        Ok(self)
    }

    /// The ports of a switch whose links have failed.
    pub fn down_ports(&self, switch: usize) -> Vec<Port> {
        ports_of(&self.down, switch)
    }

    /// Each property, and where it is checked.
    pub fn modes(&self) -> Vec<(&str, Mode)> {
        let properties = self.manifest.iter().flat_map(|manifest| &manifest.properties);
        let mode = |placement| if placement == Placement::Hop { Mode::Hop } else { Mode::Edge };
        properties.map(|(name, entry)| (name.as_str(), mode(entry.mode))).collect()
    }

    /// The report in a frame that leaves a switch, if it is one.
    pub fn report_in(
        &self,
        topology: &Topology,
        switch: usize,
        port: Port,
        frame: &[u8],
    ) -> Option<Report> {
        let switch = &topology.switches[switch];
        let manifest =
            self.manifest.as_ref().filter(|_| switch.checked && switch.report_port == port)?;
        manifest.report.decode(frame).ok()
    }

    /// How many bytes of a frame that leaves a switch are telemetry.
    pub fn telemetry_in(&self, frame: &[u8]) -> usize {
        if let Some(setup) = self.manifest.as_ref().and_then(|manifest| manifest.int.as_ref()) {
            return int::wire::find(frame, &setup.domain).map_or(0, |found| found.added());
        }
        let is_marked =
            |manifest: &&Manifest| frame.get(12..14) == Some(&manifest.ether_type.to_be_bytes());
        self.manifest.as_deref().filter(is_marked).map_or(0, |manifest| {
            let exempt = manifest.stamp.and_then(|it| it.as_tag()).map(Stamp::of_controller);
            let own = manifest.stamp.iter().chain(&exempt).find_map(|it| it.bytes_in(frame));
            own.unwrap_or(manifest.telemetry_bytes)
        })
    }

    /// The most that a frame grows on the link to a host with a checker.
    pub fn handed_bytes(&self) -> usize {
        let Some(manifest) = &self.manifest else { return 0 };
        let int = manifest.int.as_ref().map(|_| manifest.telemetry_bytes);
        manifest.hand_off.as_ref().map(|it| it.bytes).or(int).unwrap_or(0)
    }

    /// How many bytes of a frame for a host with a checker are telemetry.
    pub fn handed_in(&self, frame: &[u8]) -> usize {
        let hand_off = self.manifest.as_ref().and_then(|it| it.hand_off.as_ref());
        match self.telemetry_in(frame) {
            0 => 0,
            bytes => hand_off.map_or(bytes, |it| it.bytes),
        }
    }

    /// `slicing (hop), loops (edge): 4 bytes of telemetry (2 for IPv4) on paths of up to 5 switches`.
    pub fn summary(&self) -> Option<String> {
        let manifest = self.manifest.as_ref()?;
        let properties = self.modes().into_iter().map(|(name, mode)| {
            format!("{} ({})", printable(name), if mode == Mode::Hop { "hop" } else { "edge" })
        });
        let handed = manifest.hand_off.as_ref().map(|it| {
            let hosts = counted(manifest.hosts.len(), "checking host");
            format!(", and {} to {hosts}", counted(it.bytes, "byte"))
        });
        let on_ipv4 = manifest.stamp.filter(|it| manifest.int.is_none() && it.of_ipv4().is_some());
        let on_ipv4 = on_ipv4.map(|it| format!(" ({} for IPv4)", it.ipv4_bytes()));
        let when_usual = manifest.tag_bytes.map(|it| format!(" ({it} for usual frames)"));
        Some(format!(
            "{}: {} of {}{} on paths of up to {}{}",
            properties.collect::<Vec<_>>().join(", "),
            counted(manifest.telemetry_bytes, "byte"),
            if manifest.int.is_some() { "INT" } else { "telemetry" },
            on_ipv4.or(when_usual).unwrap_or_default(),
            counted(manifest.max_hops, "switch"),
            handed.unwrap_or_default(),
        ))
    }
}

fn ports_of(links: &[[Endpoint; 2]], switch: usize) -> Vec<Port> {
    Vec::from_iter(links.iter().flatten().filter_map(|end| match *end {
        Endpoint::Switch(at, port) if at == switch => Some(port),
        _ => None,
    }))
}
