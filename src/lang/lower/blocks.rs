//! The outline of a property: its declarations, and the blocks of either form.

use super::scope::{Binding, Closure, FILE};
use super::{Lowerer, Phase, build};
use crate::lang::syntax::{self, Declaration, Definition, Item, Name, Use};
use crate::monitor::{BinaryOp, Builtin, Expr, ExprKind, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};

/// The blocks of each form, in the order in which they run.
const HOP_BLOCKS: [&str; 3] = ["init", "sensor", "checker"];
const TRACE_BLOCKS: [&str; 3] = ["init", "telemetry", "check"];

/// `body`, run only on the first or the last hop.
fn guarded(hop: Builtin, body: Vec<Stmt>, span: Span) -> Option<Stmt> {
    let condition = Expr { kind: ExprKind::Builtin(hop), ty: hop.ty(), span };
    let is_empty = body.is_empty();
    (!is_empty).then_some(Stmt {
        kind: StmtKind::If { condition, then: body, otherwise: Vec::new() },
        span,
    })
}

/// A file's items, sorted by kind.
#[derive(Default)]
struct Outline<'a> {
    declarations: Vec<&'a Declaration<'a>>,
    conditions: Vec<&'a syntax::Expr<'a>>,
    blocks: Vec<(Name<'a>, &'a [syntax::Stmt<'a>])>,
    /// The variable of `for switch in path`, in the hop form.
    switch: Option<Name<'a>>,
}

impl<'a> Lowerer<'_, 'a> {
    /// The property of the file's own blocks.
    pub(super) fn own_property(&mut self) {
        let items = self.unit.own.items.iter();
        let own =
            items.filter(|it| !matches!(it, Item::Import(..) | Item::Definition(_) | Item::Use(_)));
        let outline = self.declare_all(own);
        // The file's functions must not see the blocks' locals.
        self.in_new_frame(FILE, None, |this| this.property(&outline, Vec::new()));
    }

    /// That of a definition whose parameters are bound, limited to the packets that meet `conditions`.
    pub(super) fn defined_property(&mut self, items: &'a [Item<'a>], conditions: Vec<Closure<'a>>) {
        let outline = self.declare_all(items.iter());
        self.property(&outline, conditions);
    }

    fn declare_all(&mut self, items: impl Iterator<Item = &'a Item<'a>>) -> Outline<'a> {
        let mut outline = Outline::default();
        self.outline(&items.collect::<Vec<_>>(), false, &mut outline);
        for declaration in &outline.declarations {
            self.declare_global(declaration);
            // It has these statics even if it never reads them, unlike those that it imports.
            if let Some(Binding::Static(declared)) = self.scopes.get(declaration.name.text) {
                self.declared_static(declared.clone());
            }
        }
        outline
    }

    fn property(&mut self, outline: &Outline<'a>, mut conditions: Vec<Closure<'a>>) {
        self.phase = Phase::When;
        conditions.extend(outline.conditions.iter().map(|it| self.closure(it)));
        let span = conditions.first().map_or(self.monitor.span, |first| first.expr.span);
        let conditions = self
            .each(conditions, |this, it| this.in_frame(it.frame, |this| this.condition(it.expr)));
        self.monitor.when = build::join(BinaryOp::And, conditions.unwrap_or_default(), span);
        self.phase = Phase::Init;
        self.first_values(&outline.declarations);
        self.scopes.name_the_switch(outline.switch.map(|name| name.text));
        self.blocks(outline);
        self.refuse_builtins_as_statics();
    }

    fn outline(&mut self, items: &[&'a Item<'a>], is_in_loop: bool, outline: &mut Outline<'a>) {
        for &item in items {
            let has_body = outline.switch.is_some() || !outline.blocks.is_empty();
            let misplaced = match item {
                Item::Declaration(declaration) => {
                    outline.declarations.push(declaration);
                    has_body
                        .then_some(("declarations come before the blocks", declaration.name.span))
                }
                Item::When(condition) => {
                    outline.conditions.push(condition);
                    has_body.then_some(("`when` comes before the blocks", condition.span))
                }
                Item::Block(name, _) if outline.switch.is_some() && !is_in_loop => {
                    Some(("this block is outside the loop over `path`", name.span))
                }
                Item::Block(name, body) => {
                    outline.blocks.push((*name, body));
                    None
                }
                Item::Hops { switch, .. } if has_body => {
                    Some(("a property has one body", switch.span))
                }
                Item::Hops { switch, path, items } => {
                    if path.text != "path" {
                        let error = Diagnostic::error("a property's outer loop is over `path`");
                        self.report(error.at(path.span, ""));
                    }
                    outline.switch = Some(*switch);
                    self.outline(&Vec::from_iter(items), true, outline);
                    None
                }
                Item::Import(span)
                | Item::Definition(Definition { name: Name { span, .. }, .. })
                | Item::Use(Use { span, .. }) => {
                    let error = Diagnostic::error("this goes at the top level of the file");
                    self.report(error.at(*span, ""));
                    None
                }
            };
            if let Some((title, span)) = misplaced {
                let hint = "a file is one property: declarations, then one set of blocks";
                self.report(Diagnostic::error(title).at(span, "").hint(hint));
            }
        }
    }

    fn first_values(&mut self, declarations: &[&'a Declaration<'a>]) {
        let mut assignments = Vec::new();
        for declaration in declarations {
            if let Some(value) = &declaration.value
                && let Some(&Binding::Variable(id)) = self.scopes.get(declaration.name.text)
                && self.monitor.variables[id.0].span == declaration.name.span
                && let Ok(value) = self.value(value)
            {
                // A faulty value has been reported.
                let _ = self.assign_variable(id, value, declaration.span(), &mut assignments);
            }
        }
        let span = assignments.first().map_or(self.monitor.span, |first| first.span);
        self.monitor.init.extend(guarded(Builtin::FirstHop, assignments, span));
    }

    fn blocks(&mut self, outline: &Outline<'a>) {
        let is_hop_form = outline.switch.is_some();
        let names = if is_hop_form { HOP_BLOCKS } else { TRACE_BLOCKS };
        let mut bodies: [Option<(Vec<Stmt>, Span)>; 3] = Default::default();
        for (name, body) in &outline.blocks {
            let position = match name.text {
                "checker" => Some(2),
                text => names.iter().position(|known| *known == text),
            };
            self.phase = if position == Some(0) { Phase::Init } else { Phase::Checker };
            let body = self.block(body);
            match position.map(|position| &mut bodies[position]) {
                Some(Some((_, first))) => {
                    let error = Diagnostic::error(format!("a second `{}` block", name.text));
                    let error = error.at(name.span, "").at(*first, "the first is here");
                    self.report(error.hint("give each property a file of its own"));
                }
                Some(empty) => *empty = Some((body, name.span)),
                None => self.unknown_block(*name, is_hop_form, names),
            }
        }
        let [init, middle, last] =
            bodies.map(|body| body.unwrap_or((Vec::new(), self.monitor.span)));
        self.monitor.checker = middle.0;
        if is_hop_form {
            self.monitor.init.extend(init.0);
            self.monitor.checker.extend(last.0);
        } else {
            self.monitor.init.extend(guarded(Builtin::FirstHop, init.0, init.1));
            self.monitor.checker.extend(guarded(Builtin::LastHop, last.0, last.1));
        }
    }

    fn unknown_block(&mut self, name: Name, is_hop_form: bool, names: [&str; 3]) {
        let place = if is_hop_form { "inside" } else { "without" };
        let [init, middle, last] = names;
        self.report(
            Diagnostic::error(format!("unknown block `{}`", name.text))
                .at(name.span, "")
                .note(format!(
                    "{place} `for switch in path`, the blocks are `{init}`, `{middle}` and `{last}`"
                ))
                .suggest(name.text, names),
        );
    }
}
