//! What a file declares, and what each of its names means. Only tokens are read, since the file is
//! seldom whole while it is being written.

use std::ops::Range;

use super::workspace::File;
use crate::lang::outline::{Piece, Role, heading_end, pieces};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A checker variable.
    Carried,
    /// Also the item of a loop.
    Local,
    Parameter,
    Static,
    Sensor,
    Constant,
    Alias,
    Function,
    Property,
}

pub struct Declaration {
    /// Its name's position among the pieces.
    pub at: usize,
    pub kind: Kind,
    /// The pieces that can see it.
    pub scope: Range<usize>,
}

#[derive(PartialEq)]
pub enum Meaning {
    /// By position in the declarations.
    Declared(usize),
    /// A static is the same in every property that has its name.
    Static(String),
    /// The path of a `%` field or an alias, as far as this name.
    Field(String),
    /// A name from outside the file, or `Enum.MEMBER`.
    Free(String),
}

pub struct Symbols<'a> {
    pub file: &'a File,
    pub pieces: Vec<Piece<'a>>,
    pub declarations: Vec<Declaration>,
}

impl<'a> Symbols<'a> {
    pub fn of(file: &'a File) -> Self {
        let pieces = pieces(file.id, &file.text).unwrap_or_default();
        let mut symbols = Symbols { file, pieces, declarations: Vec::new() };
        // Each open `{`, with the position of the word that starts its heading.
        let (mut blocks, mut start) = (Vec::new(), 0);
        for at in 0..symbols.pieces.len() {
            match symbols.pieces[at].role {
                Role::Name => {
                    let declared = symbols.declared(at, start, blocks.last().copied());
                    symbols.declarations.extend(declared.map(|(kind, scope)| Declaration {
                        at,
                        kind,
                        scope,
                    }));
                }
                Role::Ends => {
                    match symbols.text(at) {
                        "{" => blocks.push((at, start)),
                        "}" => _ = blocks.pop(),
                        _ => {}
                    }
                    start = at + 1;
                }
                _ => {}
            }
        }
        symbols
    }

    /// Empty past either end.
    pub fn text(&self, at: usize) -> &'a str {
        self.pieces.get(at).map_or("", |it| it.text)
    }

    fn role(&self, at: usize) -> Role {
        self.pieces.get(at).map_or(Role::Ends, |it| it.role)
    }

    /// The position after the `}` that answers the `{` at `at`.
    fn block_end(&self, at: usize) -> usize {
        let mut depth = 0;
        let closer = self.pieces[at..].iter().position(|it| {
            depth += i32::from(it.text == "{") - i32::from(it.text == "}");
            depth == 0
        });
        closer.map_or(usize::MAX, |it| at + it + 1)
    }

    /// The position of the next `;`, `{` or `}`.
    pub fn next_end(&self, at: usize) -> usize {
        (at..).find(|&it| self.role(it) == Role::Ends).unwrap_or(at)
    }

    /// The position after a statement, with the `else` of each `if` in it.
    fn statement_end(&self, mut at: usize) -> usize {
        let mut open_ifs = 0;
        loop {
            let end = self.next_end(at);
            open_ifs += (at..end).filter(|&it| matches!(self.text(it), "if" | "elif")).count();
            at = match self.text(end) {
                "{" => self.block_end(end),
                ";" => end + 1,
                _ => return end + 1,
            };
            if open_ifs == 0 || !matches!(self.text(at), "else" | "elif") {
                return at;
            }
            open_ifs -= 1;
        }
    }

    /// What the name at `at` declares, in the statement from `start` on.
    fn declared(
        &self,
        at: usize,
        start: usize,
        block: Option<(usize, usize)>,
    ) -> Option<(Kind, Range<usize>)> {
        let (before, first, everywhere) = (at.wrapping_sub(1), self.text(start), 0..usize::MAX);
        let (previous, next, depth) = (self.text(before), self.text(at + 1), self.pieces[at].depth);
        if self.role(start) == Role::Keyword && matches!(first, "def" | "property") {
            let is_in_heading = (start..at).all(|it| self.text(it) != "=");
            if at == start + 1 {
                return Some((
                    if first == "def" { Kind::Function } else { Kind::Property },
                    everywhere,
                ));
            } else if is_in_heading && depth == 1 && matches!(next, "," | ")") {
                return Some((Kind::Parameter, at..self.statement_end(at)));
            }
        }
        if let Some(scope) = self.item_scope(at, start) {
            return Some((Kind::Local, scope));
        }
        let follows_type =
            self.role(before) == Role::ClosesType || matches!(previous, "bool" | "]");
        let is_untyped = at == start + 1 && matches!(first, "control" | "const");
        (depth == 0 && (follows_type || is_untyped)).then_some(())?;
        let (is_local, scope) = match block {
            None => (false, everywhere),
            Some((open, heading)) if self.text(heading) == "property" => {
                (false, open..self.block_end(open))
            }
            Some((open, _)) => (true, at..self.block_end(open)),
        };
        let kind = match first {
            "control" => Kind::Static,
            "sensor" => Kind::Sensor,
            "const" => Kind::Constant,
            "header" => Kind::Alias,
            _ if is_local => Kind::Local,
            _ => Kind::Carried,
        };
        Some((kind, scope))
    }

    /// For the names before `in`, in a `for` or in `all(x in xs: ...)`.
    fn item_scope(&self, at: usize, start: usize) -> Option<Range<usize>> {
        let is_listed = |it: &usize| self.role(*it) == Role::Name || self.text(*it) == ",";
        (at..).find(|it| !is_listed(it)).filter(|&it| self.text(it) == "in")?;
        let opener = (start..at).rev().find(|it| !is_listed(it))?;
        let (word, depth) = (opener.wrapping_sub(1), self.pieces[at].depth);
        match (self.text(word), self.text(opener)) {
            (_, "for") => Some(self.next_end(at)..self.statement_end(at)),
            ("for", "(") => heading_end(&self.pieces, word).map(|it| it..self.statement_end(it)),
            (_, "(") if self.role(opener) == Role::Applies && opener + 1 == at => {
                let end = (at..self.next_end(at)).find(|&it| self.pieces[it].depth < depth);
                let end = end.unwrap_or(self.next_end(at) + 1);
                let is_colon = |&it: &usize| {
                    (self.text(it), self.role(it)) == (":", Role::Separates)
                        && self.pieces[it].depth == depth
                };
                Some((at..end).find(is_colon)?..end)
            }
            _ => None,
        }
    }

    /// The name that holds the byte at `offset`, or else ends there.
    pub fn name_at(&self, offset: usize) -> Option<usize> {
        let touches = |it: &Piece| it.range.start <= offset && offset <= it.range.end;
        let named = self.pieces.iter().position(|it| it.role == Role::Name && touches(it));
        // On a sigil, its name is meant.
        let is_sigil = |it: &Piece| {
            it.role == Role::Prefix && it.range.start == offset && matches!(it.text, "%" | "@")
        };
        named.or_else(|| {
            Some(self.pieces.iter().position(is_sigil)? + 1)
                .filter(|&it| self.role(it) == Role::Name)
        })
    }

    /// The positions of the declarations that a piece can see, the innermost first.
    pub fn visible(&self, at: usize) -> Vec<usize> {
        let all = self.declarations.iter().enumerate();
        let mut seen = Vec::from_iter(all.filter(|(_, it)| it.scope.contains(&at) || it.at == at));
        seen.sort_by_key(|(_, it)| (it.at != at, std::cmp::Reverse(it.scope.start)));
        seen.into_iter().map(|it| it.0).collect()
    }

    /// The declaration of `name` that the piece at `at` can see. Functions have names of their own.
    pub fn lookup(&self, name: &str, at: usize, is_called: bool) -> Option<usize> {
        self.visible(at).into_iter().find(|&it| {
            let Declaration { at, kind, .. } = self.declarations[it];
            self.text(at) == name && is_called == matches!(kind, Kind::Function | Kind::Property)
        })
    }

    /// Where the path `a.b[0].c` starts that ends with the piece at `at`.
    pub fn path_start(&self, mut at: usize) -> usize {
        loop {
            if self.text(at) == "]" {
                let depth = self.pieces[at].depth;
                at = (0..at)
                    .rev()
                    .find(|&it| self.pieces[it].depth < depth)
                    .unwrap_or(0)
                    .saturating_sub(1);
            }
            match at.checked_sub(2).filter(|_| self.text(at - 1) == ".") {
                Some(earlier) => at = earlier,
                None => return at,
            }
        }
    }

    /// Whether a `%`, or the `@` of an alias, comes before `at`.
    pub fn starts_field(&self, at: usize) -> bool {
        let before = at.wrapping_sub(1);
        matches!((self.text(before), self.role(before)), ("%", Role::Prefix) | ("@", Role::Joins))
    }

    pub fn spelling(&self, pieces: Range<usize>) -> String {
        pieces.map(|it| self.text(it)).collect()
    }

    /// Nothing for a word that names a block, a kind of variable or a use of a property.
    pub fn meaning(&self, at: usize) -> Option<Meaning> {
        let (name, start, before) = (self.text(at), self.path_start(at), at.wrapping_sub(1));
        let is_label =
            matches!(self.text(at + 1), "{" | ":" | "@" | "bit" | "bool" | "set" | "dict")
                || self.role(at + 1) == Role::Name;
        let is_key_type = self.role(at + 1) == Role::OpensType;
        if self.role(at) != Role::Name || is_key_type || is_label && self.role(before) == Role::Ends
        {
            return None;
        }
        Some(match self.lookup(name, at, self.text(at + 1) == "(") {
            _ if self.starts_field(start) => Meaning::Field(self.spelling(start..at + 1)),
            _ if start < at => Meaning::Free(self.spelling(start..at + 1)),
            _ if self.text(before) == "@" => Meaning::Static(name.to_owned()),
            Some(it) if self.declarations[it].kind == Kind::Static => {
                Meaning::Static(name.to_owned())
            }
            Some(it) => Meaning::Declared(it),
            None => Meaning::Free(name.to_owned()),
        })
    }

    /// The path in each `import`, with its place.
    pub fn imports(&self) -> impl Iterator<Item = (std::path::PathBuf, Range<usize>)> {
        let pairs = self
            .pieces
            .windows(2)
            .filter(|it| (it[0].text, it[0].role) == ("import", Role::Keyword));
        let folder = self.file.path.with_file_name("");
        pairs.map(move |it| (folder.join(it[1].text.trim_matches('"')), it[1].range.clone()))
    }

    /// A declaration as it is written, and the comment on the lines above it.
    pub fn quote(&self, declaration: &Declaration) -> (&'a str, String) {
        let (at, text) = (declaration.at, &self.file.text);
        let start = (0..at).rev().find(|&it| self.role(it) == Role::Ends).map_or(0, |it| it + 1);
        let (start, end) =
            (self.pieces[start].range.start, self.pieces[self.next_end(at) - 1].range.end);
        let above = text[..start].rsplit('\n').skip(1).map_while(|it| it.trim().strip_prefix("//"));
        let mut comment = Vec::from_iter(above.map(str::trim));
        comment.reverse();
        (&text[start..end], comment.join(" "))
    }
}
