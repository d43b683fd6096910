//! The inside of `@assert`: NetVerifier's LAV and ASSERT-P4's spelling, around P4's expressions.

use std::net::Ipv4Addr;

use super::expressions::binary_operator;
use super::tree::{
    Annotation, Assertion, Block, Body, DeclarationKind, Expr, ExprKind, Stmt, StmtKind, Test,
};
use super::{Kind, Parser, Result};
use crate::p4::typed::{Atom, BinaryOp, Formula, Loc};
use crate::source::Diagnostic;

/// How tightly the loosest operator binds that is not a comparison.
const OPERAND_LEVEL: u8 = 5;

const NOT: &[&str] = &["Not", "!"];
const AND: &[&str] = &["And", "&&"];
const OR: &[&str] = &["Or", "||"];
const HOLD: &[&str] = &["Hold", "Holds"];

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|it| it.eq_ignore_ascii_case(word))
}

fn ends_formula(word: &str) -> bool {
    [AND, OR, HOLD, &[")", ",", "?", ""]].iter().any(|words| is_among(word, words))
}

fn comparison(word: &str) -> Option<BinaryOp> {
    match &word.to_ascii_lowercase()[..] {
        "equalwith" => Some(BinaryOp::Equal),
        "notequalwith" => Some(BinaryOp::NotEqual),
        "less" => Some(BinaryOp::Less),
        "more" => Some(BinaryOp::Greater),
        _ => binary_operator(word)
            .filter(|(_, level)| (3..OPERAND_LEVEL).contains(level))
            .map(|it| it.0),
    }
}

fn implication(condition: Formula, then: Formula) -> Formula {
    Formula::Choice([condition, then, Formula::All(Vec::new())].into())
}

/// What a formula's atoms refer to.
#[derive(Default)]
struct Terms {
    tests: Vec<Test>,
    kept: Vec<Expr>,
    headers: Vec<Expr>,
}

fn add<T>(list: &mut Vec<T>, item: T, atom: fn(usize) -> Atom) -> Formula {
    list.push(item);
    Formula::Atom(atom(list.len() - 1))
}

/// `statement`, after the probes.
pub(super) fn preceded(mut probes: Vec<Stmt>, statement: Stmt) -> Stmt {
    if probes.is_empty() {
        return statement;
    }
    let loc = statement.loc;
    probes.push(statement);
    Stmt { kind: StmtKind::Block(Vec::new(), probes), loc }
}

fn precede(probes: Vec<Stmt>, statement: &mut Stmt) {
    let empty = Stmt { kind: StmtKind::Exit, loc: statement.loc };
    *statement = preceded(probes, std::mem::replace(statement, empty));
}

impl Parser<'_> {
    /// The rest of an annotation that began at `first`.
    pub(super) fn assertion(&mut self, first: u32) -> Result<Assertion> {
        let (start, mut terms) = (self.position + 1, Terms::default());
        self.expect("(")?;
        let formula = self.formula(&mut terms)?;
        let (body, mut message) = (self.since(start), None);
        if self.eat("?") {
            if self.kind(0) != Kind::String {
                return self.expected("a message in quotes");
            }
            let quoted = self.peek(0);
            message = Some(quoted[1..quoted.len() - 1].trim().to_owned());
            self.advance();
        }
        self.close_formula()?;
        let (Terms { tests, kept, headers }, loc) = (terms, self.since(first));
        self.unplaced.insert(loc);
        Ok(Assertion { formula, tests, kept, headers, message, body, loc })
    }

    /// A statement for each assertion among the annotations.
    pub(super) fn probes(&mut self, annotations: &mut [Annotation]) -> Vec<Stmt> {
        let assertions = annotations.iter_mut().filter_map(|it| it.assertion.take());
        let probe = |assertion: Box<Assertion>| {
            self.unplaced.remove(&assertion.loc);
            Stmt { loc: assertion.loc, kind: StmtKind::Assert(assertion) }
        };
        assertions.map(probe).collect()
    }

    /// Moves a declaration's assertions to where it starts to run.
    pub(super) fn place_probes(
        &mut self,
        annotations: &mut [Annotation],
        kind: &mut DeclarationKind,
    ) {
        match kind {
            DeclarationKind::Routine(routine) => {
                precede(self.probes(annotations), &mut routine.body)
            }
            DeclarationKind::Table(table) => table.probes = self.probes(annotations),
            DeclarationKind::Block(Block { body: Some(Body::Apply(body)), .. }) => {
                precede(self.probes(annotations), body);
            }
            DeclarationKind::Block(Block { body: Some(Body::States(states)), .. }) => {
                if let Some(start) =
                    states.iter_mut().find(|it| self.source.text(it.name.0) == "start")
                {
                    start.body.splice(..0, self.probes(annotations));
                }
            }
            _ => {}
        }
    }

    pub(super) fn refuse_unplaced(&mut self) {
        for loc in std::mem::take(&mut self.unplaced) {
            let error = Diagnostic::error("an assertion cannot be checked here")
                .at(self.source.span(loc), "no packet passes this place")
                .hint("put it on a block, as in `@assert(...) {}`, or on an action, table, state, control or parser");
            self.cx.error(error);
            self.errors += 1;
        }
    }

    fn eat_any(&mut self, words: &[&str]) -> bool {
        let is_next = is_among(self.peek(0), words);
        if is_next {
            self.advance();
        }
        is_next
    }

    fn close_formula(&mut self) -> Result<()> {
        if self.eat(")") { Ok(()) } else { self.expected("a comparison, `And`, `Or` or `)`") }
    }

    fn formula(&mut self, terms: &mut Terms) -> Result<Formula> {
        self.nested(|this| {
            let mut choices = Vec::new();
            while choices.is_empty() || this.eat_any(OR) {
                let mut parts = Vec::new();
                while parts.is_empty() || this.eat_any(AND) {
                    parts.push(this.factor(terms)?);
                }
                choices.push(Formula::All(parts));
            }
            Ok(Formula::Any(choices))
        })
    }

    fn factor(&mut self, terms: &mut Terms) -> Result<Formula> {
        if self.eat_any(NOT) {
            return Ok(Formula::Not(self.nested(|this| this.factor(terms))?.into()));
        } else if self.is("(") && ends_formula(self.peek(self.after_brackets(0))) {
            self.advance();
            let inner = self.formula(terms)?;
            return self.close_formula().map(|()| inner);
        }
        let word = self.peek(0).to_ascii_lowercase();
        if let Some(event) = self.event(&word) {
            return Ok(event);
        }
        let first = self.position;
        let inside: fn(&mut Self, &mut Terms, u32) -> Result<Formula> = match &word[..] {
            _ if self.peek(1) != "(" => return self.test(terms),
            "forall" => return self.for_all(terms),
            "if" => |this, terms, _| this.choice(terms),
            "and" => |this, terms, _| this.formulas(terms).map(Formula::All),
            "or" => |this, terms, _| this.formulas(terms).map(Formula::Any),
            "isvalid" => |this, terms, first| {
                let header = this.operand()?;
                let loc = Loc { first, last: this.position };
                Ok(add(&mut terms.tests, Test::Valid(header, loc), Atom::Test))
            },
            "invariant" | "constant" => {
                |this, terms, _| Ok(add(&mut terms.kept, this.operand()?, Atom::Invariant))
            }
            "extract" | "extract_header" => {
                |this, terms, _| Ok(add(&mut terms.headers, this.operand()?, Atom::Extract))
            }
            "emit" | "emit_header" => {
                |this, terms, _| Ok(add(&mut terms.headers, this.operand()?, Atom::Emit))
            }
            _ => return self.test(terms),
        };
        self.position += 2;
        let formula = inside(self, terms, first)?;
        self.close_formula().map(|()| formula)
    }

    /// A word such as `Forward`, unless it begins an expression.
    fn event(&mut self, word: &str) -> Option<Formula> {
        let event = match word {
            "forward" => Formula::Atom(Atom::Forward),
            "drop" => Formula::Not(Formula::Atom(Atom::Forward).into()),
            "markasdrop" => Formula::Atom(Atom::MarkAsDrop),
            "traverse" | "traverse_path" => Formula::Atom(Atom::Traverse),
            _ => return None,
        };
        let length = if [self.peek(1), self.peek(2)] == ["(", ")"] { 3 } else { 1 };
        ends_formula(self.peek(length)).then(|| {
            self.position += length;
            event
        })
    }

    fn formulas(&mut self, terms: &mut Terms) -> Result<Vec<Formula>> {
        let mut all = Vec::new();
        while all.is_empty() || self.eat(",") {
            all.push(self.formula(terms)?);
        }
        Ok(all)
    }

    fn choice(&mut self, terms: &mut Terms) -> Result<Formula> {
        let condition = self.formula(terms)?;
        if !self.eat(",") {
            return self.expected("a comparison, `And`, `Or` or `,`");
        }
        let then = self.formula(terms)?;
        Ok(match self.eat(",") {
            true => Formula::Choice([condition, then, self.formula(terms)?].into()),
            false => implication(condition, then),
        })
    }

    /// `ForAll(a) Hold b`, `ForAll(a Hold b)`, `ForAll(a, b)`, `ForAll() Hold b` or `ForAll(b)`.
    fn for_all(&mut self, terms: &mut Terms) -> Result<Formula> {
        self.position += 2;
        let first = if self.is(")") { None } else { Some(self.formula(terms)?) };
        let is_inside = self.eat(",") | self.eat_any(HOLD);
        if !is_inside {
            self.close_formula()?;
            if !self.eat_any(HOLD) {
                return first.map_or_else(|| self.expected("`Hold`"), Ok);
            }
        }
        let then = self.formula(terms)?;
        if is_inside {
            self.close_formula()?;
        }
        Ok(implication(first.unwrap_or(Formula::All(Vec::new())), then))
    }

    fn test(&mut self, terms: &mut Terms) -> Result<Formula> {
        let (first, left) = (self.position, self.operand()?);
        let test = if let Some(op) = comparison(self.peek(0)) {
            self.advance();
            Test::Compare(op, [left, self.operand()?], self.since(first))
        } else if self.eat_any(&["isValid"]) {
            Test::Valid(left, self.since(first))
        } else {
            match left.kind {
                ExprKind::Member(header, name) if self.source.text(name.0) == "isValid" => {
                    Test::Valid(*header, left.loc)
                }
                _ => Test::Holds(left),
            }
        };
        Ok(add(&mut terms.tests, test, Atom::Test))
    }

    /// A P4 expression with no comparison at its top, or an IPv4 address.
    fn operand(&mut self) -> Result<Expr> {
        if self.kind(0) != Kind::Number || self.peek(1) != "." {
            return self.nested(|this| this.binary(OPERAND_LEVEL, true));
        }
        let first = self.position;
        let Ok(address) = String::from_iter((0..7).map(|at| self.peek(at))).parse::<Ipv4Addr>()
        else {
            return self.fail("malformed address", "expected one like 10.0.0.1");
        };
        self.position += 7;
        let kind = ExprKind::Number(address.to_bits().into(), None);
        Ok(Expr { kind, loc: self.since(first), height: 1 })
    }
}
