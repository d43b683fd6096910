//! Declarations other than parsers, controls and tables, and annotations.

use super::tree::{
    Annotation, BlockKind, Declaration, DeclarationKind, Extern, Field, Instance, Name, Parameter,
    Path, Record, Routine, Signature, Type, TypeKind,
};
use super::{Kind, Parser, Result};
use crate::p4::typed::{Direction, RecordKind};
use crate::source::Diagnostic;

impl Parser<'_> {
    pub(super) fn top_level(&mut self) -> Result<Declaration> {
        self.declaration(|this| {
            if this.is_p4_14() {
                let error = Diagnostic::error("P4_14 is not supported")
                    .at(this.source.spans[this.index(0)], "this declaration is P4_14")
                    .hint("convert the program with `p4test --std p4-14 --pp NEW.p4 OLD.p4`");
                return Err(this.give_up(error));
            }
            match (this.peek(0), this.peek(1)) {
                ("header" | "header_union" | "struct" | "enum", _) => this.derived_type(),
                ("typedef" | "type", _) => this.alias(),
                ("error", "{") => Ok(DeclarationKind::Errors(this.name_list()?)),
                ("match_kind", "{") => Ok(DeclarationKind::MatchKinds(this.name_list()?)),
                ("extern", _) => this.external(),
                ("parser", _) => this.block_declaration(BlockKind::Parser),
                ("control", _) => this.block_declaration(BlockKind::Control),
                ("package", _) => this.block_declaration(BlockKind::Package),
                _ => this.member(),
            }
        })
    }

    fn is_p4_14(&self) -> bool {
        match (self.peek(0), self.peek(2)) {
            (
                "header_type" | "field_list" | "field_list_calculation" | "parser" | "control",
                "{",
            ) => true,
            ("header" | "metadata", _) => self.is_name(1) && self.is_name(2) && self.peek(3) == ";",
            _ => false,
        }
    }

    pub(super) fn declaration(
        &mut self,
        kind: impl FnOnce(&mut Self) -> Result<DeclarationKind>,
    ) -> Result<Declaration> {
        let first = self.position;
        let mut annotations = self.annotations()?;
        let mut kind = self.nested(kind)?;
        self.place_probes(&mut annotations, &mut kind);
        Ok(Declaration { annotations, kind, loc: self.since(first) })
    }

    /// A constant, action, function, variable or instance.
    pub(super) fn member(&mut self) -> Result<DeclarationKind> {
        let kind = if self.is("const") {
            self.constant()?
        } else if self.eat("action") {
            return self.routine(None);
        } else if self.is_type(0) || self.is_name(0) {
            let ty = self.ty()?;
            if self.is_name(0) && matches!(self.peek(1), "(" | "<") {
                return self.routine(Some(ty));
            }
            self.variable_or_instance(ty)?
        } else {
            return self.expected("a declaration");
        };
        self.semicolon().map(|()| kind)
    }

    pub(super) fn constant(&mut self) -> Result<DeclarationKind> {
        self.advance();
        let (ty, name) = self.typed_name()?;
        self.expect("=")?;
        let value = self.expression()?;
        self.declare(name, false);
        Ok(DeclarationKind::Constant(ty, name, value))
    }

    fn typed_name(&mut self) -> Result<(Type, Name)> {
        let ty = self.ty()?;
        self.declarator(ty)
    }

    pub(super) fn variable_or_instance(&mut self, ty: Type) -> Result<DeclarationKind> {
        if !self.is("(") {
            let (ty, name) = self.declarator(ty)?;
            let value = if self.eat("=") { Some(self.expression()?) } else { None };
            self.declare(name, false);
            return Ok(DeclarationKind::Variable(ty, name, value));
        }
        let arguments = self.arguments()?;
        let name = self.name()?;
        if self.is("[") {
            return self.fail("arrays of instances are not supported", "");
        }
        self.declare(name, false);
        let members = match self.eat("=") {
            true => self.scoped(|this| this.braced(|this| this.declaration(Self::member)))?,
            false => Vec::new(),
        };
        Ok(DeclarationKind::Instance(Instance { ty, arguments, name, members }))
    }

    fn routine(&mut self, result: Option<Type>) -> Result<DeclarationKind> {
        let name = self.name()?;
        self.declare(name, false);
        self.scoped(|this| {
            let signature = this.signature(result, name)?;
            Ok(DeclarationKind::Routine(Routine { signature, body: this.block()? }))
        })
    }

    /// What follows the name. It declares the parameters in the current scope.
    pub(super) fn signature(&mut self, result: Option<Type>, name: Name) -> Result<Signature> {
        let type_parameters = self.type_parameters()?;
        let first = self.position;
        let parameters = self.parameters()?;
        Ok(Signature { result, name, type_parameters, parameters, list: self.since(first) })
    }

    pub(super) fn parameters(&mut self) -> Result<Vec<Parameter>> {
        self.expect("(")?;
        let parameters = self.separated(")", |this| {
            let annotations = this.annotations()?;
            let direction = match this.peek(0) {
                "in" => Direction::In,
                "out" => Direction::Out,
                "inout" => Direction::InOut,
                _ => Direction::None,
            };
            let direction_loc = (direction != Direction::None).then(|| this.advance().loc());
            let (ty, name) = this.typed_name()?;
            let default = if this.eat("=") { Some(this.expression()?) } else { None };
            Ok(Parameter { annotations, direction, direction_loc, ty, name, default })
        })?;
        parameters.iter().for_each(|parameter| self.declare(parameter.name, false));
        Ok(parameters)
    }

    pub(super) fn type_name(&mut self) -> Result<Name> {
        let name = self.name()?;
        self.declare(name, true);
        Ok(name)
    }

    fn name_list(&mut self) -> Result<Vec<Name>> {
        self.advance();
        self.expect("{")?;
        self.separated("}", Self::name)
    }

    fn derived_type(&mut self) -> Result<DeclarationKind> {
        let keyword = self.peek(0);
        self.advance();
        let kind = match keyword {
            "header" => RecordKind::Header,
            "header_union" => RecordKind::Union,
            "struct" => RecordKind::Struct,
            _ => return self.enumeration(),
        };
        let name = self.type_name()?;
        self.scoped(|this| {
            let type_parameters = this.type_parameters()?;
            let fields = this.braced(|this| {
                let annotations = this.annotations()?;
                let (ty, name) = this.typed_name()?;
                this.semicolon().map(|()| Field { annotations, ty, name })
            })?;
            Ok(DeclarationKind::Record(Record { kind, name, type_parameters, fields }))
        })
    }

    fn enumeration(&mut self) -> Result<DeclarationKind> {
        let underlying = if self.peek(1) == "{" { None } else { Some(self.ty()?) };
        let name = self.type_name()?;
        self.expect("{")?;
        let members = self.separated("}", |this| {
            let name = this.name()?;
            if underlying.is_none() {
                return Ok((name, None));
            }
            this.expect("=")?;
            Ok((name, Some(this.expression()?)))
        })?;
        Ok(DeclarationKind::Enum { name, underlying, members })
    }

    fn alias(&mut self) -> Result<DeclarationKind> {
        let is_distinct = self.is("type");
        self.advance();
        let inner = match self.peek(0) {
            "header" | "header_union" | "struct" | "enum" | "@" => {
                Some(Box::new(self.declaration(Self::derived_type)?))
            }
            _ => None,
        };
        let ty = match inner.as_ref().map(|inner| &inner.kind) {
            Some(
                &DeclarationKind::Record(Record { name, .. }) | &DeclarationKind::Enum { name, .. },
            ) => {
                let path = Path { name, is_global: true };
                Type { kind: TypeKind::Named(path, Vec::new()), loc: name.loc() }
            }
            _ => self.ty()?,
        };
        let (ty, name) = self.declarator(ty)?;
        self.declare(name, true);
        self.semicolon().map(|()| DeclarationKind::Alias { ty, name, is_distinct, inner })
    }

    fn external(&mut self) -> Result<DeclarationKind> {
        self.advance();
        let mut after_name = 1;
        if self.peek(1) == "<" {
            after_name += 1 + (1..).take_while(|&at| !matches!(self.peek(at), ">" | "")).count();
        }
        if !self.is_name(0) || !matches!(self.peek(after_name as u32), "{" | ";") {
            return Ok(DeclarationKind::ExternFunction(self.prototype()?));
        }
        let name = self.type_name()?;
        self.scoped(|this| {
            let type_parameters = this.type_parameters()?;
            let methods = if this.eat(";") { Vec::new() } else { this.braced(Self::method)? };
            Ok(DeclarationKind::Extern(Extern { name, type_parameters, methods }))
        })
    }

    fn method(&mut self) -> Result<Signature> {
        self.annotations()?;
        self.eat("abstract");
        self.prototype()
    }

    fn prototype(&mut self) -> Result<Signature> {
        let result = if self.peek(1) == "(" { None } else { Some(self.ty()?) };
        let name = self.name()?;
        let signature = self.scoped(|this| this.signature(result, name))?;
        self.semicolon().map(|()| signature)
    }

    pub(super) fn annotations(&mut self) -> Result<Vec<Annotation>> {
        let mut annotations = Vec::new();
        while self.is("@") {
            annotations.push(self.annotation()?);
        }
        Ok(annotations)
    }

    fn annotation(&mut self) -> Result<Annotation> {
        let first = self.advance().0;
        let is_pragma = self.eat("pragma");
        if self.kind(0) != Kind::Word {
            return self.expected("the name of an annotation");
        }
        let is_evaluated = matches!(self.peek(0), "name" | "field_list" | "priority");
        let is_assertion = self.reads_assertions && self.peek(0).eq_ignore_ascii_case("assert");
        let name = self.advance();
        let start = self.position;
        let (mut arguments, mut assertion) = (Vec::new(), None);
        let body = if is_assertion {
            assertion = Some(self.assertion(first)?.into());
            start + 1..self.position - 1
        } else if is_pragma {
            while !self.starts_line() && self.kind(0) != Kind::End {
                self.advance();
            }
            start..self.position
        } else if is_evaluated && self.eat("(") {
            arguments = self.separated(")", Self::expression)?;
            start + 1..self.position - 1
        } else if self.is("(") || self.is("[") {
            self.skip_brackets()?;
            start + 1..self.position - 1
        } else {
            start..start
        };
        Ok(Annotation { name, body, arguments, assertion, loc: self.since(first) })
    }

    fn skip_brackets(&mut self) -> Result<()> {
        let (open, close) = if self.is("(") { ("(", ")") } else { ("[", "]") };
        let (start, mut depth) = (self.position, 0);
        while self.kind(0) != Kind::End {
            depth += i32::from(self.is(open)) - i32::from(self.is(close));
            self.advance();
            if depth == 0 {
                return Ok(());
            }
        }
        self.position = start;
        self.fail("unclosed annotation", &format!("no `{close}` matches this"))
    }
}
