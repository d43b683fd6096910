//! Parsers, controls and tables.

use super::tree::{
    ActionRef, Block, BlockKind, Body, Declaration, DeclarationKind, Entry, Key, Keyset, Keysets,
    Property, PropertyValue, SelectCase, State, Table, Transition,
};
use super::{Kind, Parser, Result};

impl Parser<'_> {
    pub(super) fn block_declaration(&mut self, kind: BlockKind) -> Result<DeclarationKind> {
        let first = self.advance().0;
        let name = self.type_name()?;
        self.scoped(|this| {
            let signature = this.signature(None, name)?;
            let (mut constructor_parameters, mut locals, mut body) = Default::default();
            if kind == BlockKind::Package || this.is(";") {
                this.semicolon()?;
            } else {
                if this.is("(") {
                    constructor_parameters = this.parameters()?;
                }
                this.expect("{")?;
                locals = this.until(Self::starts_body, Self::local)?;
                body = Some(this.body(kind)?);
                this.expect("}")?;
            }
            let loc = this.since(first);
            let block = Block { kind, signature, constructor_parameters, locals, body, loc };
            Ok(DeclarationKind::Block(block))
        })
    }

    /// Whether `apply` or a `state`, perhaps annotated, is next.
    fn starts_body(&self) -> bool {
        let mut at = 0;
        while self.peek(at) == "@" {
            at += 2;
            if self.peek(at - 1) == "pragma" {
                let is_on_line = |at| !self.source.tokens[self.index(at)].starts_line;
                at += (at..).take_while(|&at| is_on_line(at) && self.kind(at) != Kind::End).count()
                    as u32;
            } else if matches!(self.peek(at), "(" | "[") {
                at = self.after_brackets(at);
            }
        }
        matches!(self.peek(at), "apply" | "state")
    }

    /// The distance to the token after the bracket that closes the one `at` tokens on.
    pub(super) fn after_brackets(&self, mut at: u32) -> u32 {
        let mut depth = 0;
        loop {
            match self.peek(at) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                "" => return at,
                _ => {}
            }
            at += 1;
            if depth == 0 {
                return at;
            }
        }
    }

    fn local(&mut self) -> Result<Declaration> {
        self.declaration(|this| match this.peek(0) {
            "table" => this.table(),
            "value_set" => this.value_set(),
            _ => this.member(),
        })
    }

    fn body(&mut self, kind: BlockKind) -> Result<Body> {
        if kind == BlockKind::Parser {
            return Ok(Body::States(self.until(|_| false, |this| this.scoped(Self::state))?));
        }
        self.expect("apply")?;
        Ok(Body::Apply(self.block()?))
    }

    fn value_set(&mut self) -> Result<DeclarationKind> {
        self.advance();
        self.expect("<")?;
        let element = self.ty()?;
        self.expect(">")?;
        self.expect("(")?;
        let size = self.expression()?;
        self.expect(")")?;
        let name = self.name()?;
        self.declare(name, false);
        self.semicolon().map(|()| DeclarationKind::ValueSet { element, size, name })
    }

    fn state(&mut self) -> Result<State> {
        let first = self.position;
        let mut annotations = self.annotations()?;
        let mut body = self.probes(&mut annotations);
        self.expect("state")?;
        let name = self.name()?;
        self.expect("{")?;
        body.extend(self.until(|this| this.is("transition"), Self::statement)?);
        let transition = if self.eat("transition") { Some(self.transition()?) } else { None };
        self.expect("}")?;
        Ok(State { name, body, transition, loc: self.since(first) })
    }

    fn transition(&mut self) -> Result<Transition> {
        let first = self.position;
        if !self.eat("select") {
            let next = self.name()?;
            return self.semicolon().map(|()| Transition::Direct(next));
        }
        self.expect("(")?;
        let keys = self.separated(")", Self::expression)?;
        let cases = self.braced(|this| {
            let keysets = this.keysets()?;
            let next = this.name()?;
            this.semicolon()?;
            Ok(SelectCase { loc: this.since(keysets.loc.first), keysets, next })
        })?;
        Ok(Transition::Select { keys, cases, loc: self.since(first) })
    }

    /// One keyset or a tuple of them, and the `:` that follows.
    fn keysets(&mut self) -> Result<Keysets> {
        let first = self.position;
        let list = if self.is("(") && self.peek(self.after_brackets(0)) == ":" {
            self.advance();
            self.separated(")", Self::keyset)?
        } else {
            vec![self.keyset()?]
        };
        let loc = self.since(first);
        self.expect(":").map(|()| Keysets { list, loc })
    }

    fn keyset(&mut self) -> Result<Keyset> {
        if self.eat("default") || self.eat("_") {
            return Ok(Keyset::Any);
        }
        let value = self.expression()?;
        Ok(if self.eat("&&&") {
            Keyset::Mask(value, self.expression()?)
        } else if self.eat("..") {
            Keyset::Range(value, self.expression()?)
        } else {
            Keyset::Value(value)
        })
    }

    fn table(&mut self) -> Result<DeclarationKind> {
        self.advance();
        let name = self.name()?;
        let properties = self.braced(Self::property)?;
        self.declare(name, false);
        Ok(DeclarationKind::Table(Table { name, properties, probes: Vec::new() }))
    }

    fn property(&mut self) -> Result<Property> {
        let annotations = self.annotations()?;
        let is_const = self.eat("const");
        let text = self.peek(0);
        let name = self.name()?;
        self.expect("=")?;
        let value = match text {
            "key" => PropertyValue::Keys(self.braced(Self::key)?),
            "actions" => PropertyValue::Actions(self.braced(Self::listed_action)?),
            "entries" => PropertyValue::Entries(self.braced(Self::entry)?),
            _ => {
                let value = self.expression()?;
                self.semicolon()?;
                PropertyValue::Other(value)
            }
        };
        Ok(Property { annotations, is_const, name, value })
    }

    fn key(&mut self) -> Result<Key> {
        let value = self.expression()?;
        self.expect(":")?;
        let key = Key { value, match_kind: self.name()?, annotations: self.annotations()? };
        self.semicolon().map(|()| key)
    }

    fn listed_action(&mut self) -> Result<ActionRef> {
        let action = ActionRef { annotations: self.annotations()?, call: self.unary()? };
        self.semicolon().map(|()| action)
    }

    fn entry(&mut self) -> Result<Entry> {
        let first = self.position;
        self.eat("const");
        let mut priority = None;
        if self.is("priority") && self.peek(1) == "=" {
            self.position += 2;
            priority = Some(self.expression()?);
            self.expect(":")?;
        }
        let keysets = self.keysets()?;
        let action = ActionRef { call: self.unary()?, annotations: self.annotations()? };
        self.semicolon()?;
        Ok(Entry { priority, keysets, action, loc: self.since(first) })
    }
}
