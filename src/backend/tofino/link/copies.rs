//! Putting off the egress parser's copies from the intrinsic metadata until the control starts.
//!
//! The chip's parser can copy from that header only at a fixed distance from it, which the wrapper's
//! own headers take away.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::survey::{PipelineAnalysis, member_of};
use super::threads::{LENGTH, uses};
use crate::arch::tna::Intrinsic;
use crate::backend::edit::{Obstacle, statements, states};
use crate::backend::names::Names;
use crate::p4::Rewriter;
use crate::p4::typed::{Callable, Expr, ExprKind, Loc, Program};

pub struct Copy {
    pub owner: Callable,
    statement: Loc,
    /// A path of `touches`.
    target: String,
    value: Loc,
    /// The field inside the value's casts and slices, and its name.
    field: (Loc, String),
    /// Whether every packet meets it.
    pub is_certain: bool,
}

fn source(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast(inner) | ExprKind::Slice { value: inner, .. } => source(inner),
        _ => expr,
    }
}

pub fn find(program: &Program, survey: &PipelineAnalysis) -> Result<Vec<Copy>, Obstacle> {
    let (parser, touches) = (survey.pipeline.egress_parser, &survey.touches[2]);
    let in_start = states(program, parser).iter().take(1).flat_map(statements);
    let in_start: Vec<Loc> = in_start.map(|stmt| stmt.loc).collect();
    let copies = touches.assignments.iter().filter_map(|it| {
        let field = source(&it.value);
        let name = member_of(program, field, Intrinsic::Egress)?;
        let is_alone = touches
            .assignments
            .iter()
            .all(|other| other.statement != it.statement || other.path == it.path);
        (is_alone && !it.path.contains('[') && !touches.reads(&it.path)).then(|| Copy {
            owner: it.owner,
            statement: it.statement,
            target: it.path.clone(),
            value: it.value.loc,
            field: (field.loc, name.to_owned()),
            is_certain: in_start.contains(&it.statement),
        })
    });
    let copies: BTreeMap<Loc, Copy> = copies.map(|copy| (copy.statement, copy)).collect();
    let mut lengths = uses(program, &[parser], LENGTH).into_iter();
    match lengths.find(|(_, length)| copies.values().all(|copy| copy.field.0 != length.loc)) {
        Some((_, length)) => Err(Obstacle {
            reason: "the length here would count the telemetry; copy it to a field, or read it in the control",
            loc: length.loc,
        }),
        None => Ok(copies.into_values().collect()),
    }
}

impl Copy {
    /// The field of `tpc_hop` that says that the parser came by.
    pub fn flag(&self, names: &Names) -> Option<String> {
        (!self.is_certain).then(|| names.fixed(&format!("tpc_copies_{}", self.statement.first)))
    }

    pub fn remove(&self, rewriter: &mut Rewriter, names: &Names) {
        let note = self.flag(names).map(|flag| format!("{}.{flag} = 1;", names.fixed("tpc_hop")));
        rewriter.replace(self.statement, note.unwrap_or("{ }".into()));
    }

    pub fn is_length(&self) -> bool {
        self.field.1 == LENGTH.1
    }

    pub fn context(&self, rewriter: &Rewriter, names: &Names) -> Value {
        let (root, rest) = self.target.split_at(1);
        let target = names.fixed(if root == "0" { "tpc_hdr" } else { "tpc_meta.tpc_user" }) + rest;
        let field = match self.is_length() {
            true => names.fixed("tpc_meta.tpc_hop.tpc_length"),
            false => names.fixed("tpc_intrinsic.") + &self.field.1,
        };
        json!({
            "flag": self.flag(names),
            "target": target,
            "value": rewriter.text(self.value).replace(&rewriter.text(self.field.0), &field),
            "is_plain_length": self.is_length() && self.is_certain && self.value == self.field.0,
        })
    }
}
