//! A question as SMT-LIB, for any other solver to answer.

use std::fmt::Write;

use super::{Bit, Gate, Logic};

fn term(bit: Bit) -> String {
    if bit.is_negated() { format!("(not g{})", bit.gate()) } else { format!("g{}", bit.gate()) }
}

impl Logic {
    /// A script that is `sat` if `root` can hold.
    pub fn smtlib(&self, root: Bit) -> String {
        let inputs = self.inputs.borrow();
        let (mut head, mut body) = (String::from("(set-logic QF_BV)\n"), String::new());
        let mut declared = vec![false; inputs.len()];
        for at in self.cone(&[root], &|_| false) {
            let value = match self.node(at).gate {
                Gate::False => "false".to_owned(),
                Gate::Input { input, bit } => {
                    let described = &inputs[input as usize];
                    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '.';
                    let name = described.name.replace(|letter| !is_plain(letter), "_");
                    if !std::mem::replace(&mut declared[input as usize], true) {
                        let width = described.bits.len();
                        let _ =
                            writeln!(head, "(declare-const |{name}#{input}| (_ BitVec {width}))");
                    }
                    format!("(= ((_ extract {bit} {bit}) |{name}#{input}|) #b1)")
                }
                Gate::And(a, b) => format!("(and {} {})", term(a), term(b)),
                Gate::Xor(a, b) => format!("(xor {} {})", term(a), term(b)),
                Gate::Choice(c, a, b) => format!("(ite {} {} {})", term(c), term(a), term(b)),
            };
            let _ = writeln!(body, "(declare-const g{at} Bool) (assert (= g{at} {value}))");
        }
        format!("{head}{body}(assert {})\n(check-sat)\n", term(root))
    }
}
