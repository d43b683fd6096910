//! What packets did on a path. A solution picks out of it the story of one packet.

use std::rc::Rc;

use super::{Place, Value};
use crate::p4::typed::{BlockId, ExternId, Loc, TableId, VariableId};
use crate::verify::logic::{Bit, Logic, Word};
use crate::verify::rows::Matches;
use crate::verify::snapshot::{Contents, Origin};

/// The calls of externs that a journal tells of.
#[derive(Clone, Copy)]
pub enum NotedCall {
    MarkToDrop,
    FailedAssert,
    FailedAssume,
    /// Of a value that may differ each time, such as a random one.
    Reading,
}

#[derive(Clone)]
pub enum Note {
    /// A header was taken from the frame, from this byte on.
    Extracted {
        header: Place,
        offset: usize,
    },
    Applied(Rc<Lookup>),
    /// A register's cell was read or written.
    Cell {
        register: ExternId,
        index: Word,
        value: Word,
    },
    /// A cell of a meter that is not direct was charged.
    Metered {
        meter: ExternId,
        index: Word,
    },
    /// These bits were sent to the controller.
    Digest(Word),
    Called {
        call: NotedCall,
        loc: Loc,
    },
    /// A Tofino program asked for a mirror's copy or, with no session, to be resubmitted. The
    /// header goes before the frame.
    Asked {
        session: Option<Word>,
        header: Word,
    },
    /// When the parser ends, this sum goes to the place, less the bytes from `offset` on.
    Deposit {
        place: Place,
        sum: Word,
        offset: usize,
    },

    // The rest are details.
    State {
        parser: BlockId,
        state: usize,
    },
    Branch {
        condition: Loc,
        taken: bool,
    },
    Case(Loc),
    Emitted(Place),
    /// A block statement that has annotations was entered, with these variables in reach.
    Annotated {
        block: Loc,
        variables: Rc<[(VariableId, Value)]>,
    },
    /// An assertion's probe was passed, with these arguments after its number.
    Probed {
        assertion: usize,
        values: Vec<Value>,
    },
    /// The rest of the parser was taken to write anything to these places. If it `is_safe`, it
    /// would have made neither of the next two notes.
    Skipped {
        written: Vec<Place>,
        is_safe: bool,
    },
    InvalidRead(Loc),
    IndexOutOfRange {
        loc: Loc,
        index: Word,
        size: u64,
    },
}

/// One application of a table.
pub struct Lookup {
    pub table: TableId,
    pub loc: Loc,
    /// Without the `selector` keys.
    pub keys: Vec<Word>,
    pub hit: Bit,
    /// What the table holds, and when. Empty where that may be anything.
    pub contents: Vec<(Bit, Contents, Rc<Matches>)>,
    /// For each of the table's actions, when it runs, and with which data.
    pub actions: Vec<(Bit, Vec<Word>)>,
}

impl Lookup {
    /// When each entry is the one that matches, or the default action that a command set runs.
    pub fn entries(&self, logic: &Logic) -> Vec<(Origin, Bit)> {
        let each = self.contents.iter().flat_map(|(when, contents, matches)| {
            let default = contents.default_origin.map(|origin| (origin, !self.hit));
            let winners = matches.winners.get_or_init(|| contents.rows.winners(logic, &self.keys));
            let all = winners.iter().copied().chain(default);
            all.map(|(origin, wins)| (origin, logic.and(*when, wins)))
        });
        each.collect()
    }
}

/// The notes of one run.
struct Page {
    when: Bit,
    notes: Vec<(Bit, Note)>,
}

#[derive(Clone, Default)]
pub struct Journal(Vec<Rc<Page>>);

impl Journal {
    pub(super) fn with(&self, when: Bit, notes: Vec<(Bit, Note)>) -> Journal {
        let page = (!notes.is_empty()).then(|| Rc::new(Page { when, notes }));
        Journal(self.0.iter().cloned().chain(page).collect())
    }

    /// What has been added to `earlier`.
    pub fn since(&self, earlier: &Journal) -> Journal {
        Journal(self.0.iter().skip(earlier.0.len()).cloned().collect())
    }

    /// A journal holds all the forerunners of each of its pages, so each packet's order is kept.
    pub(super) fn union<'j>(journals: impl Iterator<Item = &'j Journal>) -> Journal {
        let mut seen = rustc_hash::FxHashSet::default();
        let pages = journals.flat_map(|journal| &journal.0);
        Journal(pages.filter(|page| seen.insert(Rc::as_ptr(page))).cloned().collect())
    }

    /// The notes that `pick` wants, in each packet's order, with the packets that each concerns.
    pub fn find<'j, T>(
        &'j self,
        logic: &'j Logic,
        pick: impl Fn(&'j Note) -> Option<T> + 'j,
    ) -> impl Iterator<Item = (Bit, T)> + 'j {
        let notes = self.0.iter().flat_map(|page| page.notes.iter().map(|it| (page.when, it)));
        notes.filter_map(move |(page, (when, note))| {
            pick(note).map(|picked| (logic.and(page, *when), picked))
        })
    }
}
