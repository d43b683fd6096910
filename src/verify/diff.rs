//! The packets that two networks treat differently: at other hosts, with other bytes, or in a loop.

use std::collections::BTreeMap;
use std::ops::Range;

use super::logic::{Bit, Solution, Word, number, resize};
use super::switch::Model;
use super::walk::{End, Ending, Net, Walk};
use super::{Frame, World};
use crate::p4::typed::TypeId;

/// One network, and what it does with the packets.
pub struct Side<'a> {
    pub net: &'a Net<'a>,
    pub walk: Walk<()>,
}

/// What becomes of one packet.
pub struct Outcome<'a> {
    /// Each host that receives a copy, with its bytes.
    pub deliveries: Vec<(&'a str, Vec<u8>)>,
    /// Whether it reaches no host, and goes round a loop.
    pub loops: bool,
}

pub struct Comparison<'a> {
    world: &'a World,
    pub sides: [Side<'a>; 2],
    ignored: &'a [String],
    pub differs: Bit,
    /// What the networks do, apart from the bytes: the count of copies at each host, and the loops.
    features: Word,
}

/// The type of the header that `path` names or lies in, and the path's bits in that. A Tofino's
/// ingress and egress may each have a type of their own.
pub fn bits_of(model: &Model, path: &str) -> Vec<(TypeId, Range<usize>)> {
    let code = model.code();
    let found = model.roots_of(path).into_iter().filter_map(|root| {
        let steps = code.steps_to(root, path).filter(|_| !path.ends_with(')'))?;
        let header = steps.iter().position(|&(_, ty)| code.is_header(ty))?;
        let start = steps[header..].windows(2).map(|pair| {
            code.parts(pair[0].1)[..pair[1].0].iter().map(|&ty| code.fixed_bits(ty)).sum::<usize>()
        });
        let start: usize = start.sum();
        Some((steps[header].1, start..start + code.fixed_bits(steps.last()?.1)))
    });
    found.collect()
}

impl<'a> Side<'a> {
    fn deliveries(&self) -> impl Iterator<Item = (&'a str, &Ending<()>, &Frame)> {
        self.walk.endings.iter().filter_map(|ending| match (ending.end, &ending.sent) {
            (End::Host(host), Some((_, frame))) => {
                Some((&self.net.topology.hosts[host].name[..], ending, frame))
            }
            _ => None,
        })
    }

    pub fn loops(&self, world: &World) -> Bit {
        world.logic.and(self.walk.looping, !self.walk.delivered(world))
    }

    /// The packets that are delivered cut short, whose bytes are not compared.
    pub fn truncated(&self, world: &World) -> Bit {
        world
            .logic
            .any(self.deliveries().map(|(_, it, _)| world.logic.and(it.when, it.is_truncated)))
    }

    pub fn outcome(&self, world: &World, solution: &Solution) -> Outcome<'a> {
        let taken =
            self.deliveries().filter(|(_, ending, _)| solution.holds(&world.logic, ending.when));
        let mut deliveries: Vec<_> =
            taken.map(|(host, _, frame)| (host, frame.bytes(world, solution))).collect();
        deliveries.sort();
        Outcome { deliveries, loops: solution.holds(&world.logic, self.loops(world)) }
    }

    /// The program that last wrote the frame, as far as an L2 device lets that be known.
    fn model(&self, ending: &Ending<()>) -> Option<&'a Model<'a>> {
        let switches = &self.net.switches;
        Some(switches[ending.switch].or(switches.iter().find_map(|it| *it))?.0)
    }

    /// Each field that was emitted: its header's type and its name, and its bits in the frame.
    fn fields(&self, ending: &Ending<()>, frame: &Frame) -> Vec<(String, Range<usize>)> {
        let Some(model) = self.model(ending) else { return Vec::new() };
        let (code, mut fields) = (model.code(), Vec::new());
        let within =
            |root| code.headers(root).into_iter().map(move |(steps, ty)| (root, steps, ty));
        let headers = Vec::from_iter(model.header_structs().into_iter().flat_map(within));
        for &(ty, mut start) in frame.headers.iter() {
            let Some(&(root, ref steps, _)) = headers.iter().find(|it| it.2 == ty) else {
                continue;
            };
            for (at, field) in code.parts(ty).into_iter().enumerate() {
                let (name, width) =
                    (code.spell(root, &[&steps[..], &[at]].concat()), code.fixed_bits(field));
                fields.push((format!("hdr{name}"), start..start + width));
                start += width;
            }
        }
        fields
    }
}

impl<'a> Comparison<'a> {
    pub fn new(world: &'a World, sides: [Side<'a>; 2], ignored: &'a [String]) -> Comparison<'a> {
        let mut comparison =
            Comparison { world, sides, ignored, differs: Bit::FALSE, features: Word::new() };
        (comparison.differs, comparison.features) = comparison.compare();
        comparison
    }

    fn compare(&self) -> (Bit, Word) {
        let logic = &self.world.logic;
        let mut by_host = BTreeMap::<&str, [Vec<_>; 2]>::new();
        for (at, side) in self.sides.iter().enumerate() {
            for (host, ending, frame) in side.deliveries() {
                by_host.entry(host).or_default()[at].push((ending, frame));
            }
        }
        let mut features = self.sides.each_ref().map(|side| side.loops(self.world)).to_vec();
        let mut differences = vec![logic.xor(features[0], features[1])];
        for [ours, theirs] in by_host.values().take_while(|_| !logic.is_stopped()) {
            let mut counts = [ours, theirs].map(|copies| self.count(copies.iter().map(|it| it.0)));
            let width = counts[0].len().max(counts[1].len());
            counts = counts.map(|count| resize(&count, width, false));
            differences.push(!logic.equal(&counts[0], &counts[1]));
            features.extend(counts.concat());
            let mut matched = [vec![Bit::FALSE; ours.len()], vec![Bit::FALSE; theirs.len()]];
            for (i, a) in ours.iter().enumerate() {
                for (j, b) in theirs
                    .iter()
                    .enumerate()
                    .filter(|(_, b)| logic.may(logic.and(a.0.when, b.0.when)))
                {
                    let is_same = self.same_bytes([*a, *b]);
                    matched[0][i] = logic.or(matched[0][i], logic.and(b.0.when, is_same));
                    matched[1][j] = logic.or(matched[1][j], logic.and(a.0.when, is_same));
                }
            }
            let copies = ours.iter().chain(theirs).zip(matched.concat());
            differences
                .extend(copies.map(|((ending, _), matched)| logic.and(ending.when, !matched)));
        }
        (logic.any(differences), features)
    }

    /// Of endings with one lineage, no packet has two.
    fn count<'e>(&self, endings: impl Iterator<Item = &'e Ending<()>>) -> Word {
        let (logic, mut copies) = (&self.world.logic, BTreeMap::<_, Word>::new());
        endings.for_each(|ending| copies.entry(&ending.lineage).or_default().push(ending.when));
        let width = crate::bits::width_for(copies.len() as u128) as usize;
        let each = copies.into_values().map(|whens| resize(&[logic.any(whens)], width, false));
        each.fold(number(0u8, width), |count, one| logic.sum(&count, &one))
    }

    /// The bits of two frames of one length, with ignored fields cleared. Nothing if their lengths differ.
    fn compared(&self, copies: [(&Ending<()>, &Frame); 2]) -> Option<[Word; 2]> {
        let [(_, a), (_, b)] = copies;
        if a.head_bytes() + b.tail != b.head_bytes() + a.tail {
            return None;
        }
        let mut wires = [a, b].map(|it| it.wire(self.world, 0..a.head_bytes().max(b.head_bytes())));
        for (side, (ending, frame)) in self.sides.iter().zip(copies) {
            let Some(model) = side.model(ending) else { continue };
            for (header, bits) in self.ignored.iter().flat_map(|it| bits_of(model, it)) {
                for (_, start) in frame.headers.iter().filter(|(ty, _)| *ty == header) {
                    let fields = wires
                        .iter_mut()
                        .map(|it| it.iter_mut().skip(start + bits.start).take(bits.len()));
                    fields.flatten().for_each(|bit| *bit = Bit::FALSE);
                }
            }
        }
        Some(wires)
    }

    fn same_bytes(&self, copies: [(&Ending<()>, &Frame); 2]) -> Bit {
        let logic = &self.world.logic;
        self.compared(copies).map_or(Bit::FALSE, |[a, b]| logic.equal(&a, &b))
    }

    /// The packets that differ as this solution's does.
    pub fn alike(&self, solution: &Solution) -> Bit {
        let logic = &self.world.logic;
        let features =
            self.features.iter().map(|&it| if solution.holds(logic, it) { it } else { !it });
        logic.and(self.differs, logic.all(features))
    }

    /// What differs in the frames that a host gets from both networks.
    pub fn changed_fields(&self, solution: &Solution) -> Vec<String> {
        let holds = |bit| solution.holds(&self.world.logic, bit);
        let taken = |at: usize| self.sides[at].deliveries().filter(|it| holds(it.1.when));
        let mut names = Vec::new();
        for (host, ending, frame) in taken(0) {
            let Some((_, other, other_frame)) = taken(1).find(|it| it.0 == host) else { continue };
            let Some([a, b]) = self.compared([(ending, frame), (other, other_frame)]) else {
                names.push("the length".to_owned());
                continue;
            };
            let fields = self.sides[0].fields(ending, frame);
            names.extend((0..a.len()).filter(|&at| holds(a[at]) != holds(b[at])).map(|at| {
                let field = fields.iter().find(|(_, bits)| bits.contains(&at));
                field.map_or(format!("byte {}", at / 8), |(name, _)| name.clone())
            }));
        }
        indexmap::IndexSet::<_>::from_iter(names).into_iter().collect()
    }
}
