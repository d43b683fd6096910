//! Finding where the ingress parser gets past the chip's own headers and reaches the frame.

use std::collections::{BTreeMap, HashMap};

use crate::arch::core_library::PacketMethod;
use crate::arch::tna;
use crate::arch::tna::Chip;
use crate::backend::edit::{Obstacle, statements, states, successors};
use crate::p4::typed::{
    BlockId, Call, Callee, Expr, Loc, Next, Node, Program, Stmt, StmtKind, Transition, call_in,
};

const INTRINSIC_BITS: u32 = 64;

/// The statement after which the frame starts.
#[derive(Clone, Copy)]
pub struct FrameStart<'a> {
    pub block: BlockId,
    pub after: &'a Stmt,
}

/// One for each way to the frame, in the outermost parser that sees its start.
pub fn find(
    program: &Program,
    parser: BlockId,
    chip: Chip,
) -> Result<Vec<FrameStart<'_>>, Obstacle> {
    let port_bits = 8 * chip.port_metadata_bytes() as u32;
    let mut walk =
        Walk { program, port_bits, start: INTRINSIC_BITS + port_bits, found: BTreeMap::new() };
    match walk.parser(parser, 0)?.iter().all(|end| end.bits >= walk.start) && !walk.found.is_empty()
    {
        true => Ok(walk.found.into_values().map(|it| postponed(program, it)).collect()),
        false => Err(Obstacle {
            reason: "this parser can end before the frame starts; it must take the intrinsic and the port metadata",
            loc: program[parser].parameter_list.loc,
        }),
    }
}

/// The last statement before the frame is read. The chip cannot copy from a header once the parser
/// has gone a varying distance past it.
pub fn postponed<'a>(program: &'a Program, mut start: FrameStart<'a>) -> FrameStart<'a> {
    let (states, first) = (states(program, start.block), start.after.loc);
    let mut current =
        states.iter().find(|state| statements(state).iter().any(|it| it.loc == first));
    while let Some(state) = current {
        let all = statements(state);
        let passed = all.iter().position(|it| it.loc == first).map_or(0, |at| at + 1);
        for &stmt in &all[passed..] {
            if !packet_calls(|f| stmt.visit(&mut |node| f(node))).is_empty() {
                return start;
            }
            start.after = stmt;
        }
        let ways_to = |next| states.iter().flat_map(successors).filter(|&it| it == next).count();
        current = match state.transition {
            Transition::Direct(next @ Next::State(at)) if at > 0 && ways_to(next) == 1 => {
                Some(&states[at])
            }
            _ => None,
        };
    }
    start
}

/// The calls in `node` that read the packet, or that run a parser.
pub fn packet_calls<'a>(visit: impl FnOnce(&mut dyn FnMut(Node<'a>))) -> Vec<(&'a Expr, &'a Call)> {
    let mut calls = Vec::new();
    visit(&mut |node| {
        let Node::Expr(expr) = node else { return };
        let reads = |call: &&Call| match &call.callee {
            Callee::Method { .. } => matches!(
                PacketMethod::of(call),
                Some(
                    PacketMethod::Extract { .. }
                        | PacketMethod::Advance { .. }
                        | PacketMethod::Lookahead
                )
            ),
            Callee::Function(name) => {
                matches!(
                    tna::Function::decode(name, &call.arguments),
                    Some(tna::Function::PortMetadataUnpack)
                )
            }
            callee => matches!(callee, Callee::Block(_)),
        };
        calls.extend(call_in(expr).filter(reads).map(|call| (expr, call)));
    });
    calls
}

/// How far a parser has come.
#[derive(Clone, Copy, PartialEq)]
struct Progress {
    bits: u32,
    has_read_frame: bool,
}

struct Walk<'a> {
    program: &'a Program,
    port_bits: u32,
    start: u32,
    found: BTreeMap<Loc, FrameStart<'a>>,
}

fn unclear(loc: Loc) -> Obstacle {
    Obstacle { reason: "here it is not clear where the frame starts", loc }
}

impl<'a> Walk<'a> {
    /// The ways in which `block` can accept.
    fn parser(&mut self, block: BlockId, bits: u32) -> Result<Vec<Progress>, Obstacle> {
        let states = states(self.program, block);
        let mut pending = vec![(Next::State(0), Progress { bits, has_read_frame: false })];
        let (mut entered, mut ends) = (HashMap::<usize, Vec<Progress>>::new(), Vec::new());
        while let Some((next, mut now)) = pending.pop() {
            let Next::State(index) = next else {
                ends.extend((next == Next::Accept).then_some(now));
                continue;
            };
            let (state, earlier) = (&states[index], entered.entry(index).or_default());
            if earlier.iter().any(|it| it.bits != now.bits) {
                return Err(unclear(state.loc));
            } else if earlier.contains(&now) {
                continue;
            }
            earlier.push(now);
            for stmt in statements(state) {
                now = self.statement(block, stmt, now)?;
            }
            match &state.transition {
                Transition::Direct(next) => pending.push((*next, now)),
                Transition::Select { keys, cases, .. } => {
                    let calls = packet_calls(|f| {
                        keys.iter().for_each(|key| key.visit(&mut |it| f(Node::Expr(it))))
                    });
                    for (expr, call) in calls {
                        now = self.call(expr, call, now)?;
                    }
                    pending.extend(cases.iter().map(|case| (case.next, now)));
                }
            }
        }
        Ok(ends)
    }

    fn statement(
        &mut self,
        block: BlockId,
        stmt: &'a Stmt,
        before: Progress,
    ) -> Result<Progress, Obstacle> {
        let mut now = before;
        for (expr, call) in packet_calls(|f| stmt.visit(&mut |node| f(node))) {
            if now.bits < self.start && matches!(stmt.kind, StmtKind::If { .. }) {
                return Err(unclear(stmt.loc));
            }
            let inner = self.found.clone();
            now = self.call(expr, call, now)?;
            if before.bits < self.start && now.bits == self.start && !now.has_read_frame {
                self.found = inner;
                self.found.insert(stmt.loc, FrameStart { block, after: stmt });
            }
        }
        Ok(now)
    }

    fn call(&mut self, expr: &Expr, call: &Call, now: Progress) -> Result<Progress, Obstacle> {
        if now.bits == self.start {
            return Ok(Progress { has_read_frame: true, ..now });
        }
        let program = self.program;
        let (bits, moves) = match (&call.callee, &call.arguments[..]) {
            (Callee::Block(inner), _) => {
                let ends = self.parser(*inner, now.bits)?;
                let has_read_frame = ends.iter().any(|end| end.has_read_frame);
                let first = *ends.first().ok_or(unclear(expr.loc))?;
                let is_agreed = ends.iter().all(|end| end.bits == first.bits);
                return is_agreed
                    .then_some(Progress { has_read_frame, ..first })
                    .ok_or(unclear(expr.loc));
            }
            (Callee::Function(_), _) => (Some(self.port_bits), true),
            (_, []) => (program.bit_width(expr.ty), false),
            (_, [only]) if program.record(only.value.ty).is_some() => {
                (program.bit_width(only.value.ty), true)
            }
            (_, [only]) => (only.value.as_u64().and_then(|bits| bits.try_into().ok()), true),
            _ => (None, true),
        };
        match bits.and_then(|bits| now.bits.checked_add(bits)).filter(|&end| end <= self.start) {
            Some(end) => Ok(Progress { bits: if moves { end } else { now.bits }, ..now }),
            None => Err(unclear(expr.loc)),
        }
    }
}
