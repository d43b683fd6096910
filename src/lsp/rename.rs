//! Renaming, in every file that the name reaches.

use std::collections::BTreeMap;
use std::ops::Range;

use lsp_types::TextEdit;
use serde_json::{Value, json};

use super::hover::{BUILTINS, FUNCTIONS};
use super::navigate::{imported, library_files, origin};
use super::symbols::{Kind, Meaning, Symbols};
use super::text;
use super::workspace::{File, View};
use crate::lang::outline::Role;
use crate::network::document::{self, Node};
use crate::source::Context;

#[derive(PartialEq)]
enum Target {
    /// A file, and a position among its declarations.
    Declared(std::path::PathBuf, usize),
    Static(String),
}

fn target(symbols: &Symbols, at: usize, outside: &[File]) -> Option<Target> {
    if let Meaning::Static(name) = symbols.meaning(at)? {
        return Some(Target::Static(name));
    }
    let found = origin(symbols, at, outside)?;
    let is_static = found.file.path != symbols.file.path
        && Symbols::of(&found.file).declarations[found.declaration].kind == Kind::Static;
    Some(match is_static {
        true => Target::Static(symbols.text(at).to_owned()),
        false => Target::Declared(found.file.path, found.declaration),
    })
}

fn chosen(view: &View, offset: usize) -> Result<(Target, Range<usize>), String> {
    let (symbols, outside) = (Symbols::of(&view.file), imported(view, &view.file));
    let found = symbols
        .name_at(offset)
        .and_then(|at| Some((target(&symbols, at, &outside)?, symbols.pieces[at].range.clone())));
    found.ok_or_else(|| {
        "only a static, or a name that a property declares, can be renamed".to_owned()
    })
}

pub fn prepare(view: &View, offset: usize) -> Result<lsp_types::Range, String> {
    Ok(text::range(&view.file.text, &chosen(view, offset)?.1))
}

/// A `WorkspaceEdit`.
pub fn rename(view: &View, offset: usize, new: &str) -> Result<Value, String> {
    let (wanted, range) = chosen(view, offset)?;
    let old = &view.file.text[range];
    let spelt = File::new(Default::default(), &format!("x = {new};"));
    let is_name = matches!(&Symbols::of(&spelt).pieces[..], [_, _, it, _] if it.role == Role::Name && it.text == new);
    let is_taken =
        BUILTINS.iter().any(|it| it.0.name() == new) || FUNCTIONS.iter().any(|it| it.0 == new);
    if !is_name || is_taken || ["when", "import", "def", "property"].contains(&new) {
        return Err(format!("`{new}` is not a name that is free to use"));
    }
    let mut changes = BTreeMap::new();
    let mut change = |file: &File, places: Vec<Range<usize>>| {
        let edits = Vec::from_iter(
            places.iter().map(|it| TextEdit::new(text::range(&file.text, it), new.to_owned())),
        );
        changes.extend(
            view.uri(&file.path).filter(|_| !edits.is_empty()).map(|it| (it.to_string(), edits)),
        );
    };
    for file in properties(view) {
        let (symbols, outside) = (Symbols::of(&file), imported(view, &file));
        let named =
            |name| Vec::from_iter((0..symbols.pieces.len()).filter(|&it| symbols.text(it) == name));
        let uses = Vec::from_iter(
            named(old)
                .into_iter()
                .filter(|&it| target(&symbols, it, &outside).as_ref() == Some(&wanted)),
        );
        let clashes = |at| match symbols.meaning(at) {
            Some(Meaning::Static(_)) if matches!(wanted, Target::Static(_)) => true,
            None | Some(Meaning::Field(_)) => false,
            _ => !uses.is_empty(),
        };
        let is_imported = |it: &File| {
            [true, false].iter().any(|&called| Symbols::of(it).lookup(new, 0, called).is_some())
        };
        if old != new
            && (named(new).into_iter().any(clashes)
                || !uses.is_empty() && outside.iter().any(is_imported))
        {
            return Err(format!("`{new}` already means something in {}", file.path.display()));
        }
        if let Target::Static(name) = &wanted {
            refuse_static_of_library(&symbols, name)?;
        }
        change(&file, uses.into_iter().map(|it| symbols.pieces[it].range.clone()).collect());
    }
    if let (Target::Static(_), Some(settings)) = (&wanted, &view.around.settings) {
        let others = settings.values.iter().chain(&settings.scenarios).map(|it| &it.path);
        for file in others.chain(&view.around.file).filter_map(|it| view.read(it)) {
            if old != new && !mentions(&file, new)?.is_empty() {
                return Err(format!("`{new}` already has a value in {}", file.path.display()));
            }
            change(&file, mentions(&file, old)?);
        }
        let invariants = settings.invariants.iter().filter_map(|it| view.read(&it.path));
        if let Some(file) = invariants.into_iter().find(|it| words(&it.text, old).next().is_some())
        {
            return Err(format!(
                "{} may name `{old}` too, and invariants are not edited",
                file.path.display()
            ));
        }
    }
    Ok(json!({ "changes": changes }))
}

/// This document, those near it, and all that they import.
fn properties(view: &View) -> Vec<File> {
    let near = [view.file.clone()]
        .into_iter()
        .chain(view.neighbours().into_iter().filter_map(|it| view.read(&it)));
    let all = near.flat_map(|file| imported(view, &file).into_iter().chain([file]));
    BTreeMap::from_iter(all.map(|it| (it.path.clone(), it))).into_values().collect()
}

/// The library's text cannot change, so its static would lose its value.
fn refuse_static_of_library(user: &Symbols, name: &str) -> Result<(), String> {
    for file in library_files() {
        let symbols = Symbols::of(&file);
        let Some(used) = symbols
            .declarations
            .iter()
            .find(|it| it.kind == Kind::Property)
            .map(|it| symbols.text(it.at))
        else {
            continue;
        };
        let is_used = user.pieces.windows(2).any(|it| it[0].text == used && it[1].text == "(");
        if is_used
            && (0..symbols.pieces.len())
                .any(|it| symbols.meaning(it) == Some(Meaning::Static(name.to_owned())))
        {
            return Err(format!("the library's `{used}` reads `{name}` too"));
        }
    }
    Ok(())
}

fn words<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_letter = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let places = text.match_indices(word).map(|(at, _)| at..at + word.len());
    places.filter(move |it| {
        !text[..it.start].ends_with(is_letter) && !text[it.end..].starts_with(is_letter)
    })
}

/// Where a values file, a scenario or an assumption names a static.
fn mentions(file: &File, name: &str) -> Result<Vec<Range<usize>>, String> {
    let mut cx = Context::default();
    let id = cx.sources.add(file.path.display().to_string(), &file.text);
    let root = document::parse_either(&mut cx, id)
        .map_err(|_| format!("{} has an error", file.path.display()))?;
    let scenarios = root.items_of("scenario").unwrap_or_default().iter();
    let steps = scenarios.clone().flat_map(|it| it.items_of("step").unwrap_or_default());
    let all_values = scenarios.chain(steps).filter_map(|it| it.get("values")).chain([&root]);
    let sections = all_values.flat_map(|values: &Node| {
        let switches = values.members_of("switches").unwrap_or_default().iter().map(|it| &it.node);
        values.get("default").into_iter().chain(switches)
    });
    let keys = sections
        .flat_map(|it| it.members().unwrap_or_default())
        .filter(|it| it.key == name)
        .map(|it| it.key_span);
    let within = |span: crate::source::Span, sigil: &'static str| {
        let (start, text) = (span.start as usize, &file.text[span.range()]);
        let places = words(text, name).filter(move |it| text[..it.start].ends_with(sigil));
        Vec::from_iter(places.map(|it| start + it.start..start + it.end))
    };
    let assumptions = root.get("assume").into_iter().flat_map(Node::one_or_more);
    Ok(keys
        .flat_map(|it| within(it, ""))
        .chain(assumptions.flat_map(|it| within(it.span, "@")))
        .collect())
}
