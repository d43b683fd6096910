//! The properties of a file: that of its own blocks, and one for each use of a definition.

use std::collections::HashMap;

use super::scope::{Binding, FILE, IMPORTS, LIBRARY};
use super::{FileNames, Lowered, Lowerer, Outcome, Unit, settled};
use crate::lang::syntax::{Body, Declaration, Definition, Item, Use};
use crate::lang::{library, limits};
use crate::monitor::Monitor;
use crate::source::{Diagnostic, Reported, Span};

/// The result is complete only if no error is added to `diagnostics`.
pub fn lower(unit: &Unit, name: &str, diagnostics: &mut Vec<Diagnostic>) -> Vec<Monitor> {
    let items = &unit.own.items;
    let uses = items.iter().filter_map(|it| if let Item::Use(it) = it { Some(it) } else { None });
    let uses: Vec<&Use> = uses.collect();
    if let Some(extra) = uses.get(limits::USES) {
        let title = format!("a file may use {} properties", limits::USES);
        diagnostics.push(Diagnostic::error(title).at(extra.span, "this is one more"));
        return Vec::new();
    }
    let has_blocks = items.iter().any(|it| matches!(it, Item::Block(..) | Item::Hops { .. }));
    let (mut monitors, mut names) = (Vec::new(), FileNames::default());
    let mut take = |outcome: Outcome| {
        diagnostics.extend(outcome.diagnostics);
        names.read.extend(outcome.file_names.read);
        if names.unread.is_empty() {
            names.unread = outcome.file_names.unread;
        }
        outcome.monitor
    };
    if has_blocks || uses.is_empty() {
        monitors.push(take(settled(unit, name, |this| this.own_property())));
    }
    for (used, name) in uses.iter().zip(names_of(&uses, name, has_blocks)) {
        let mut outcome = settled(unit, &name, |this| _ = this.used_property(used));
        point_at_use(unit, used, &mut outcome);
        let is_exhausted = outcome.is_exhausted;
        monitors.push(take(outcome));
        if is_exhausted {
            break;
        }
    }
    let unused = definitions(items).filter(|it| !names.read.contains(&it.name.span));
    let unused: Vec<&Definition> = unused.collect();
    diagnostics.extend(unknown_names(unit, &unused));
    // With no blocks and no uses, the file is there to be imported.
    if has_blocks || !uses.is_empty() || unused.is_empty() {
        let unread = names.unread.into_iter().filter(|(span, _)| !names.read.contains(span));
        diagnostics.extend(unread.map(|(_, warning)| warning));
        diagnostics.extend(unused.iter().filter(|it| !it.name.text.starts_with('_')).map(|it| {
            Diagnostic::warning(format!("`{}` is never used", it.name.text)).at(it.name.span, "")
        }));
    }
    diagnostics.extend(repeated_names(&monitors));
    monitors
}

fn definitions<'a>(items: &'a [Item<'a>]) -> impl Iterator<Item = &'a Definition<'a>> {
    items.iter().filter_map(|it| if let Item::Definition(it) = it { Some(it) } else { None })
}

/// A use with no name of its own has the file's, and if it is not alone, that of what it uses too.
fn names_of(uses: &[&Use], file: &str, has_blocks: bool) -> Vec<String> {
    let is_alone = !has_blocks && uses.iter().filter(|it| it.name.is_none()).count() == 1;
    let mut counts = HashMap::new();
    let names = uses.iter().map(|used| match (used.name, used.property.text) {
        (Some(name), _) => name.text.to_owned(),
        (None, _) if is_alone => file.to_owned(),
        (None, property) => match *counts.entry(property).and_modify(|it| *it += 1).or_insert(1) {
            1 => format!("{file}-{property}"),
            count => format!("{file}-{property}-{count}"),
        },
    });
    names.collect()
}

fn repeated_names(monitors: &[Monitor]) -> Vec<Diagnostic> {
    let mut places = HashMap::new();
    let repeats = monitors.iter().filter_map(|monitor| {
        let first = places.insert(&monitor.name, monitor.span)?;
        let error = Diagnostic::error(format!("two properties are named `{}`", monitor.name));
        Some(error.at(monitor.span, "").at(first, "the first"))
    });
    repeats.collect()
}

/// The user has no file of the library to open, so its reports and errors are at the line that uses it.
fn point_at_use(unit: &Unit, used: &Use, outcome: &mut Outcome) {
    let is_library = |span: Span| unit.library.iter().any(|file| file.id == span.file);
    outcome.monitor.relocate(&|span| if is_library(span) { used.span } else { span });
    outcome.monitor.span = used.name.unwrap_or(used.property).span;
    for labels in outcome.diagnostics.iter_mut().map(|it| &mut it.labels) {
        if labels.first().is_some_and(|(span, _)| is_library(*span)) {
            labels.retain(|(span, _)| *span != used.span);
            labels.insert(0, (used.span, "in this use".into()));
        }
    }
}

/// Types depend on the arguments, so all that can be wrong with an unused definition is its names.
fn unknown_names<'a>(unit: &Unit<'a>, unused: &[&'a Definition<'a>]) -> Vec<Diagnostic> {
    if unused.is_empty() {
        return Vec::new();
    }
    let outcome = settled(unit, "", |this| {
        this.declare_shared();
        for definition in unused {
            this.in_new_frame(FILE, Some((definition, definition.span)), |this| {
                definition.parameters.iter().for_each(|it| this.bind(it.name, Binding::Broken));
                match &definition.body {
                    Body::Function(value) => _ = this.value(value),
                    Body::Property(items) => this.defined_property(items, Vec::new()),
                }
            });
        }
    });
    outcome.diagnostics.into_iter().filter(|it| it.title.starts_with("unknown ")).collect()
}

/// Whether it means the same to every property.
fn is_shared(declaration: &Declaration) -> bool {
    declaration.kind.is_some_and(|kind| !["tele", "var", "sensor"].contains(&kind.text))
}

impl<'a> Lowerer<'_, 'a> {
    /// Runs `body` with the imports declared, and every definition known.
    pub(super) fn in_file(&mut self, body: impl FnOnce(&mut Self)) {
        let Unit { library, imported, own, .. } = *self.unit;
        for (frame, files) in [(LIBRARY, library), (IMPORTS, imported)] {
            self.in_frame(frame, |this| {
                let items = || files.iter().flat_map(|file| &file.items);
                files.iter().flat_map(|it| definitions(&it.items)).for_each(|it| this.define(it));
                items().for_each(|item| this.import(item));
            });
        }
        definitions(&own.items).for_each(|definition| self.define(definition));
        body(self);
        self.close_file();
    }

    fn import(&mut self, item: &'a Item<'a>) {
        let span = match item {
            Item::Import(..) | Item::Definition(_) => return,
            Item::Declaration(it) if is_shared(it) => return self.declare_global(it),
            Item::Declaration(declaration) => declaration.name.span,
            Item::When(condition) => condition.span,
            Item::Block(name, _) | Item::Hops { switch: name, .. } => name.span,
            Item::Use(used) => used.span,
        };
        self.report(
            Diagnostic::error("an imported file checks nothing by itself")
                .at(span, "this would not run")
                .note("it may hold `def`, `property`, `const`, `control`, `header` and `import`")
                .hint("put this in a `property`, and use that where the file is imported"),
        );
    }

    fn declare_shared(&mut self) {
        for item in &self.unit.own.items {
            match item {
                Item::Declaration(it) if is_shared(it) => self.declare_global(it),
                Item::Declaration(declaration) => self.bind(declaration.name, Binding::Unshared),
                _ => {}
            }
        }
    }

    fn used_property(&mut self, used: &'a Use<'a>) -> Lowered<()> {
        self.declare_shared();
        let Use { property: name, arguments, when, span, .. } = used;
        let (definition, home, items) = match self.scopes.definition(name.text) {
            Some((it @ Definition { body: Body::Property(items), .. }, home)) => (it, home, items),
            Some(_) => {
                let title = format!("`{}` is a function, not a property", name.text);
                return self.fail(Diagnostic::error(title).at(name.span, "its value is not used"));
            }
            None if self.was_skipped(name.text) => return Err(Reported),
            None => return self.unknown_property(used),
        };
        let of_file = self.unit.own.items.iter().filter_map(|item| match item {
            Item::When(condition) => Some(condition),
            _ => None,
        });
        let conditions = of_file.chain(when).map(|it| self.closure(it)).collect();
        self.expand(definition, home, arguments, *span, |this| {
            this.defined_property(items, conditions);
            Ok(())
        })
    }

    fn unknown_property(&mut self, used: &Use) -> Lowered<()> {
        let name = used.property;
        let built_in: Vec<&str> = library::ENTRIES.iter().map(|it| it.name).collect();
        let defined = self.scopes.definitions().map(|(it, _)| it.name.text);
        let error = Diagnostic::error(format!("unknown property `{}`", name.text))
            .at(name.span, "")
            .note(format!("the library has {}", built_in.join(", ")))
            .suggest(name.text, defined.chain(built_in.iter().copied()));
        self.fail(error)
    }
}
