//! Decision diagrams that share their nodes and remember their operations.
//!
//! A large set of addresses is then stored once, however many conditions hold it, and a test of
//! another field does not walk it again. This is a proof's innermost loop, so it keeps to plain
//! indexing, which is quick in unoptimised builds too.

/// A node's position, doubled. The lowest bit negates it.
pub type Edge = u32;

pub const FALSE: Edge = 0;
pub const TRUE: Edge = 1;
/// What an operation gives once it has passed its limit.
const GIVEN_UP: Edge = u32::MAX;
/// Stand in the cache for the third operand of operations that have two.
const AND: Edge = u32::MAX;
const MEETS: Edge = u32::MAX - 1;

const LEAST_NODES: usize = 1 << 10;
const MAX_CACHE: usize = 1 << 22;
/// Operations recurse once for each variable on a path.
const MAX_DEPTH: u32 = 4000;

/// A variable, the edges for its zero and its one, and the next node of the same bucket. The
/// first of those edges is never negated.
type Node = [u32; 4];

pub struct Bdds {
    nodes: Box<[Node]>,
    count: usize,
    buckets: Box<[u32]>,
    /// Three operands and their result. A newer one takes an older one's place.
    cache: Box<[[Edge; 4]]>,
    steps_left: u64,
}

#[inline(always)]
pub fn mix(a: u32, b: u32, c: u32) -> usize {
    let sum = a as u64 * 0x9e37_79b1 / 4 + b as u64 * 0x85eb_ca77 / 4 + c as u64 * 0xc2b2_ae3d / 4;
    (sum ^ (sum >> 23) ^ (sum >> 41)) as usize
}

impl Bdds {
    pub fn new() -> Bdds {
        let mut nodes = vec![[0; 4]; LEAST_NODES].into_boxed_slice();
        nodes[0][0] = u32::MAX;
        let (buckets, cache) = (vec![0; LEAST_NODES].into(), vec![[0; 4]; LEAST_NODES].into());
        Bdds { nodes, count: 1, buckets, cache, steps_left: 0 }
    }

    pub fn node_count(&self) -> usize {
        self.count
    }

    /// Lower numbers are nearer the root.
    pub fn variable(&mut self, variable: u32) -> Edge {
        self.node(variable, FALSE, TRUE)
    }

    /// The top variable of an edge that is not constant, and what is left when it is zero and one.
    pub fn top(&self, edge: Edge) -> (u32, Edge, Edge) {
        let [variable, low, high, _] = self.nodes[(edge >> 1) as usize];
        (variable, low ^ (edge & 1), high ^ (edge & 1))
    }

    /// `a` where `condition` holds, and else `b`, with the steps that it took. Nothing if that
    /// would be more than `limit`.
    pub fn either(&mut self, condition: Edge, a: Edge, b: Edge, limit: u64) -> (Option<Edge>, u64) {
        let count = self.count;
        self.steps_left = limit;
        let result = self.choice(condition, a, b, 0);
        if result == GIVEN_UP {
            self.shrink_to(count);
        }
        (if result == GIVEN_UP { None } else { Some(result) }, limit - self.steps_left)
    }

    /// Whether both can hold at once, which takes no room to find out. Otherwise as `either`.
    pub fn meet(&mut self, a: Edge, b: Edge, limit: u64) -> (Option<bool>, u64) {
        self.steps_left = limit;
        let result = self.meets(a, b, 0);
        (if result == GIVEN_UP { None } else { Some(result != FALSE) }, limit - self.steps_left)
    }

    /// Frees the nodes that no root leads to, and renumbers the roots.
    pub fn keep_only<'r>(&mut self, roots: impl Iterator<Item = &'r mut Edge>) {
        let (roots, mut moved) = (Vec::from_iter(roots), vec![0u32; self.count].into_boxed_slice());
        roots.iter().for_each(|root| moved[(**root >> 1) as usize] = 1);
        // A node is always newer than those below it.
        for at in (1..self.count).rev() {
            if moved[at] != 0 {
                moved[(self.nodes[at][1] >> 1) as usize] = 1;
                moved[(self.nodes[at][2] >> 1) as usize] = 1;
            }
        }
        let renumbered = |moved: &[u32], edge: Edge| moved[(edge >> 1) as usize] << 1 | edge & 1;
        let count = std::mem::replace(&mut self.count, 1);
        moved[0] = 0;
        for at in 1..count {
            if moved[at] != 0 {
                let [variable, low, high, _] = self.nodes[at];
                self.nodes[self.count] =
                    [variable, renumbered(&moved, low), renumbered(&moved, high), 0];
                moved[at] = self.count as u32;
                self.count += 1;
            }
        }
        roots.into_iter().for_each(|root| *root = renumbered(&moved, *root));
        self.rehash();
    }

    fn rehash(&mut self) {
        let size = self.nodes.len();
        self.buckets = vec![0; size].into();
        self.cache = vec![[0; 4]; size.min(MAX_CACHE)].into();
        let mut at = 1;
        while at < self.count {
            let [variable, low, high, _] = self.nodes[at];
            let bucket = mix(variable, low, high) & (size - 1);
            self.nodes[at][3] = self.buckets[bucket];
            self.buckets[bucket] = at as u32;
            at += 1;
        }
    }

    /// The newest node of a bucket is its first.
    fn shrink_to(&mut self, count: usize) {
        while self.count > count {
            self.count -= 1;
            let [variable, low, high, next] = self.nodes[self.count];
            self.buckets[mix(variable, low, high) & (self.buckets.len() - 1)] = next;
        }
        self.cache = vec![[0; 4]; self.cache.len()].into();
    }

    fn node(&mut self, variable: u32, low: Edge, high: Edge) -> Edge {
        if low == high {
            return low;
        }
        let negation = low & 1;
        let (low, high) = (low ^ negation, high ^ negation);
        let bucket = mix(variable, low, high) & (self.buckets.len() - 1);
        let mut at = self.buckets[bucket];
        while at != 0 {
            let node = &self.nodes[at as usize];
            if node[1] == low && node[2] == high && node[0] == variable {
                return at << 1 | negation;
            }
            at = node[3];
        }
        let at = self.count;
        self.nodes[at] = [variable, low, high, self.buckets[bucket]];
        self.buckets[bucket] = at as u32;
        self.count += 1;
        if self.count == self.nodes.len() {
            let mut nodes = vec![[0; 4]; 2 * self.count].into_boxed_slice();
            nodes[..self.count].copy_from_slice(&self.nodes);
            self.nodes = nodes;
            self.rehash();
        }
        (at as u32) << 1 | negation
    }

    #[inline(always)]
    fn level(&self, edge: Edge) -> u32 {
        self.nodes[(edge >> 1) as usize][0]
    }

    /// What is left of an edge when a variable at or above its top is zero, and one.
    #[inline(always)]
    fn sides(&self, edge: Edge, variable: u32) -> (Edge, Edge) {
        let node = &self.nodes[(edge >> 1) as usize];
        if node[0] == variable { (node[1] ^ edge & 1, node[2] ^ edge & 1) } else { (edge, edge) }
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
        let (of_a, of_b) = (self.level(a), self.level(b));
        let variable = if of_a < of_b { of_a } else { of_b };
        let ((a0, a1), (b0, b1)) = (self.sides(a, variable), self.sides(b, variable));
        let low = self.and(a0, b0, depth + 1);
        let high = if low == GIVEN_UP { low } else { self.and(a1, b1, depth + 1) };
        if high == GIVEN_UP {
            return high;
        }
        let result = self.node(variable, low, high);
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
        let (of_a, of_b) = (self.level(a), self.level(b));
        let variable = if of_a < of_b { of_a } else { of_b };
        let ((a0, a1), (b0, b1)) = (self.sides(a, variable), self.sides(b, variable));
        let low = self.meets(a0, b0, depth + 1);
        let result = if low == FALSE { self.meets(a1, b1, depth + 1) } else { low };
        if result == GIVEN_UP { result } else { self.remember(a, b, MEETS, result) }
    }

    fn choice(&mut self, c: Edge, a: Edge, b: Edge, depth: u32) -> Edge {
        let (c, a, b) = if c & 1 == 1 { (c ^ 1, b, a) } else { (c, a, b) };
        let a = if a >> 1 == c >> 1 { a & 1 ^ 1 } else { a };
        let b = if b >> 1 == c >> 1 { b & 1 } else { b };
        if c == FALSE || a == b {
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
        let (of_a, of_b, of_c) = (self.level(a), self.level(b), self.level(c));
        let variable = if of_a < of_b { of_a } else { of_b };
        let variable = if of_c < variable { of_c } else { variable };
        let ((a0, a1), (b0, b1)) = (self.sides(a, variable), self.sides(b, variable));
        let (c0, c1) = self.sides(c, variable);
        let low = self.choice(c0, a0, b0, depth + 1);
        let high = if low == GIVEN_UP { low } else { self.choice(c1, a1, b1, depth + 1) };
        if high == GIVEN_UP {
            return high;
        }
        let result = self.node(variable, low, high);
        self.remember(c, a, b, result)
    }
}
