//! Tables.

use num_traits::Zero;
use rustc_hash::FxHashSet;

use super::arguments::Given;
use super::calls::call_site;
use super::fold::value_of;
use super::instances::Origin;
use super::scope::{Callable, Entity, Place};
use super::{Checker, Result};
use crate::p4::syntax::tree::{self, PropertyValue};
use crate::p4::typed::{
    ActionRef, Annotation, BlockId, CallSite, Direction, Expr, Keyset, Loc, RoutineId, RoutineKind,
    Table, TableEntry, TableId, TableKey,
};

/// The properties that the language gives a meaning.
#[derive(Default)]
struct Standard<'a> {
    keys: &'a [tree::Key],
    actions: Option<&'a [tree::ActionRef]>,
    entries: &'a [tree::Entry],
    entries_are_const: bool,
    default_action: Option<&'a tree::Expr>,
    default_is_const: bool,
    size: Option<&'a tree::Expr>,
    others: Vec<(&'a tree::Property, &'a tree::Expr)>,
}

impl<'a> Checker<'a> {
    pub(super) fn table(
        &mut self,
        table: &'a tree::Table,
        whole: &'a tree::Declaration,
    ) -> Result<TableId> {
        let (Place::Control, Some(owner)) = (self.frame.place, self.frame.owner) else {
            return self.fail(table.name.loc(), "only a control can declare a table", "");
        };
        let (table, cost) = self.measured(|this| this.table_in(owner, table, whole));
        self.out.tables.push((table?, cost));
        Ok(TableId(self.out.tables.len() as u32 - 1))
    }

    fn sort_properties(&mut self, table: &'a tree::Table) -> Result<Standard<'a>> {
        let mut all = Standard::default();
        let mut seen = FxHashSet::default();
        for property in &table.properties {
            let name = self.text(property.name);
            if !seen.insert(name) {
                return Err(self.duplicate(property.name));
            }
            match (&property.value, name) {
                (PropertyValue::Keys(keys), _) => all.keys = keys,
                (PropertyValue::Actions(actions), _) => all.actions = Some(actions),
                (PropertyValue::Entries(entries), _) => {
                    (all.entries, all.entries_are_const) = (entries, property.is_const);
                }
                (PropertyValue::Other(value), "default_action") => {
                    (all.default_action, all.default_is_const) = (Some(value), property.is_const);
                }
                (PropertyValue::Other(value), "size") => all.size = Some(value),
                (PropertyValue::Other(value), _) => all.others.push((property, value)),
            }
        }
        Ok(all)
    }

    fn table_in(
        &mut self,
        owner: BlockId,
        table: &'a tree::Table,
        whole: &'a tree::Declaration,
    ) -> Result<Table> {
        let all = self.sort_properties(table)?;
        let Some(actions) = all.actions else {
            return self.fail(table.name.loc(), "a table needs `actions`", "");
        };
        let keys = self.each(all.keys, Self::key);
        let actions = self.listed_actions(actions);
        let size = all.size.map(|size| self.natural(size)).transpose();
        let properties = self.each(all.others, |this, (property, value)| {
            Ok((this.text(property.name).to_owned(), this.property(property, value)?))
        });
        let mut actions = actions?;
        let listed = actions.iter().map(|listed| listed.action).collect();
        let default_action = match all.default_action {
            Some(call) => self.chosen_action(call, &[], &listed),
            None => self.implicit_default(&mut actions, table.name.loc()),
        };
        let (keys, properties) = (keys?, properties?);
        let entries = self.entries(all.entries, &keys, &listed, &properties)?;
        Ok(Table {
            path: self.path_of(table.name, &whole.annotations)?,
            owner,
            keys,
            actions,
            default_action: default_action?,
            default_is_const: all.default_is_const,
            entries,
            entries_are_const: all.entries_are_const,
            size: size?,
            properties,
            probes: self.statements(&table.probes),
            loc: whole.loc,
        })
    }

    fn key(&mut self, key: &'a tree::Key) -> Result<TableKey> {
        let match_kind = self.text(key.match_kind);
        let value = self.expression(&key.value);
        if !self.match_kinds.contains(match_kind) {
            let title = format!("unknown match kind `{match_kind}`");
            let error = self.diagnostic(key.match_kind.loc(), title, "");
            return Err(self.report(error.suggest(match_kind, &self.match_kinds)));
        }
        let value = self.key_value(value?)?;
        let name = self.annotated_name(&key.annotations)?.or_else(|| self.key_name(&value));
        let name = name.unwrap_or_else(|| self.source.spell(value.loc));
        Ok(TableKey { name, value, match_kind: match_kind.into() })
    }

    fn property(&mut self, property: &'a tree::Property, value: &'a tree::Expr) -> Result<Expr> {
        // p4c gives an extern that is made here no prefix.
        let path = self.plain_name(property.name, &property.annotations)?;
        match self.instance_argument(value, Origin::new(path, value.loc))? {
            Entity::Value(value) => Ok(value),
            other => self.wrong_entity(value.loc, &other, "a value"),
        }
    }

    pub(super) fn action_named(&mut self, name: &'a tree::Expr) -> Result<RoutineId> {
        match self.entity(name)? {
            Entity::Callables(all) => match all[..] {
                [Callable::Routine(id)]
                    if self.out.routines[id.0 as usize].0.kind == RoutineKind::Action =>
                {
                    Ok(id)
                }
                _ => self.fail(name.loc, "expected an action", "this is a function"),
            },
            other => self.wrong_entity(name.loc, &other, "an action"),
        }
    }

    fn listed_actions(&mut self, written: &'a [tree::ActionRef]) -> Result<Vec<ActionRef>> {
        let mut seen = FxHashSet::default();
        self.each(written, |this, tree::ActionRef { call, annotations }| {
            let listed = this.action_ref(call, annotations, false)?;
            if !seen.insert(listed.action) {
                return this.fail(call.loc, "this action is listed twice", "");
            }
            this.charge_call(this.out.routines[listed.action.0 as usize].1.cost, call.loc)?;
            Ok(listed)
        })
    }

    /// An action as the default or in an entry, with all its arguments.
    fn chosen_action(
        &mut self,
        call: &'a tree::Expr,
        annotations: &[tree::Annotation],
        listed: &FxHashSet<RoutineId>,
    ) -> Result<ActionRef> {
        let chosen = self.action_ref(call, annotations, true)?;
        if listed.contains(&chosen.action) { Ok(chosen) } else { self.not_listed(call.loc) }
    }

    pub(super) fn not_listed<T>(&mut self, loc: Loc) -> Result<T> {
        self.fail(loc, "not one of the table's actions", "add this to `actions`")
    }

    fn action_ref(
        &mut self,
        written: &'a tree::Expr,
        annotations: &[tree::Annotation],
        has_data: bool,
    ) -> Result<ActionRef> {
        let (name, given, site) = match &written.kind {
            tree::ExprKind::Call(call) => (&call.callee, (&call.arguments).into(), call_site(call)),
            _ => {
                let site = CallSite { callee: written.loc, arguments: None, named: false };
                (written, Given { list: &[], loc: written.loc }, site)
            }
        };
        let action = self.action_named(name)?;
        let interface = self.out.routines[action.0 as usize].1.clone();
        let all = &interface.signature.parameters;
        let wanted = all.iter().take_while(|p| has_data || p.direction != Direction::None).count();
        let values = self.values(interface.signature.name, &all[..wanted], given)?;
        let bound = self.bind(&interface.formals[..wanted], values, written.loc)?;
        let arguments = self.each(bound, |this, argument| match argument.direction {
            Direction::None => this.require_constant(argument.value),
            _ => Ok(argument.value),
        })?;
        Ok(ActionRef {
            action,
            arguments,
            site: Some(site),
            annotations: self.annotations(annotations),
        })
    }

    fn implicit_default(&mut self, actions: &mut Vec<ActionRef>, loc: Loc) -> Result<ActionRef> {
        let action = match self.globals.get("NoAction") {
            Some((_, Entity::Callables(all))) => all.first().copied(),
            _ => None,
        };
        let Some(Callable::Routine(action)) = action else {
            return self.fail(
                loc,
                "the table has no default action",
                "include <core.p4> for `NoAction`",
            );
        };
        let default =
            ActionRef { action, arguments: Vec::new(), site: None, annotations: Vec::new() };
        if !actions.iter().any(|listed| listed.action == action) {
            let annotations =
                vec![Annotation { name: "defaultonly".into(), body: Vec::new(), loc }];
            actions.push(ActionRef { annotations, ..default.clone() });
        }
        Ok(default)
    }

    fn entries(
        &mut self,
        written: &'a [tree::Entry],
        keys: &[TableKey],
        listed: &FxHashSet<RoutineId>,
        properties: &[(String, Expr)],
    ) -> Result<Vec<TableEntry>> {
        let types: Vec<_> = keys.iter().map(|key| vec![key.value.ty]).collect();
        let order = self.entry_order(written, properties)?;
        self.each(order.into_iter().zip(1..), |this, (entry, position)| {
            let tree::ActionRef { call, annotations } = &entry.action;
            let keysets = this.keysets(&entry.keysets, &types);
            let action = this.chosen_action(call, annotations, listed)?;
            let keysets =
                this.each(keysets?, |this, keyset| this.constant_keyset(keyset, entry.loc))?;
            let priority = match this.annotation(annotations, "priority").map(|a| &a.arguments[..])
            {
                Some([priority]) => this.small(priority)?,
                _ => position,
            };
            Ok(TableEntry { keysets, action, priority, loc: entry.loc })
        })
    }

    fn constant_keyset(&mut self, keyset: Keyset, loc: Loc) -> Result<Keyset> {
        let values = match &keyset {
            Keyset::Any => return Ok(keyset),
            Keyset::Value(value) => [value, value],
            Keyset::Mask { value: a, mask: b } | Keyset::Range { low: a, high: b } => [a, b],
            Keyset::ValueSet(_) => return self.not_constant(loc),
        };
        match values.iter().find(|value| value_of(value).is_none()) {
            Some(value) => self.not_constant(value.loc),
            None => Ok(keyset),
        }
    }

    /// p4c sorts entries by their `priority =`, and then numbers them for BMv2 by position.
    fn entry_order(
        &mut self,
        written: &'a [tree::Entry],
        properties: &[(String, Expr)],
    ) -> Result<Vec<&'a tree::Entry>> {
        let property = |name| value_of(&properties.iter().find(|(key, _)| key == name)?.1);
        let largest_wins = property("largest_priority_wins").is_none_or(|value| !value.is_zero());
        let delta = property("priority_delta").and_then(|value| u32::try_from(value).ok());
        let mut rank = 0;
        let mut ranked = self.each(written, |this, entry| {
            rank = match &entry.priority {
                Some(priority) => {
                    i64::from(this.small::<u32>(priority)?) * if largest_wins { -1 } else { 1 }
                }
                None => rank + i64::from(delta.unwrap_or(1)),
            };
            Ok((rank, entry))
        })?;
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, entry)| entry).collect())
    }
}
