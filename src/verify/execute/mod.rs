//! Runs a parser or control on symbolic values. Of an architecture it knows only the dialect.
//!
//! A [`Run`] is an ordinary interpreter. At a branch it either runs every side and merges what they
//! leave ([`Run::cases`]), or follows one side ([`Run::choose`]); [`Executor::explore`] then repeats the
//! run for each side that was not followed.

mod branch;
mod call;
mod expression;
mod journal;
mod loops;
mod packet;
mod parser;
mod place;
mod selector;
mod shortcuts;
mod statement;
mod table;
mod value;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::branch::{Decision, Flow};
pub use self::journal::{Journal, Lookup, Note, NotedCall};
pub use self::place::{Leaf, Place};
pub use self::shortcuts::{Shortcuts, Sieve};
pub use self::value::{Value, width_of};
use super::logic::{Bit, Logic, Word};
use super::sequence::Access;
use super::snapshot::Snapshot;
use super::switch::written_externs;
use super::{Epoch, Frame, SymbolicInputs};
use crate::arch::{self, Dialect};
use crate::network::entries::UnreadKind;
use crate::p4::typed::{
    Argument, BlockId, Expr, ExternId, Loc, Program, TableId, TypeId, VariableId,
};
use crate::source::Span;

/// The slot of memory that holds the parser's error, where 0 is none.
pub const PARSER_ERROR: usize = 0;
/// The slot that holds the bytes which `setValid` and `setInvalid` have added, in 32 bits.
pub const GROWTH: usize = 1;

/// Which paths are merged into one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    Nothing,
    /// Those that have parsed the same headers, so that the frame which leaves is known.
    Shapes,
    Everything,
}

/// What the executor needs to know of a program, worked out once.
pub struct Code<'p> {
    pub program: &'p Program,
    pub shortcuts: Shortcuts<'p>,
    dialect: Dialect,
    /// The structs that remember which of their fields have been written.
    flagged: Vec<TypeId>,
    copying: FxHashSet<BlockId>,
    /// The registers that packets may change.
    pub written: FxHashSet<ExternId>,
    zeros: RefCell<Vec<Option<Value>>>,
    header_steps: RefCell<FxHashMap<TypeId, Rc<[Vec<usize>]>>>,
}

impl<'p> Code<'p> {
    pub fn new(program: &'p Program) -> Code<'p> {
        let dialect = Dialect::of(program);
        Code {
            program,
            shortcuts: Shortcuts::default(),
            dialect,
            flagged: match dialect {
                Dialect::Bmv2 => Vec::new(),
                Dialect::Plain => arch::tna::flagged_structs(program),
            },
            copying: arch::applied_in_different_ways(program),
            written: written_externs(program),
            header_steps: RefCell::default(),
            zeros: vec![None; program.types.len()].into(),
        }
    }
}

/// What an architecture adds.
pub trait Externs {
    /// `object` is absent for a function. Gives the result, or nothing if the call is not modelled.
    fn call(
        &self,
        run: &mut Run,
        object: Option<ExternId>,
        name: &str,
        call: (&[Argument], &Expr),
    ) -> Option<Value>;
    /// A table has been looked up, and its action is about to run.
    fn looked_up(&self, _run: &mut Run, _table: TableId, _hit: Bit) {}
    /// Which of `count` members the table's selector picks.
    fn select(&self, run: &mut Run, table: TableId, data: &[Leaf], count: usize) -> Word;
}

/// Packets that were not followed to their end, so that nothing is proved of them.
#[derive(Debug, Clone)]
pub struct Cut {
    pub when: Bit,
    pub reason: String,
    pub span: Option<Span>,
}

/// Some of the packets, at a point between blocks.
#[derive(Clone)]
pub struct Path {
    pub when: Bit,
    /// [`PARSER_ERROR`], [`GROWTH`], then the architecture's own.
    pub memory: Vec<Value>,
    /// How many bytes the parser has consumed. Absent once different counts have been merged.
    pub cursor: Option<usize>,
    pub journal: Journal,
}

pub struct Executor<'a> {
    pub symbolic: &'a SymbolicInputs,
    pub code: &'a Code<'a>,
    pub snapshot: &'a Snapshot,
    pub externs: &'a dyn Externs,
    pub merge: Merge,
    /// Whether to note branches, annotations and suspect reads, which a network's proof does not use.
    pub notes_details: bool,
    /// Whether a parser's loop that is too long to follow ends with anything in what it may write,
    /// and is not cut.
    pub sums_up_loops: Cell<bool>,
    pub cuts: RefCell<Vec<Cut>>,
    /// The reads and writes of registers so far, in order, as if this were the first switch.
    pub accesses: RefCell<Vec<Access>>,
}

#[derive(Clone)]
enum Binding {
    Place(Place),
    Object(ExternId),
}

/// A block, action or function that is running.
#[derive(Default)]
struct Activation {
    returned: Vec<Flow>,
    /// Absent for a block.
    result: Option<Place>,
    /// Arguments to copy back to on `exit`, with their parameters.
    copies_on_exit: Vec<(Place, Place)>,
}

pub struct Run<'a> {
    pub on: &'a Executor<'a>,
    pub program: &'a Program,
    pub logic: &'a Logic,
    pub frame: &'a Frame,
    pub epoch: Epoch,
    /// What its packets did before this run.
    pub earlier: Journal,
    /// What the packets of this run have in common.
    path: Bit,
    /// Which of them are at the present statement.
    guard: Bit,
    memory: Vec<Value>,
    cursor: Option<usize>,
    merges: bool,
    /// How many more states of sub-parsers are followed before the rest of the parser is skipped.
    sub_states: Option<usize>,
    bindings: Vec<(VariableId, Binding)>,
    activations: Vec<Activation>,
    /// For each loop, what has left it by `break` and by `continue`.
    loops: Vec<[Vec<Flow>; 2]>,
    /// What has ended the whole block.
    finished: Vec<Flow>,
    /// How many flows have left the present statement's and not come back.
    away: usize,
    trail: Vec<Decision>,
    decided: usize,
    notes: Vec<(Bit, Note)>,
    accesses: Vec<Access>,
    output: Word,
    emitted: Vec<(TypeId, usize)>,
}

impl<'a> Executor<'a> {
    /// Runs `body` once for each way through it that some packet of `from` may take, depth first.
    pub fn explore<T>(
        &'a self,
        from: &Path,
        (frame, epoch): (&'a Frame, Epoch),
        mut body: impl FnMut(&mut Run<'a>) -> T,
    ) -> impl Iterator<Item = (Path, T)> {
        let mut next = Some(Vec::new());
        std::iter::from_fn(move || {
            loop {
                let trail = next.take().filter(|_| !self.symbolic.logic.is_stopped())?;
                let mut run = Run::new(self, from, (frame, epoch), trail);
                let result = body(&mut run);
                run.settle(run.memory.len());
                next = branch::next_trail(std::mem::take(&mut run.trail));
                if !run.is_dead() {
                    let when = run.logic.and(run.path, run.guard);
                    let narrowed = |it: Access| Access { when: run.logic.and(when, it.when), ..it };
                    self.accesses.borrow_mut().extend(run.accesses.into_iter().map(narrowed));
                    let journal = from.journal.with(when, run.notes);
                    let Run { memory, cursor, .. } = run;
                    return Some((Path { when, memory, cursor, journal }, result));
                }
            }
        })
    }

    pub fn cut(&self, when: Bit, reason: impl Into<String>, loc: Loc) {
        let span = Some(self.code.program.span(loc));
        self.cuts.borrow_mut().push(Cut { when, reason: reason.into(), span });
    }

    /// One path for the packets of all these, which have none in common.
    pub fn merged(&self, mut paths: Vec<Path>) -> Option<Path> {
        if paths.len() <= 1 {
            return paths.pop();
        }
        let logic = &self.symbolic.logic;
        let slots = paths.iter().map(|path| path.memory.len()).min()?;
        let slot = |at: usize| {
            let cases: Vec<_> = paths.iter().map(|path| (path.when, &path.memory[at])).collect();
            Value::select(logic, &cases)
        };
        Some(Path {
            when: logic.any(paths.iter().map(|path| path.when)),
            memory: (0..slots).map(slot).collect(),
            cursor: paths[0].cursor.filter(|&it| paths.iter().all(|path| path.cursor == Some(it))),
            journal: Journal::union(paths.iter().map(|path| &path.journal)),
        })
    }
}

impl<'a> Run<'a> {
    fn new(on: &'a Executor, from: &Path, at: (&'a Frame, Epoch), trail: Vec<Decision>) -> Run<'a> {
        Run {
            on,
            program: on.code.program,
            logic: &on.symbolic.logic,
            frame: at.0,
            epoch: at.1,
            earlier: from.journal.clone(),
            path: from.when,
            guard: Bit::TRUE,
            memory: from.memory.clone(),
            cursor: from.cursor,
            merges: on.merge != Merge::Nothing,
            sub_states: None,
            bindings: Vec::new(),
            activations: Vec::new(),
            loops: Vec::new(),
            finished: Vec::new(),
            away: 0,
            trail,
            decided: 0,
            notes: Vec::new(),
            accesses: Vec::new(),
            output: Word::new(),
            emitted: Vec::new(),
        }
    }

    /// Runs a control of the architecture's, whose parameters are these slots of memory.
    pub fn control(&mut self, block: BlockId, slots: &[usize]) {
        let scope = self.scope();
        self.bind_slots(block, slots);
        self.block_body(block);
        self.settle(scope.0);
        self.close(scope);
    }

    fn bind_slots(&mut self, block: BlockId, slots: &[usize]) {
        let program = self.program;
        let variables = program[block].parameters.iter().map(|parameter| parameter.variable);
        let values = variables.filter(|&variable| !program.is_extern(program[variable].ty));
        for (variable, &slot) in values.zip(slots) {
            self.bind(variable, Place::at(slot, program[variable].ty));
        }
    }

    /// Brings back what has ended the block early.
    fn settle(&mut self, slots: usize) {
        let finished = std::mem::take(&mut self.finished);
        self.rejoin(finished, slots, (Bit::TRUE, 0));
    }

    pub fn memory(&self) -> &[Value] {
        &self.memory
    }

    pub fn slot(&mut self, slot: usize) -> &mut Value {
        &mut self.memory[slot]
    }

    /// The frame that the deparser has made, if the parser's cursor is known.
    pub fn deparsed(&mut self) -> Option<Frame> {
        let (output, emitted) =
            (std::mem::take(&mut self.output), std::mem::take(&mut self.emitted));
        Some(self.frame.rewritten(self.cursor?, output, emitted))
    }

    /// How many bytes the parser has consumed.
    pub fn cursor(&self) -> Option<usize> {
        self.cursor
    }

    pub fn note(&mut self, note: Note) {
        self.note_if(Bit::TRUE, note);
    }

    pub fn note_if(&mut self, condition: Bit, note: Note) {
        let when = self.logic.and(self.guard, condition);
        if when != Bit::FALSE {
            self.notes.push((when, note));
        }
    }

    /// A read if there is a `start`, and else a write.
    pub fn access(
        &mut self,
        condition: Bit,
        register: ExternId,
        index: &[Bit],
        value: &[Bit],
        start: Option<Word>,
    ) {
        let (object, when) =
            (self.program[register].path.clone(), self.logic.and(self.guard, condition));
        if when != Bit::FALSE && !self.on.symbolic.is_idle {
            let (index, value) = (index.to_vec(), value.to_vec());
            self.accesses.push(Access { switch: 0, object, when, index, value, start });
        }
    }

    /// What this run has noted, each with the packets that it concerns.
    pub fn notes(&self) -> &[(Bit, Note)] {
        &self.notes
    }

    /// Gives up on the packets at the present statement.
    pub fn cut(&mut self, reason: impl Into<String>, loc: Loc) {
        if !self.is_dead() {
            self.on.cut(self.logic.and(self.path, self.guard), reason, loc);
            (self.guard, self.away) = (Bit::FALSE, self.away + 1);
        }
    }

    /// Says whether a snapshot lacks this object, and if so leaves these packets' fate unknown.
    pub fn meets_unread(&self, kind: UnreadKind, name: &str) -> bool {
        let Some(why) = self.on.snapshot.why_unread(kind, name) else { return false };
        let when = self.logic.and(self.path, self.guard);
        self.on.cuts.borrow_mut().push(Cut { when, reason: why.to_owned(), span: None });
        true
    }

    /// Follows them no further then, since any path would be a guess.
    pub fn stop_at_unread(&mut self, kind: UnreadKind, name: &str) {
        if !self.is_dead() && self.meets_unread(kind, name) {
            (self.guard, self.away) = (Bit::FALSE, self.away + 1);
        }
    }

    fn scope(&self) -> (usize, usize) {
        (self.memory.len(), self.bindings.len())
    }

    fn close(&mut self, (slots, bindings): (usize, usize)) {
        self.memory.truncate(slots);
        self.bindings.truncate(bindings);
    }

    /// Every variable in scope or in a caller's, the innermost last.
    fn variables(&self) -> Rc<[(VariableId, Value)]> {
        let places = self.bindings.iter().filter_map(|(variable, binding)| match binding {
            Binding::Place(place) => Some((*variable, self.load(place))),
            Binding::Object(_) => None,
        });
        places.collect()
    }
}
