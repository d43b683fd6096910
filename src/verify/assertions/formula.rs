//! What an assertion says, as bits.

use rustc_hash::FxHashMap;

use crate::p4::typed::{Assertion, Atom, Formula};
use crate::verify::logic::{Bit, Logic, Position};

/// When something may be true, and when it may be false. Both hold where it is not known yet.
#[derive(Clone, Copy)]
pub struct Truth {
    pub may_hold: Bit,
    pub may_fail: Bit,
}

impl Truth {
    pub const OPEN: Truth = Truth { may_hold: Bit::TRUE, may_fail: Bit::TRUE };

    pub fn of(bit: Bit) -> Truth {
        Truth { may_hold: bit, may_fail: !bit }
    }

    pub fn only_if(bit: Bit) -> Truth {
        Truth { may_hold: bit, ..Truth::OPEN }
    }

    pub fn negated(self) -> Truth {
        Truth { may_hold: self.may_fail, may_fail: self.may_hold }
    }
}

type Atoms<'a> = dyn FnMut(Atom) -> Truth + 'a;

fn truth(logic: &Logic, formula: &Formula, atoms: &mut Atoms) -> Truth {
    let all = |parts: Vec<Truth>| Truth {
        may_hold: logic.all(parts.iter().map(|it| it.may_hold)),
        may_fail: logic.any(parts.iter().map(|it| it.may_fail)),
    };
    match formula {
        Formula::Atom(atom) => atoms(*atom),
        Formula::Not(inner) => truth(logic, inner, atoms).negated(),
        Formula::All(parts) => all(parts.iter().map(|it| truth(logic, it, atoms)).collect()),
        Formula::Any(parts) => {
            all(parts.iter().map(|it| truth(logic, it, atoms).negated()).collect()).negated()
        }
        Formula::Choice(parts) => {
            let [test, then, otherwise] = parts.each_ref().map(|it| truth(logic, it, atoms));
            let either = |a, b| logic.or(logic.and(test.may_hold, a), logic.and(test.may_fail, b));
            Truth {
                may_hold: either(then.may_hold, otherwise.may_hold),
                may_fail: either(then.may_fail, otherwise.may_fail),
            }
        }
    }
}

/// When a packet that passes the assertion may violate it.
pub fn fails_passing(logic: &Logic, assertion: &Assertion, atoms: &mut Atoms) -> Bit {
    let mut atoms = |atom| if atom == Atom::Traverse { Truth::of(Bit::TRUE) } else { atoms(atom) };
    truth(logic, &assertion.formula, &mut atoms).may_fail
}

/// When a packet that does not pass it may. Only an assertion with `traverse` speaks of those.
pub fn fails_elsewhere(logic: &Logic, assertion: &Assertion, atoms: &mut Atoms) -> Bit {
    if !assertion.formula.mentions(Atom::Traverse) {
        return Bit::FALSE;
    }
    let mut atoms = |atom| match atom {
        Atom::Traverse | Atom::Test(_) => Truth::of(Bit::FALSE),
        Atom::Invariant(_) => Truth::of(Bit::TRUE),
        other => atoms(other),
    };
    truth(logic, &assertion.formula, &mut atoms).may_fail
}

/// Assertions apart from any program: each different atom is an input of its own.
pub struct Abstraction {
    pub logic: Logic,
    inputs: FxHashMap<String, Bit>,
}

impl Abstraction {
    pub fn new(logic: Logic) -> Abstraction {
        Abstraction { logic, inputs: FxHashMap::default() }
    }

    /// When the assertion, which stands at `point`, is violated.
    pub fn violation(&mut self, assertion: &Assertion, point: usize) -> Bit {
        let Abstraction { logic, inputs } = self;
        let mut atoms = |atom| {
            let name = match atom {
                Atom::Test(at) => format!("{point} test {}", assertion.tests[at].form()),
                Atom::Invariant(at) => format!("{point} kept {}", assertion.kept[at].form()),
                Atom::Extract(at) => format!("extract {}", assertion.headers[at].form()),
                Atom::Emit(at) => format!("emit {}", assertion.headers[at].form()),
                Atom::Traverse => format!("{point}"),
                other => format!("{other:?}"),
            };
            let input = |name: &String| logic.input(name.clone(), 1, Position::Back)[0];
            Truth::of(*inputs.entry(name).or_insert_with_key(input))
        };
        let passes = atoms(Atom::Traverse).may_hold;
        let passing = fails_passing(logic, assertion, &mut atoms);
        logic.either(passes, passing, fails_elsewhere(logic, assertion, &mut atoms))
    }
}
