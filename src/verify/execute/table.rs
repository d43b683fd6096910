//! Applying a table, whose entries are known or may be anything.

use std::rc::Rc;

use super::value::COUNT_BITS;
use super::{Lookup, Note, Run, Value, width_of};
use crate::bits::width_for;
use crate::network::entries::UnreadKind;
use crate::p4::typed::{ActionRef, Loc, Table, TableId, TableKey, TableResult};
use crate::verify::Unknown;
use crate::verify::logic::{Bit, Word, constant, number};
use crate::verify::snapshot::{Member, Snapshot};

/// When an action runs with certain data. It goes by its position in the table's list.
type Choice = (Bit, Option<(usize, Vec<Word>)>);

impl Run<'_> {
    pub(super) fn apply(&mut self, id: TableId, wanted: TableResult, loc: Loc) -> Value {
        let (logic, table) = (self.logic, &self.program[id]);
        self.statements(&table.probes);
        let keys: Vec<Word> = table.matched_keys().map(|key| self.key(key)).collect();
        self.stop_at_unread(UnreadKind::Table, &table.path);
        let mut lookup = Lookup {
            table: id,
            loc,
            keys,
            hit: Bit::FALSE,
            contents: Vec::new(),
            actions: Vec::new(),
        };
        let choices = self.look_up(table, &mut lookup);
        for at in 0..table.actions.len() {
            let own = choices.iter().filter_map(|(when, action)| {
                action.as_ref().filter(|it| it.0 == at).map(|(_, data)| (*when, data))
            });
            let own: Vec<_> = own.filter(|(when, _)| *when != Bit::FALSE).collect();
            let data = (0..own.first().map_or(0, |(_, data)| data.len())).map(|parameter| {
                logic.select(&Vec::from_iter(own.iter().map(|it| (it.0, &it.1[parameter][..]))))
            });
            lookup.actions.push((logic.any(own.iter().map(|it| it.0)), data.collect()));
        }
        let mut conditions: Word = lookup.actions.iter().map(|(when, _)| *when).collect();
        conditions.push(logic.any(choices.iter().filter(|it| it.1.is_none()).map(|it| it.0)));
        let lookup = Rc::new(lookup);
        self.note(Note::Applied(Rc::clone(&lookup)));
        self.on.externs.looked_up(self, id, lookup.hit);

        let ran = self.memory.len();
        self.memory.push(number(0u8, COUNT_BITS).into());
        self.cases(&conditions, &mut |run, at| {
            run.memory[ran] = number(at as u64, COUNT_BITS).into();
            let Some(ActionRef { action, arguments, .. }) = table.actions.get(at) else { return };
            let routine = &run.program[*action];
            let directed = arguments.iter().take(routine.parameters.len() - routine.data().len());
            let data: Vec<_> = lookup.actions[at].1.iter().cloned().map(Value::from).collect();
            if !run.is_dead() {
                run.routine(*action, &directed.collect::<Vec<_>>(), &data);
            }
        });
        match wanted {
            TableResult::Unused | TableResult::Hit => lookup.hit.into(),
            TableResult::Miss => (!lookup.hit).into(),
            TableResult::ActionRun => self.memory[ran].clone(),
        }
    }

    /// BMv2 matches a field of an invalid header as zero. A key that entries can ignore is not read.
    fn key(&mut self, key: &TableKey) -> Word {
        let field = key.value.masked_field().map_or(&key.value, |(field, _)| field);
        if !field.is_place() || field.has_effects() {
            return self.word(&key.value);
        }
        let place = self.place(field);
        let is_valid = self.lies_in_valid(&place);
        if matches!(&key.match_kind[..], "exact" | "lpm") {
            self.read(&place, field);
        }
        let word = self.assuming(is_valid, |run| run.word(&key.value));
        self.logic.choose(is_valid, &word, &number(0u8, word.len()))
    }

    fn look_up(&mut self, table: &Table, lookup: &mut Lookup) -> Vec<Choice> {
        let (logic, symbolic, snapshot) = (self.logic, self.on.symbolic, self.on.snapshot);
        let (id, mut choices) = (lookup.table, Vec::new());
        let differs = |variant: &Snapshot| !variant.table(id).is_shared_with(snapshot.table(id));
        for (when, version) in snapshot.versions(symbolic, differs) {
            let contents = version.table(id);
            let hit = if snapshot.is_open && !table.entries_are_const && !lookup.keys.is_empty() {
                let key = lookup.keys.concat();
                let hit = symbolic.unknown(Unknown::entry(&table.path, 1, &key))[0];
                choices.extend(self.any_action(table, hit, "entry", &key, "defaultonly"));
                hit
            } else {
                let matches = symbolic.matches(&contents.rows, &lookup.keys);
                for &(class, wins) in &matches.classes {
                    let members = &contents.rows.classes[class];
                    self.add_members(id, logic.and(when, wins), members, &mut choices);
                }
                lookup.contents.push((when, contents.clone(), Rc::clone(&matches)));
                matches.hit
            };
            lookup.hit = logic.or(lookup.hit, logic.and(when, hit));
            let mut misses = logic.and(when, !hit);
            if snapshot.is_open && !(table.default_is_const && table.implementation().is_none()) {
                let name = format!("{} default", table.path);
                let is_set = symbolic.unknown(Unknown::entry(name, 1, &[]))[0];
                let set = logic.and(misses, is_set);
                choices.extend(self.any_action(table, set, "default", &[], "tableonly"));
                misses = logic.and(misses, !is_set);
            }
            self.add_members(id, misses, &contents.default, &mut choices);
        }
        choices
    }

    fn add_members(&mut self, id: TableId, when: Bit, members: &[Member], out: &mut Vec<Choice>) {
        let (program, table) = (self.program, &self.program[id]);
        let picks = match members {
            [Member { watches: None, .. }] => vec![Bit::TRUE],
            _ => self.pick(id, members),
        };
        for (at, is_picked) in picks.into_iter().enumerate().filter(|it| it.1 != Bit::FALSE) {
            let runs = members.get(at).and_then(|it| it.runs.as_ref());
            let action = runs.map(|(action, arguments)| {
                let parameters = program[table.actions[*action].action].data().iter();
                let widths = parameters.map(|it| width_of(program, program[it.variable].ty));
                let data = arguments.iter().zip(widths).map(|(it, width)| constant(it, width));
                (*action, data.collect())
            });
            out.push((self.logic.and(when, is_picked), action));
        }
    }

    /// The bits of those leaves whose headers are valid. `given` is known to hold.
    pub fn pack(&mut self, leaves: &[super::Leaf], given: Bit) -> Word {
        let mut data = Word::new();
        for leaf in leaves {
            if leaf.is_valid == given || self.decide(leaf.is_valid) {
                data.extend(self.on_wire(&leaf.value));
            }
        }
        data
    }

    /// Any of the table's actions that is not marked `barred`, with any data.
    fn any_action(
        &self,
        table: &Table,
        when: Bit,
        role: &str,
        key: &[Bit],
        barred: &str,
    ) -> Vec<Choice> {
        let (logic, program) = (self.logic, self.program);
        let unknown = |name: &str, width| {
            self.on.symbolic.unknown(Unknown::entry(
                format!("{} {role} {name}", table.path),
                width,
                key,
            ))
        };
        let allowed = table.actions.iter().enumerate();
        let allowed: Vec<_> =
            allowed.filter(|(_, it)| it.annotations.iter().all(|it| it.name != barred)).collect();
        let Some(last) = allowed.len().checked_sub(1) else { return vec![(when, None)] };
        let chosen = unknown("action", width_for(last as u128) as usize);
        let choices = allowed.iter().enumerate().map(|(number, (at, listed))| {
            let is_chosen = match number == last {
                true => !logic.is_below(&chosen, number as u64),
                false => logic.is(&chosen, number as u64),
            };
            let action = &program[listed.action];
            let data = action.data().iter().map(|it| {
                let name = format!("{}.{}", action.path, it.control_plane_name);
                unknown(&name, width_of(program, program[it.variable].ty))
            });
            (logic.and(when, is_chosen), Some((*at, data.collect())))
        });
        choices.collect()
    }
}
