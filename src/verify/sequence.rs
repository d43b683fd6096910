//! Short runs of packets that bring a fresh network to a state in which the last one violates.
//!
//! A walk has one packet, and leaves open what it reads from registers and sensors. Here its gates
//! are copied once for each packet, and every read is tied to the writes that come before it.

use rustc_hash::FxHashSet;

use super::failures::LinkId;
use super::logic::{Answer, Bit, Copier, Solution, Solver, Word, number, resize};
use super::walk::Sender;
use super::{Frame, Idle, SoftConstraints, SymbolicInputs, Unknown};

/// The most packets of a sequence.
pub const MAX_PACKETS: usize = 4;
/// What the search for sequences of one length may cost, as a `Watch` counts.
const WORK: u64 = 40_000_000;

/// Some packets read or write a cell of a register or a sensor.
#[derive(Clone)]
pub struct Access {
    pub switch: usize,
    /// That of the unknowns which stand for its cells.
    pub object: String,
    pub when: Bit,
    pub index: Word,
    pub value: Word,
    /// For a read, what the cell holds on a switch that has just started.
    pub start: Option<Word>,
}

pub struct Sequence {
    /// In order, each with its sender's choice.
    pub packets: Vec<(usize, Vec<u8>)>,
    pub failed: Vec<LinkId>,
}

pub struct SequenceSearch<'s> {
    pub symbolic: &'s SymbolicInputs,
    pub sender: &'s Sender,
    /// The packets that may be sent.
    pub sent: Bit,
    /// Those of one object are in each packet's order.
    pub accesses: Vec<&'s Access>,
    /// Makes one packet plain.
    pub prefer: &'s dyn Fn(&mut SoftConstraints, &Sender),
}

/// The inputs that make up one packet.
struct Packet {
    choice: Word,
    length: Word,
    wire: Word,
}

impl SequenceSearch<'_> {
    /// The shortest that ends with a packet of `when`, if one is found.
    pub fn find(mut self, when: Bit) -> Option<Sequence> {
        let unknowns = self.narrow(when);
        if self.accesses.iter().all(|it| it.start.is_some()) {
            return None;
        }
        (2..=MAX_PACKETS).find_map(|count| {
            let (mut found, mut fixed) = (None, vec![None; count]);
            // A packet is made plain while those before it are still open.
            for turn in (0..count).rev() {
                let Some(better) = self.solve(when, &unknowns, &fixed, turn) else { break };
                fixed[turn] = Some(better.packets[turn].clone());
                found = Some(better);
            }
            found
        })
    }

    /// Keeps the accesses that can bear on `when`, and gives the unknowns behind all of it.
    fn narrow(&mut self, when: Bit) -> Vec<(Unknown, Word)> {
        let (mut roots, mut kept) = (vec![when, self.sent], 0);
        loop {
            let unknowns = self.symbolic.unknowns_behind(roots.iter().copied());
            let names = FxHashSet::from_iter(unknowns.iter().map(|it| &it.0.name[..]));
            let is_read = |access: &&Access| names.contains(&access.object[..]);
            if unknowns.len() == std::mem::replace(&mut kept, unknowns.len()) {
                self.accesses.retain(is_read);
                return unknowns;
            }
            for access in self.accesses.iter().copied().filter(is_read) {
                roots.extend(access.index.iter().chain(&access.value).chain([&access.when]));
            }
            roots.extend(unknowns.iter().flat_map(|it| self.meaning(&it.0, &it.1)).flatten());
        }
    }

    /// What an unknown is on a fresh network, unless packets can change that.
    fn meaning(&self, unknown: &Unknown, word: &[Bit]) -> Option<Word> {
        match &unknown.idle {
            Idle::Hash { algorithm, data, modulus } => {
                Some(self.symbolic.exact_hash(*algorithm, data, modulus.as_deref(), word.len()))
            }
            Idle::Value(_) if self.accesses.iter().any(|it| it.object == unknown.name) => None,
            Idle::Value(value) => Some(resize(value, word.len(), false)),
            Idle::Any => None,
        }
    }

    /// A sequence with the packets that are `fixed`, in which the one at `turn` is plain.
    fn solve(
        &self,
        when: Bit,
        unknowns: &[(Unknown, Word)],
        fixed: &[Option<(usize, Vec<u8>)>],
        turn: usize,
    ) -> Option<Sequence> {
        let source = self.symbolic;
        let target = &SymbolicInputs::new(Solver::Sat, &source.logic.watch.within(WORK));
        let (logic, sender) = (&target.logic, self.sender.like(target));
        target.allow_like(source);
        let own = Packet::of(source, self.sender, source.bytes_read());
        let (mut packets, mut writes, mut required) = (Vec::new(), Vec::new(), Vec::new());
        for (at, given) in fixed.iter().enumerate() {
            let mut copier = Copier::new(&source.logic, logic);
            let packet = match given {
                Some((choice, bytes)) => own.constant(*choice, bytes),
                None if at == turn => Packet::of(target, &sender, source.bytes_read()),
                None => own.copied(&mut copier),
            };
            copier.replace(&own.joined(), &packet.joined());
            copier.replace(&source.failure_words().concat(), &target.failure_words().concat());
            for (unknown, word) in unknowns {
                self.meaning(unknown, word).iter().for_each(|it| copier.define(word, it));
            }
            for access in &self.accesses {
                let copy = access.copied(&mut copier);
                match copy.start.is_some() {
                    true => required.push(copy.agrees_with(target, &writes)),
                    false => writes.push(copy),
                }
            }
            required.push(copier.bit(if at + 1 == fixed.len() { when } else { self.sent }));
            packets.push(packet);
        }
        let asked = logic.all(required);
        let Answer::Found(solution) = logic.solve(asked) else { return None };
        let mut preferences = SoftConstraints::new(target, asked, solution);
        preferences.fewest_failures();
        preferences.usual_length();
        (self.prefer)(&mut preferences, &sender);
        let solution = &preferences.solution;
        let packets = packets.iter().zip(fixed).enumerate().map(|(at, (packet, fixed))| {
            let (choice, bytes) = fixed.clone().unwrap_or_else(|| packet.value(target, solution));
            (choice, if at == turn { Frame::default().bytes(target, solution) } else { bytes })
        });
        Some(Sequence { packets: packets.collect(), failed: target.failed_in(solution) })
    }
}

impl Access {
    fn copied(&self, copier: &mut Copier) -> Access {
        Access {
            switch: self.switch,
            object: self.object.clone(),
            when: copier.bit(self.when),
            index: copier.word(&self.index),
            value: copier.word(&self.value),
            start: self.start.as_ref().map(|it| copier.word(it)),
        }
    }

    /// That a read, if it happens, finds what these writes have left.
    fn agrees_with(&self, symbolic: &SymbolicInputs, writes: &[Access]) -> Bit {
        let (logic, width) = (&symbolic.logic, self.value.len());
        let own = writes.iter().filter(|it| it.switch == self.switch && it.object == self.object);
        let held = own.fold(self.start.clone().unwrap_or_default(), |held, write| {
            let is_same = logic.and(write.when, logic.equal(&write.index, &self.index));
            logic.choose(is_same, &resize(&write.value, width, false), &held)
        });
        logic.or(!self.when, logic.equal(&self.value, &held))
    }
}

impl Packet {
    fn of(symbolic: &SymbolicInputs, sender: &Sender, bytes: usize) -> Packet {
        let (choice, length) = (sender.choice.clone(), symbolic.length.clone());
        Packet { choice, length, wire: symbolic.wire(0..bytes) }
    }

    fn joined(&self) -> Word {
        [&self.choice[..], &self.length, &self.wire].concat()
    }

    fn copied(&self, copier: &mut Copier) -> Packet {
        let [choice, length, wire] =
            [&self.choice, &self.length, &self.wire].map(|it| copier.word(it));
        Packet { choice, length, wire }
    }

    fn constant(&self, choice: usize, bytes: &[u8]) -> Packet {
        let bit = |at: usize| bytes.get(at / 8).is_some_and(|it| it << (at % 8) & 0x80 != 0).into();
        Packet {
            choice: number(choice as u64, self.choice.len()),
            length: number(bytes.len() as u64, self.length.len()),
            wire: (0..self.wire.len()).map(bit).collect(),
        }
    }

    fn value(&self, symbolic: &SymbolicInputs, solution: &Solution) -> (usize, Vec<u8>) {
        let logic = &symbolic.logic;
        let byte = |bits: &[Bit]| {
            bits.iter().fold(0, |high, &bit| high << 1 | u8::from(solution.holds(logic, bit)))
        };
        let mut bytes = Vec::from_iter(self.wire.chunks(8).map(byte));
        bytes.resize(solution.count(logic, &self.length), 0);
        (solution.count(logic, &self.choice), bytes)
    }
}
