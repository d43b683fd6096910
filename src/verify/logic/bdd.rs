//! Operations on decision diagrams that share their nodes.
//!
//! A large set of addresses is stored once, however many conditions hold it. Results are remembered,
//! so a test of another field does not walk it again.

use super::nodes::{Edge, FALSE, Nodes, Run, TRUE, mix};

/// What an operation gives once it has passed its limit.
const GIVEN_UP: Edge = u32::MAX;
/// Stand in the cache for the third operand of operations that have two.
const AND: Edge = u32::MAX;
const MEETS: Edge = u32::MAX - 1;

const MAX_CACHE: usize = 1 << 21;
/// Operations recurse once for each node on a path.
const MAX_DEPTH: u32 = 2000;

pub struct Bdds {
    nodes: Nodes,
    /// Three operands and their result. A newer one takes an older one's place.
    cache: Box<[[Edge; 4]]>,
    steps_left: u64,
}

impl Bdds {
    pub fn new() -> Bdds {
        let mut bdds = Bdds { nodes: Nodes::new(), cache: Box::default(), steps_left: 0 };
        bdds.forget();
        bdds
    }

    pub fn node_count(&self) -> usize {
        self.nodes.count
    }

    /// Lower numbers are nearer the root.
    pub fn variable(&mut self, variable: u32) -> Edge {
        self.nodes.make(Run::one(variable), TRUE, FALSE)
    }

    /// The top variable of an edge that is not constant, and what is left when it is one and zero.
    pub fn top(&mut self, edge: Edge) -> (u32, (Edge, Edge)) {
        let variable = self.nodes.all[(edge >> 1) as usize].run.first;
        (variable, self.nodes.sides(edge, Run::one(variable)))
    }

    /// `a` where `condition` holds, and else `b`, with the steps that it took. Nothing if that
    /// would be more than `limit`.
    pub fn either(&mut self, condition: Edge, a: Edge, b: Edge, limit: u64) -> (Option<Edge>, u64) {
        let count = self.begin(limit);
        let result = self.choice(condition, a, b, 0);
        if result == GIVEN_UP {
            self.nodes.shrink_to(count);
            self.forget();
        }
        (if result == GIVEN_UP { None } else { Some(result) }, limit - self.steps_left)
    }

    /// Whether both can hold at once, which takes next to no room to find out. Otherwise as `either`.
    pub fn meet(&mut self, a: Edge, b: Edge, limit: u64) -> (Option<bool>, u64) {
        self.begin(limit);
        let result = self.meets(a, b, 0);
        (if result == GIVEN_UP { None } else { Some(result != FALSE) }, limit - self.steps_left)
    }

    /// Frees the nodes that no root leads to, and renumbers the roots.
    pub fn keep_only<'r>(&mut self, roots: impl Iterator<Item = &'r mut Edge>) {
        self.nodes.keep_only(roots);
        self.forget();
    }

    /// Gives the number of nodes.
    fn begin(&mut self, limit: u64) -> usize {
        if self.nodes.count > self.cache.len() && self.cache.len() < MAX_CACHE {
            self.forget();
        }
        self.steps_left = limit;
        self.nodes.count
    }

    fn forget(&mut self) {
        self.cache = vec![[0; 4]; (2 * self.nodes.all.len()).min(MAX_CACHE)].into();
    }

    /// The longest run that the operands can all be split by.
    #[inline(always)]
    fn common_run(&self, a: Edge, b: Edge, c: Edge) -> Run {
        let all = &self.nodes.all;
        let (a, b, c) =
            (all[(a >> 1) as usize].run, all[(b >> 1) as usize].run, all[(c >> 1) as usize].run);
        let top = if a.first <= b.first { a } else { b };
        let top = if top.first <= c.first { top } else { c };
        if top.length == 1 {
            return top;
        }
        let mut length = top.length;
        let (others, mut at) = ([a, b, c], 0);
        while at < 3 {
            let (other, alike) = (others[at], (others[at].pattern ^ top.pattern).leading_zeros());
            let shared = match other.first - top.first {
                0 if alike < other.length => alike,
                0 => other.length,
                above => above,
            };
            length = if shared < length { shared } else { length };
            at += 1;
        }
        top.cut_to(if length == 0 { 1 } else { length })
    }

    #[inline(always)]
    fn recall(&self, a: Edge, b: Edge, c: Edge) -> Edge {
        let known = &self.cache[mix(a, b, c) & (self.cache.len() - 1)];
        if known[0] == a && known[1] == b && known[2] == c { known[3] } else { GIVEN_UP }
    }

    #[inline(always)]
    fn remember(&mut self, a: Edge, b: Edge, c: Edge, result: Edge) -> Edge {
        self.cache[mix(a, b, c) & (self.cache.len() - 1)] = [a, b, c, result];
        result
    }

    #[inline(always)]
    fn may_step(&mut self, depth: u32) -> bool {
        let may = self.steps_left > 0 && depth < MAX_DEPTH;
        self.steps_left -= may as u64;
        may
    }

    fn and(&mut self, a: Edge, b: Edge, depth: u32) -> Edge {
        let (a, b) = if a < b { (a, b) } else { (b, a) };
        if a == FALSE || a == b ^ 1 {
            return FALSE;
        } else if a == TRUE || a == b {
            return b;
        }
        let known = self.recall(a, b, AND);
        if known != GIVEN_UP || !self.may_step(depth) {
            return known;
        }
        let run = self.common_run(a, b, b);
        let ((a1, a0), (b1, b0)) = (self.nodes.sides(a, run), self.nodes.sides(b, run));
        let otherwise = self.and(a0, b0, depth + 1);
        let matched = if otherwise == GIVEN_UP { otherwise } else { self.and(a1, b1, depth + 1) };
        if matched == GIVEN_UP {
            return matched;
        }
        let result = self.nodes.make(run, matched, otherwise);
        self.remember(a, b, AND, result)
    }

    fn meets(&mut self, a: Edge, b: Edge, depth: u32) -> Edge {
        let (a, b) = if a < b { (a, b) } else { (b, a) };
        if a == FALSE || a == b ^ 1 {
            return FALSE;
        } else if a == TRUE || a == b {
            return TRUE;
        }
        let known = self.recall(a, b, MEETS);
        if known != GIVEN_UP || !self.may_step(depth) {
            return known;
        }
        let run = self.common_run(a, b, b);
        let ((a1, a0), (b1, b0)) = (self.nodes.sides(a, run), self.nodes.sides(b, run));
        let otherwise = self.meets(a0, b0, depth + 1);
        let result = if otherwise == FALSE { self.meets(a1, b1, depth + 1) } else { otherwise };
        if result == GIVEN_UP { result } else { self.remember(a, b, MEETS, result) }
    }

    fn choice(&mut self, c: Edge, a: Edge, b: Edge, depth: u32) -> Edge {
        let (c, a, b) = if c & 1 == 1 { (c ^ 1, b, a) } else { (c, a, b) };
        if c == FALSE {
            return b;
        }
        let a = if a >> 1 == c >> 1 { (a & 1) ^ 1 } else { a };
        let b = if b >> 1 == c >> 1 { b & 1 } else { b };
        if a == b {
            return b;
        } else if a <= TRUE || b <= TRUE {
            let (c, other, constant) = if b <= TRUE { (c, a, b) } else { (c ^ 1, b, a) };
            let result = self.and(c, other ^ constant, depth);
            return if result == GIVEN_UP { result } else { result ^ constant };
        }
        let known = self.recall(c, a, b);
        if known != GIVEN_UP || !self.may_step(depth) {
            return known;
        }
        let run = self.common_run(c, a, b);
        let ((a1, a0), (b1, b0)) = (self.nodes.sides(a, run), self.nodes.sides(b, run));
        let (c1, c0) = self.nodes.sides(c, run);
        let otherwise = self.choice(c0, a0, b0, depth + 1);
        let matched =
            if otherwise == GIVEN_UP { otherwise } else { self.choice(c1, a1, b1, depth + 1) };
        if matched == GIVEN_UP {
            return matched;
        }
        let result = self.nodes.make(run, matched, otherwise);
        self.remember(c, a, b, result)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// Seven variables that straddle the end of a run, so that a function is 128 bits.
    const VARIABLES: [u32; 7] = [27, 28, 29, 30, 31, 32, 33];

    fn table_of(bdds: &mut Bdds, edge: Edge) -> u128 {
        let rows = (0..128).filter(|row| {
            let mut edge = edge;
            while edge > TRUE {
                let (variable, (one, zero)) = bdds.top(edge);
                edge = if row >> (variable - VARIABLES[0]) & 1 == 1 { one } else { zero };
            }
            edge == TRUE
        });
        rows.fold(0, |table, row| table | 1 << row)
    }

    #[test]
    fn equal_functions_have_equal_edges_and_survive_a_collection() {
        let (mut bdds, mut rng) = (Bdds::new(), fastrand::Rng::with_seed(1));
        let mut known = vec![(FALSE, 0)];
        for variable in VARIABLES {
            let edge = bdds.variable(variable);
            known.push((edge, table_of(&mut bdds, edge)));
        }
        for round in 0..6000 {
            // Constants and single variables are picked often, since they make runs.
            let [c, a, b] = [8, known.len(), [1, known.len()][round % 5 / 4]].map(|count| {
                let (edge, table) = known[rng.usize(..count)];
                if rng.bool() { (edge, table) } else { (edge ^ 1, !table) }
            });
            let [c, a] = if round % 3 == 0 { [known[rng.usize(..known.len())], a] } else { [c, a] };
            assert_eq!(bdds.meet(c.0, a.0, 1000).0, Some(c.1 & a.1 != 0));
            // One that is given up on must leave nothing behind.
            bdds.either(c.0, a.0, b.0, 2);
            let edge = bdds.either(c.0, a.0, b.0, 1000).0.unwrap();
            known.push((edge, c.1 & a.1 | !c.1 & b.1));
            if round % 1000 == 999 {
                known.drain(8..known.len() / 2);
                bdds.keep_only(known.iter_mut().map(|it| &mut it.0));
            }
        }
        let mut edges = HashMap::new();
        for (edge, table) in known {
            assert_eq!(table_of(&mut bdds, edge), table);
            assert_eq!(*edges.entry(table).or_insert(edge), edge);
        }
    }
}
