//! The ways through a Tofino, as the simulator has them.

mod externs;
mod fields;
mod gress;
mod model;
mod registers;
mod sums;

use std::ops::ControlFlow;
use std::rc::Rc;

use self::gress::wire;
pub use self::model::Model;
use self::model::{Field, Gress, Progress};
use super::execute::{Executor, Journal, Merge, PARSER_ERROR, Path, Run};
use super::logic::{Bit, Word, number};
use super::snapshot::Snapshot;
use super::switch::{Arrival, Copies, Drop, Fate, Options, PORT_BITS, Sink, Visit, Wiring};
use super::{Frame, Unknown, World};
use crate::arch::tna::{DROPS, DROPS_CPU_COPY, DROPS_MIRROR, FCS_BYTES, Intrinsic};
use crate::network::topology::Port;

/// The ways on from a pass, each of which has its own epoch and, if it makes copies, lineage.
#[derive(Clone, Copy)]
enum Way {
    Egress,
    Ingress,
    GroupA,
    GroupB,
    Cpu,
    IngressMirror,
    EgressMirror,
}

/// What the traffic manager holds.
struct Packet {
    frame: Frame,
    /// What egress is told: that of the frame that arrived, whatever ingress has added.
    length: Word,
    bypasses_egress: bool,
    queue: Word,
    class: Word,
}

/// Where a packet goes from ingress, unless it is resubmitted.
struct Destinations {
    mirror: Option<(Copies, Packet)>,
    cpu: Copies,
    groups: [Option<Copies>; 2],
    port: Option<Word>,
    bypasses_egress: bool,
}

pub struct Switch<'a> {
    pub executor: Executor<'a>,
    model: &'a Model<'a>,
    max_returns: usize,
    cpu_port: Option<Port>,
    recirculating: Vec<Port>,
}

fn for_tm(name: &'static str) -> Field {
    Field(Intrinsic::IngressForTm, name)
}

impl<'a> Switch<'a> {
    pub fn new(
        world: &'a World,
        (model, snapshot): (&'a Model, &'a Snapshot),
        Wiring { cpu_port, is_linked }: Wiring,
        mut options: Options,
    ) -> Self {
        // Egress parses what ingress emits, so that must be known.
        if options.merge == Merge::Everything {
            options.merge = Merge::Shapes;
        }
        let inner = model.chip.recirculation_ports().into_iter();
        Switch {
            executor: options.executor(world, &model.code, snapshot, model),
            model,
            max_returns: options.max_returns,
            cpu_port,
            recirculating: inner.filter(|&it| cpu_port != Some(it) && !is_linked(it)).collect(),
        }
    }

    pub fn receive(&self, arrival: &Arrival, sink: &mut Sink) -> ControlFlow<()> {
        let mut visit = Visit::new(arrival);
        // Their types are another program's.
        visit.arrival.frame.headers = Rc::default();
        self.ingress(&visit, &Journal::default(), None, sink)
    }

    pub fn parse(&self, arrival: &Arrival) -> Vec<Path> {
        self.parse_ingress(arrival, &Journal::default(), None).1
    }

    /// Also gives what the parser saw. A resubmitted frame has a header in place of the port's metadata.
    fn parse_ingress(
        &self,
        Arrival { when, frame, port, epoch }: &Arrival,
        journal: &Journal,
        resubmitted: Option<&[Bit]>,
    ) -> (Frame, Vec<Path>) {
        let (model, world) = (self.model, self.executor.world);
        let mut before = wire(&model.header(Intrinsic::Ingress, |name, width| match name {
            "resubmit_flag" => vec![resubmitted.is_some().into()],
            "ingress_port" => port.clone(),
            "ingress_mac_tstamp" => world.unknown(Unknown::reading(name, width, *epoch)),
            _ => Word::new(),
        }));
        let bits = before.len() + 8 * model.chip.port_metadata_bytes();
        before.extend(resubmitted.unwrap_or_default());
        before.resize(bits, Bit::FALSE);
        let input = frame.behind(before);
        let entered = self.enter(&model.blank(*when, journal.clone()), Gress::Ingress, port);
        let paths =
            entered.iter().flat_map(|it| self.run_parser(Gress::Ingress, it, (&input, *epoch)));
        let paths = paths.collect();
        (input, paths)
    }

    fn ingress(
        &self,
        visit: &Visit,
        journal: &Journal,
        resubmitted: Option<&[Bit]>,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        let (world, epoch) = (self.executor.world, visit.arrival.epoch);
        let (input, parsed) = self.parse_ingress(&visit.arrival, journal, resubmitted);
        for path in parsed {
            let mut visit = visit.clone();
            // A checker starts afresh on a resubmitted packet.
            if visit.returns == 0 {
                visit.arrived = path.memory[..].into();
            }
            let is_refused = match self.model.pipe(&path.memory, Gress::Ingress).reads_parser_error
            {
                true => Bit::FALSE,
                false => world.logic.any(path.memory[PARSER_ERROR].bits().iter().copied()),
            };
            for (mut path, is_refused) in self.split(path, is_refused) {
                if is_refused {
                    visit.depart(world, path, Fate::Dropped(Drop::Parser), sink)?;
                    continue;
                }
                Progress::PastIngress.record(&mut path.memory);
                for (path, output) in self.run_controls(Gress::Ingress, &path, (&input, epoch)) {
                    self.leave_ingress(
                        &path,
                        (journal, output),
                        &visit,
                        resubmitted.is_some(),
                        sink,
                    )?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// `before` is the journal with which the pass began.
    fn leave_ingress(
        &self,
        from: &Path,
        (before, output): (&Journal, Frame),
        visit: &Visit,
        is_resubmitted: bool,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        let (world, Arrival { frame, epoch, .. }) = (self.executor.world, &visit.arrival);
        let decide = |run: &mut Run| match run.asked(before, false) {
            Some((_, header)) if !self.stops(run, Gress::Ingress, DROPS) => Err(header),
            _ => Ok(self.destinations(run, before, [frame, &output])),
        };
        for (path, decided) in self.executor.explore(from, (frame, *epoch), decide) {
            match decided {
                Ok(to) => self.forward(path, to, output.clone(), visit, sink)?,
                Err(_) if is_resubmitted => {
                    visit.depart(world, path, Fate::Dropped(Drop::Ingress), sink)?;
                }
                Err(header) => {
                    let mut visit = visit.fork(world, None, Way::Ingress as usize);
                    visit.arrival.when = path.when;
                    self.ingress(&visit, &path.journal, Some(&header), sink)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether `drop_ctl` has this bit.
    fn stops(&self, run: &mut Run, gress: Gress, bit: u64) -> bool {
        run.decide(
            self.model.get(run.memory(), gress.for_deparser("drop_ctl"))[bit.ilog2() as usize],
        )
    }

    fn destinations(&self, run: &mut Run, before: &Journal, frames: [&Frame; 2]) -> Destinations {
        let (model, logic) = (self.model, run.logic);
        let is_set =
            |run: &mut Run, name| run.decide(logic.any(model.get(run.memory(), for_tm(name))));
        let goes_on = !self.stops(run, Gress::Ingress, DROPS);
        let written = |run: &mut Run, name| {
            let is_written = goes_on && run.decide(model.is_written(run.memory(), for_tm(name)));
            is_written.then(|| model.get(run.memory(), for_tm(name)))
        };
        let cpu = self.cpu_port.filter(|_| {
            is_set(run, "copy_to_cpu") && !self.stops(run, Gress::Ingress, DROPS_CPU_COPY)
        });
        Destinations {
            mirror: self.mirror(run, Gress::Ingress, before, frames),
            cpu: Vec::from_iter(cpu.map(|port| (number(port, PORT_BITS), None))),
            groups: ["mcast_grp_a", "mcast_grp_b"].map(|name| {
                let group = written(run, name).filter(|_| is_set(run, name))?;
                Some(run.copies(&group))
            }),
            port: written(run, "ucast_egress_port"),
            bypasses_egress: is_set(run, "bypass_egress"),
        }
    }

    /// The copies that a pass's mirror makes of its input or its output.
    fn mirror(
        &self,
        run: &mut Run,
        gress: Gress,
        before: &Journal,
        frames: [&Frame; 2],
    ) -> Option<(Copies, Packet)> {
        let asked = run.asked(before, true).filter(|_| !self.stops(run, gress, DROPS_MIRROR));
        let (session, header) = asked?;
        let copies = run.mirrored(&session)?;
        let of_output = match self.model.get(run.memory(), gress.for_deparser("mirror_io_select"))[..]
        {
            [select] => run.decide(select),
            _ => gress == Gress::Egress,
        };
        let frame = frames[usize::from(of_output)].behind(header);
        let (length, queue, class) = (self.length(&frame), Word::new(), Word::new());
        Some((copies, Packet { frame, length, bypasses_egress: false, queue, class }))
    }

    fn length(&self, frame: &Frame) -> Word {
        let world = self.executor.world;
        world.logic.sum(&frame.length(world), &number(FCS_BYTES, 32))
    }

    fn forward(
        &self,
        path: Path,
        to: Destinations,
        frame: Frame,
        visit: &Visit,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        let world = self.executor.world;
        let [queue, class] =
            ["qid", "ingress_cos"].map(|it| self.model.get(&path.memory, for_tm(it)));
        let (length, bypasses_egress) = (self.length(&visit.arrival.frame), to.bypasses_egress);
        let packet = Packet { frame, length, bypasses_egress, queue, class };
        if let Some((copies, copy)) = &to.mirror {
            self.replicate(&path, (copies, copy), visit, Way::IngressMirror, sink)?;
        }
        self.replicate(&path, (&to.cpu, &packet), visit, Way::Cpu, sink)?;
        for (copies, way) in to.groups.iter().zip([Way::GroupA, Way::GroupB]) {
            copies
                .iter()
                .try_for_each(|it| self.replicate(&path, (it, &packet), visit, way, sink))?;
        }
        let mut groups = to.groups.iter().flatten();
        let reason = match to.port {
            Some(port) => {
                let visit = visit.fork(world, None, Way::Egress as usize);
                return self.egress(&path, (&packet, &port), None, &visit, sink);
            }
            None if groups.clone().next().is_none() => Drop::Ingress,
            None if groups.all(Vec::is_empty) => Drop::EmptyGroup,
            None => return ControlFlow::Continue(()),
        };
        visit.depart(world, path, Fate::Dropped(reason), sink)
    }

    fn replicate(
        &self,
        from: &Path,
        (copies, packet): (&Copies, &Packet),
        visit: &Visit,
        way: Way,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        copies.iter().enumerate().try_for_each(|(at, (port, rid))| {
            let world = self.executor.world;
            let mut visit =
                visit.fork(world, Some(way as usize), way as usize).fork(world, Some(at), at);
            visit.is_judged &= !matches!(way, Way::IngressMirror | Way::EgressMirror);
            let is_first = at == 0 || copies[at - 1].1 != *rid;
            self.egress(from, (packet, port), rid.as_ref().map(|it| (it, is_first)), &visit, sink)
        })
    }

    /// A `replica` is a multicast copy's replication id, and whether it is the first with that id.
    fn egress(
        &self,
        from: &Path,
        (packet, port): (&Packet, &Word),
        replica: Option<(&Word, bool)>,
        visit: &Visit,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        let (model, world, epoch) = (self.model, self.executor.world, visit.arrival.epoch);
        let intrinsic = model.header(Intrinsic::Egress, |name, width| match (name, replica) {
            ("egress_port", _) => port.clone(),
            ("egress_rid", Some((rid, _))) => rid.clone(),
            ("egress_rid_first", Some((_, is_first))) => vec![is_first.into()],
            ("egress_qid", _) => packet.queue.clone(),
            ("egress_cos", _) => packet.class.clone(),
            ("pkt_length", _) => packet.length.clone(),
            _ if ["enq_", "deq_", "app_pool_"].iter().any(|it| name.starts_with(it)) => {
                world.unknown(Unknown::reading(name, width, epoch))
            }
            _ => Word::new(),
        });
        let input = packet.frame.behind(wire(&intrinsic));
        for mut path in self.enter(from, Gress::Egress, port) {
            if packet.bypasses_egress {
                let slot = model.locate(Intrinsic::Egress);
                slot.into_iter().for_each(|(slot, _)| path.memory[slot] = intrinsic.clone());
                Progress::Bypassed.record(&mut path.memory);
                self.transmit(path, (port, &packet.frame), visit, sink)?;
                continue;
            }
            Progress::InEgress.record(&mut path.memory);
            for parsed in self.run_parser(Gress::Egress, &path, (&input, epoch)) {
                for (path, output) in self.run_controls(Gress::Egress, &parsed, (&input, epoch)) {
                    let frames = [&packet.frame, &output];
                    self.leave_egress(&path, (&from.journal, frames), port, visit, sink)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn leave_egress(
        &self,
        from: &Path,
        (before, frames): (&Journal, [&Frame; 2]),
        port: &Word,
        visit: &Visit,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        let (executor, at) = (&self.executor, (frames[0], visit.arrival.epoch));
        let decide = |run: &mut Run| {
            (self.mirror(run, Gress::Egress, before, frames), self.stops(run, Gress::Egress, DROPS))
        };
        for (path, (mirror, is_dropped)) in executor.explore(from, at, decide) {
            let mut again = visit.clone();
            if let Some((copies, copy)) = mirror
                && again.may_return(executor, &path, self.max_returns)
            {
                self.replicate(&path, (&copies, &copy), &again, Way::EgressMirror, sink)?;
            }
            match is_dropped {
                true => visit.depart(executor.world, path, Fate::Dropped(Drop::Egress), sink)?,
                false => self.transmit(path, (port, frames[1]), visit, sink)?,
            }
        }
        ControlFlow::Continue(())
    }

    fn transmit(
        &self,
        from: Path,
        (port, frame): (&Word, &Frame),
        visit: &Visit,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        let (world, logic) = (self.executor.world, &self.executor.world.logic);
        let comes_back = logic.any(self.recirculating.iter().map(|&it| logic.is(port, it)));
        for (path, comes_back) in self.split(from, comes_back) {
            let (port, frame) = (port.clone(), frame.clone());
            if !comes_back {
                let fate = Fate::Sent { port, frame: Some(frame), is_truncated: Bit::FALSE };
                visit.depart(world, path, fate, sink)?;
                continue;
            }
            let mut visit = visit.fork(world, None, Way::Ingress as usize);
            if visit.may_return(&self.executor, &path, self.max_returns) {
                visit.arrival = Arrival { when: path.when, frame, port, ..visit.arrival };
                self.ingress(&visit, &path.journal, None, sink)?;
            }
        }
        ControlFlow::Continue(())
    }
}
