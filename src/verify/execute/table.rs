//! Applying a table, whose entries are known or may be anything.

use std::rc::Rc;

use super::value::COUNT_BITS;
use super::{Lookup, Note, Run, Value, width_of};
use crate::bits::width_for;
use crate::network::entries::UnreadKind;
use crate::p4::typed::{ActionRef, Loc, Table, TableId, TableKey, TableResult};
use crate::verify::Unknown;
use crate::verify::logic::{Bit, Word, constant, number};
use crate::verify::snapshot::Invocation;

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
        let (logic, snapshot) = (self.logic, self.on.snapshot);
        let (contents, mut choices) = (snapshot.table(lookup.table), Vec::new());
        if snapshot.is_open && !table.entries_are_const && !lookup.keys.is_empty() {
            let key = lookup.keys.concat();
            lookup.hit = self.on.symbolic.unknown(Unknown::entry(&table.path, 1, &key))[0];
            choices = self.any_action(table, lookup.hit, "entry", &key, "defaultonly");
        } else {
            let matches = self.on.symbolic.matches(&contents.rows, &lookup.keys);
            for &(class, wins) in &matches.classes {
                self.add_members(lookup.table, wins, &contents.rows.classes[class], &mut choices);
            }
            lookup.hit = matches.hit;
            lookup.contents.push((Bit::TRUE, contents.clone()));
        }
        if snapshot.is_open && !(table.default_is_const && table.implementation().is_none()) {
            let is_set =
                self.on.symbolic.unknown(Unknown::entry(format!("{} default", table.path), 1, &[]))
                    [0];
            let (set, unset) = (logic.and(!lookup.hit, is_set), logic.and(!lookup.hit, !is_set));
            choices.extend(self.any_action(table, set, "default", &[], "tableonly"));
            self.add_members(lookup.table, unset, &contents.default, &mut choices);
        } else {
            self.add_members(lookup.table, !lookup.hit, &contents.default, &mut choices);
        }
        choices
    }

    fn add_members(
        &mut self,
        id: TableId,
        when: Bit,
        members: &[Option<Invocation>],
        out: &mut Vec<Choice>,
    ) {
        let (program, table) = (self.program, &self.program[id]);
        let mut picked = Word::new();
        if members.len() > 1 {
            if let Some(profile) = table.implementation() {
                self.meets_unread(UnreadKind::Selector, &program[profile].path);
            }
            let selectors = table.keys.iter().filter(|key| key.is_selector());
            let mut leaves = Vec::new();
            selectors.for_each(|key| self.leaves(&key.value, &mut leaves));
            picked = self.on.externs.select(self, id, &leaves, members.len());
        }
        for (at, member) in members.iter().enumerate() {
            let action = member.as_ref().map(|(action, arguments)| {
                let parameters = program[table.actions[*action].action].data().iter();
                let widths = parameters.map(|it| width_of(program, program[it.variable].ty));
                (
                    *action,
                    arguments.iter().zip(widths).map(|(it, width)| constant(it, width)).collect(),
                )
            });
            out.push((self.logic.and(when, self.logic.is(&picked, at as u64)), action));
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

