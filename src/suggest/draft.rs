//! A property that is not yet proved, and the packets that it is about.

use super::statics::Static;
use crate::verify::logic::{Bit, Logic};

pub struct Draft {
    pub name: String,
    pub sentence: String,
    pub statics: Vec<Static>,
    /// What its `when` asks.
    pub conditions: Vec<String>,
    /// The declarations of checker variables.
    pub variables: String,
    /// Its blocks, or a use of the library.
    pub body: String,
}

/// Some of the packets that enter, both as a property selects them and as the walk knows them.
#[derive(Clone)]
pub struct Scope {
    pub when: Bit,
    pub conditions: Vec<String>,
    pub statics: Vec<Static>,
}

impl Scope {
    pub const ALL: Scope = Scope { when: Bit::TRUE, conditions: Vec::new(), statics: Vec::new() };

    pub fn of(when: Bit, condition: String) -> Scope {
        Scope { when, conditions: vec![condition], statics: Vec::new() }
    }

    pub fn and(&self, logic: &Logic, other: &Scope) -> Scope {
        let mut both = Scope { when: logic.and(self.when, other.when), ..self.clone() };
        both.conditions
            .extend(other.conditions.iter().filter(|it| !self.conditions.contains(it)).cloned());
        both.statics.extend(other.statics.iter().cloned());
        both
    }

    pub fn draft(&self, name: &str, sentence: String, body: String) -> Draft {
        let Scope { conditions, statics, .. } = self.clone();
        Draft {
            name: name.to_owned(),
            sentence,
            statics,
            conditions,
            variables: String::new(),
            body,
        }
    }
}

impl Draft {
    pub fn with(mut self, statics: impl IntoIterator<Item = Static>) -> Draft {
        self.statics.extend(statics);
        self
    }

    pub fn carrying(self, variables: String) -> Draft {
        Draft { variables, ..self }
    }

    /// Its file, not yet formatted.
    pub fn source(&self) -> String {
        const COMMENT_WIDTH: usize = 97;
        let mut lines = Vec::<String>::new();
        for word in self.sentence.split_whitespace() {
            match lines.last_mut().filter(|it| it.len() + 1 + word.len() <= COMMENT_WIDTH) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
        let comment = String::from_iter(lines.iter().map(|it| format!("// {it}\n")));
        let statics = self.statics.iter().map(|it| format!("control {} {};\n", it.ty, it.name));
        let whens = String::from_iter(self.conditions.iter().map(|it| format!("when {it};\n")));
        let Draft { variables, body, .. } = self;
        format!("{comment}\n{}{variables}\n\n{whens}\n{body}\n", String::from_iter(statics))
    }
}
