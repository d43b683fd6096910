//! The six blocks that a program gives to `V1Switch`.

use crate::p4::typed::{BlockId, PackageValue, Program, TypeId};
use crate::source::Diagnostic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pipeline {
    pub parser: BlockId,
    pub verify_checksum: BlockId,
    pub ingress: BlockId,
    pub egress: BlockId,
    pub compute_checksum: BlockId,
    pub deparser: BlockId,
    pub headers: TypeId,
    pub metadata: TypeId,
}

impl Pipeline {
    pub fn of(program: &Program) -> Result<Pipeline, Diagnostic> {
        let main = &program.main;
        let other_package = || {
            Diagnostic::error(format!("the package `{}` is not supported", main.type_name))
                .at(program.span(main.loc), "expected the `V1Switch` of <v1model.p4>")
        };
        let blocks = main.arguments.iter().filter_map(|argument| match argument.value {
            PackageValue::Block(block) => Some(block),
            _ => None,
        });
        let ("V1Switch", &[parser, verify_checksum, ingress, egress, compute_checksum, deparser]) =
            (main.type_name.as_str(), blocks.collect::<Vec<_>>().as_slice())
        else {
            return Err(other_package());
        };
        let struct_parameter = |position: usize| {
            let parameter = program[parser].parameters.get(position).ok_or_else(other_package)?;
            let variable = &program[parameter.variable];
            program.record(variable.ty).map(|_| variable.ty).ok_or_else(|| {
                Diagnostic::error("`V1Switch` needs structs for its headers and metadata").at(
                    program.span(variable.loc),
                    format!("this is `{}`", program.type_name(variable.ty)),
                )
            })
        };
        let (headers, metadata) = (struct_parameter(1)?, struct_parameter(2)?);
        Ok(Pipeline {
            parser,
            verify_checksum,
            ingress,
            egress,
            compute_checksum,
            deparser,
            headers,
            metadata,
        })
    }
}
