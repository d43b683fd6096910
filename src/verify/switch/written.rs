//! Which registers packets can change. The others keep what the control plane has loaded.

use rustc_hash::FxHashSet;

use crate::p4::typed::{
    Callable, Callee, Expr, ExprKind, ExternId, Node, Program, RoutineId, Stmt, StmtKind,
    VariableId,
};

/// Every extern that some code may write, whether or not a packet gets there.
pub fn written_externs(program: &Program) -> FxHashSet<ExternId> {
    let (mut written, mut passed, mut writes_a_parameter) =
        (FxHashSet::default(), Vec::new(), false);
    for call in Callable::all(program).flat_map(|it| it.calls(program)) {
        passed.extend(call.arguments.iter().filter_map(|it| it.value.as_object()));
        if let Callee::Method { receiver, name } = &call.callee
            && matches!(&name[..], "write" | "clear")
        {
            written.extend(receiver.as_object());
            writes_a_parameter |= receiver.as_object().is_none();
        }
    }
    written.extend(passed.into_iter().filter(|_| writes_a_parameter));
    // A Tofino's register action has the cell as the first parameter of its method.
    for object in &program.externs {
        if object.methods.iter().any(|&method| changes_first_parameter(program, method)) {
            written.extend(object.arguments.first().and_then(Expr::as_object));
        }
    }
    written
}

fn changes_first_parameter(program: &Program, method: RoutineId) -> bool {
    let first = program[method].parameters.first().map(|it| it.variable);
    let mut changes = false;
    program[method].body.visit(&mut |node| match node {
        Node::Stmt(Stmt { kind: StmtKind::Assign { target, .. }, .. }) => {
            changes |= root_of(target) == first;
        }
        Node::Expr(Expr { kind: ExprKind::Call(call), .. }) => {
            let mut outputs = call.arguments.iter().filter(|it| it.direction.is_written());
            changes |= outputs.any(|it| root_of(&it.value) == first)
                || matches!(call.callee, Callee::Builtin { .. });
        }
        _ => {}
    });
    changes
}

fn root_of(place: &Expr) -> Option<VariableId> {
    match &place.kind {
        ExprKind::Variable(variable) => Some(*variable),
        ExprKind::Field(whole, _)
        | ExprKind::Stack(whole, _)
        | ExprKind::Index { stack: whole, .. }
        | ExprKind::Slice { value: whole, .. } => root_of(whole),
        _ => None,
    }
}
