//! The tables that the control plane fills: the switch's settings, and its sets and dicts.

use rustc_hash::FxHashMap;

use super::{Holder, Lookup, Mapped, Mapper, Needs, Refusal};
use crate::backend::tables::{Output, Table};
use crate::place::term::{Node, Part, Term};

/// The terms that the configuration gives. One without an output says that it is loaded.
pub type Settings = FxHashMap<Term, Option<Output>>;

/// What tells one table from another: the set or dict, whose copy it is, and the keys.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Site(Option<usize>, Option<Term>, Vec<Term>);

/// Results up to this width are only ever matched on, so they need no container to themselves.
const SHARED_BITS: u32 = 2;

impl Mapper<'_> {
    pub(super) fn configure(&mut self, term: Term) -> Mapped<()> {
        let Some(&output) = self.settings.get(&term) else {
            return Err(Refusal::new(
                "on Tofino, a sensor that `init` changes cannot read the packet's length",
                "change the sensor in `telemetry` instead",
            ));
        };
        let name = self.terms.name(term).unwrap_or_default().to_owned();
        self.fetch(Site::default(), term, &name, output)
    }

    pub(super) fn look_up(&mut self, term: Term) -> Mapped<()> {
        let Node::Lookup(lookup) = self.terms.node(term).clone() else { return Ok(()) };
        let source = &self.space.catalog.statics[lookup.source];
        let name = match lookup.part {
            Part::Length => format!("{}_count", source.name),
            Part::Item(index) if source.is_list() => format!("{}_{index}", source.name),
            Part::Item(_) => source.name.clone(),
        };
        let site =
            Site((!lookup.keys.is_empty()).then_some(lookup.source), lookup.owner, lookup.keys);
        self.fetch(site, term, &name, Some(Output::Static(lookup.source, lookup.part)))
    }

    /// Has the table for `site` give `term` too.
    fn fetch(&mut self, site: Site, term: Term, name: &str, output: Option<Output>) -> Mapped<()> {
        if !self.lookups.contains_key(&site) {
            let lookup = self.new_lookup(&site)?;
            self.code.applied.push(format!("{}.apply();", lookup.table.name));
            self.lookups.insert(site.clone(), self.code.lookups.len());
            self.code.lookups.push(lookup);
        }
        let variable = self.code.variables.len();
        let mut place = self.home(term, name, self.terms.width(term));
        let is_narrow = place.width <= SHARED_BITS && variable < self.code.variables.len();
        let parameter = format!("{}new_{}", self.names.fixed("tpc_"), self.subject(&place));
        let lookup = &mut self.code.lookups[self.lookups[&site]];
        match output {
            Some(output) => lookup.table.add_output(&place.text, &parameter, place.width, output),
            None => lookup.table.body.push(format!("{} = 1;", place.text)),
        }
        lookup.narrow_results.extend(is_narrow.then_some(variable));
        lookup.clears.push(format!("{} = 0;", place.text));
        place.ready = lookup.ready;
        self.places.insert(term, place);
        Ok(())
    }

    fn new_lookup(&mut self, Site(source, owner, keys): &Site) -> Mapped<Lookup> {
        let subject = source.map_or("statics", |source| &self.space.catalog.statics[source].name);
        let mut table = match (source, owner) {
            (None, None) => {
                Table::named(self.names.unique("config"), self.names.unique("configure"))
            }
            _ => Table::new(self.names, subject, owner.is_some()),
        };
        table.prefixed = source.and_then(|at| self.space.catalog.statics[at].prefixed()).cloned();
        let (mut key_widths, mut ready, mut needs) = (Vec::new(), 0, Needs::default());
        for &key in owner.iter().chain(keys) {
            // A prefix counts from the top of the whole key.
            let is_prefix = table.add_kind() != "exact";
            let key = if is_prefix { key } else { self.unwidened(key) };
            let is_constant = self.terms.value(key).is_some();
            let held = match self.as_slice(key) {
                None if !is_constant => Some(self.place(key)?),
                slice => slice,
            };
            let is_usable = |place: &super::Place| {
                let is_whole = !is_prefix || place.width == self.terms.width(key);
                place.kind != Holder::Bool && is_whole && !table.keys.contains(&place.text)
            };
            let place = match held.filter(is_usable) {
                Some(place) => place,
                None => {
                    let mut copy = self.variable_for(key, self.terms.width(key));
                    copy.ready = self.compute(key, &copy)?;
                    copy
                }
            };
            ready = ready.max(place.ready);
            if table.prefixed.is_some() {
                needs.ternary_bytes += place.width.div_ceil(8);
            }
            key_widths.push(place.width);
            table.keys.push(place.text);
        }
        Ok(Lookup {
            miss: self.names.unique(&format!("no_{subject}")),
            table,
            clears: Vec::new(),
            narrow_results: Vec::new(),
            key_widths,
            ready: self.code.stages.place(ready, needs),
        })
    }
}
