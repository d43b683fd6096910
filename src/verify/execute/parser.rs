//! Parser states and transitions.
//!
//! On BMv2, `reject` and a `select` that matches nothing end the whole parser, from any depth of
//! sub-parser, and set no error. Elsewhere the second sets one.

use std::collections::BTreeMap;

use super::shortcuts::Remainder;
use super::{Executor, Merge, Note, Path, Run, Value};
use crate::arch::Dialect;
use crate::network::entries::UnreadKind;
use crate::p4::typed::{BlockBody, BlockId, Expr, Keyset, Next, State, Transition, ValueSetId};
use crate::verify::logic::{Bit, Logic, Word, constant, resize};
use crate::verify::{Epoch, Frame, Unknown};

/// How many states one packet is followed through.
const MAX_STATES: usize = 512;

/// After this many runs of states for one frame, a network's proof starts no further round of a loop
/// that no header stack ends. Each round multiplies the layouts that the switch must then be run on.
const MAX_RUNS: usize = 512;

/// What paths must share to be merged.
type Shape = (Option<usize>, Vec<Bit>);

impl<'a> Executor<'a> {
    /// Runs the architecture's parser, whose parameters are these slots of memory.
    pub fn parse(
        &'a self,
        (block, slots): (BlockId, &[usize]),
        from: &Path,
        at: (&'a Frame, Epoch),
    ) -> Vec<Path> {
        let program = self.code.program;
        let BlockBody::Parser(states) = &program[block].body else { return Vec::new() };
        // By cursor first, so that paths which can meet in a state all wait for each other.
        let mut waiting = BTreeMap::<(Option<usize>, usize, Shape), Vec<(Path, usize)>>::new();
        let mut ended = BTreeMap::<Shape, Vec<Path>>::new();
        let mut bindings = Vec::new();
        let start = |run: &mut Run| {
            run.stop_merging();
            run.bind_slots(block, slots);
            run.statements(&program[block].locals);
            bindings = run.bindings.clone();
            (!run.is_dead()).then_some(0)
        };
        let mut steps: Vec<_> = self.explore(from, at, start).map(|it| (it, 0)).collect();
        let scope = steps.iter().map(|((path, _), _)| path.memory.len()).max().unwrap_or(0);
        let (mut runs, mut last, mut open_ended) = (0, 0, None);
        let sums_up = self.sums_up_loops.get();
        loop {
            if runs > MAX_RUNS && self.merge == Merge::Shapes && !self.notes_details {
                let rounds = open_ended.get_or_insert_with(|| super::loops::open_ended(states));
                steps.retain(|((path, next), _)| {
                    let again = next.filter(|&next| {
                        rounds.contains(&(last, next))
                            && !(sums_up && Remainder::of(program, states, next).is_some())
                    });
                    again.iter().for_each(|&it| self.cut_loop(path, &states[it], block, slots));
                    again.is_none()
                });
            }
            for ((mut path, next), count) in steps {
                path.memory.truncate(if next.is_some() { scope } else { from.memory.len() });
                let shape = self.shape(&path, block, slots);
                match next {
                    None => ended.entry(shape).or_default().push(path),
                    Some(_) if count == MAX_STATES => {
                        let reason = format!("the parser passes more than {MAX_STATES} states");
                        self.cut(path.when, reason, program[block].loc);
                    }
                    Some(next) => {
                        waiting.entry((path.cursor, next, shape)).or_default().push((path, count));
                    }
                }
            }
            let Some(((_, state, _), paths)) = waiting.pop_first() else { break };
            (runs, last) = (runs + 1, state);
            let count = 1 + paths.iter().map(|(_, count)| *count).max().unwrap_or(0);
            let epoch = self.symbolic.after(at.1, count);
            let is_summed_up = sums_up && open_ended.iter().flatten().any(|it| it.1 == state);
            let most = self.code.shortcuts.parser_states.or(is_summed_up.then_some(0));
            let shortcut =
                most.and_then(|most| Some((most, Remainder::of(program, states, state)?)));
            steps = Vec::new();
            for path in self.gather(paths.into_iter().map(|(path, _)| path).collect()) {
                let step = |run: &mut Run| {
                    run.stop_merging();
                    run.bindings = bindings.clone();
                    let Some((most, remainder)) = &shortcut else {
                        return run.state(block, state, &states[state]);
                    };
                    if count <= *most {
                        run.sub_states = Some(most + 1);
                        let next = run.state(block, state, &states[state]);
                        if run.sub_states != Some(0) {
                            return next;
                        }
                        run.settle(run.memory.len());
                    }
                    run.skip(remainder);
                    None
                };
                steps.extend(self.explore(&path, (at.0, epoch), step).map(|it| (it, count)));
            }
        }
        let mut paths: Vec<Path> = ended.into_values().flat_map(|it| self.gather(it)).collect();
        if self.merge == Merge::Everything {
            paths = self.gather(paths);
            paths.iter_mut().for_each(|path| path.cursor = None);
        }
        paths
    }

    fn cut_loop(&self, path: &Path, state: &State, parser: BlockId, slots: &[usize]) {
        let (program, logic) = (self.code.program, &self.symbolic.logic);
        let extracted = path.journal.find(logic, |note| match note {
            Note::Extracted { header, .. } if Some(&header.slot) == slots.first() => Some(header),
            _ => None,
        });
        let root = program[parser].parameters.get(1).map(|it| program[it.variable].ty);
        let header =
            extracted.last().zip(root).map(|((_, it), root)| self.code.spell(root, &it.steps));
        let with = header.map_or(String::new(), |it| format!(" after `hdr{it}`"));
        let reason = format!("the parser goes back to `{}`{with} in too many ways", state.name);
        self.cut(path.when, reason, state.loc);
    }

    fn gather(&self, paths: Vec<Path>) -> Vec<Path> {
        if self.merge == Merge::Nothing { paths } else { Vec::from_iter(self.merged(paths)) }
    }

    fn shape(&self, path: &Path, parser: BlockId, slots: &[usize]) -> Shape {
        let program = self.code.program;
        let headers = program[parser].parameters.get(1).filter(|_| self.merge == Merge::Shapes);
        let headers = headers.map(|it| self.code.header_steps(program[it.variable].ty));
        let validity = headers.iter().flat_map(|it| it.iter()).map(|steps| {
            steps.iter().fold(&path.memory[slots[0]], |value, &at| &value.parts()[at]).is_valid()
        });
        (path.cursor, validity.collect())
    }
}

impl Run<'_> {
    pub(super) fn sub_parser(&mut self, block: BlockId, states: &[State]) {
        let mut next = Some(0);
        for _ in 0..MAX_STATES {
            let Some(state) = next.filter(|_| !self.is_dead()) else { return };
            self.sub_states = self.sub_states.map(|left| left.saturating_sub(1));
            if self.sub_states == Some(0) {
                return self.finish();
            }
            next = self.state(block, state, &states[state]);
        }
        self.cut(
            format!("the parser passes more than {MAX_STATES} states"),
            self.program[block].loc,
        );
    }

    /// Gives the state that follows, unless the parser ends.
    fn state(&mut self, parser: BlockId, position: usize, state: &State) -> Option<usize> {
        let scope = self.scope();
        self.detail(Bit::TRUE, || Note::State { parser, state: position });
        self.statements(&state.body);
        let next = match &state.transition {
            Transition::Direct(next) => *next,
            Transition::Select { keys, cases, .. } => {
                let keys: Vec<_> = keys.iter().flat_map(|key| self.keys(key)).collect();
                let (mut targets, mut rest) = (vec![(Next::Reject, Bit::FALSE)], Bit::TRUE);
                for case in cases {
                    let matches = self.matches(&keys, &case.keysets);
                    let taken = self.logic.and(rest, matches);
                    match targets.iter_mut().find(|(next, _)| *next == case.next) {
                        Some((_, when)) => *when = self.logic.or(*when, taken),
                        None => targets.push((case.next, taken)),
                    }
                    rest = self.logic.and(rest, !matches);
                }
                if self.on.code.dialect == Dialect::Bmv2 {
                    (targets[0].1, rest) = (self.logic.or(targets[0].1, rest), Bit::FALSE);
                }
                let conditions = Word::from_iter(targets.iter().map(|it| it.1).chain([rest]));
                targets.get(self.choose(&conditions)).map(|it| it.0).unwrap_or_else(|| {
                    self.reject("NoMatch");
                    Next::Reject
                })
            }
        };
        self.close(scope);
        match next {
            Next::State(next) => return Some(next).filter(|_| !self.is_dead()),
            Next::Accept => {}
            Next::Reject => self.finish(),
        }
        None
    }

    /// The scalars of a key, and whether each is signed.
    fn keys(&mut self, key: &Expr) -> Vec<(Word, bool)> {
        let (mut leaves, signed) = (Vec::new(), self.on.code.is_signed(key.ty));
        self.leaves(key, &mut leaves);
        leaves.into_iter().map(|leaf| (leaf.value.bits().to_vec(), signed)).collect()
    }

    fn matches(&mut self, keys: &[(Word, bool)], keysets: &[Keyset]) -> Bit {
        if let [Keyset::ValueSet(set)] = keysets {
            return self
                .is_in_set(&keys.iter().rev().flat_map(|it| it.0.clone()).collect::<Word>(), *set);
        }
        let (logic, mut keys, mut tests) = (self.logic, keys.iter(), Vec::new());
        for keyset in keysets {
            if let Keyset::Value(value) = keyset {
                for ((value, signed), (key, _)) in self.keys(value).iter().zip(&mut keys) {
                    tests.push(logic.equal(key, &resize(value, key.len(), *signed)));
                }
                continue;
            }
            let Some((key, signed)) = keys.next() else { break };
            let mut like_key = |expr| resize(&self.word(expr), key.len(), *signed);
            tests.push(match keyset {
                Keyset::Mask { value, mask } => {
                    let (value, mask) = (like_key(value), like_key(mask));
                    let [a, b] = [key, &value].map(|it| logic.bitwise(Logic::and, it, &mask));
                    logic.equal(&a, &b)
                }
                Keyset::Range { low, high } => !logic.or(
                    logic.less(key, &like_key(low), *signed),
                    logic.less(&like_key(high), key, *signed),
                ),
                Keyset::ValueSet(set) => self.is_in_set(key, *set),
                Keyset::Any | Keyset::Value(_) => Bit::TRUE,
            });
        }
        logic.all(tests)
    }

    /// A member of a value set is its fields joined into one number.
    fn is_in_set(&mut self, key: &[Bit], set: ValueSetId) -> Bit {
        let (name, snapshot) = (&self.program[set].path, self.on.snapshot);
        if snapshot.is_open {
            return Value::from(self.on.symbolic.unknown(Unknown::entry(name, 1, key))).truth();
        }
        self.stop_at_unread(UnreadKind::ValueSet, name);
        let members = snapshot.value_sets.get(name).into_iter().flatten();
        self.logic.any(members.map(|member| self.logic.equal(key, &constant(member, key.len()))))
    }
}
