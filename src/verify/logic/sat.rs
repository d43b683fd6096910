//! Hands gates to the SAT solver as clauses, each once.

use batsat::{BasicSolver, Lit, SolverInterface, Var, lbool};

use super::{Bit, Gate, Logic, Watch};

/// The fewest gates at which the solver is worth starting afresh.
const LEAST_REVIEW: usize = 4096;
/// What one decision of the solver costs of a [`Watch`]'s budget.
const STEP_WORK: u64 = 64;

pub struct Sat {
    solver: BasicSolver,
    by_gate: Vec<Option<Var>>,
    inputs: Vec<(usize, Var)>,
    /// The number of gates at which to see whether most of them are still asked about.
    review_at: usize,
}

impl Sat {
    pub fn new(watch: &Watch) -> Sat {
        let (mut solver, watch) = (BasicSolver::default(), watch.clone());
        solver.cb_mut().set_stop(move || {
            watch.spend(STEP_WORK);
            watch.is_stopped()
        });
        Sat { solver, by_gate: Vec::new(), inputs: Vec::new(), review_at: LEAST_REVIEW }
    }

    /// The input gates to set so that `root` holds, if it can. Nothing if time has run out.
    pub fn solve(&mut self, logic: &Logic, root: Bit) -> Option<Option<Vec<usize>>> {
        self.by_gate.resize(logic.gate_count(), None);
        let mut new = logic.cone(&[root], &|at| self.by_gate[at].is_some());
        let count = self.solver.num_vars() as usize + new.len();
        // A solution gives every gate a value, so those of paths long left would slow each question.
        if count > self.review_at {
            let needed = logic.cone(&[root], &|_| false);
            self.review_at = 2 * count;
            if 3 * needed.len() < count {
                *self =
                    Sat { review_at: LEAST_REVIEW.max(3 * needed.len()), ..Sat::new(&logic.watch) };
                self.by_gate.resize(logic.gate_count(), None);
                new = needed;
            }
        }
        for at in new {
            if logic.is_stopped() {
                return None;
            }
            self.define(at, logic.node(at).gate)?;
        }
        let answer = self.solver.solve_limited(&[self.literal(root)?]);
        if answer != lbool::TRUE {
            return (answer == lbool::FALSE).then_some(None);
        }
        let ones = self.inputs.iter().filter(|(_, it)| self.solver.value_var(*it) == lbool::TRUE);
        Some(Some(ones.map(|&(gate, _)| gate).collect()))
    }

    fn literal(&self, bit: Bit) -> Option<Lit> {
        Some(Lit::new(self.by_gate[bit.gate()]?, !bit.is_negated()))
    }

    fn define(&mut self, at: usize, gate: Gate) -> Option<()> {
        let variable = self.solver.new_var_default();
        self.by_gate[at] = Some(variable);
        let out = Lit::new(variable, true);
        let clauses = match gate {
            Gate::False => vec![vec![!out]],
            Gate::Input { .. } => {
                self.inputs.push((at, variable));
                Vec::new()
            }
            Gate::And(a, b) => {
                let (a, b) = (self.literal(a)?, self.literal(b)?);
                vec![vec![!out, a], vec![!out, b], vec![out, !a, !b]]
            }
            Gate::Xor(a, b) => choice(out, self.literal(a)?, self.literal(!b)?, self.literal(b)?),
            Gate::Choice(c, a, b) => {
                choice(out, self.literal(c)?, self.literal(a)?, self.literal(b)?)
            }
        };
        for mut clause in clauses {
            self.solver.add_clause_reuse(&mut clause);
        }
        Some(())
    }
}

fn choice(out: Lit, c: Lit, a: Lit, b: Lit) -> Vec<Vec<Lit>> {
    vec![vec![!out, !c, a], vec![out, !c, !a], vec![!out, c, b], vec![out, c, !b]]
}
