//! Telling the compiler where narrow variables go. Left to itself, it gives each a byte until none is left.

use serde::Serialize;

use super::{Code, Mapper};

/// Of the chip's containers of 8 bits, a control's own variables take this many before any other.
const OWN_BYTES: usize = 8;

/// Narrow variables in one container, as the arguments of pragmas.
#[derive(Serialize)]
pub struct SharedByte {
    first: String,
    /// After the bits that are left over.
    members: String,
}

impl Mapper<'_> {
    pub fn finish(mut self) -> Code {
        let scope = self.names.fixed("tpc_meta.");
        self.code.share_bytes(&scope);
        self.code.spare_bytes(&scope);
        self.code
    }
}

impl Code {
    /// Packs each lookup's narrow results together, since one action writes them all.
    fn share_bytes(&mut self, scope: &str) {
        for lookup in &self.lookups {
            let mut bytes: Vec<(u32, Vec<usize>)> = Vec::new();
            for &at in &lookup.narrow_results {
                let bits = self.variables[at].bits;
                if let Some((used, members)) = bytes.iter_mut().find(|it| it.0 + bits <= 8) {
                    *used += bits;
                    members.push(at);
                } else {
                    bytes.push((bits, vec![at]));
                }
            }
            for (used, members) in bytes.into_iter().filter(|it| it.1.len() > 1) {
                members.iter().for_each(|&at| self.variables[at].is_solitary = false);
                let quoted = |&at: &usize| format!("\"{scope}{}\"", self.variables[at].name);
                let padding = (used < 8).then(|| (8 - used).to_string());
                let all = Vec::from_iter(padding.into_iter().chain(members.iter().map(quoted)));
                let first = quoted(&members[0]);
                self.shared_bytes.push(SharedByte { first, members: all.join(", ") });
            }
        }
    }

    /// Sends flags to containers of 16 bits, of which the chip has more, if no instruction needs them
    /// to be of another variable's size.
    fn spare_bytes(&mut self, scope: &str) {
        let actions = self.steps.iter().flat_map(|step| &step.actions);
        let copies = actions.flat_map(|action| &action.body).filter(|line| {
            line.split_once(" = ")
                .is_some_and(|(_, value)| value.contains('.') && !value.contains(".get("))
        });
        let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let tied: Vec<&str> = copies.flat_map(|line| line.split(is_gap)).collect();
        let narrow = self.variables.iter().filter(|it| it.is_solitary && it.bits <= 8);
        let free = narrow.clone().filter(|it| it.bits < 8 && !tied.contains(&&it.name[..]));
        let excess = free.take(narrow.count().saturating_sub(OWN_BYTES));
        self.in_half_words = excess.map(|it| format!("{scope}{}", it.name)).collect();
    }
}
