//! Expressions to terms.

use std::cmp::Ordering;

use super::list::{Items, List, length_width};
use super::survey::{path_length_comparison, reads_sensor, without_widening};
use super::{Lowering, Value};
use crate::monitor::{BinaryOp, Builtin, Expr, ExprKind, Reduction, Type, VariableId};
use crate::place::term::{Input, Lookup, Node, Part, Term};

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        match expr.ty {
            Type::Scalar(_) => Value::Scalar(self.scalar(expr)),
            Type::List(..) => Value::List(self.list(expr)),
        }
    }

    pub(super) fn switch_id(&mut self) -> Term {
        self.terms().input(Input::SwitchId, 16)
    }

    /// Whether the limit on unrolling has been passed; the enclosing statement then gives up.
    pub(super) fn is_too_large(&self) -> bool {
        self.space.terms.count() > self.term_limit
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Term {
        let width = expr.ty.scalar().width();
        match path_length_comparison(expr) {
            Some((Ordering::Equal, 1) | (Ordering::Less, 2)) => return self.terms().first_hop(),
            Some((Ordering::Greater, 1)) => {
                let first = self.terms().first_hop();
                return self.terms().not(first);
            }
            _ => {}
        }
        let term = match &expr.kind {
            _ if self.is_too_large() => self.terms().unknown(width),
            ExprKind::Constant(value) => self.terms().constant(*value, width),
            ExprKind::Variable(id) => match self.variables[id.0] {
                Some(Value::Scalar(term)) => term,
                _ => self.terms().constant(0, width),
            },
            ExprKind::Builtin(builtin) => self.builtin(*builtin, width),
            ExprKind::Field(id) => {
                let field = self.space.catalog.add_field(&self.property.monitor.fields[id.0]);
                self.space.terms.input(Input::Field(field, self.phase), width)
            }
            ExprKind::Static(id, keys) => match self.property.statics[id.0] {
                Some(source) => self.look_up(source, keys, Part::Item(0), width),
                None => self.switch_id(),
            },
            ExprKind::Sensor(id, index) => self.read_sensor(*id, index.as_deref()),
            ExprKind::Not(inner) => {
                let inner = self.scalar(inner);
                self.terms().not(inner)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.scalar(left), self.scalar(right));
                let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
                if divides && self.space.terms.value(right).is_none() {
                    self.space.catalog.divisions.push(expr.span);
                }
                self.terms().binary(*op, left, right)
            }
            ExprKind::Conditional(condition, a, b) => {
                let (condition, a, b) = (self.scalar(condition), self.scalar(a), self.scalar(b));
                self.terms().choose(condition, a, b)
            }
            ExprKind::Cast(inner) => self.scalar(inner),
            ExprKind::Hash(arguments) => self.hash(arguments),
            ExprKind::Length(list) => {
                let list = self.list(list);
                self.length(&list)
            }
            ExprKind::Item { list, index } => self.item(list, index),
            ExprKind::Reduce { op, item, list, body } => self.reduction(*op, *item, list, body),
            ExprKind::Distinct(list) => {
                let list = self.list(list);
                let repeats = self.has_repeat(&list);
                self.terms().not(repeats)
            }
            ExprKind::ListsEqual(a, b) => {
                let (a, b) = (self.list(a), self.list(b));
                let (a, b) = (self.items(&a), self.items(&b));
                Items::equal(self.terms(), &a, &b)
            }
            ExprKind::List(_) => unreachable!("a list literal has a list type"),
        };
        self.terms().cast(term, width)
    }

    fn builtin(&mut self, builtin: Builtin, width: u32) -> Term {
        let input = match builtin {
            Builtin::PathLength => return self.path_length,
            Builtin::SwitchId => Input::SwitchId,
            Builtin::FirstHop => Input::FirstHop,
            Builtin::LastHop => Input::LastHop,
            Builtin::IngressPort => Input::IngressPort,
            Builtin::EgressPort => Input::EgressPort,
            Builtin::PacketLength => Input::PacketLength(self.phase),
            Builtin::QueueLength => Input::QueueLength,
            Builtin::HopLatency => Input::HopLatency,
            Builtin::ToBeDropped => Input::Dropped,
            Builtin::Path => unreachable!("`path` has a list type"),
        };
        self.terms().input(input, width)
    }

    fn look_up(&mut self, source: usize, keys: &[Expr], part: Part, width: u32) -> Term {
        let keys = keys.iter().map(|key| self.scalar(key)).collect();
        self.terms().make(Node::Lookup(Lookup { source, owner: None, keys, part }), width)
    }

    pub(super) fn list(&mut self, expr: &Expr) -> List {
        let width = expr.ty.scalar().width();
        List::Items(match (&expr.kind, expr.ty) {
            (ExprKind::Builtin(Builtin::Path), _) if self.survey.reads_path.is_some() => {
                return self.current(0);
            }
            (ExprKind::Variable(id), _) => match (self.growing_list(*id), &self.variables[id.0]) {
                (Some(list), _) => return self.current(list),
                (None, Some(Value::List(list))) => return list.clone(),
                _ => Items::literal(self.terms(), Vec::new(), width),
            },
            (ExprKind::List(items), _) => {
                let items = items.iter().map(|item| self.scalar(item)).collect();
                Items::literal(self.terms(), items, width)
            }
            (ExprKind::Conditional(condition, a, b), _) => {
                let (condition, a, b) = (self.scalar(condition), self.list(a), self.list(b));
                let (a, b) = (self.items(&a), self.items(&b));
                Items::choose(self.terms(), condition, &a, &b)
            }
            (ExprKind::Static(id, keys), Type::List(_, capacity)) => {
                let source = self.property.statics[id.0].expect("only a scalar is built in");
                let capacity = capacity.items(self.space.bounds.max_hops);
                let length =
                    self.look_up(source, keys, Part::Length, length_width(capacity as usize));
                let items =
                    (0..capacity).map(|at| self.look_up(source, keys, Part::Item(at), width));
                Items { length, items: items.collect(), width }
            }
            // Only a report's optional values can name a `path` that is not kept.
            _ => Items { length: self.terms().unknown(1), items: Vec::new(), width },
        })
    }

    fn item(&mut self, list_expr: &Expr, index: &Expr) -> Term {
        let list = self.list(list_expr);
        if let ExprKind::Binary(BinaryOp::Subtract, from, amount) = &without_widening(index).kind
            && let ExprKind::Length(counted) = &without_widening(from).kind
            && matches!(without_widening(amount).kind, ExprKind::Constant(1))
            && self.list(counted) == list
            && let Some(scan) = self.scan(std::slice::from_ref(&list))
        {
            return self.at_last_index(&scan, scan.holes[0]);
        }
        let index = self.scalar(index);
        self.items(&list).item(self.terms(), index)
    }

    fn reduction(&mut self, op: Reduction, item: VariableId, list: &Expr, body: &Expr) -> Term {
        let list = self.list(list);
        let with_item = |lowering: &mut Self, value: Term| {
            lowering.variables[item.0] = Some(Value::Scalar(value));
            lowering.scalar(body)
        };
        // The smallest is the complement of the largest complement, for which zero is a fine start.
        let (role, combine) = match op {
            Reduction::Any => ("any", BinaryOp::Or),
            Reduction::Sum => ("sum", BinaryOp::Add),
            Reduction::Max => ("max", BinaryOp::Max),
            Reduction::Min => ("min", BinaryOp::Max),
        };
        let flipped = |lowering: &mut Self, term| match op {
            Reduction::Min => lowering.terms().not(term),
            _ => term,
        };

        let scan = self.scan(std::slice::from_ref(&list)).filter(|_| !reads_sensor(body));
        let running = scan.and_then(|scan| {
            let each = with_item(self, scan.holes[0]);
            if op == Reduction::Any {
                return self.exists(&scan, each);
            }
            let each = flipped(self, each);
            self.is_closed(each, &scan.holes).then(|| self.reduce(&scan, role, combine, each))
        });
        let items = self.items(&list);
        let combined = running.unwrap_or_else(|| {
            let zero = self.terms().constant(0, body.ty.scalar().width());
            items.items.iter().enumerate().fold(zero, |so_far, (index, &value)| {
                let each = with_item(self, value);
                let each = flipped(self, each);
                let exists = items.has(self.terms(), index);
                let counted = self.terms().or_zero(exists, each);
                self.terms().binary(combine, so_far, counted)
            })
        });
        if op != Reduction::Min {
            return combined;
        }
        let (nonempty, smallest) = (items.has(self.terms(), 0), flipped(self, combined));
        self.terms().or_zero(nonempty, smallest)
    }
}
