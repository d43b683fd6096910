//! What `main` uses. p4c gives the control plane nothing else.

use std::collections::BTreeSet;

use super::{
    BlockId, Callee, Expr, ExprKind, ExternId, Node, Package, PackageValue, Program, RoutineId,
    TableId,
};

#[derive(Debug, Default)]
pub struct Reached {
    pub blocks: BTreeSet<BlockId>,
    pub routines: BTreeSet<RoutineId>,
    pub tables: BTreeSet<TableId>,
    pub externs: BTreeSet<ExternId>,
}

impl Program {
    /// The blocks of `main`, and all that they apply or call. An extern object needs no use.
    pub fn reached(&self) -> Reached {
        let mut walk = Walk { program: self, reached: Reached::default() };
        walk.package(&self.main);
        self.with_externs(walk.reached)
    }

    /// The same for some blocks alone.
    pub fn reached_from(&self, blocks: &[BlockId]) -> Reached {
        let mut walk = Walk { program: self, reached: Reached::default() };
        blocks.iter().for_each(|&block| walk.block(block));
        self.with_externs(walk.reached)
    }

    fn with_externs(&self, mut reached: Reached) -> Reached {
        for (id, object) in (0..).map(ExternId).zip(&self.externs) {
            if object.owner.is_none_or(|owner| reached.blocks.contains(&owner)) {
                reached.externs.insert(id);
            }
        }
        reached
    }
}

struct Walk<'a> {
    program: &'a Program,
    reached: Reached,
}

impl Walk<'_> {
    fn package(&mut self, package: &Package) {
        for argument in &package.arguments {
            match &argument.value {
                PackageValue::Block(block) => self.block(*block),
                PackageValue::Package(inner) => self.package(inner),
                PackageValue::Constant(_) => {}
            }
        }
    }

    fn block(&mut self, id: BlockId) {
        if self.reached.blocks.insert(id) {
            self.program[id].visit(&mut |node| self.node(node));
        }
    }

    fn routine(&mut self, id: RoutineId) {
        if self.reached.routines.insert(id) {
            self.program[id].body.visit(&mut |node| self.node(node));
        }
    }

    fn table(&mut self, id: TableId) {
        if self.reached.tables.insert(id) {
            let table = &self.program[id];
            table.visit(&mut |expr| self.expr(expr));

            table.actions.iter().for_each(|listed| self.routine(listed.action));
        }
    }

    fn node(&mut self, node: Node) {
        if let Node::Expr(expr) = node {
            self.expr(expr);
        }
    }

    fn expr(&mut self, expr: &Expr) {
        let ExprKind::Call(call) = &expr.kind else { return };
        match call.callee {
            Callee::Block(id) => self.block(id),
            Callee::Routine(id) => self.routine(id),
            Callee::Table(id, _) => self.table(id),
            _ => {}
        }
    }
}
