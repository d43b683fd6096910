//! Finding a constant or an enum's member in the forwarding programs.

use num_bigint::BigInt;

use crate::bits::natural;
use crate::monitor::{Constant, FieldError, MAX_WIDTH, Scalar};
use crate::p4::typed::{Program, Type, TypeId};
use crate::source::closest;

/// `NAME` or `Enum.MEMBER`. All the programs that have it must agree.
pub fn find<'a>(
    programs: impl Iterator<Item = &'a Program>,
    path: &str,
) -> Result<Option<Constant>, FieldError> {
    let (mut found, mut failure) = (None, None);
    for program in programs {
        match (find_in(program, path), &found) {
            (Ok(Some(constant)), Some(known)) if constant != *known => {
                return Err(error(format!("`{path}` has different values in different programs")));
            }
            (Ok(constant), _) => found = found.or(constant),
            (Err(cause), _) => failure = Some(cause),
        }
    }
    failure.filter(|_| found.is_none()).map_or(Ok(found), Err)
}

fn error(message: String) -> FieldError {
    FieldError { message, suggestion: None }
}

fn find_in(program: &Program, path: &str) -> Result<Option<Constant>, FieldError> {
    let Some((wanted, member)) = path.split_once('.') else {
        let Some(found) = program.constants.iter().find(|it| it.name == path) else {
            return Ok(None);
        };
        return match found.declared {
            Some((ty, _)) => typed(program, path, &found.value, ty),
            None => Ok(Some(Constant::Number(found.value.clone()))),
        };
    };
    let found = program.types.iter().zip(0..).find_map(|(ty, id)| match ty {
        Type::Enum { name, members, .. } if name == wanted => Some((members, TypeId(id))),
        _ => None,
    });
    let Some((members, ty)) = found else { return Ok(None) };
    let (_, value) = members.iter().find(|(name, _)| name == member).ok_or_else(|| FieldError {
        message: format!("`{wanted}` has no member `{member}`"),
        suggestion: closest(member, members.iter().map(|it| &it.0))
            .map(|it| format!("{wanted}.{it}")),
    })?;
    typed(program, path, value, ty)
}

/// A signed value is its bits, as a signed field is.
fn typed(
    program: &Program,
    path: &str,
    value: &BigInt,
    ty: TypeId,
) -> Result<Option<Constant>, FieldError> {
    let scalar = match program[program.underlying(ty)] {
        Type::Integer => return Ok(Some(Constant::Number(value.clone()))),
        Type::Bool => Scalar::Bool,
        Type::Bits { width: width @ 1..=MAX_WIDTH, .. } => Scalar::Bits(width),
        _ => {
            let kind = program.type_name(ty);
            return Err(error(format!(
                "`{path}` is a `{kind}`; a property reads `bool`s and numbers of up to {MAX_WIDTH} bits"
            )));
        }
    };
    let bits = natural(value, scalar.width() as usize).try_into().ok();
    Ok(bits.map(|bits| Constant::Typed(bits, scalar)))
}
