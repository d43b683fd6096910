//! From a name to where it is defined: in this file, an import, the library, the P4 or the topology.

use std::path::{Path, PathBuf};

use lsp_types::{Location, Range};

use super::symbols::{Kind, Meaning, Symbols};
use super::workspace::{File, View};
use super::{program, text};
use crate::lang::library;
use crate::network::document::{self, Node, Value};
use crate::network::topology::Switch;
use crate::source::Span;

/// The files that `file` imports, directly or not.
pub fn imported(view: &View, file: &File) -> Vec<File> {
    let (mut files, mut done) = (vec![file.clone()], 0);
    while let Some(next) = files.get(done) {
        let paths = Vec::from_iter(Symbols::of(next).imports().map(|it| it.0));
        for file in paths.iter().filter_map(|it| view.read(it)) {
            files.extend(files.iter().all(|it| it.path != file.path).then_some(file));
        }
        done += 1;
    }
    files.split_off(1)
}

pub fn library_files() -> impl Iterator<Item = File> {
    library::ENTRIES.iter().map(|it| File::new(PathBuf::from(it.file_name()), it.text))
}

/// A declaration, by its position among its file's.
pub struct Origin {
    pub file: File,
    pub declaration: usize,
}

/// The declaration that the name at `at` stands for. `outside` has what the file imports.
pub fn origin(symbols: &Symbols, at: usize, outside: &[File]) -> Option<Origin> {
    let (is_called, here) = (symbols.text(at + 1) == "(", |declaration| Origin {
        file: symbols.file.clone(),
        declaration,
    });
    let (name, must_be_static) = match symbols.meaning(at)? {
        Meaning::Declared(declaration) => return Some(here(declaration)),
        Meaning::Field(_) => return None,
        Meaning::Static(name) => (name, true),
        Meaning::Free(name) => (name, false),
    };
    let find = |symbols: &Symbols, at| {
        let found = symbols.lookup(&name, at, is_called)?;
        (!must_be_static || symbols.declarations[found].kind == Kind::Static).then_some(found)
    };
    let imported = |file: &File| {
        Some(Origin { declaration: find(&Symbols::of(file), 0)?, file: file.clone() })
    };
    find(symbols, at).map(here).or_else(|| outside.iter().find_map(imported))
}

/// `_` stands for any character of a switch's name that a name cannot have.
pub fn as_name(switch: &Switch) -> String {
    switch.name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

pub fn switch_named<'a>(view: &'a View, name: &str) -> Option<&'a Switch> {
    view.topology()?.switches.iter().find(|it| as_name(it) == name)
}

/// Where the values file sets a static.
pub fn values_of(view: &View, name: &str) -> Vec<Span> {
    let Some(project) = &view.around.project else { return Vec::new() };
    let switches = project.topology.switches.iter().map(|it| Some(&it.name[..]));
    let members = [None].into_iter().chain(switches).flat_map(|it| project.values.written(it));
    members.filter(|it| it.key == name).map(|it| it.key_span).collect()
}

pub fn definition(view: &View, offset: usize) -> Option<Location> {
    let (symbols, sources) = (Symbols::of(&view.file), &view.around.sources);
    if let Some((path, _)) = symbols.imports().find(|it| it.1.contains(&offset)) {
        return Some(Location::new(view.uri(&path)?, Range::default()));
    }
    let at = symbols.name_at(offset)?;
    if let Some(Origin { file, declaration }) = origin(&symbols, at, &imported(view, &view.file)) {
        let theirs = Symbols::of(&file);
        let name = &theirs.pieces[theirs.declarations[declaration].at];
        return Some(text::location(view.uri(&file.path)?, &file.text, &name.range));
    }
    let mut programs = view.programs().iter().map(|it| &it.parsed.program);
    let span = match symbols.meaning(at)? {
        Meaning::Declared(_) => None,
        Meaning::Static(name) => values_of(view, &name).first().copied(),
        Meaning::Field(path) => programs.find_map(|it| program::field_place(it, sources, &path)),
        Meaning::Free(name) => match switch_named(view, &name) {
            Some(switch) => return switch_place(view, &switch.name),
            None => programs.find_map(|it| program::constant_place(it, sources, &name)),
        },
    };
    view.location(sources, span?)
}

/// The formats differ, so this is the first key that is its name, or else the first such text.
fn switch_place(view: &View, name: &str) -> Option<Location> {
    fn search(node: &Node, name: &str, as_key: bool) -> Option<Span> {
        match &node.value {
            Value::Table(members) => members.iter().find_map(|it| match as_key && it.key == name {
                true => Some(it.key_span),
                false => search(&it.node, name, as_key),
            }),
            Value::List(items) => items.iter().find_map(|it| search(it, name, as_key)),
            Value::Text(text) => (!as_key && text == name).then_some(node.span),
            _ => None,
        }
    }
    let path: &Path = &view.around.settings.as_ref()?.topology.as_ref()?.path;
    let mut cx = crate::source::Context::default();
    let file = cx.load(view.workspace, path, None).ok()?;
    let root = document::parse_json(&mut cx, file).ok()?;
    view.location(&cx.sources, search(&root, name, true).or_else(|| search(&root, name, false))?)
}
