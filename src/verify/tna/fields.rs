//! Reading a property's `%` paths where a linked checker reads them.

use super::model::{Field, Gress, Progress, TnaModel};
use crate::arch::tna::{self, Intrinsic, Moment, Pipeline};
use crate::p4::typed::TypeId;
use crate::verify::execute::{Value, width_of};
use crate::verify::logic::Word;
use crate::verify::{Epoch, Idle, SymbolicInputs, Unknown};

/// A field as one control has it.
struct Side {
    path: String,
    /// The position of the parameter that it starts from, with that one's slot and type.
    root: usize,
    slot: usize,
    ty: TypeId,
    width: usize,
}

impl TnaModel<'_> {
    fn side(&self, pipeline: &Pipeline, gress: Gress, path: &str) -> Option<Side> {
        let (program, [_, control, _]) = (self.code.program, gress.blocks(pipeline));
        let path = tna::native_path(program, pipeline, path);
        let root = tna::root_of(program, control, &path)?;
        let ty = program[program[control].parameters.get(root)?.variable].ty;
        let last = self.code.steps_to(ty, &path)?.last().map_or(ty, |it| it.1);
        let (slot, width) = (self.slots(gress, control)[root], width_of(program, last).max(1));
        Some(Side { path, root, slot, ty, width })
    }

    pub fn roots_of(&self, path: &str) -> Vec<TypeId> {
        let sides = self.pipes.iter().flat_map(|pipe| {
            [Gress::Ingress, Gress::Egress].map(|gress| self.side(&pipe.pipeline, gress, path))
        });
        sides.flatten().map(|side| side.ty).collect()
    }

    /// The queue's depth, and the clock in ingress and in egress, if the packets went through egress.
    pub fn readings(&self, arrived: &[Value], left: &[Value]) -> Option<[Word; 3]> {
        let clock = |memory, gress: Gress| self.get(memory, gress.of_parser("global_tstamp"));
        let depth = self.get(left, Field(Intrinsic::Egress, "deq_qdepth"));
        let readings = [depth, clock(arrived, Gress::Ingress), clock(left, Gress::Egress)];
        (Progress::of(left) == Progress::InEgress).then_some(readings)
    }

    /// A field of egress is unknown for a packet that has not been through egress.
    pub fn read(&self, at: (&SymbolicInputs, Epoch), memory: &[Value], path: &str) -> Option<Word> {
        let [ingress, egress] = [Gress::Ingress, Gress::Egress].map(|gress| {
            let pipe = self.pipe(memory, gress);
            (self.side(&pipe.pipeline, gress, path), &pipe.touches)
        });
        let touches = [&ingress.1[0], &ingress.1[1], &egress.1[2], &egress.1[3]];
        let sides = [&ingress.0, &egress.0].map(|side| {
            let Side { path, root, .. } = side.as_ref()?;
            Some((*root, &path[path.find(['.', '['])?..]))
        });
        let is_of_egress = tna::moments(touches, sides).first() == Some(&Moment::AfterEgress);
        let is_intrinsic =
            |side: &Side| self.locate(Intrinsic::Egress).is_some_and(|it| it.0 == side.slot);
        let side = match (Progress::of(memory), ingress.0, egress.0.filter(|_| is_of_egress)) {
            (Progress::Arrived | Progress::Bypassed, Some(side), _) | (_, Some(side), None) => side,
            (Progress::InEgress, _, Some(side)) => side,
            (Progress::Bypassed, _, Some(side)) if is_intrinsic(&side) => side,
            (_, _, side) => {
                let unknown = Unknown::reading(path, side?.width, at.1);
                return Some(at.0.unknown(Unknown { idle: Idle::Any, ..unknown }));
            }
        };
        self.code.read(&at.0.logic, (&memory[side.slot], side.ty), &side.path)
    }
}
