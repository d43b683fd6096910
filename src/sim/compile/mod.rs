//! Compiles the typed form of a program to [`Code`], for any architecture.
//!
//! Every call is inlined, as p4c does it, so that each variable has a fixed slot and a parameter can
//! be another name for its argument.

mod assemble;
mod builtin;
mod call;
mod condition;
mod expression;
pub mod layout;
mod packet;
mod parser;
mod place;
mod statement;
mod table;

use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

use self::layout::Layout;
use self::place::Place;
use super::machine::code::{Code, CoreErrors, Label, Mark, Op, Slot, Test};
use super::machine::table::Tables;
use super::machine::words;
use crate::arch::Dialect;
use crate::p4::typed::{BlockId, ExternId, Loc, Program, TableId, TypeId, VariableId};
use crate::source::Diagnostic;

const MAX_INSTRUCTIONS: usize = 1 << 21;
const MAX_WORDS: usize = 1 << 22;
/// Statements, expressions and the words of whole records, counted each time that they are inlined.
const MAX_STEPS: u64 = 1 << 23;

type Compiling<T> = Result<T, Diagnostic>;

/// A routine or block that is being inlined.
struct Activation {
    /// Where `return` goes.
    end: Label,
    /// Absent for a block.
    result: Option<Place>,
    /// Arguments and the parameters to copy into them, even on `exit`.
    copies_on_exit: Vec<(Place, Place)>,
}

pub struct Compiler<'p> {
    program: &'p Program,
    layout: &'p Layout,
    dialect: Dialect,
    code: Code,
    ops: Vec<Op>,
    entries: Vec<Label>,
    labels: Label,
    constants: FxHashMap<Vec<u64>, Slot>,
    formats: FxHashMap<TypeId, u32>,
    variables: FxHashMap<VariableId, Place>,
    /// The objects that parameters of an extern type stand for.
    objects: FxHashMap<VariableId, ExternId>,
    tables: Tables,
    /// In the order of `tables`.
    table_ids: Vec<TableId>,
    profile_ids: Vec<ExternId>,
    /// The blocks that never share their arguments.
    copying: FxHashSet<BlockId>,
    activations: Vec<Activation>,
    /// Where `break` and `continue` go.
    loops: Vec<(Label, Label)>,
    steps: u64,
    /// What is being compiled, for the message when it grows too large.
    at: Loc,
}

pub struct Compiled {
    pub code: Code,
    /// With the entries that the program gives.
    pub tables: Tables,
    pub table_ids: Vec<TableId>,
}

impl<'p> Compiler<'p> {
    pub fn new(program: &'p Program, layout: &'p Layout, dialect: Dialect) -> Self {
        let error = |name| program.errors.iter().position(|it| it == name).unwrap_or(0) as u64;
        let core_errors = CoreErrors {
            no_match: error("NoMatch"),
            packet_too_short: error("PacketTooShort"),
            stack_out_of_bounds: error("StackOutOfBounds"),
            header_too_short: error("HeaderTooShort"),
            invalid_argument: error("ParserInvalidArgument"),
        };
        Compiler {
            program,
            layout,
            dialect,
            code: Code { errors: program.errors.clone(), core_errors, ..Code::default() },
            ops: Vec::new(),
            entries: Vec::new(),
            labels: 0,
            constants: FxHashMap::default(),
            formats: FxHashMap::default(),
            variables: FxHashMap::default(),
            objects: FxHashMap::default(),
            tables: Tables::default(),
            table_ids: Vec::new(),
            profile_ids: Vec::new(),
            copying: crate::arch::applied_in_different_ways(program),
            activations: Vec::new(),
            loops: Vec::new(),
            steps: 0,
            at: program.main.loc,
        }
    }

    /// Makes room for a value. Values follow one another from slot 0.
    pub fn allocate(&mut self, ty: TypeId) -> Compiling<Slot> {
        self.reserve(self.layout.words(ty))
    }

    /// The slot after all that have been given out.
    pub fn allocated(&self) -> Slot {
        self.code.memory.len() as Slot
    }

    /// How many calls of externs have been compiled.
    pub fn extern_calls(&self) -> usize {
        self.code.externs.len()
    }

    /// Compiles the next block that the architecture runs. `arguments` has the slot of each
    /// parameter that is not an extern.
    pub fn entry(&mut self, block: BlockId, arguments: &[Slot]) -> Compiling<()> {
        let program = self.program;
        let variables = program[block].parameters.iter().map(|parameter| parameter.variable);
        let values = variables.filter(|&variable| !program.is_extern(program[variable].ty));
        for (variable, &slot) in values.zip(arguments) {
            self.variables.insert(variable, Place::at(slot, program[variable].ty));
        }
        let start = self.label();
        self.entries.push(start);
        self.emit(Op::Label(start));
        self.block_body(block)?;
        self.emit(Op::Finish);
        Ok(())
    }

    pub fn finish(mut self) -> Compiled {
        // The control plane may name a table that is never applied. Its faults do no harm.
        for index in 0..self.program.tables.len() {
            let _ = self.table_position(TableId(index as u32));
        }
        self.code.plain = assemble::assemble(&self.ops, &self.entries, self.labels, false);
        self.code.traced = assemble::assemble(&self.ops, &self.entries, self.labels, true);
        Compiled { code: self.code, tables: self.tables, table_ids: self.table_ids }
    }

    fn unsupported(&self, what: &str, loc: Loc) -> Diagnostic {
        Diagnostic::error(format!("the simulator does not support {what}"))
            .at(self.program.span(loc), "used here")
    }

    fn too_large(&self, limit: String) -> Diagnostic {
        Diagnostic::error("the program is too large to simulate")
            .at(self.program.span(self.at), "the limit is reached here")
            .note(format!("with every call inlined, it may have {limit}"))
    }

    /// Compiles one part of the program, within the limits. The front end has bounded its depth.
    fn nested<T>(
        &mut self,
        loc: Loc,
        compile: impl FnOnce(&mut Self) -> Compiling<T>,
    ) -> Compiling<T> {
        self.at = loc;
        self.steps += 1;
        if self.ops.len() > MAX_INSTRUCTIONS || self.steps > MAX_STEPS {
            return Err(self.too_large(format!("{MAX_INSTRUCTIONS} instructions")));
        }
        compile(self)
    }

    fn reserve(&mut self, words: u32) -> Compiling<Slot> {
        let slot = self.code.memory.len();
        if slot + words as usize > MAX_WORDS {
            return Err(self.too_large(format!("{} MiB of variables", (MAX_WORDS * 8) >> 20)));
        }
        self.code.memory.resize(slot + words as usize, 0);
        Ok(slot as Slot)
    }

    fn constant_words(&mut self, words: Vec<u64>) -> Compiling<Slot> {
        if let Some(&slot) = self.constants.get(&words) {
            return Ok(slot);
        }
        let slot = self.reserve(words.len() as u32)?;
        self.code.memory[slot as usize..].copy_from_slice(&words);
        self.constants.insert(words, slot);
        Ok(slot)
    }

    fn constant(&mut self, value: &BigInt, width: u32) -> Compiling<Slot> {
        self.constant_words(words::from_integer(value, width))
    }

    fn word(&mut self, value: u64) -> Compiling<Slot> {
        self.constant_words(vec![value])
    }

    fn emit(&mut self, op: Op) {
        self.ops.push(op);
    }

    fn copy_words(&mut self, to: Slot, from: Slot, words: u32) {
        match words {
            0 => {}
            1 => self.emit(Op::Move { to, from }),
            _ => self.emit(Op::Copy { to, from, words }),
        }
    }

    fn zero_words(&mut self, to: Slot, words: u32) -> Compiling<()> {
        match words {
            0 => {}
            1 => self.set_word(to, 0)?,
            _ => self.emit(Op::Zero { to, words }),
        }
        Ok(())
    }

    fn set_word(&mut self, to: Slot, value: u64) -> Compiling<()> {
        let from = self.word(value)?;
        self.emit(Op::Move { to, from });
        Ok(())
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        self.labels - 1
    }

    /// Jumps if the word at `a` stands in the relation `jump` to `value`.
    fn jump_on(
        &mut self,
        jump: fn(Test) -> Op,
        a: Slot,
        value: u64,
        target: Label,
    ) -> Compiling<()> {
        let b = self.word(value)?;
        self.emit(jump(Test { a, b, target }));
        Ok(())
    }

    fn mark(&mut self, loc: Loc, mark: Mark) {
        self.emit(Op::Trace(self.code.marks.len() as u32));
        self.code.marks.push((self.program.span(loc), mark));
    }

    fn span(&mut self, loc: Loc) -> u32 {
        self.code.spans.push(self.program.span(loc));
        self.code.spans.len() as u32 - 1
    }

    fn format(&mut self, ty: TypeId) -> u32 {
        *self.formats.entry(ty).or_insert_with(|| {
            self.code.formats.push(self.layout.format(ty));
            self.code.formats.len() as u32 - 1
        })
    }
}
