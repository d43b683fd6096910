//! Gives each call of one of Tofino's externs its meaning.

use super::intrinsic::Intrinsics;
use crate::arch::hash::Hash;
use crate::arch::tna::{self, COLOURS};
use crate::p4::typed::{Expr, ExternId, Program, TableId};
use crate::sim::device::refusal;
use crate::sim::externs::hash::HashInput;
use crate::sim::externs::{Charge, Primitive, Reading, Site, Trigger};
use crate::sim::machine::code::{ExternArgument, LOAD_CELL, Leaf, STORE_CELL};
use crate::sim::machine::words::from_integer;
use crate::source::Diagnostic;

pub struct Binder<'a> {
    pub program: &'a Program,
    pub intrinsics: &'a Intrinsics,
}

/// A deparser copies these fields out whether their headers are valid or not.
fn field_list(list: &[ExternArgument]) -> Vec<Leaf> {
    list.iter().flat_map(|it| &it.leaves).map(|&leaf| Leaf { valid: None, ..leaf }).collect()
}

impl Binder<'_> {
    pub fn bind(&self, site: Site, is_egress: bool) -> Result<Primitive, Diagnostic> {
        let (name, arguments) = (site.call.name.as_str(), &site.call.arguments[..]);
        let Some(object) = site.call.object else { return Err(site.unsupported()) };
        let constructor = &self.program[object].arguments[..];
        let named =
            |trigger| Trigger { value: constructor.first().and_then(Expr::as_u64), ..trigger };
        let gress = if is_egress { &self.intrinsics.egress } else { &self.intrinsics.ingress };
        let read = |reading| site.result().map(|to| Primitive::ReadSum { object, reading, to });
        let scalar = |argument| site.scalar(argument);
        Ok(match (site.kind(), name, arguments) {
            (kind, LOAD_CELL | STORE_CELL, index) if kind.contains("RegisterAction") => {
                let register = constructor.first().and_then(Expr::as_object);
                let register = register.ok_or_else(|| site.unsupported())?;
                match name {
                    LOAD_CELL => site.load(register, index.first())?,
                    _ => site.store(register, index.first(), None)?,
                }
            }
            ("Register" | "DirectRegister", "read", index) => site.load(object, index.first())?,
            ("Register" | "DirectRegister", "write", [index @ .., value]) => {
                site.store(object, index.first(), Some(value))?
            }
            ("RegisterParam", "read", []) => {
                let value = constructor
                    .first()
                    .and_then(Expr::as_constant)
                    .map(|it| from_integer(it, 64)[0]);
                Primitive::Fixed { to: site.result()?, value: value.unwrap_or(0) }
            }
            ("Counter" | "DirectCounter", "count", [index @ .., less]) => Primitive::Count {
                cell: site.cell(object, index.first())?,
                charge: Charge::Less(scalar(less)?),
            },
            ("Meter", "execute", [index, rest @ ..]) => {
                self.meter(site, object, Some(index), rest)?
            }
            ("DirectMeter", "execute", rest) => self.meter(site, object, None, rest)?,
            ("Hash", "get", [data]) => {
                let data = HashInput::new(&data.leaves);
                Primitive::Hash { hash: self.hash(object)?, data, range: None, to: site.result()? }
            }
            ("Random", "get", []) => Primitive::Random { to: site.result()? },
            ("Checksum", "update", [data, zeros_as_ones]) => Primitive::Checksum {
                data: data.leaves.clone(),
                zeros_as_ones: scalar(zeros_as_ones)?,
                to: site.result()?,
            },
            ("Checksum", "add" | "subtract", [data]) => {
                Primitive::Sum { object, data: data.leaves.clone(), subtracts: name == "subtract" }
            }
            ("Checksum", "subtract_all_and_deposit", [to]) => {
                Primitive::Deposit { object, to: scalar(to)? }
            }
            ("Checksum", "get", []) => read(Reading::Value)?,
            ("Checksum", "verify", []) => read(Reading::IsWrong)?,
            ("ParserCounter", "is_zero", []) => read(Reading::IsZero)?,
            ("ParserCounter", "is_negative", []) => read(Reading::IsNegative)?,
            ("ParserCounter", "set", [from]) => {
                Primitive::SetCounter { object, from: scalar(from)?, shaping: None }
            }
            ("ParserCounter", "set", [from, _, rotate, mask, add]) => {
                let shaping = Some([scalar(rotate)?, scalar(mask)?, scalar(add)?]);
                Primitive::SetCounter { object, from: scalar(from)?, shaping }
            }
            ("ParserCounter", "increment" | "decrement", [by]) => {
                Primitive::StepCounter { object, by: scalar(by)?, is_down: name == "decrement" }
            }
            ("ParserPriority", "set", _) => Primitive::Nothing,
            ("Mirror", "emit", [session, header @ ..]) => Primitive::Mirror {
                trigger: named(gress.mirror_type),
                session: scalar(session)?,
                header: field_list(header),
            },
            ("Resubmit", "emit", header) => Primitive::Resubmit {
                trigger: named(self.intrinsics.resubmit_type),
                header: field_list(header),
            },
            ("Digest", "pack", [data]) => {
                site.digest(Some(named(self.intrinsics.digest_type)), data)
            }
            _ => return Err(site.unsupported()),
        })
    }

    fn meter(
        &self,
        site: Site,
        object: ExternId,
        index: Option<&ExternArgument>,
        rest: &[ExternArgument],
    ) -> Result<Primitive, Diagnostic> {
        let [before @ .., less] = rest else { return Err(site.unsupported()) };
        Ok(Primitive::Meter {
            cell: site.cell(object, index)?,
            charge: Charge::Less(site.scalar(less)?),
            before: before.first().map(|it| site.scalar(it)).transpose()?.map(|it| (it, COLOURS)),
            to: site.result()?,
            colours: tna::colours(self.program, object),
        })
    }

    fn hash(&self, id: ExternId) -> Result<Hash, Diagnostic> {
        tna::hash(self.program, id).map_err(|name| {
            let title = format!("the simulator does not support the hash algorithm `{name}`");
            refusal(title, self.program.span(self.program[id].loc))
        })
    }

    pub fn selector(&self, table: TableId) -> Result<Option<Hash>, Diagnostic> {
        tna::selector(self.program, table).map(|id| self.hash(id)).transpose()
    }
}
