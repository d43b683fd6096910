//! Where the fields of `standard_metadata` are.

use crate::p4::typed::{BlockId, Program, TypeId};
use crate::sim::compile::layout::Layout;
use crate::sim::machine::code::{Scalar, Slot};
use crate::source::Diagnostic;

fn not_standard(program: &Program) -> Diagnostic {
    Diagnostic::error("the parser's last parameter is not v1model's `standard_metadata_t`")
        .at(program.span(program.main.loc), "in this package")
}

macro_rules! standard {
    ($($field:ident),* $(,)?) => {
        #[derive(Clone, Copy)]
        pub struct Standard {
            $(pub $field: Scalar),*
        }

        impl Standard {
            pub fn at(program: &Program, layout: &Layout, slot: Slot, ty: TypeId) -> Result<Self, Diagnostic> {
                let find = |name| layout.field(program, slot, ty, name);
                Ok(Standard {
                    $($field: find(stringify!($field)).ok_or_else(|| not_standard(program))?),*
                })
            }
        }
    };
}

standard! {
    ingress_port, egress_spec, egress_port, instance_type, packet_length,
    enq_timestamp, enq_qdepth, deq_timedelta, deq_qdepth,
    ingress_global_timestamp, egress_global_timestamp,
    mcast_grp, egress_rid, checksum_error, parser_error, priority,
}

impl Standard {
    pub fn type_in(program: &Program, parser: BlockId) -> Result<TypeId, Diagnostic> {
        let last = program[parser].parameters.get(3).ok_or_else(|| not_standard(program))?;
        Ok(program[last.variable].ty)
    }
}
