//! Finding, entering and leaving included files.

use std::mem;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::{Input, Kind, Preprocessor, Progress, Result, Token, limits};
use crate::p4::BuiltinInclude;
use crate::source::{Diagnostic, FileId, Reported};

/// A file as a directive names it.
pub(super) struct IncludeName {
    text: String,
    is_quoted: bool,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn include(&mut self, rest: &[Token]) -> Result<()> {
        let name = self.include_name(rest)?;
        self.used.includes += 1;
        self.within(limits::INCLUDES, self.used.includes)?;
        let found = match self.find(&name) {
            Some(path) => Some((self.load(&path)?, path)),
            None => None,
        };
        let is_copy = |builtin: &&BuiltinInclude| {
            found.as_ref().is_none_or(|((_, text), _)| text.contains(builtin.marker))
        };
        if let Some(builtin) = self.builtin(&name).filter(is_copy) {
            return self.include_builtin(builtin);
        }
        let Some(((file, text), path)) = found else {
            let error = Diagnostic::error(format!("cannot find `{}`", name.text))
                .at(self.current, "included here")
                .suggest(&name.text, self.builtins.includes.iter().map(|builtin| builtin.name))
                .hint("name the folder that holds it with `-I`");
            return Err(self.cx.error(error));
        };
        self.rewrite_directive("");
        if self.included_once.contains(&normalize(&path)) {
            return Ok(());
        }
        self.open(Input::new(file, text, Some(path)))
    }

    fn include_builtin(&mut self, builtin: &BuiltinInclude) -> Result<()> {
        if self.is_scouting && builtin.name != "core.p4" {
            self.architecture = Some(builtin.name);
            return Err(Reported);
        }
        let Some(text) = builtin.text else {
            let title = format!("the architecture of `{}` is not supported", builtin.name);
            return self.fail(title, "expected <v1model.p4>, <tna.p4>, <t2na.p4> or <pna.p4>");
        };
        let flat_start = self.out.flat.len();
        self.rewrite_directive(&format!("#include <{}>", builtin.name));
        self.record_directive(flat_start);
        self.effects += 1;
        let name = format!("<{}>", builtin.name);
        let sources = &mut self.cx.sources;
        let (file, text) = self.loaded.entry(name.as_str().into()).or_insert_with(|| {
            let file = sources.add(name, text);
            (file, sources.text(file).into())
        });
        let input = Input::new(*file, text.clone(), None);
        self.open(input)
    }

    pub(super) fn include_name(&mut self, tokens: &[Token]) -> Result<IncludeName> {
        let is_computed = tokens.first().is_some_and(|token| token.kind == Kind::Word);
        let tokens = if is_computed { self.expand_all(tokens)? } else { tokens.to_vec() };
        let text = self.join(&tokens);
        let inside = |open, close| Some(text.strip_prefix(open)?.split_once(close)?.0.to_owned());
        match (inside('"', '"'), inside('<', '>')) {
            (Some(text), _) => Ok(IncludeName { text, is_quoted: true }),
            (_, Some(text)) => Ok(IncludeName { text, is_quoted: false }),
            _ => self.fail("expected \"FILE\" or <FILE>", ""),
        }
    }

    pub(super) fn can_include(&self, name: &IncludeName) -> bool {
        self.find(name).is_some() || self.builtin(name).is_some_and(|file| file.text.is_some())
    }

    fn builtin(&self, name: &IncludeName) -> Option<&'a BuiltinInclude> {
        let file_name = Path::new(&name.text).file_name()?;
        self.builtins.includes.iter().find(|builtin| file_name == builtin.name)
    }

    fn find(&self, name: &IncludeName) -> Option<PathBuf> {
        let beside = self.input.path.as_ref()?.parent().filter(|_| name.is_quoted);
        let folders = beside.into_iter().chain(self.options.include_dirs.iter().map(AsRef::as_ref));
        folders
            .flat_map(|folder| [folder.join(&name.text), folder.join(name.text.replace('\\', "/"))])
            .flat_map(|path| [path.clone(), normalize(&path)])
            .find(|path| self.loader.is_file(path))
    }

    fn load(&mut self, path: &Path) -> Result<(FileId, Rc<str>)> {
        if let Some(loaded) = self.loaded.get(path) {
            return Ok(loaded.clone());
        }
        let file = self.cx.load(self.loader, path, Some(self.current))?;
        let loaded = (file, Rc::from(self.cx.sources.text(file)));
        self.loaded.insert(path.to_owned(), loaded.clone());
        Ok(loaded)
    }

    pub(super) fn include_only_once(&mut self) {
        self.included_once.extend(self.input.path.as_deref().map(normalize));
    }

    pub(super) fn open(&mut self, input: Input) -> Result<()> {
        self.used.bytes += input.text.len();
        self.within(limits::SOURCE_BYTES, self.used.bytes)?;
        self.within(limits::INCLUDE_DEPTH, self.suspended.len() + 1)?;
        let opened_at = Progress {
            flat: self.out.flat.len(),
            directives: self.out.directives.len(),
            effects: self.effects,
        };
        self.suspended.push(mem::replace(&mut self.input, Input { opened_at, ..input }));
        Ok(())
    }

    /// Leaves a file that has ended. False for the program's own file.
    pub(super) fn close(&mut self) -> Result<bool> {
        if let Some(conditional) = self.input.conditionals.last() {
            return Err(self.error(conditional.span, "`#if` without `#endif`", "opened here"));
        }
        self.copy_to(self.input.text.len());
        if self.input.path.is_some() {
            // A last backslash must not join the next file's first line to this file's last.
            if self.input.text.trim_end().ends_with('\\') {
                self.out.flat.push_str("\n\n");
            } else if !self.out.flat.ends_with('\n') {
                self.out.flat.push('\n');
            }
        }
        let Some(outer) = self.suspended.pop() else { return Ok(false) };
        let opened_at = mem::replace(&mut self.input, outer).opened_at;
        // A file that its guard turned off is not worth a second copy.
        if opened_at.effects == self.effects {
            self.out.flat.truncate(opened_at.flat);
            self.out.directives.truncate(opened_at.directives);
        }
        Ok(true)
    }
}

/// Removes `.` and `folder/..`.
fn normalize(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
