//! A property's expressions.

use super::StaticRead;
use super::list::List;
use super::statement::Visitor;
use crate::arch::v1model::HashAlgorithm;
use crate::monitor::{BinaryOp, Builtin, Expr, ExprKind, Reduction, SensorId, StaticId, Type};
use crate::verify::Unknown;
use crate::verify::logic::{Bit, Logic, Word, number, resize};

fn width(expr: &Expr) -> usize {
    expr.ty.scalar().width() as usize
}

pub fn binary(logic: &Logic, op: BinaryOp, a: &[Bit], b: &[Bit]) -> Word {
    match op {
        BinaryOp::Add => logic.sum(a, b),
        BinaryOp::Subtract => logic.difference(a, b),
        BinaryOp::SaturatingAdd => logic.saturating(a, b, false, false),
        BinaryOp::SaturatingSubtract => logic.saturating(a, b, true, false),
        BinaryOp::Multiply => logic.product(a, b),
        BinaryOp::Divide => logic.divide(a, b).0,
        BinaryOp::Remainder => logic.divide(a, b).1,
        BinaryOp::ShiftLeft => logic.shift_left(a, b),
        BinaryOp::ShiftRight => logic.shift_right(a, b, false),
        BinaryOp::And => logic.bitwise(Logic::and, a, b),
        BinaryOp::Or => logic.bitwise(Logic::or, a, b),
        BinaryOp::Xor => logic.bitwise(Logic::xor, a, b),
        BinaryOp::Concatenate => [b, a].concat(),
        BinaryOp::Min => logic.choose(logic.less(a, b, false), a, b),
        BinaryOp::Max => logic.choose(logic.less(b, a, false), a, b),
        BinaryOp::Equal => vec![logic.equal(a, b)],
        BinaryOp::Less => vec![logic.less(a, b, false)],
    }
}

impl Visitor<'_, '_> {
    /// A list's items, or a scalar as one item.
    pub fn items(&mut self, expr: &Expr) -> List {
        match &expr.kind {
            _ if matches!(expr.ty, Type::Scalar(_)) => List::of([self.scalar(expr)]),
            ExprKind::Variable(variable) => self.trace.variables[variable.0].clone(),
            ExprKind::Static(id, keys) => self.look_up(*id, keys, width(expr)),
            ExprKind::List(items) => {
                List::of(Vec::from_iter(items.iter().map(|it| self.scalar(it))))
            }
            _ => {
                (self.judge.reads_path[self.property], self.judge.has_read_switch) = (true, true);
                self.outgrow(expr.span, Bit::TRUE);
                List::of(self.judge.path(self.hop.visit))
            }
        }
    }

    fn look_up(&mut self, id: StaticId, keys: &[Expr], width: usize) -> List {
        let (logic, switch) = (self.logic, self.hop.visit.switch);
        let keys: Vec<Word> = keys.iter().map(|key| self.scalar(key)).collect();
        let properties = self.judge.properties;
        self.judge.has_read_switch = true;
        let contents =
            properties[self.property].statics[id.0].on(switch).into_iter().flat_map(|it| it.iter());
        let (here, mut cases) = (self.here(), Vec::new());
        let ty = &properties[self.property].monitor.statics[id.0].ty;
        let mut contents: Vec<_> = contents.collect();
        contents.sort_by_key(|(key, _)| ty.rank(key));
        // The packets that a longer prefix has taken.
        let mut taken = Bit::FALSE;
        for (key, items) in contents {
            let mut matches = logic.all(keys.iter().zip(ty.parts(key)).map(|(word, part)| {
                let free = part.width - part.length;
                logic.is(&word[free as usize..], part.value.unbounded_shr(free))
            }));
            if !ty.prefixes.is_empty() {
                (matches, taken) = (logic.and(matches, !taken), logic.or(matches, taken));
            }
            if matches == Bit::FALSE {
                continue;
            }
            cases.push((matches, List::of(items.iter().map(|&item| number(item, width)))));
            if let Some(reads) = &mut self.judge.reads {
                let (key, when) = (key.clone(), logic.and(here, matches));
                reads.push(StaticRead {
                    property: self.property,
                    variable: id.0,
                    switch,
                    key,
                    when,
                });
            }
        }
        cases.push((!logic.any(cases.iter().map(|it| it.0)), List::default()));
        let cases = cases.iter().filter(|it| it.0 != Bit::FALSE).map(|(when, list)| (*when, list));
        List::select(logic, &cases.collect::<Vec<_>>())
    }

    /// One hash for each length that a list among the arguments may have.
    fn hash(&mut self, arguments: &[Expr]) -> Word {
        let lists: Vec<List> = arguments.iter().map(|it| self.items(it)).collect();
        let list = arguments.iter().position(|it| matches!(it.ty, Type::List(..)));
        let with_items = |count: usize| {
            let mut data = Word::new();
            for (at, (items, argument)) in lists.iter().zip(arguments).enumerate() {
                for (_, item) in items.0.iter().take(if Some(at) == list { count } else { 1 }) {
                    data.extend(
                        resize(item, width(argument).next_multiple_of(8), false).iter().rev(),
                    );
                }
            }
            self.judge.symbolic.hash(HashAlgorithm::Crc32.into(), data, None)
        };
        let items = list.iter().flat_map(|&at| &lists[at].0).zip(1..);
        items.fold(with_items(0), |shorter, ((has, _), count)| {
            self.logic.choose(*has, &with_items(count), &shorter)
        })
    }

    pub fn cell(&mut self, sensor: SensorId, index: Option<&Expr>) -> Word {
        let index = index.map_or(Word::new(), |index| self.scalar(index));
        let (wide, cells) = (index.len().max(32), self.monitor.sensors[sensor.0].cells);
        resize(&self.logic.divide(&resize(&index, wide, false), &number(cells, wide)).1, 32, false)
    }

    fn reading(&self, name: &str, width: usize, argument: Word) -> Word {
        let unknown = Unknown::reading(name, width, self.hop.visit.arrival.epoch);
        self.judge.symbolic.unknown(Unknown { argument, ..unknown })
    }

    pub fn scalar(&mut self, expr: &Expr) -> Word {
        let logic = self.logic;
        let word = match &expr.kind {
            ExprKind::Constant(value) => number(*value, width(expr)),
            ExprKind::Variable(variable) => {
                self.trace.variables[variable.0].item(logic, &[], width(expr))
            }
            ExprKind::Builtin(builtin) => {
                self.judge.has_read_switch |= *builtin == Builtin::SwitchId;
                self.builtin(*builtin)
            }
            ExprKind::Field(field) => {
                let (model, path) = (
                    self.judge.net.switches[self.hop.visit.switch],
                    &self.monitor.fields[field.0].path,
                );
                let epoch = self.hop.visit.arrival.epoch;
                model
                    .and_then(|(model, _)| {
                        model.read((self.judge.symbolic, epoch), self.memory, path)
                    })
                    .unwrap_or_default()
            }
            ExprKind::Static(id, keys) => {
                self.look_up(*id, keys, width(expr)).item(logic, &[], width(expr))
            }
            ExprKind::Sensor(sensor, index) => {
                let cell = self.cell(*sensor, index.as_deref());
                let found = self.reading(&self.sensor_name(*sensor), width(expr), cell.clone());
                let written = self.written.iter().filter(|(_, written, ..)| written == sensor);
                let value = written.fold(found, |old, (when, _, at, new)| {
                    logic.choose(logic.and(*when, logic.equal(at, &cell)), new, &old)
                });
                self.access(*sensor, &cell, &value, Some(number(0u8, value.len())));
                value
            }
            ExprKind::Not(operand) => self.scalar(operand).into_iter().map(|bit| !bit).collect(),
            ExprKind::Binary(op, a, b) => binary(logic, *op, &self.scalar(a), &self.scalar(b)),
            ExprKind::Conditional(condition, then, otherwise) => {
                logic.choose(self.scalar(condition)[0], &self.scalar(then), &self.scalar(otherwise))
            }
            ExprKind::Cast(operand) => self.scalar(operand),
            ExprKind::Hash(arguments) => self.hash(arguments),
            ExprKind::Length(list) => self.items(list).length(logic),
            ExprKind::Item { list, index } => {
                self.items(list).item(logic, &self.scalar(index), width(expr))
            }
            ExprKind::Reduce { op, item, list, body } => {
                let mut result = number(0u8, width(body));
                for (at, (is_present, value)) in self.items(list).0.into_iter().enumerate() {
                    self.trace.variables[item.0] = List::of([value]);
                    let op = match op {
                        Reduction::Min if at > 0 => BinaryOp::Min,
                        Reduction::Any => BinaryOp::Or,
                        Reduction::Max => BinaryOp::Max,
                        Reduction::Min | Reduction::Sum => BinaryOp::Add,
                    };
                    result = logic.choose(
                        is_present,
                        &binary(logic, op, &result, &self.scalar(body)),
                        &result,
                    );
                }
                result
            }
            ExprKind::Distinct(list) => vec![self.items(list).is_distinct(logic)],
            ExprKind::ListsEqual(a, b) => vec![self.items(a).equals(logic, &self.items(b))],
            ExprKind::List(_) => Word::new(),
        };
        resize(&word, width(expr), false)
    }

    fn builtin(&self, builtin: Builtin) -> Word {
        let (hop, visit) = (self.hop, self.hop.visit);
        match builtin {
            Builtin::SwitchId => number(self.judge.net.topology.switches[visit.switch].id, 16),
            Builtin::PathLength if visit.hops > self.judge.counted_hops => {
                self.judge.later_hop(visit)
            }
            Builtin::PathLength => number(visit.hops as u64, 8),
            Builtin::FirstHop => vec![(visit.hops == 1).into()],
            Builtin::LastHop => vec![hop.last_hop],
            Builtin::IngressPort => visit.arrival.port.clone(),
            Builtin::EgressPort => hop.egress_port.clone(),
            Builtin::PacketLength => visit.arrival.frame.length(self.judge.symbolic),
            Builtin::QueueLength | Builtin::HopLatency => match &self.judge.timing {
                Some(timing) if builtin == Builtin::QueueLength => timing.queue_length.clone(),
                Some(timing) => timing.hop_latency.clone(),
                None => self.reading(builtin.name(), 32, Word::new()),
            },
            Builtin::ToBeDropped => vec![hop.is_dropped.into()],
            Builtin::Path => Word::new(),
        }
    }
}
