//! Circuits compute what machine arithmetic does, and both solvers agree with trying every input.

use libtest_mimic::Trial;
use tpc::verify::logic::{Answer, Bit, Logic, Position, Solution, Solver, Watch, Word};

use crate::support::trials;

const WIDTH: u32 = 4;

pub fn trials() -> Vec<Trial> {
    trials![arithmetic_is_exact, solvers_find_just_the_values_that_occur]
}

fn signed(value: i32) -> i32 {
    value << (32 - WIDTH) >> (32 - WIDTH)
}

type Operation = (&'static str, fn(&Logic, &[Bit], &[Bit]) -> Word, fn(i32, i32) -> i32);

const OPERATIONS: &[Operation] = &[
    ("+", Logic::sum, |a, b| a + b),
    ("-", Logic::difference, |a, b| a - b),
    ("*", Logic::product, |a, b| a * b),
    ("/", |l, a, b| l.divide(a, b).0, |a, b| a.checked_div(b).unwrap_or(0)),
    ("%", |l, a, b| l.divide(a, b).1, |a, b| a.checked_rem(b).unwrap_or(0)),
    ("|+|", |l, a, b| l.saturating(a, b, false, false), |a, b| (a + b).min(15)),
    ("|-|", |l, a, b| l.saturating(a, b, true, false), |a, b| (a - b).max(0)),
    (
        "signed |+|",
        |l, a, b| l.saturating(a, b, false, true),
        |a, b| (signed(a) + signed(b)).clamp(-8, 7),
    ),
    (
        "signed |-|",
        |l, a, b| l.saturating(a, b, true, true),
        |a, b| (signed(a) - signed(b)).clamp(-8, 7),
    ),
    ("<<", Logic::shift_left, |a, b| a << b),
    (">>", |l, a, b| l.shift_right(a, b, false), |a, b| a >> b),
    ("signed >>", |l, a, b| l.shift_right(a, b, true), |a, b| signed(a) >> b),
    ("==", |l, a, b| vec![l.equal(a, b)], |a, b| (a == b).into()),
    ("<", |l, a, b| vec![l.less(a, b, false)], |a, b| (a < b).into()),
    ("signed <", |l, a, b| vec![l.less(a, b, true)], |a, b| (signed(a) < signed(b)).into()),
];

fn inputs(logic: &Logic) -> [Word; 2] {
    ["a", "b"].map(|name| logic.input(name.to_owned(), WIDTH, Position::Back))
}

fn pairs() -> impl Iterator<Item = (i32, i32)> {
    (0..16).flat_map(|a| (0..16).map(move |b| (a, b)))
}

fn arithmetic_is_exact() {
    let logic = &Logic::new(Solver::Sat, &Watch::default());
    let [a, b] = inputs(logic);
    let number = |value: i32| tpc::verify::logic::number(value as u32, WIDTH as usize);
    for (x, y) in pairs() {
        let solution = Solution::default();
        let values = a.iter().zip(number(x)).chain(b.iter().zip(number(y)));
        values.for_each(|(&bit, value)| solution.set(bit, value == Bit::TRUE));
        for (name, circuit, plain) in OPERATIONS {
            for (a, b) in [(&a, &b), (&number(x), &b), (&a, &number(y))] {
                let found = solution.count(logic, &circuit(logic, a, b));
                assert_eq!(found as i32, plain(x, y) & 15, "{x} {name} {y}");
            }
        }
    }
}

fn solvers_find_just_the_values_that_occur() {
    for solver in [Solver::Sat, Solver::Diagrams] {
        let logic = &Logic::new(solver, &Watch::default());
        let [a, b] = inputs(logic);
        for (name, circuit, plain) in OPERATIONS {
            for (value, y) in pairs() {
                let asked = logic
                    .and(logic.is(&circuit(logic, &a, &b), value as u32), logic.is(&b, y as u32));
                match logic.solve(asked) {
                    Answer::Found(it) => {
                        assert_eq!(plain(it.count(logic, &a) as i32, y) & 15, value, "{name}")
                    }
                    _ => assert!(
                        (0..16).all(|x| plain(x, y) & 15 != value),
                        "{name} {y} can be {value}"
                    ),
                }
            }
        }
    }
}
