//! Holding a case to the table of faults, where its network is not the settled one that it was built for.

use fastrand::Rng;
use tpc::backend::Rollout;
use tpc::backend::policy::Fault;
use tpc::monitor::{Evaluation, Monitor};
use tpc::network::entries::Command;
use tpc::network::topology::Endpoint;
use tpc::place::{MaxHops, Mode};
use tpc::report::{Kind, Value};
use tpc::sim::Network;
use tpc::source::Context;

use super::hosts::Hosts;
use super::judge::{Failure, Run, Tally, checked, require};
use super::linked::{CPU_PORT, Compiler, Linked, Observation, UNLISTED_PORT};
use super::programs;
use crate::support::generate::Case;
use crate::support::generate::network::{HOSTS, Packet, SWITCHES};
use crate::support::generate::reference::{self, Reference};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Seam {
    WipedSwitch,
    ForeignBuild,
    ToUnlistedPort,
    FromUnlistedPort,
    ControllersPacket,
    Recirculation,
    Clones,
    LongPaths,
    MildRollouts,
    /// Only with INT, since all other cases send frames that are not IP anyway.
    FrameKinds,
}

const SEAMS: [Seam; 10] = [
    Seam::WipedSwitch,
    Seam::ForeignBuild,
    Seam::ToUnlistedPort,
    Seam::FromUnlistedPort,
    Seam::ControllersPacket,
    Seam::Recirculation,
    Seam::Clones,
    Seam::LongPaths,
    Seam::MildRollouts,
    Seam::FrameKinds,
];

/// Other builds, from no state to a stamp of two bytes. None of their statements ever fires.
const OTHERS: [&str; 5] = [
    "check { if (ingress_port == 99) report; }",
    "bit<7> n; telemetry { n += (bit<7>) egress_port; } check { if (n == 5 && ingress_port == 99) report; }",
    "bit<16> id = %hdr.ipv4.id; check { if (id == 77) report; }",
    "bit<32> a = %hdr.ipv4.src; check { if (a == 77) report; }",
    "bit<32> a = %hdr.ipv4.src; bit<16> b = %hdr.ipv4.id; bit<16> c = %hdr.ports.dst;
     check { if (a == 77 || b == 77 || c == 77) report; }",
];

impl Seam {
    /// Those that a target's cases go through, in turn.
    pub fn all(case: &Case, hosts: Option<Hosts>) -> Vec<Seam> {
        let is_possible = |seam: &Seam| match seam {
            Seam::FrameKinds => case.uses_int,
            // `tpc` refuses a hand-off from a Tofino that mirrors in egress.
            Seam::Clones => !case.on_tofino || hosts.is_none(),
            _ => true,
        };
        SEAMS.into_iter().filter(is_possible).collect()
    }

    /// What a property may not read, since the evaluator knows nothing of the second pass or the copy.
    fn excludes(self) -> &'static [&'static str] {
        match self {
            Seam::Recirculation => &["packet_length", "standard_metadata"],
            Seam::Clones => &["packet_length", "standard_metadata", "sensor b"],
            _ => &[],
        }
    }
}

pub fn case(
    case: &Case,
    seed: u64,
    hosts: Option<Hosts>,
    tally: &mut Tally,
) -> Result<(), Failure> {
    let all = Seam::all(case, hosts);
    let is_fit = |seam: &Seam| {
        let mut words = seam.excludes().iter();
        words.all(|word| case.properties.iter().all(|it| !it.source.contains(word)))
    };
    let turn = seed as usize % all.len();
    let seam = all.iter().copied().cycle().skip(turn).find(is_fit).expect("some exclude nothing");
    let mut random = Rng::with_seed(seed);
    let mode = if case.uses_int || random.bool() { Mode::Edge } else { Mode::Hop };
    let mut edits = match seam {
        Seam::Recirculation => programs::recirculating(case.on_tofino),
        Seam::Clones => programs::cloning(case.on_tofino),
        _ => Vec::new(),
    };
    if !case.uses_int && seed % 3 == 2 {
        edits.extend(programs::WRAPPING);
    }
    let (cx, monitors) = checked(case)?;
    let mut compiler = Compiler::new(case, hosts, checked(case)?.0, &edits)?;
    let rollouts = match seam {
        Seam::Recirculation | Seam::Clones | Seam::LongPaths => &[Rollout::Enforce][..],
        Seam::MildRollouts => &[Rollout::Monitor, Rollout::Off],
        _ => &[Rollout::Enforce, [Rollout::Monitor, Rollout::Off][random.usize(..2)]],
    };
    if seam == Seam::LongPaths {
        compiler.max_hops = MaxHops::Default(case.max_hops);
    }
    for &rollout in rollouts {
        compiler.rollout = rollout;
        let linked = match compiler.link(&monitors, mode)? {
            Some(linked) => Some((linked, mode)),
            None if case.uses_int => None,
            None => compiler.link(&monitors, Mode::Hop)?.map(|it| (it, Mode::Hop)),
        };
        let Some((mut linked, mode)) = linked else { return Ok(()) };
        let run = |copies| Run { case, monitors: &monitors, sources: &cx.sources, mode, copies };
        let fails_closed =
            rollout == Rollout::Enforce && monitors.iter().any(reference::can_reject);
        let mut table = Table { case, monitors: &monitors, rollout, fails_closed, packets: 0 };
        let outcome = match seam {
            Seam::Recirculation | Seam::LongPaths => table.as_usual(&run(1), &linked),
            Seam::Clones => {
                let sessions =
                    [1, 2].map(|port| Command::MirrorToPort { session: port.into(), port });
                linked
                    .switches
                    .iter_mut()
                    .for_each(|(_, commands)| commands.extend(sessions.clone()));
                table.as_usual(&run(2), &linked)
            }
            Seam::WipedSwitch => table.wiped_switch(linked, random.usize(..SWITCHES)),
            Seam::ForeignBuild => table.foreign_build(linked, hosts, &mut random),
            Seam::ToUnlistedPort => table.leaving_by_unlisted_port(&linked),
            Seam::FromUnlistedPort => table.arriving_by_unlisted_port(&linked),
            Seam::ControllersPacket => table.controllers_packet(&linked),
            Seam::MildRollouts => table.mild_rollout(&linked),
            Seam::FrameKinds => table.frame_kinds(&linked),
        };
        outcome
            .map_err(|it| Failure { kind: format!("{seam:?}, {rollout:?}: {}", it.kind), ..it })?;
        *tally.at_seams.entry(format!("{seam:?}")).or_default() += table.packets;
    }
    Ok(())
}

struct Table<'a> {
    case: &'a Case,
    monitors: &'a [Monitor],
    rollout: Rollout,
    fails_closed: bool,
    /// How many have met the seam.
    packets: usize,
}

fn is_transit(switch: usize) -> bool {
    HOSTS.iter().all(|(leaf, _)| *leaf != switch)
}

fn is_whole(packet: &Packet, seen: &Observation) -> bool {
    packet.to.map(|host| (host, packet.frame(packet.steps.len()))).as_slice() == seen.delivered
}

impl<'a> Table<'a> {
    fn deliverable(&self) -> impl Iterator<Item = &'a Packet> + use<'a> {
        self.case.packets.iter().filter(|packet| packet.to.is_some())
    }

    fn hold(
        &mut self,
        packet: &Packet,
        seen: &Observation,
        expectation: impl FnOnce(&Self) -> Result<(), &'static str>,
    ) -> Result<(), Failure> {
        self.packets += 1;
        expectation(self).map_err(|problem| Failure::at(problem, packet, &[], seen))
    }

    /// A packet that cannot be judged is dropped if the network fails closed, and else arrives whole.
    /// `is_noticed` says whether its fault was, which a `reject` on an earlier switch can forestall.
    fn unjudged(
        &self,
        packet: &Packet,
        seen: &Observation,
        is_noticed: bool,
    ) -> Result<(), &'static str> {
        if self.fails_closed {
            require(seen.delivered.is_empty(), "a packet that was not judged is delivered")?;
            return require(is_noticed || seen.is_reported_dropped, "a packet is dropped silently");
        }
        require(is_whole(packet, seen), "a packet is lost or damaged")?;
        require(is_noticed, "the fault goes unnoticed")
    }

    fn as_usual(&mut self, run: &Run, linked: &Linked) -> Result<(), Failure> {
        self.packets += self.case.packets.len();
        run.all_packets(linked, &mut Tally::default())
    }

    fn wiped_switch(&mut self, mut linked: Linked, wiped: usize) -> Result<(), Failure> {
        linked.switches[wiped].1.clear();
        let count = |network: &Network| {
            let (switch, index) =
                (network.switch(wiped).unwrap(), Fault::Unconfigured.index() as u32);
            let counters =
                ["tpc_ingress.tpc_faults", "tpc_fired"].map(|it| switch.counter(it, index));
            counters.into_iter().flatten().next().unwrap().packets
        };
        let mut network = linked.network();
        for packet in
            self.deliverable().filter(|it| it.steps.iter().any(|step| step.switch == wiped))
        {
            let before = count(&network);
            let seen = linked.send(&mut network, packet)?;
            self.hold(packet, &seen, |table| {
                table.unjudged(packet, &seen, count(&network) > before)
            })?;
        }
        Ok(())
    }

    /// The other build is on one switch, where it enforces nothing.
    fn foreign_build(
        &mut self,
        mut linked: Linked,
        hosts: Option<Hosts>,
        random: &mut Rng,
    ) -> Result<(), Failure> {
        let mut cx = Context::default();
        let monitor =
            reference::monitor(&mut cx, "other", OTHERS[random.usize(..OTHERS.len())]).unwrap();
        let mut compiler =
            Compiler::new(self.case, hosts.filter(|_| !self.case.uses_int), cx, &[])?;
        // The programs for INT have no Ethernet header first, and Tofino's has it in a parser of its own.
        let takes_tag = !self.case.uses_int && !self.case.on_tofino;
        (compiler.uses_int, compiler.uses_prefix) = (false, !takes_tag || random.bool());
        compiler.previous = Some(linked.manifest.clone());
        let mut other = compiler.link(&[monitor], Mode::Hop)?.expect("the other build is small");
        let odd = random.usize(..if self.case.uses_int { 3 } else { SWITCHES });
        linked.switches[odd] = other.switches.swap_remove(odd);
        linked.layouts.extend(other.layouts);
        let mut network = linked.network();
        for packet in self.deliverable() {
            let visits: Vec<bool> = packet.steps.iter().map(|step| step.switch == odd).collect();
            // A build without INT cannot know the port that marks it.
            let meets_int = self.case.uses_int && visits[1..].contains(&true);
            if !visits.contains(&true) || visits.len() == 1 || meets_int {
                continue;
            }
            let seen = linked.send(&mut network, packet)?;
            let is_noticed = seen.has(Kind::Foreign);
            // Where it ends at the other build, that build's rollout has the last word.
            let ends_there = visits.iter().position(|&it| it) == Some(visits.len() - 1);
            self.hold(packet, &seen, |table| match ends_there && table.fails_closed {
                true => require(
                    seen.is_reported_dropped || is_noticed && is_whole(packet, &seen),
                    "a packet is damaged, or lost silently",
                ),
                false => table.unjudged(packet, &seen, is_noticed),
            })?;
        }
        Ok(())
    }

    fn leaving_by_unlisted_port(&mut self, linked: &Linked) -> Result<(), Failure> {
        let mut network = linked.network();
        for packet in &self.case.packets {
            let Some(at) = packet.steps.iter().position(|step| is_transit(step.switch)) else {
                continue;
            };
            let mut packet = packet.clone();
            packet.steps.truncate(at + 1);
            packet.steps[at].egress_port = UNLISTED_PORT;
            let seen = linked.send(&mut network, &packet)?;
            self.hold(&packet, &seen, |table| match table.fails_closed {
                true => require(
                    seen.escaped.is_empty() && seen.is_reported_dropped,
                    "a packet leaves, or is dropped silently",
                ),
                false => require(
                    seen.escaped == [packet.frame(at + 1)] && seen.has(Kind::Unconfigured),
                    "a packet is lost, damaged or not reported",
                ),
            })?;
        }
        Ok(())
    }

    fn arriving_by_unlisted_port(&mut self, linked: &Linked) -> Result<(), Failure> {
        let mut network = linked.network();
        for packet in self.deliverable() {
            let Some(at) = packet.steps.iter().position(|step| is_transit(step.switch)) else {
                continue;
            };
            let mut packet = packet.clone();
            packet.steps.drain(..at);
            let from = Endpoint::Switch(packet.steps[0].switch, UNLISTED_PORT);
            let seen = linked.send_as(&mut network, &packet, from, &linked.outer(&packet))?;
            self.hold(&packet, &seen, |table| {
                table.unjudged(&packet, &seen, seen.has(Kind::Unconfigured))
            })?;
        }
        Ok(())
    }

    fn controllers_packet(&mut self, linked: &Linked) -> Result<(), Failure> {
        let mut network = linked.network();
        for (packet, skipped) in self.deliverable().zip((0..3).cycle()) {
            let mut packet = packet.clone();
            packet.steps.drain(..skipped.min(packet.steps.len() - 1));
            let from = Endpoint::Switch(packet.steps[0].switch, CPU_PORT);
            let seen = linked.send_as(&mut network, &packet, from, &linked.outer(&packet))?;
            self.hold(&packet, &seen, |_| {
                require(is_whole(&packet, &seen) && seen.fired.is_empty(), "it is not exempt")
            })?;
        }
        Ok(())
    }

    /// Nothing is lost, `monitor` shows all that `enforce` would drop, and no path shown is made up.
    fn mild_rollout(&mut self, linked: &Linked) -> Result<(), Failure> {
        for packet in self.deliverable() {
            let expected: Vec<(&Monitor, Evaluation)> =
                Reference::new(self.case, self.monitors).send(packet);
            let seen = linked.send(&mut linked.network(), packet)?;
            let path: Vec<Value> = packet
                .steps
                .iter()
                .map(|it| Value::Switch {
                    id: self.case.network.ids[it.switch],
                    name: format!("s{}", it.switch + 1),
                })
                .collect();
            self.hold(packet, &seen, |table| {
                require(is_whole(packet, &seen) && !seen.is_reported_dropped, "a packet is lost or damaged")?;
                if table.rollout == Rollout::Off {
                    return require(seen.fired.is_empty(), "a property that is off fires");
                }
                let mut paths = seen.fired.iter().filter_map(|fired| fired.values.get("path"));
                let was_taken = |shown: &Value| matches!(shown, Value::List(ids) if !ids.is_empty() && path.starts_with(ids));
                require(paths.all(was_taken), "a report shows a path that the packet did not take")?;
                let would_drop = expected.iter().any(reference::drops);
                let is_shown = [Kind::Reject, Kind::Overflow, Kind::Unknown].into_iter().any(|it| seen.has(it));
                require(is_shown || !would_drop, "a violator is not shown")?;
                let is_long = packet.steps.len() > linked.max_hops as usize;
                require(would_drop || is_long || !seen.has(Kind::Reject), "a good packet is called a violator")
            })?;
        }
        Ok(())
    }

    /// Frames that cannot take a stack. The first two kinds are exempt by name.
    fn frame_kinds(&mut self, linked: &Linked) -> Result<(), Failure> {
        let kinds: [(usize, &[u8]); 8] = [
            (12, &[0x08, 0x06]),
            (12, &[0x81, 0, 0, 1, 0, 99]),
            (12, &[0x88, 0x47]),
            (12, &[0x81, 0, 0, 1, 0x81, 0, 0, 1, 0x81, 0, 0, 1, 0x08, 0x06]),
            // A later fragment, an IP length of zero, one that leaves no room, and a short IP header.
            (20, &[0, 9]),
            (16, &[0, 0]),
            (16, &[0xFF, 0xF0]),
            (14, &[0x44]),
        ];
        let mut network = linked.network();
        let crossing = self.deliverable().filter(|packet| packet.steps.len() > 1);
        for (packet, (kind, (at, bytes))) in crossing.zip(kinds.into_iter().enumerate().cycle()) {
            let mut outer = linked.outer(packet);
            outer[at..at + bytes.len()].copy_from_slice(bytes);
            let seen = linked.send_as(&mut network, packet, Endpoint::Host(packet.from), &outer)?;
            self.hold(packet, &seen, |table| match kind {
                0 | 1 => {
                    require(is_whole(packet, &seen) && seen.fired.is_empty(), "it is not exempt")
                }
                _ => table.unjudged(packet, &seen, seen.has(Kind::Untracked)),
            })?;
        }
        Ok(())
    }
}
