//! The simulator, against p4c's packet tests, against BMv2, and on networks.

mod against_bmv2;
mod command_files;
mod control;
mod limits;
mod networks;
mod steps;
mod stf;
mod tna_sketch;
mod tofino;

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use tpc::source::MemoryLoader;

use crate::support::programs::Loaded;

/// A program whose one header has the bytes `a` and `b`, and a stack `s` of two more.
#[derive(Default)]
struct Sketch<'a> {
    top: &'a str,
    /// The end of the state `start`.
    transition: &'a str,
    locals: &'a str,
    ingress: &'a str,
    egress: &'a str,
}

impl Sketch<'_> {
    fn load(&self) -> Result<Loaded, Failed> {
        let Sketch { top, transition, locals, ingress, egress } = self;
        let transition = if transition.is_empty() { "transition accept;" } else { transition };
        let parameters = "inout M m, inout standard_metadata_t std";
        let text = format!(
            "#include <v1model.p4>
header T {{ bit<8> a; bit<8> b; }}
struct H {{ T h; T[2] s; }}
struct M {{ }}
{top}
parser P(packet_in p, out H hdr, {parameters}) {{ state start {{ p.extract(hdr.h); {transition} }} }}
control I(inout H hdr, {parameters}) {{ {locals} apply {{ {ingress} }} }}
control E(inout H hdr, {parameters}) {{ apply {{ {egress} }} }}
control C(inout H hdr, inout M m) {{ apply {{ }} }}
control D(packet_out p, in H hdr) {{ apply {{ p.emit(hdr); }} }}
V1Switch(P(), C(), I(), E(), C(), D()) main;
"
        );
        let loader = MemoryLoader::default().with("sketch.p4", text);
        Loaded::new(&loader, Path::new("sketch.p4"), &Default::default())
    }
}

pub fn trials() -> Vec<Trial> {
    [
        against_bmv2::trials(),
        command_files::trials(),
        control::trials(),
        limits::trials(),
        networks::trials(),
        steps::trials(),
        stf::trials(),
        tofino::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
