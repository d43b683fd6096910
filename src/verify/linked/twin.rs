//! What the linked network has made of one copy of the unlinked network's packets.

use super::frames::Form;
use crate::verify::Frame;
use crate::verify::logic::{Bit, Logic, Sweeper, Word};
use crate::verify::property::Trace;

#[derive(Clone)]
pub struct Twin {
    pub(super) traces: Vec<Trace>,
    /// The same copy in the linked network. A packet that is in no form has been dropped there.
    pub(super) forms: Vec<Form>,
    /// The unlinked frame that the last switch sent.
    pub(super) plain: Frame,
    pub(super) marks: Marks,
}

/// Each is the packets to which something has happened so far.
#[derive(Clone)]
pub(super) struct Marks {
    /// By event: the property has fired it, and the checker has reported it.
    pub fired: Word,
    pub reported: Word,
    /// By property: the checker rejected them where the property would have, had that hop been the last.
    pub foreseen: Word,
    /// They cannot be judged, and so are a fault. Those that are `barred` must not leave.
    pub faulted: Bit,
    pub barred: Bit,
    pub from_controller: Bit,
    pub past_last_hop: Bit,
    pub left_out: Bit,
    /// A meter has held a report back. Only an induction needs the mark, as it forgets the meters' colours.
    pub held_back: Bit,
}

/// Gives the property and the linked program the same gates for the same arithmetic, on one departure.
pub struct Aligner<'l> {
    logic: &'l Logic,
    sweeper: Sweeper<'l>,
    departing: Bit,
    /// Those of its packets that both networks still judge, and whether it has others.
    pub usual: Bit,
    has_others: bool,
}

/// Adds to a mark.
pub fn add(logic: &Logic, mark: &mut Bit, packets: Bit) {
    if packets != Bit::FALSE && logic.may(packets) {
        *mark = logic.or(*mark, packets);
    }
}

impl Twin {
    pub(super) fn align(&mut self, aligner: &mut Aligner) {
        let Marks { fired, reported, foreseen, .. } = &mut self.marks;
        for mark in [fired, reported, foreseen].into_iter().flatten() {
            // Marks are joined where paths meet, so each must name its packets.
            if !aligner.logic.is_plain(*mark) {
                *mark = aligner.logic.and(aligner.departing, aligner.bit(*mark));
            }
        }
        self.traces.iter_mut().flat_map(Trace::bits_mut).for_each(|bit| *bit = aligner.bit(*bit));
    }
}

impl Marks {
    pub fn bits_mut(&mut self) -> impl Iterator<Item = &mut Bit> {
        let Marks {
            fired,
            reported,
            foreseen,
            faulted,
            barred,
            from_controller,
            past_last_hop,
            left_out,
            held_back,
        } = self;
        let words = [fired, reported, foreseen].into_iter().flatten();
        words.chain([faulted, barred, from_controller, past_last_hop, left_out, held_back])
    }

    pub fn join(&mut self, logic: &Logic, mut other: Marks) {
        self.bits_mut()
            .zip(other.bits_mut())
            .for_each(|(ours, theirs)| *ours = logic.or(*ours, *theirs));
    }
}

impl<'l> Aligner<'l> {
    pub fn new(logic: &'l Logic, departing: Bit, is_usual: Bit) -> Self {
        let has_others = logic.may(logic.and(departing, !is_usual));
        let usual = if has_others { logic.and(departing, is_usual) } else { departing };
        Aligner { logic, sweeper: logic.sweeper(usual), departing, usual, has_others }
    }

    /// It equals `bit` for the departure's packets.
    pub fn bit(&mut self, bit: Bit) -> Bit {
        match self.logic.is_plain(bit) {
            true => bit,
            false if self.has_others => self.logic.either(self.usual, self.sweeper.sweep(bit), bit),
            false => self.sweeper.sweep(bit),
        }
    }

    /// The same for those that both networks still judge.
    pub fn usual_word(&mut self, word: &[Bit]) -> Word {
        word.iter().map(|&bit| self.sweeper.sweep(bit)).collect()
    }

    /// The bits that `linked` shares with the unlinked frame stay as they are.
    pub fn frame(&mut self, linked: &Frame, plain: &Frame) -> Frame {
        let shared = rustc_hash::FxHashSet::from_iter(plain.head.iter());
        let head =
            linked.head.iter().map(|bit| if shared.contains(bit) { *bit } else { self.bit(*bit) });
        Frame { head: head.collect(), ..linked.clone() }
    }
}
