//! Statements.

use super::assertion::preceded;
use super::expressions::binary_operator;
use super::tree::{
    Annotation, Declaration, DeclarationKind, Expr, ExprKind, Stmt, StmtKind, SwitchCase,
};
use super::{Parser, Result, limits};
use crate::p4::typed::BinaryOp;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Stmt> {
        self.nested(|this| {
            let first = this.position;
            let mut annotations = this.annotations()?;
            let probes = this.probes(&mut annotations);
            let stmt =
                Stmt { kind: this.statement_kind(first, annotations)?, loc: this.since(first) };
            // The block that holds a probe would hide what is declared.
            if let StmtKind::Declaration(_) = stmt.kind {
                this.unplaced.extend(probes.iter().map(|probe| probe.loc));
            }
            Ok(preceded(probes, stmt))
        })
    }

    pub(super) fn block(&mut self) -> Result<Stmt> {
        let first = self.position;
        let mut annotations = self.annotations()?;
        let probes = self.probes(&mut annotations);
        let kind = self.block_kind(annotations)?;
        Ok(preceded(probes, Stmt { kind, loc: self.since(first) }))
    }

    fn block_kind(&mut self, annotations: Vec<Annotation>) -> Result<StmtKind> {
        Ok(StmtKind::Block(annotations, self.scoped(|this| this.braced(Self::statement))?))
    }

    fn statement_kind(&mut self, first: u32, annotations: Vec<Annotation>) -> Result<StmtKind> {
        let kind = match self.peek(0) {
            "{" => return self.block_kind(annotations),
            "if" => return self.conditional_statement(),
            "switch" => return self.switch(),
            "for" => return self.scoped(Self::for_loop),
            ";" => StmtKind::Block(annotations, Vec::new()),
            "break" => self.keyword(StmtKind::Break),
            "continue" => self.keyword(StmtKind::Continue),
            "exit" => self.keyword(StmtKind::Exit),
            "return" => {
                self.advance();
                StmtKind::Return(if self.is(";") { None } else { Some(self.expression()?) })
            }
            _ => self.simple_statement(first, annotations)?,
        };
        self.semicolon().map(|()| kind)
    }

    fn keyword(&mut self, kind: StmtKind) -> StmtKind {
        self.advance();
        kind
    }

    /// A declaration, assignment or call, without its `;`.
    fn simple_statement(&mut self, first: u32, annotations: Vec<Annotation>) -> Result<StmtKind> {
        let kind = if self.is("const") {
            self.constant()?
        } else if self.is_whole_type(0) || (self.is_name(0) && self.is_name(1)) {
            let ty = self.ty()?;
            if self.is(".") {
                let start = self.expression_from(ty)?;
                return self.assignment_or_call(start);
            }
            self.variable_or_instance(ty)?
        } else if self.is_name(0) || self.is_type(0) || matches!(self.peek(0), "." | "(" | "this") {
            let start = self.unary()?;
            return self.assignment_or_call(start);
        } else {
            return self.expected("a statement");
        };
        Ok(StmtKind::Declaration(Declaration { annotations, kind, loc: self.since(first) }.into()))
    }

    fn assignment_or_call(&mut self, start: Expr) -> Result<StmtKind> {
        let op = match self.peek(0) {
            "=" => None,
            _ if self.is_shift(">=") => {
                self.advance();
                Some(BinaryOp::ShiftRight)
            }
            text => match text.strip_suffix('=').and_then(binary_operator) {
                Some((op, _)) if !matches!(text, "<=" | ">=") => Some(op),
                _ if matches!(start.kind, ExprKind::Call(_)) => return Ok(StmtKind::Call(start)),
                _ => return self.expected("`=` or `(`"),
            },
        };
        self.advance();
        Ok(StmtKind::Assign(start, op, self.expression()?))
    }

    fn condition(&mut self) -> Result<Expr> {
        self.advance();
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn conditional_statement(&mut self) -> Result<StmtKind> {
        let condition = self.condition()?;
        let then = self.statement()?.into();
        if !self.eat("else") {
            return Ok(StmtKind::If(condition, then, None));
        }
        if !self.is("if") {
            return Ok(StmtKind::If(condition, then, Some(self.statement()?.into())));
        }
        // An `else if` does not count as nesting, since generated programs have long chains.
        self.within(limits::CHAIN, self.chain + 1)?;
        let first = self.position;
        self.chain += 1;
        let kind = self.conditional_statement();
        self.chain -= 1;
        Ok(StmtKind::If(condition, then, Some(Stmt { kind: kind?, loc: self.since(first) }.into())))
    }

    fn switch(&mut self) -> Result<StmtKind> {
        let value = self.condition()?;
        let cases = self.braced(|this| {
            let first = this.position;
            let label = if this.eat("default") { None } else { Some(this.expression()?) };
            this.expect(":")?;
            let loc = this.since(first);
            let body = if this.is("{") || this.is("@") { Some(this.block()?) } else { None };
            Ok(SwitchCase { label, body, loc })
        })?;
        Ok(StmtKind::Switch(value, cases))
    }

    fn loop_clause(&mut self) -> Result<Stmt> {
        let first = self.position;
        let annotations = self.annotations()?;
        Ok(Stmt { kind: self.simple_statement(first, annotations)?, loc: self.since(first) })
    }

    fn for_loop(&mut self) -> Result<StmtKind> {
        self.advance();
        self.expect("(")?;
        let mut start = Vec::new();
        while !self.eat(";") {
            if !start.is_empty() {
                self.expect(",")?;
            }
            let clause = self.loop_clause()?;
            if start.is_empty() && self.is("in") {
                return self.for_in(clause);
            }
            start.push(clause);
        }
        let condition = self.expression()?;
        self.expect(";")?;
        let step = self.separated(")", Self::loop_clause)?;
        Ok(StmtKind::For { start, condition, step, body: self.statement()?.into() })
    }

    fn for_in(&mut self, variable: Stmt) -> Result<StmtKind> {
        let StmtKind::Declaration(declaration) = variable.kind else { return self.expected("`;`") };
        let DeclarationKind::Variable(ty, name, None) = declaration.kind else {
            return self.expected("`;`");
        };
        self.advance();
        let items = self.expression()?;
        let last = if self.eat("..") { Some(self.expression()?) } else { None };
        self.expect(")")?;
        Ok(StmtKind::ForIn { ty: ty.into(), name, items, last, body: self.statement()?.into() })
    }
}
