//! The patterns of `select` cases and table entries.

use super::scope::Entity;
use super::type_table::{BIT_32, BOOL, INTEGER};
use super::{Checker, Result, count};
use crate::p4::syntax::tree;
use crate::p4::typed::{Call, Callee, Expr, ExprKind, Keyset, Loc, Type, TypeId};

/// A keyset whose values are not yet of the key's type.
type Loose = (Keyset, Loc);

impl<'a> Checker<'a> {
    /// The scalars that each key of a `select` is made of.
    pub(super) fn select_keys(&mut self, keys: &'a [tree::Expr]) -> Result<Vec<Vec<Expr>>> {
        self.each(keys, |this, key| {
            let (key, mut scalars) = (this.expression(key)?, Vec::new());
            this.flatten(key, &mut scalars)?;
            this.each(scalars, Self::key_value)
        })
    }

    pub(super) fn key_value(&mut self, key: Expr) -> Result<Expr> {
        match self.types[self.types.underlying(key.ty)] {
            Type::Bits { .. } | Type::Bool | Type::Enum { .. } | Type::Error => Ok(key),
            Type::Integer => self.coerce(key, BIT_32),
            _ => self.unexpected_type(&key, "a number, a `bool`, an enum or an error"),
        }
    }

    fn flatten(&mut self, value: Expr, scalars: &mut Vec<Expr>) -> Result<()> {
        let parts = match (value.kind, self.types.parts(value.ty)) {
            (ExprKind::Aggregate(parts), _) => parts,
            (kind, Some(types)) if !matches!(self.types[value.ty], Type::Stack { .. }) => {
                let whole = Expr { kind, ..value };
                let (mut nodes, mut has_call) = (0, false);
                whole.visit(&mut |node| {
                    nodes += 1;
                    has_call |= matches!(&node.kind, ExprKind::Call(call) if !is_lookahead(call));
                });
                if has_call {
                    return self.fail(
                        whole.loc,
                        "selecting on a call's struct is not supported",
                        "",
                    );
                }
                self.charge(nodes * types.len(), whole.loc)?;
                let part = |(position, ty)| self.part(whole.clone(), position, ty, whole.loc);
                types.into_iter().enumerate().map(part).collect()
            }
            (kind, _) => {
                scalars.push(Expr { kind, ..value });
                return Ok(());
            }
        };
        parts.into_iter().try_for_each(|part| self.flatten(part, scalars))
    }

    /// One keyset per scalar of the keys, except that a value set over all the keys stands alone.
    pub(super) fn keysets(
        &mut self,
        written: &'a tree::Keysets,
        groups: &[Vec<TypeId>],
    ) -> Result<Vec<Keyset>> {
        let keys = &groups.concat();
        self.charge(keys.len(), written.loc)?;
        let mut loose = Vec::new();
        for (position, keyset) in written.list.iter().enumerate() {
            let group = groups.get(position).filter(|_| groups.len() == written.list.len());
            self.loose_keyset(keyset, group.map_or(1, Vec::len), &mut loose)?;
        }
        match loose[..] {
            [(Keyset::Any, _)] => return Ok(vec![Keyset::Any; keys.len()]),
            [(Keyset::ValueSet(set), loc)] => {
                self.check_value_set(self.out.value_sets[set.0 as usize].element, keys, loc)?;
                return Ok(vec![Keyset::ValueSet(set)]);
            }
            _ if loose.len() != keys.len() => {
                let label = format!("expected {}, found {}", count(keys.len(), "key"), loose.len());
                return self.fail(written.loc, "wrong number of keys", label);
            }
            _ => {}
        }
        self.each(loose.into_iter().zip(keys), |this, ((keyset, loc), &ty)| {
            Ok(match keyset {
                Keyset::Any => keyset,
                Keyset::Value(value) => Keyset::Value(this.pattern(value, ty)?),
                Keyset::Mask { value, mask } => {
                    Keyset::Mask { value: this.pattern(value, ty)?, mask: this.pattern(mask, ty)? }
                }
                Keyset::Range { low, high } => {
                    Keyset::Range { low: this.pattern(low, ty)?, high: this.pattern(high, ty)? }
                }
                Keyset::ValueSet(set) => {
                    this.check_value_set(this.out.value_sets[set.0 as usize].element, &[ty], loc)?;
                    keyset
                }
            })
        })
    }

    /// A `_` stands for `scalars` keys.
    fn loose_keyset(
        &mut self,
        keyset: &'a tree::Keyset,
        scalars: usize,
        all: &mut Vec<Loose>,
    ) -> Result<()> {
        let loose = match keyset {
            tree::Keyset::Any => {
                all.extend(vec![(Keyset::Any, Loc { first: 0, last: 0 }); scalars]);
                return Ok(());
            }
            tree::Keyset::Mask(value, mask) => {
                let (loc, value, mask) = (value.loc, self.expression(value), self.expression(mask));
                (Keyset::Mask { value: value?, mask: mask? }, loc)
            }
            tree::Keyset::Range(low, high) => {
                let (loc, low, high) = (low.loc, self.expression(low), self.expression(high));
                (Keyset::Range { low: low?, high: high? }, loc)
            }
            tree::Keyset::Value(written) => match self.entity(written)? {
                Entity::ValueSet(set) => (Keyset::ValueSet(set), written.loc),
                Entity::Value(value) => {
                    let mut scalars = Vec::new();
                    self.flatten(value, &mut scalars)?;
                    all.extend(scalars.into_iter().map(|value| match value.kind {
                        ExprKind::Discard => (Keyset::Any, written.loc),
                        _ => (Keyset::Value(value), written.loc),
                    }));
                    return Ok(());
                }
                other => return self.wrong_entity(written.loc, &other, "a value"),
            },
        };
        all.push(loose);
        Ok(())
    }

    fn check_value_set(&mut self, element: TypeId, keys: &[TypeId], loc: Loc) -> Result<()> {
        let mut scalars = Vec::new();
        self.flatten(self.default_value(element, loc), &mut scalars)?;
        let plain = |ty| self.types.underlying(ty);
        if scalars.iter().map(|part| plain(part.ty)).eq(keys.iter().map(|&key| plain(key))) {
            return Ok(());
        }
        let label = format!("its elements are `{}`", self.types.name(element));
        self.fail(loc, "the value set does not fit the keys", label)
    }

    /// A value to compare with a key. A plain number may stand for an enum or a `bool` here.
    pub(super) fn pattern(&mut self, value: Expr, key: TypeId) -> Result<Expr> {
        let plain = self.types.underlying(key);
        let is_number = value.ty == INTEGER && (plain == BOOL || self.types.is_number(plain));
        if is_number || self.types.underlying(value.ty) == plain {
            let loc = value.loc;
            return if value.ty == key { Ok(value) } else { self.cast(value, key, loc) };
        }
        self.coerce(value, key)
    }
}

fn is_lookahead(call: &Call) -> bool {
    matches!(&call.callee, Callee::Method { name, .. } if name == "lookahead")
}
