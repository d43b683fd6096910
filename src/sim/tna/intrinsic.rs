//! Where the chip's own metadata lies in memory.

use crate::arch::tna::Intrinsic;
use crate::p4::typed::{Program, TypeId};
use crate::sim::compile::Compiler;
use crate::sim::compile::layout::Layout;
use crate::sim::externs::Trigger;
use crate::sim::machine::code::{Format, Scalar, Slot};
use crate::source::Diagnostic;

/// One struct or header.
#[derive(Clone, Copy)]
struct Record<'a> {
    program: &'a Program,
    layout: &'a Layout,
    slot: Slot,
    ty: TypeId,
}

fn not_tofinos(program: &Program, what: &str) -> Diagnostic {
    Diagnostic::error(format!("`{what}` is not as Tofino declares it"))
        .at(program.span(program.main.loc), "in this package")
}

impl Record<'_> {
    fn optional(&self, name: &str) -> Option<Scalar> {
        self.layout.field(self.program, self.slot, self.ty, name)
    }

    fn field(&self, name: &str) -> Result<Scalar, Diagnostic> {
        self.optional(name).ok_or_else(|| not_tofinos(self.program, name))
    }

    fn trigger(&self, name: &str) -> Result<Trigger, Diagnostic> {
        let field = self.field(name)?;
        let flag = field.slot + self.layout.flag_distance(self.ty).unwrap_or(0);
        Ok(Trigger { field, flag, value: None })
    }
}

/// Declares the fields that are found by their own names.
macro_rules! fields {
    ($name:ident { $($field:ident),* $(,)? }) => {
        pub struct $name {
            $(pub $field: Scalar),*
        }

        impl $name {
            fn of(record: Record) -> Result<Self, Diagnostic> {
                Ok($name { $($field: record.field(stringify!($field))?),* })
            }
        }
    };
}

fields!(Arrival { resubmit_flag, ingress_port, ingress_mac_tstamp });
fields!(Departure {
    egress_port,
    enq_qdepth,
    enq_tstamp,
    deq_qdepth,
    deq_timedelta,
    egress_rid,
    egress_rid_first,
    egress_qid,
    egress_cos,
    pkt_length,
});
fields!(FromParser { global_tstamp, parser_err });
fields!(ForQueue { bypass_egress, copy_to_cpu, qid, ingress_cos });

/// A header that the chip puts before a frame. It is built in slots of its own.
pub struct Preamble<T> {
    pub fields: T,
    pub slot: Slot,
    pub format: Format,
}

/// What ingress and egress each have.
pub struct Gress {
    pub from_parser: FromParser,
    pub drop_ctl: Scalar,
    pub mirror_type: Trigger,
    /// T2NA's choice between the frame that came in and the one that goes out.
    pub mirror_io_select: Option<Scalar>,
}

pub struct Intrinsics {
    /// What the blocks are given for a parameter of each type.
    pub parameters: Vec<(TypeId, Slot)>,
    /// How many words, from slot 0, they take.
    pub words: usize,
    pub arrival: Preamble<Arrival>,
    pub departure: Preamble<Departure>,
    pub ingress: Gress,
    pub egress: Gress,
    pub queue: ForQueue,
    pub unicast_port: Trigger,
    pub groups: [Trigger; 2],
    pub resubmit_type: Trigger,
    pub digest_type: Trigger,
}

impl Intrinsics {
    pub fn allocate(
        program: &Program,
        layout: &Layout,
        compiler: &mut Compiler,
    ) -> Result<Intrinsics, Diagnostic> {
        let mut record = |intrinsic: Intrinsic| -> Result<Record, Diagnostic> {
            let ty =
                intrinsic.ty(program).ok_or_else(|| not_tofinos(program, intrinsic.type_name()))?;
            Ok(Record { program, layout, slot: compiler.allocate(ty)?, ty })
        };
        let (arrival, departure) = (record(Intrinsic::Ingress)?, record(Intrinsic::Egress)?);
        let ingress =
            [record(Intrinsic::IngressFromParser)?, record(Intrinsic::IngressForDeparser)?];
        let egress = [record(Intrinsic::EgressFromParser)?, record(Intrinsic::EgressForDeparser)?];
        let tm = record(Intrinsic::IngressForTm)?;
        let others = [
            tm,
            record(Intrinsic::Ingress)?,
            record(Intrinsic::Egress)?,
            record(Intrinsic::EgressForPort)?,
        ];
        let gress = |[from_parser, for_deparser]: [Record; 2]| -> Result<Gress, Diagnostic> {
            Ok(Gress {
                from_parser: FromParser::of(from_parser)?,
                drop_ctl: for_deparser.field("drop_ctl")?,
                mirror_type: for_deparser.trigger("mirror_type")?,
                mirror_io_select: for_deparser.optional("mirror_io_select"),
            })
        };
        Ok(Intrinsics {
            parameters: ingress
                .iter()
                .chain(&egress)
                .chain(&others)
                .map(|it| (it.ty, it.slot))
                .collect(),
            words: compiler.allocated() as usize,
            arrival: Preamble::new(Arrival::of(arrival)?, arrival),
            departure: Preamble::new(Departure::of(departure)?, departure),
            ingress: gress(ingress)?,
            egress: gress(egress)?,
            queue: ForQueue::of(tm)?,
            unicast_port: tm.trigger("ucast_egress_port")?,
            groups: [tm.trigger("mcast_grp_a")?, tm.trigger("mcast_grp_b")?],
            resubmit_type: ingress[1].trigger("resubmit_type")?,
            digest_type: ingress[1].trigger("digest_type")?,
        })
    }
}

impl<T> Preamble<T> {
    fn new(fields: T, record: Record) -> Self {
        Preamble { fields, slot: record.slot, format: record.layout.format(record.ty) }
    }
}
