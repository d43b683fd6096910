//! Simulated switches that change under packets in flight.
//!
//! Beside them stand whole networks that never change, one for each build. At every hop, a packet must have
//! been treated exactly as one of those treats it: the same frames, byte for byte, the same statements and the
//! same sensors. It must be the same one for the whole path.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use fastrand::Rng;
use tpc::backend::stamp::Stamp;
use tpc::backend::{Side, StoredBuild};
use tpc::driver::build::Deployment;
use tpc::driver::upgrade::Observed;
use tpc::network::entries::Command;
use tpc::network::topology::{Endpoint, Port, Topology};
use tpc::operate::State;
use tpc::project::{Program, Project};
use tpc::report::Kind;
use tpc::sim::{Executable, Switch};

/// No generated sensor has more.
const CELLS: u32 = 16;

pub struct Running {
    switch: Switch,
    build: Option<Rc<StoredBuild>>,
    checker: State,
}

/// The frames that left, and what the reports say.
type Outcome = (Vec<(Port, Vec<u8>)>, Vec<(Kind, Option<String>, Option<String>, bool)>);

impl Running {
    fn process(&mut self, port: Port, frame: &[u8]) -> Outcome {
        let (mut frames, mut fired) = (Vec::new(), Vec::new());
        for (port, frame) in self.switch.process(port, frame).frames {
            match self.build.as_ref().and_then(|it| it.manifest.report.decode(&frame).ok()) {
                Some(report) => fired.extend(
                    report
                        .fired
                        .into_iter()
                        .map(|it| (it.kind, it.property, it.message, report.dropped)),
                ),
                None => frames.push((port, frame)),
            }
        }
        frames.sort();
        (frames, fired)
    }

    /// The side whose telemetry the frame may carry.
    fn side_of(&self, frame: &[u8]) -> Option<&Side> {
        let side = self.build.as_ref()?.sides.first()?;
        (frame.get(12..14)? == side.ether_type.to_be_bytes()).then_some(side)
    }

    /// No switch reads the states behind the mark of a controller's packet.
    fn with_blank_marks(&self, mut outcome: Outcome) -> Outcome {
        for (_, frame) in &mut outcome.0 {
            self.side_of(frame).into_iter().for_each(|side| as_prefix(frame, side.stamp));
            let Some(Side { stamp, encapsulation, .. }) = self.side_of(frame) else { continue };
            let (start, mark) = (14 + stamp.bits as usize / 8, stamp.exempt.to_be_bytes());
            if mark.ends_with(&frame[14..start]) {
                frame[start..14 + stamp.bytes - encapsulation.framing_bytes()].fill(0);
            }
        }
        outcome.0.sort();
        outcome
    }

    /// The registers of each sensor that both have.
    fn shared_sensors(&self, other: &Running) -> Vec<(String, String)> {
        let [own, others] = [self, other].map(|it| it.build.iter().flat_map(|it| &it.sensors));
        let pairs = own.filter_map(|(sensor, name)| {
            Some((name.clone(), others.clone().find(|it| it.0 == *sensor)?.1.clone()))
        });
        pairs.collect()
    }

    fn take_sensors(&mut self, from: &Running) {
        for (register, other) in self.shared_sensors(from) {
            for index in (0..CELLS)
                .filter(|&it| self.switch.register(&register, it).is_some())
                .collect::<Vec<_>>()
            {
                let value = from.switch.register(&other, index).unwrap_or_default();
                self.switch
                    .apply(&Command::RegisterWrite { register: register.clone(), index, value })
                    .unwrap();
            }
        }
    }

    fn has_sensors_of(&self, other: &Running) -> bool {
        let cells = |it: &Running, name: &str| {
            Vec::from_iter((0..CELLS).map(|at| it.switch.register(name, at).unwrap_or_default()))
        };
        self.shared_sensors(other)
            .iter()
            .all(|(own, others)| cells(self, own) == cells(other, others))
    }
}

/// A bridge gives the prefix even to frames that get the tag from their own build.
fn as_prefix(frame: &mut Vec<u8>, prefix: Stamp) {
    let Some(tag) = prefix.as_tag() else { return };
    let start = 14 + tag.bits as usize / 8;
    let forms = [(tag.value, prefix.value), (tag.exempt, prefix.exempt)]
        .map(|it| <[u16; 2]>::from(it).map(u16::to_be_bytes));
    if let Some([_, own]) = forms.into_iter().find(|it| it[0].ends_with(&frame[14..start])) {
        frame[14..start].copy_from_slice(&own[16 - start..]);
        frame.splice(12 + tag.bytes..12 + tag.bytes, frame[..12].to_vec());
    }
    frame[..12].fill(0);
}

/// Compiles each program once.
#[derive(Default)]
pub struct Loader(HashMap<*const Program, (Rc<Program>, Executable)>);

impl Loader {
    pub fn start(&mut self, project: &Project, deployment: &Deployment, at: usize) -> Running {
        let setup = deployment.setups[at].as_ref().unwrap();
        let compile = || {
            (Rc::clone(&setup.program), Executable::compile(&setup.program.parsed.program).unwrap())
        };
        let mut switch =
            Switch::new(&self.0.entry(Rc::as_ptr(&setup.program)).or_insert_with(compile).1);
        setup.commands.iter().for_each(|command| switch.apply(command).unwrap());
        // A real switch also lists its empty tables.
        let mut checker = deployment.checker_state(project, at);
        for table in deployment.stored.iter().flat_map(|it| it.tables.values()).flatten() {
            checker.tables.entry(table.name.clone()).or_default();
        }
        Running { switch, build: deployment.stored.clone(), checker }
    }
}

struct Flight {
    switch: usize,
    port: Port,
    frame: Vec<u8>,
    /// The builds that would have done all that has been done to it. Absent if any may take it.
    builds: Option<Vec<usize>>,
    /// It has been outside some build's network, by a link that the first project lacks. While it has
    /// no telemetry, nothing tells a switch what the one before has done.
    is_stray: bool,
}

pub struct Network {
    pub live: Vec<Running>,
    pub builds: Vec<Vec<Running>>,
    links: HashMap<(usize, Port), (usize, Port)>,
    flights: Vec<Flight>,
    /// How many packets have ended as each build alone would end them.
    pub told_apart: [usize; 3],
}

impl Network {
    pub fn new(topology: &Topology, live: Vec<Running>, builds: Vec<Vec<Running>>) -> Network {
        let links = topology.links.iter().filter_map(|link| match link.ends {
            [Endpoint::Switch(a, from), Endpoint::Switch(b, to)] => {
                Some([((a, from), (b, to)), ((b, to), (a, from))])
            }
            _ => None,
        });
        Network {
            live,
            builds,
            links: links.flatten().collect(),
            flights: Vec::new(),
            told_apart: [0; 3],
        }
    }

    pub fn observe(&self) -> BTreeMap<usize, Observed> {
        let observed = |it: &Running| Observed {
            build: it.build.clone(),
            state: Some(it.checker.clone()),
            schema: None,
        };
        self.live.iter().map(observed).enumerate().collect()
    }

    pub fn replace(&mut self, at: usize, mut next: Running) {
        next.take_sensors(&self.live[at]);
        self.live[at] = next;
    }

    pub fn inject(&mut self, switch: usize, port: Port, frame: Vec<u8>) {
        self.flights.push(Flight { switch, port, frame, builds: None, is_stray: false });
    }

    /// Takes some packets one hop further.
    pub fn stir(&mut self, random: &mut Rng, hops: usize) -> Result<(), String> {
        for _ in 0..hops {
            if !self.flights.is_empty() {
                let flight = self.flights.swap_remove(random.usize(..self.flights.len()));
                self.hop(flight)?;
            }
        }
        Ok(())
    }

    /// Takes a new packet all the way, while the others stand still.
    pub fn pass(&mut self, switch: usize, port: Port, frame: Vec<u8>) -> Result<(), String> {
        let others = std::mem::take(&mut self.flights);
        self.inject(switch, port, frame);
        self.drain()?;
        self.flights = others;
        Ok(())
    }

    pub fn drain(&mut self) -> Result<(), String> {
        while let Some(flight) = self.flights.pop() {
            self.hop(flight)?;
        }
        Ok(())
    }

    /// Whether the first build checks other switches, and not this one.
    fn is_new(&self, switch: usize) -> bool {
        let first = &self.builds[0];
        first[switch].build.is_none() && first.iter().any(|it| it.build.is_some())
    }

    fn hop(&mut self, flight: Flight) -> Result<(), String> {
        let Flight { switch, port, frame, builds, is_stray } = flight;
        // Builds with one stamp differ only in their rollouts, which change a switch at a time.
        let stamp = |it: usize| Some(self.builds[it][0].build.as_ref()?.sides[0].stamp);
        let is_alike = |a, b| a == b || stamp(a).is_some() && stamp(a) == stamp(b);
        let may_take = |&own: &usize| {
            builds.as_ref().is_none_or(|all| all.iter().any(|&it| is_alike(it, own)))
        };
        let mut builds = Vec::from_iter((0..self.builds.len()).filter(may_take));
        let live = &mut self.live[switch];
        builds.iter().for_each(|&it| self.builds[it][switch].take_sensors(live));
        let (outcome, mut expected) = (live.process(port, &frame), Vec::new());
        builds.retain(|&it| {
            let model = &mut self.builds[it][switch];
            let own = model.process(port, &frame);
            expected.push((it, model.with_blank_marks(own)));
            let found = model.with_blank_marks(outcome.clone());
            expected.last().is_some_and(|it| it.1 == found) && model.has_sensors_of(live)
        });
        if builds.is_empty() {
            return Err(format!(
                "switch {switch}, port {port}: {frame:02x?}\ngives {outcome:02x?}\nand not {expected:02x?}"
            ));
        }
        let onward = outcome.0.into_iter().filter_map(|(port, frame)| {
            let &(next, port) = self.links.get(&(switch, port))?;
            let mut models = builds.iter().map(|&it| &self.builds[it][switch]);
            let is_bare = models.clone().all(|it| it.side_of(&frame).is_none());
            let has_left = models.all(|it| it.build.is_some()) || self.is_new(switch);
            let is_stray = is_bare && (is_stray || has_left);
            let builds = (!is_stray).then(|| builds.clone());
            Some(Flight { switch: next, port, frame, builds, is_stray })
        });
        let (onward, before) = (Vec::from_iter(onward), self.flights.len());
        self.flights.extend(onward);
        if let (true, &[only]) = (self.flights.len() == before, &builds[..]) {
            self.told_apart[only] += 1;
        }
        Ok(())
    }
}
