//! The members of the program's work, and the statements that compute them.

use rustc_hash::FxHashMap;

use super::expression::{constant, is_wide, operation, type_of};
use super::statics::{Statics, Table, words_for};
use crate::backend::hosts::HostCheck;
use crate::backend::names::{Names, USUAL_PREFIX};
use crate::place::leaf_name;
use crate::place::term::{Input, Node, Term};

pub struct Body<'a> {
    check: &'a HostCheck,
    statics: &'a Statics,
    names: Names,
    /// C for each term that is known so far.
    texts: FxHashMap<Term, String>,
    /// Every lookup in a table, by the table's name and the keys.
    groups: FxHashMap<(&'a str, Vec<Term>), Vec<Term>>,
    /// Declarations.
    pub members: Vec<String>,
    pub words: usize,
}

impl<'a> Body<'a> {
    /// The machine's states become members, which the framing must set. `used` has all that will be
    /// computed.
    pub fn new(check: &'a HostCheck, statics: &'a Statics, used: &[Term]) -> Self {
        let mut body = Body::reading(check, statics, used, FxHashMap::default());
        for state in &check.machine.states {
            body.hold(state.term, &state.name);
        }
        body
    }

    /// `texts` has C for each state.
    pub fn reading(
        check: &'a HostCheck,
        statics: &'a Statics,
        used: &[Term],
        texts: FxHashMap<Term, String>,
    ) -> Self {
        let mut groups: FxHashMap<_, Vec<Term>> = FxHashMap::default();
        for &term in used {
            if let node @ Node::Lookup(lookup) = check.space.terms.node(term)
                && let Some(table) = statics.table_of(lookup)
            {
                groups.entry((&table.name[..], node.operands())).or_default().push(term);
            }
        }
        let names = Names::new(USUAL_PREFIX, []);
        Body { check, statics, names, texts, groups, members: Vec::new(), words: 0 }
    }

    /// C for a state or a computed term.
    pub fn text(&self, term: Term) -> &str {
        &self.texts[&term]
    }

    /// A new member, as C.
    pub fn member(&mut self, wanted: &str, width: u32) -> String {
        let name = self.names.unique(wanted);
        self.members.push(format!("{} {name}", type_of(width)));
        self.words += words_for(width);
        format!("w->{name}")
    }

    fn hold(&mut self, term: Term, wanted: &str) -> String {
        let member = self.member(wanted, self.check.space.terms.width(term));
        self.texts.insert(term, member.clone());
        member
    }

    /// Statements that compute what is not yet known of `roots`. They run `give_up` if a map has no
    /// rows.
    pub fn compute(&mut self, roots: impl IntoIterator<Item = Term>, give_up: &str) -> Vec<String> {
        let (space, mut lines) = (&self.check.space, Vec::new());
        for term in space.terms.reachable_until(roots, |term| self.texts.contains_key(&term)) {
            if self.texts.contains_key(&term) {
                continue;
            }
            let text = match space.terms.node(term) {
                Node::Constant(value) => constant(*value, space.terms.width(term)),
                Node::Input(Input::SwitchId) => "settings->switch_id".to_owned(),
                Node::Lookup(lookup) => match self.statics.table_of(lookup) {
                    Some(table) => {
                        lines.extend(self.look_up(table, term, give_up));
                        continue;
                    }
                    None => {
                        let ty = type_of(space.terms.width(term));
                        format!("({ty})settings->{}", self.statics.column_of(lookup))
                    }
                },
                Node::Cast(a) if space.terms.unwidened(term) == *a => {
                    format!("({}){}", type_of(space.terms.width(term)), self.texts[a])
                }
                _ => {
                    let value =
                        operation(&space.terms, term, |operand| self.texts[&operand].clone());
                    let name = space
                        .terms
                        .name(term)
                        .map_or(format!("t{}", self.members.len()), String::from);
                    lines.push(format!("{} = {value};", self.hold(term, &name)));
                    continue;
                }
            };
            self.texts.insert(term, text);
        }
        lines
    }

    /// Finds the row for `term`, and reads all that any lookup with the same keys wants of it.
    fn look_up(&mut self, table: &'a Table, term: Term, give_up: &str) -> Vec<String> {
        let space = &self.check.space;
        let keys = space.terms.node(term).operands();
        let arguments =
            keys.iter().map(|key| match (&self.texts[key], is_wide(space.terms.width(*key))) {
                (text, true) => format!(", (u64){text}, (u64)({text} >> 64)"),
                (text, false) => format!(", {text}"),
            });
        let (find, arguments) = (table.find_function(), arguments.collect::<String>());
        let mut lines = vec![
            "{".to_owned(),
            format!("    const struct {} *row = {find}(settings{arguments});", table.name),
            format!("    if (!row) {give_up}"),
        ];
        for member in self.groups.remove(&(&table.name[..], keys)).unwrap_or_default() {
            let Node::Lookup(lookup) = space.terms.node(member) else { continue };
            let place = self.hold(member, &leaf_name(space, member));
            lines.push(format!("    {place} = row->{};", self.statics.column_of(lookup)));
        }
        lines.push("}".to_owned());
        lines
    }
}
