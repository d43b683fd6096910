//! What every linker needs to know of a forwarding program, and the edits that they share.

mod exits;
mod headers;
mod parameters;
mod states;
mod usual_frame;

pub use exits::Exits;
pub use headers::*;
pub use parameters::*;
pub use states::*;
pub use usual_frame::*;

use super::names::Names;
use crate::p4::Rewriter;
use crate::p4::typed::{Block, Loc, Program};

/// The top-level declaration that `loc` is in.
pub fn declaration_at(program: &Program, loc: Loc) -> Loc {
    let mut declarations = program.top_level.iter();
    declarations.find(|d| (d.first..=d.last).contains(&loc.first)).copied().unwrap_or(loc)
}

/// Declares `block` inside its wrapper. The absolute name keeps its control-plane names.
pub fn instance(block: &Block, rewriter: &Rewriter, names: &Names) -> String {
    let constructed = block.constructor.map_or(format!("{}()", block.name), |constructor| {
        rewriter.text(constructor.ty) + &rewriter.text(constructor.arguments)
    });
    format!("@name(\".{}\") {constructed} {};", block.path, names.fixed("tpc_user"))
}
