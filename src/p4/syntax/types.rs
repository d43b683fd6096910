//! Types, and telling them from values.

use super::tree::{Name, Path, Type, TypeKind};
use super::{Parser, Result, limits};

impl Parser<'_> {
    /// Whether a type starts `ahead` tokens on.
    pub(super) fn is_type(&self, ahead: u32) -> bool {
        match self.peek(ahead) {
            "bit" | "int" | "varbit" | "bool" | "string" | "error" | "match_kind" | "tuple"
            | "void" => true,
            "list" => self.peek(ahead + 1) == "<",
            "." => self.scopes[0].get(self.peek(ahead + 1)) == Some(&true),
            name => self.scopes.iter().rev().find_map(|scope| scope.get(name)) == Some(&true),
        }
    }

    /// Whether a type starts there that is not merely the start of a value such as `Color.red`.
    pub(super) fn is_whole_type(&self, ahead: u32) -> bool {
        self.is_type(ahead) && self.peek(ahead + 1 + u32::from(self.peek(ahead) == ".")) != "."
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        let first = self.position;
        let kind = self.nested(Self::type_kind)?;
        let mut ty = Type { kind, loc: self.since(first) };
        for dimensions in 1.. {
            if !self.is("[") {
                break;
            }
            self.within(limits::TYPE_DEPTH, dimensions + self.nesting / 4)?;
            ty = self.stack_of(ty)?;
        }
        Ok(ty)
    }

    fn stack_of(&mut self, element: Type) -> Result<Type> {
        self.expect("[")?;
        let size = self.expression()?;
        self.expect("]")?;
        let loc = self.since(element.loc.first);
        Ok(Type { kind: TypeKind::Stack(element.into(), size.into()), loc })
    }

    fn type_kind(&mut self) -> Result<TypeKind> {
        let word = self.peek(0);
        if word == "." || (self.is_name(0) && (word, self.peek(1)) != ("list", "<")) {
            let path = self.path()?;
            let arguments = if self.is("<") { self.type_arguments()? } else { Vec::new() };
            return Ok(TypeKind::Named(path, arguments));
        }
        if word != "_" && !self.is_type(0) {
            return self.expected("a type");
        }
        self.advance();
        Ok(match word {
            "bit" if !self.is("<") => TypeKind::Bits { width: None, signed: false },
            "int" if !self.is("<") => TypeKind::Integer,
            "bit" | "int" => {
                TypeKind::Bits { width: Some(self.width()?.into()), signed: word == "int" }
            }
            "varbit" => TypeKind::Varbit(self.width()?.into()),
            "tuple" => TypeKind::Tuple(self.type_arguments()?),
            "list" => TypeKind::List(self.type_arguments()?),
            "bool" => TypeKind::Bool,
            "string" => TypeKind::String,
            "error" => TypeKind::Error,
            "match_kind" => TypeKind::MatchKind,
            "void" => TypeKind::Void,
            _ => TypeKind::Inferred,
        })
    }

    pub(super) fn path(&mut self) -> Result<Path> {
        let is_global = self.eat(".");
        Ok(Path { name: self.name()?, is_global })
    }

    pub(super) fn type_arguments(&mut self) -> Result<Vec<Type>> {
        self.expect("<")?;
        self.separated(">", Self::ty)
    }

    /// Declares the names in `<T, U>`, if that is next.
    pub(super) fn type_parameters(&mut self) -> Result<Vec<Name>> {
        let names = if self.eat("<") { self.separated(">", Self::name)? } else { Vec::new() };
        names.iter().for_each(|&name| self.declare(name, true));
        Ok(names)
    }

    /// The name after a type, with any `[size]` that follows it folded into the type.
    pub(super) fn declarator(&mut self, mut ty: Type) -> Result<(Type, Name)> {
        let name = self.name()?;
        let mut sizes = Vec::new();
        while self.eat("[") {
            sizes.push(self.expression()?);
            self.expect("]")?;
            self.within(limits::TYPE_DEPTH, sizes.len())?;
        }
        for size in sizes.into_iter().rev() {
            ty = Type { loc: ty.loc, kind: TypeKind::Stack(ty.into(), size.into()) };
        }
        Ok((ty, name))
    }
}
