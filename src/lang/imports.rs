//! Reading the other files that a property needs: its imports, and the library's.

use std::path::{Path, PathBuf};

use super::lexer::{self, Token};
use super::{library, limits};
use crate::source::{Context, Diagnostic, FileId, Loader, Reported, Span, all};

#[derive(Default)]
pub struct Needed {
    pub library: Vec<FileId>,
    /// Each comes after those that it imports.
    pub imported: Vec<FileId>,
    /// Of the imported files.
    pub identities: Vec<PathBuf>,
}

pub fn load(cx: &mut Context, file: FileId, loader: &dyn Loader) -> Result<Needed, Reported> {
    let own = loader.identity(Path::new(cx.sources.name(file)));
    let mut search = Search { cx, loader, needed: Needed::default(), open: vec![own] };
    search.follow(file)?;
    Ok(search.needed)
}

struct Search<'a> {
    cx: &'a mut Context,
    loader: &'a dyn Loader,
    needed: Needed,
    /// The chain of imports that leads to the file being read.
    open: Vec<PathBuf>,
}

impl Search<'_> {
    fn follow(&mut self, file: FileId) -> Result<(), Reported> {
        let (name, text) = (self.cx.sources.name(file), self.cx.sources.text(file));
        if text.len() > limits::FILE_BYTES {
            let mebibytes = limits::FILE_BYTES >> 20;
            let title =
                format!("`{name}` is larger than the {mebibytes} MiB that a property may have");
            return Err(self.cx.error(Diagnostic::error(title)));
        }
        let folder = Path::new(name).parent().unwrap_or(Path::new(""));
        // The parser reports what is wrong with the text.
        let tokens = lexer::tokens(file, text, &mut Vec::new()).unwrap_or_default();
        let (mut paths, mut used) = (Vec::new(), Vec::new());
        for pair in tokens.windows(2) {
            match (&pair[0].1, &pair[1].1) {
                (Token::Fixed("import"), Token::Text(path)) => {
                    paths.push((folder.join(path), Span::new(file, pair[1].0..pair[1].2)));
                }
                (Token::Word(word), Token::Fixed("(")) => used.extend(library::find(word)),
                _ => {}
            }
        }
        for entry in used {
            let (name, sources) = (entry.file_name(), &mut self.cx.sources);
            if self.needed.library.iter().all(|&known| sources.name(known) != name) {
                self.needed.library.push(sources.add(name, entry.text));
            }
        }
        all(paths.iter().map(|(path, span)| self.import(path, *span))).map(drop)
    }

    fn import(&mut self, path: &Path, span: Span) -> Result<(), Reported> {
        let identity = self.loader.identity(path);
        if self.open.contains(&identity) {
            let error = Diagnostic::error(format!("`{}` imports itself", path.display()));
            return Err(self.cx.error(error.at(span, "through this")));
        }
        if self.needed.identities.contains(&identity) {
            return Ok(());
        }
        if self.needed.identities.len() == limits::IMPORTS {
            let title = format!("a property may import {} files", limits::IMPORTS);
            return Err(self.cx.error(Diagnostic::error(title).at(span, "this is one more")));
        }
        self.needed.identities.push(identity.clone());
        let file = self.cx.load(self.loader, path, Some(span))?;
        self.open.push(identity);
        let followed = self.follow(file);
        self.open.pop();
        self.needed.imported.push(file);
        followed
    }
}
