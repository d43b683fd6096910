//! Whether a forwarding program could notice the telemetry in `packet_length`.

use crate::p4::typed::{Callee, Expr, ExprKind, Node, Program, TypeId};
use crate::target::edit::Callable;

const FIELD: &str = "packet_length";

fn holds_length(program: &Program, ty: TypeId) -> bool {
    let mut fields = program.record(ty).into_iter().flat_map(|record| &record.fields);
    fields.any(|field| field.name == FIELD || holds_length(program, field.ty))
}

/// Whether `expr` names the length, or compares, hashes or logs a whole struct that holds it.
fn sees_length(program: &Program, expr: &Expr) -> bool {
    let holds = |part: &Expr| holds_length(program, part.ty);
    match &expr.kind {
        ExprKind::Field(parent, at) => {
            program.record(parent.ty).is_some_and(|record| record.fields[*at].name == FIELD)
        }
        ExprKind::Binary(_, left, _) => holds(left),
        ExprKind::Aggregate(parts) => parts.iter().any(holds),
        ExprKind::Call(call) => match &call.callee {
            Callee::Function(name) if name == "mark_to_drop" => false,
            Callee::Function(_) | Callee::Method { .. } => {
                call.arguments.iter().any(|argument| holds(&argument.value))
            }
            _ => false,
        },
        _ => false,
    }
}

pub fn reads_length(program: &Program) -> bool {
    let mut reads = false;
    for callable in Callable::all(program) {
        callable.visit(program, &mut |node| {
            reads |= matches!(node, Node::Expr(expr) if sees_length(program, expr));
        });
    }
    for table in &program.tables {
        table.visit(&mut |expr| reads |= sees_length(program, expr));
    }
    reads
}
