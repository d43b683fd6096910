//! Names that no property declares: the topology's switches, and the forwarding program's constants.

use super::convert::Value;
use super::{Lowered, Lowerer, build};
use crate::lang::SwitchName;
use crate::lang::syntax::Name;
use crate::monitor::{Builtin, Constant};
use crate::source::{Diagnostic, Span};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn outside_name(&mut self, name: Name) -> Lowered<Option<Value>> {
        let Name { text, span } = name;
        let Some(switch) = self.switch_named(name)? else {
            return self.program_constant(text, span);
        };
        if !switch.is_checked {
            let error = Diagnostic::error(format!("`{}` is an unchecked switch", switch.name));
            return self.fail(error.at(span, "no path shows it"));
        }
        // Like a bare number it fits any type that can hold it, and it gives a static its own.
        let mut value = Value::number(switch.id.into(), span);
        value.basis.declared = Some(Builtin::SwitchId.ty().scalar());
        Ok(Some(value))
    }

    /// `_` stands for any character of a switch's name that a name cannot have.
    fn switch_named(&mut self, name: Name) -> Lowered<Option<&'a SwitchName>> {
        let switches = self.unit.environment.switches;
        if let Some(exact) = switches.iter().find(|switch| switch.name == name.text) {
            return Ok(Some(exact));
        }
        let spelt = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let mut alike =
            switches.iter().filter(|it| it.name.chars().map(spelt).eq(name.text.chars()));
        match (alike.next(), alike.next()) {
            (Some(one), Some(other)) => {
                let title = format!("`{}` may be `{}` or `{}`", name.text, one.name, other.name);
                self.fail(Diagnostic::error(title).at(name.span, "").hint("write the switch's id"))
            }
            (found, _) => Ok(found),
        }
    }

    /// `NAME` or `Enum.MEMBER`, if the forwarding program has it.
    pub(super) fn program_constant(&mut self, path: &str, span: Span) -> Lowered<Option<Value>> {
        let found = self.unit.environment.fields.constant(path);
        let found = found.map_err(|cause| self.field_error(cause, span))?;
        Ok(found.map(|constant| match constant {
            Constant::Typed(value, ty) => build::constant(value, ty, span).into(),
            Constant::Number(value) => Value::number(value, span),
        }))
    }
}
