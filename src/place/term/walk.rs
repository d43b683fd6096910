//! Traversal and substitution. None recurses, since unrolled loops make deep terms.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Node, Term, Terms};

impl Terms {
    /// `roots` and all that they use, operands first.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        self.reachable_until(roots, |_| false)
    }

    /// As [`Terms::reachable`], without looking inside terms for which `is_leaf` holds.
    pub fn reachable_until(
        &self,
        roots: impl IntoIterator<Item = Term>,
        mut is_leaf: impl FnMut(Term) -> bool,
    ) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<Term> = roots.into_iter().collect();
        while let Some(term) = pending.pop() {
            if seen.insert(term) && !is_leaf(term) {
                pending.extend(self.node(term).operands());
            }
        }
        let mut found: Vec<Term> = seen.into_iter().collect();
        found.sort_unstable();
        found
    }

    /// Whether `root` uses a term for which `test` holds.
    pub fn mentions(&self, root: Term, test: impl FnMut(Term) -> bool) -> bool {
        self.reachable([root]).into_iter().any(test)
    }

    /// The terms under `roots` that use one for which `test` holds, those included.
    pub fn tainted(
        &self,
        roots: impl IntoIterator<Item = Term>,
        mut test: impl FnMut(Term) -> bool,
    ) -> FxHashSet<Term> {
        let mut found = FxHashSet::default();
        for term in self.reachable(roots) {
            if test(term) || self.node(term).operands().iter().any(|o| found.contains(o)) {
                found.insert(term);
            }
        }
        found
    }

    /// Rebuilds `roots` from the leaves up. `replace` sees each old term, and its node with new
    /// operands, and may give the term to use instead.
    pub fn rewrite(
        &mut self,
        roots: impl IntoIterator<Item = Term>,
        mut replace: impl FnMut(&mut Terms, Term, &Node) -> Option<Term>,
    ) -> FxHashMap<Term, Term> {
        let mut rebuilt = FxHashMap::default();
        for old in self.reachable(roots) {
            let node = self.node(old).map_operands(|operand| rebuilt[&operand]);
            let new = match replace(self, old, &node) {
                Some(new) => new,
                None if node == *self.node(old) => old,
                None => self.make(node, self.width(old)),
            };
            self.copy_name(old, new);
            rebuilt.insert(old, new);
        }
        rebuilt
    }

    /// `root` with each first term of `pairs` replaced by the second.
    pub fn substitute(&mut self, root: Term, pairs: &[(Term, Term)]) -> Term {
        let replacement = |old| pairs.iter().find(|pair| pair.0 == old).map(|pair| pair.1);
        self.rewrite([root], |_, old, _| replacement(old))[&root]
    }
}
