//! The nodes of decision diagrams, each stored once.
//!
//! A node compares a run of variables with a pattern, so an address costs a node or two and not one
//! for each bit. This is a proof's innermost loop, so it keeps to plain indexing, which is quick in
//! unoptimised builds too.

/// A node's position, doubled. The lowest bit negates it.
pub type Edge = u32;

pub const FALSE: Edge = 0;
pub const TRUE: Edge = 1;

const LEAST_NODES: usize = 1 << 10;
/// A run never crosses a multiple of this many variables.
const RUN: u32 = u32::BITS;
const FIRST_BIT: u32 = 1 << (RUN - 1);

/// Some consecutive variables, and a value for each. Lower numbers are nearer the root.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: u32,
    pub length: u32,
    /// From the top bit on. The rest are zero.
    pub pattern: u32,
}

/// A run is as long as it can be, a run of one variable asks for a one, and `otherwise` is never
/// negated. So equal functions have equal edges.
#[derive(Clone, Copy)]
pub struct Node {
    pub run: Run,
    matched: Edge,
    otherwise: Edge,
    /// The next node of the same bucket.
    next: u32,
}

pub struct Nodes {
    /// Those from `count` on are spare. A node is newer than those below it.
    pub all: Box<[Node]>,
    pub count: usize,
    buckets: Box<[u32]>,
}

#[inline(always)]
pub fn mix(a: u32, b: u32, c: u32) -> usize {
    let sum = (a as u64 * 0x2779_79b1) + (b as u64 * 0x21eb_ca77) + (c as u64 * 0x32b2_ae3d);
    (sum ^ (sum >> 21) ^ (sum >> 39)) as usize
}

impl Run {
    pub fn one(variable: u32) -> Run {
        Run { first: variable, length: 1, pattern: FIRST_BIT }
    }

    #[inline(always)]
    pub fn cut_to(self, length: u32) -> Run {
        Run { length, pattern: self.pattern & (u32::MAX << (RUN - length)), ..self }
    }
}

impl Node {
    #[inline(always)]
    fn hash(&self) -> usize {
        let run =
            self.run.first ^ (self.run.length << 26) ^ self.run.pattern ^ (self.run.pattern >> 13);
        mix(run, self.matched, self.otherwise)
    }
}

impl Nodes {
    pub fn new() -> Nodes {
        let constant = Node { run: Run::one(u32::MAX), matched: FALSE, otherwise: FALSE, next: 0 };
        Nodes {
            all: vec![constant; LEAST_NODES].into(),
            count: 1,
            buckets: vec![0; LEAST_NODES].into(),
        }
    }

    /// `matched` where the variables have the run's pattern, and else `otherwise`.
    pub fn make(&mut self, run: Run, matched: Edge, otherwise: Edge) -> Edge {
        if matched == otherwise {
            return matched;
        }
        let next = run.first + run.length;
        if !next.is_multiple_of(RUN) {
            if self.all[(matched >> 1) as usize].run.first == next
                && let Some((longer, matched)) = self.joined(run, matched, otherwise)
            {
                return self.find(longer, matched, otherwise);
            }
            // The last variable may also start a run that goes on from the other side.
            let last = Run {
                first: next - 1,
                length: 1,
                pattern: !(run.pattern << (run.length - 1)) & FIRST_BIT,
            };
            if self.all[(otherwise >> 1) as usize].run.first == next
                && let Some((longer, inner)) = self.joined(last, otherwise, matched)
            {
                let tail = self.find(longer, inner, matched);
                return match run.length {
                    1 => tail,
                    length => self.make(run.cut_to(length - 1), tail, otherwise),
                };
            }
        }
        match run.length == 1 && run.pattern == 0 {
            true => self.find(Run::one(run.first), otherwise, matched),
            false => self.find(run, matched, otherwise),
        }
    }

    /// `run` and that of the node which directly follows it as one, with where that leads, if both
    /// fail to `otherwise`.
    fn joined(&self, run: Run, below: Edge, otherwise: Edge) -> Option<(Run, Edge)> {
        let node = &self.all[(below >> 1) as usize];
        let (pattern, matched) = if node.otherwise ^ (below & 1) == otherwise {
            (node.run.pattern, node.matched)
        } else if node.run.length == 1 && node.matched ^ (below & 1) == otherwise {
            (0, node.otherwise)
        } else {
            return None;
        };
        let (length, pattern) = (run.length + node.run.length, run.pattern | pattern >> run.length);
        Some((Run { first: run.first, length, pattern }, matched ^ (below & 1)))
    }

    /// What is left of an edge where the variables have this pattern, and where they do not. The run
    /// is one variable, or lies above the edge's own, or is the start of it.
    #[inline(always)]
    pub fn sides(&mut self, edge: Edge, run: Run) -> (Edge, Edge) {
        let node = &self.all[(edge >> 1) as usize];
        if node.run.first != run.first {
            return (edge, edge);
        }
        let (own, mut matched, otherwise) =
            (node.run, node.matched ^ (edge & 1), node.otherwise ^ (edge & 1));
        if own.length > run.length {
            let (first, length) = (own.first + run.length, own.length - run.length);
            matched = self.make(
                Run { first, length, pattern: own.pattern << run.length },
                matched,
                otherwise,
            );
        }
        if (own.pattern ^ run.pattern) & FIRST_BIT == 0 {
            (matched, otherwise)
        } else {
            (otherwise, matched)
        }
    }

    fn find(&mut self, run: Run, matched: Edge, otherwise: Edge) -> Edge {
        let negation = otherwise & 1;
        let mut new =
            Node { run, matched: matched ^ negation, otherwise: otherwise ^ negation, next: 0 };
        let bucket = new.hash() & (self.buckets.len() - 1);
        new.next = self.buckets[bucket];
        let mut at = new.next;
        while at != 0 {
            let node = &self.all[at as usize];
            if node.matched == new.matched
                && node.otherwise == new.otherwise
                && node.run.first == run.first
                && node.run.length == run.length
                && node.run.pattern == run.pattern
            {
                return at << 1 | negation;
            }
            at = node.next;
        }
        let at = self.count;
        (self.all[at], self.buckets[bucket]) = (new, at as u32);
        self.count += 1;
        if self.count == self.all.len() {
            let mut all = std::mem::take(&mut self.all).into_vec();
            all.extend_from_within(..);
            self.all = all.into();
            self.rehash();
        }
        (at as u32) << 1 | negation
    }

    /// Frees the nodes that no root leads to, and renumbers the roots.
    pub fn keep_only<'r>(&mut self, roots: impl Iterator<Item = &'r mut Edge>) {
        let (roots, mut moved) = (Vec::from_iter(roots), vec![0u32; self.count].into_boxed_slice());
        roots.iter().for_each(|root| moved[(**root >> 1) as usize] = 1);
        for at in (1..self.count).rev() {
            if moved[at] != 0 {
                moved[(self.all[at].matched >> 1) as usize] = 1;
                moved[(self.all[at].otherwise >> 1) as usize] = 1;
            }
        }
        let renumbered = |moved: &[u32], edge: Edge| moved[(edge >> 1) as usize] << 1 | edge & 1;
        let count = std::mem::replace(&mut self.count, 1);
        moved[0] = 0;
        for at in 1..count {
            if moved[at] != 0 {
                let node = self.all[at];
                let (matched, otherwise) =
                    (renumbered(&moved, node.matched), renumbered(&moved, node.otherwise));
                self.all[self.count] = Node { matched, otherwise, ..node };
                moved[at] = self.count as u32;
                self.count += 1;
            }
        }
        roots.into_iter().for_each(|root| *root = renumbered(&moved, *root));
        self.rehash();
    }

    /// Frees the newest nodes, each of which is the first of its bucket in its turn.
    pub fn shrink_to(&mut self, count: usize) {
        while self.count > count {
            self.count -= 1;
            let node = &self.all[self.count];
            self.buckets[node.hash() & (self.buckets.len() - 1)] = node.next;
        }
    }

    fn rehash(&mut self) {
        let (size, mut at) = (self.all.len(), 1);
        self.buckets = vec![0; size].into();
        while at < self.count {
            let bucket = self.all[at].hash() & (size - 1);
            self.all[at].next = self.buckets[bucket];
            self.buckets[bucket] = at as u32;
            at += 1;
        }
    }
}
