//! A decision diagram for each gate that is asked about.
//!
//! A gate that is opaque, or whose diagram takes too long, stands in as a variable of its own. A
//! diagram then admits more than its gate does, never less.

mod values;

use rustc_hash::FxHashMap;

use super::bdd::Bdds;
use super::nodes::{Edge, FALSE, TRUE};
use super::{Bit, Gate, Logic};

const FRONT_VARIABLES: u32 = 64;
const FEW_SENDERS: usize = 64;
const PACKET_BYTES: usize = 1 << 16;
const BEHIND_PACKET: u32 = FRONT_VARIABLES + 8 * PACKET_BYTES as u32;
/// What one operation may take, before any table adds to it.
const LEAST_STEPS: u64 = 1 << 18;
const STEPS_PER_ROW: u64 = 64;
/// Nodes that are no longer wanted are first freed at this many.
const FIRST_COLLECTION: usize = (1 << 23) - (1 << 19);
/// Under two gibibytes.
const MAX_NODES: usize = (1 << 26) - (1 << 22);

/// Where an input stands in the order of variables.
#[derive(Debug, Clone, Copy)]
pub enum Position {
    /// Where the packet comes from. Ahead of the packet, each host has its own copy of the headers' tests, and
    /// behind it each has a copy of the tables. It goes where that costs less.
    Sender,
    Byte(usize),
    /// Behind the packet, and behind every input that has been asked about before it.
    Back,
}

#[derive(Clone, Copy, Default)]
struct Diagram {
    edge: Edge,
    is_built: bool,
    is_exact: bool,
    /// Whether it would come out otherwise if it were built again.
    is_lasting: bool,
    /// How often it has been used since nodes were last freed.
    uses: u8,
}

/// What a diagram says of its gate.
pub enum Hint {
    Never,
    Perhaps,
    /// It holds with these input gates set, or else may if the diagram is not exact.
    With {
        ones: Vec<usize>,
        is_exact: bool,
    },
}

pub struct Diagrams {
    bdds: Bdds,
    by_gate: Box<[Diagram]>,
    first_variables: FxHashMap<u32, u32>,
    gates_by_variable: FxHashMap<u32, usize>,
    next_variable: u32,
    /// Of the largest table.
    rows: usize,
    is_front_free: bool,
    collect_at: usize,
    /// How many nodes were left when they were last freed.
    kept: usize,
    waiting: Vec<usize>,
    /// Of all operations so far.
    pub steps: u64,
}

impl Diagrams {
    pub fn new() -> Diagrams {
        Diagrams {
            bdds: Bdds::new(),
            by_gate: Box::default(),
            first_variables: FxHashMap::default(),
            gates_by_variable: FxHashMap::default(),
            next_variable: BEHIND_PACKET,
            rows: 0,
            is_front_free: true,
            collect_at: FIRST_COLLECTION,
            kept: 0,
            waiting: Vec::new(),
            steps: 0,
        }
    }

    pub fn allow_for_rows(&mut self, rows: usize) {
        self.rows = self.rows.max(rows);
    }

    fn max_steps(&self) -> u64 {
        LEAST_STEPS + STEPS_PER_ROW * self.rows as u64
    }

    pub fn is_nearly_full(&self) -> bool {
        self.kept > MAX_NODES / 2
    }

    pub fn is_never(&mut self, logic: &Logic, bit: Bit) -> bool {
        self.make_room(logic);
        let node = logic.node(bit.gate());
        let is_new = !self.by_gate[bit.gate()].is_built && !node.is_opaque;
        let (Gate::And(a, b), true) = (node.gate, is_new && !bit.is_negated()) else {
            return self.build(logic, bit) && self.edge(bit) == FALSE;
        };
        // Most such questions are asked once, and their diagrams never used.
        if !(self.build(logic, a) && self.build(logic, b)) {
            return false;
        }
        let (a, b) = (self.edge(a), self.edge(b));
        let (meet, steps) = self.bdds.meet(a, b, self.max_steps());
        self.spend(logic, steps);
        if meet == Some(false) {
            self.by_gate[bit.gate()] = Diagram::of(FALSE, true);
        }
        meet == Some(false)
    }

    pub fn hint(&mut self, logic: &Logic, bit: Bit) -> Hint {
        self.make_room(logic);
        if !self.build(logic, bit) {
            return Hint::Perhaps;
        }
        let (mut edge, mut ones) = (self.edge(bit), Vec::new());
        if edge == FALSE {
            return Hint::Never;
        }
        while edge != TRUE {
            let (variable, (high, low)) = self.bdds.top(edge);
            ones.extend(self.gates_by_variable.get(&variable).filter(|_| low == FALSE));
            edge = if low == FALSE { high } else { low };
        }
        Hint::With { ones, is_exact: self.by_gate[bit.gate()].is_exact }
    }

    fn spend(&mut self, logic: &Logic, steps: u64) {
        self.steps += steps;
        logic.watch.spend(steps + 1);
    }

    /// Equal diagrams have one edge, until nodes are next freed. Also says whether it is exact.
    pub fn identity(&mut self, logic: &Logic, bit: Bit) -> Option<(Edge, bool)> {
        self.make_room(logic);
        self.build(logic, bit).then(|| (self.edge(bit), self.by_gate[bit.gate()].is_exact))
    }

    fn edge(&mut self, bit: Bit) -> Edge {
        let diagram = &mut self.by_gate[bit.gate()];
        diagram.uses += (diagram.uses < u8::MAX) as u8;
        diagram.edge ^ (bit.0 & 1)
    }

    /// A diagram that was used only once has gone into another, and can be built again.
    fn make_room(&mut self, logic: &Logic) {
        if self.by_gate.len() < logic.gate_count() {
            let mut by_gate = std::mem::take(&mut self.by_gate).into_vec();
            by_gate.resize(logic.gate_count() / 2 * 3 + 64, Diagram::default());
            self.by_gate = by_gate.into();
        }
        if self.bdds.node_count() < self.collect_at {
            return;
        }
        for diagram in &mut self.by_gate {
            diagram.is_built &= diagram.is_lasting || diagram.uses != 1;
            diagram.uses = 0;
        }
        let built = self.by_gate.iter_mut().filter(|it| it.is_built);
        self.bdds.keep_only(built.map(|it| &mut it.edge));
        self.kept = self.bdds.node_count();
        if 2 * self.kept > self.collect_at {
            self.collect_at = (2 * self.collect_at).min(MAX_NODES);
        }
        logic.is_full.set(logic.is_full.get() || self.kept > MAX_NODES / 4 * 3);
    }

    /// False once time or room has run out.
    fn build(&mut self, logic: &Logic, root: Bit) -> bool {
        let mut at = root.gate();
        self.waiting.clear();
        loop {
            if !self.by_gate[at].is_built {
                if let Some(operand) = self.lacking(logic, at) {
                    self.waiting.push(at);
                    at = operand;
                    continue;
                }
                logic.is_full.set(logic.is_full.get() || self.bdds.node_count() > MAX_NODES);
                if logic.is_stopped() {
                    return false;
                }
                self.by_gate[at] = self.diagram(logic, at);
            }
            let Some(next) = self.waiting.pop() else { return true };
            at = next;
        }
    }

    /// An operand that has no diagram yet.
    fn lacking(&self, logic: &Logic, at: usize) -> Option<usize> {
        let node = logic.node(at);
        let (a, b, c) = match node.gate {
            _ if node.is_opaque => return None,
            Gate::False | Gate::Input { .. } => return None,
            Gate::And(a, b) | Gate::Xor(a, b) => (a.gate(), b.gate(), b.gate()),
            Gate::Choice(c, a, b) => (c.gate(), a.gate(), b.gate()),
        };
        match () {
            () if !self.by_gate[a].is_built => Some(a),
            () if !self.by_gate[b].is_built => Some(b),
            () if !self.by_gate[c].is_built => Some(c),
            () => None,
        }
    }

    fn diagram(&mut self, logic: &Logic, at: usize) -> Diagram {
        let node = logic.node(at);
        let (c, a, b) = match node.gate {
            _ if node.is_opaque => return self.stand_in(),
            Gate::False => return Diagram::of(FALSE, true),
            Gate::Input { input, bit } => return self.input(logic, at, input, bit),
            Gate::And(a, b) => (a, b, Bit::FALSE),
            Gate::Xor(a, b) => (a, !b, b),
            Gate::Choice(c, a, b) => (c, a, b),
        };
        let is_exact = |bit: Bit| bit == Bit::FALSE || self.by_gate[bit.gate()].is_exact;
        let is_exact = is_exact(c) && is_exact(a) && is_exact(b);
        let (c, a, b) = (self.edge(c), self.edge(a), self.edge(b));
        let (edge, steps) = self.bdds.either(c, a, b, self.max_steps());
        self.spend(logic, steps);
        match edge {
            // A constant holds whatever the stand-ins are.
            Some(edge) => Diagram::of(edge, is_exact || edge <= TRUE),
            None => self.stand_in(),
        }
    }

    fn stand_in(&mut self) -> Diagram {
        let variable = self.spare_variables(1);
        Diagram { is_lasting: true, ..Diagram::of(self.bdds.variable(variable), false) }
    }

    fn input(&mut self, logic: &Logic, gate: usize, input: u32, bit: u32) -> Diagram {
        let described = &logic.inputs.borrow()[input as usize];
        let width = described.bits.len() as u32;
        let first = match (described.position, self.first_variables.get(&input)) {
            (_, Some(&first)) => first,
            (Position::Sender, _)
                if self.is_front_free && 1 << width <= self.rows.max(FEW_SENDERS) / 2 =>
            {
                self.is_front_free = false;
                0
            }
            (Position::Byte(byte), _) if byte < PACKET_BYTES => FRONT_VARIABLES + 8 * byte as u32,
            (_, None) => self.spare_variables(width),
        };
        self.first_variables.insert(input, first);
        let variable = first + width - 1 - bit;
        self.gates_by_variable.insert(variable, gate);
        Diagram::of(self.bdds.variable(variable), true)
    }

    fn spare_variables(&mut self, count: u32) -> u32 {
        self.next_variable += count;
        self.next_variable - count
    }
}

impl Diagram {
    fn of(edge: Edge, is_exact: bool) -> Diagram {
        Diagram { edge, is_built: true, is_exact, is_lasting: edge <= TRUE, uses: 0 }
    }
}
