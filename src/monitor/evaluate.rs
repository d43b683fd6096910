//! The meaning of a monitor: what it does to one packet, switch by switch.
//!
//! Compiled programs are tested against this, so it is written to be plain rather than fast.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    AlertId, Builtin, End, Expr, ExprKind, Field, Monitor, Reduction, SensorId, Static, Stmt,
    StmtKind, Type, VariableId, hash,
};
use crate::bits::mask;
use crate::source::Span;

/// The two points on a switch at which a monitor runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Init,
    Checker,
}

/// The built-ins of one visit to a switch. The rest follow from the visits before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hop {
    pub switch_id: u16,
    pub last_hop: bool,
    pub ingress_port: u16,
    pub egress_port: u16,
    pub packet_length: u32,
    pub queue_length: u32,
    pub hop_latency: u32,
    pub to_be_dropped: bool,
}

/// What a monitor reads on the switch that it is visiting.
pub trait Switch {
    /// The value at the point where `block` runs; zero in an invalid header.
    fn field(&self, field: &Field, block: Block) -> u128;

    /// The items stored under `keys`: one for a scalar, `[1]` for a set's member, none on a miss.
    /// Where a key is a prefix, those of the longest match.
    fn lookup(&self, variable: &Static, keys: &[u128]) -> Vec<u128>;
}

/// One monitor's sensors on one switch. They outlive packets; a missing cell is zero.
pub type Sensors = BTreeMap<(SensorId, u32), u128>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Scalar(u128),
    List(Vec<u128>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fired {
    pub alert: AlertId,
    /// One for each of the alert's values.
    pub values: Vec<Value>,
}

/// What happened on one switch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Evaluation {
    pub fired: Vec<Fired>,
    pub rejected: bool,
    /// The statement that found a list full, or read `path` when it was too long to hold.
    pub overflow: Option<Span>,
}

impl Evaluation {
    pub fn drops(&self) -> bool {
        self.rejected || self.overflow.is_some()
    }
}

/// A monitor following one packet. Cloning it follows a copy of the packet.
#[derive(Debug, Clone)]
pub struct Trace<'m> {
    monitor: &'m Monitor,
    max_hops: u32,
    /// A scalar is held as one item.
    variables: Vec<Vec<u128>>,
    path: Vec<u128>,
    /// False once `when` has excluded the packet, or it has been dropped.
    is_running: bool,
}

impl<'m> Trace<'m> {
    pub fn new(monitor: &'m Monitor, max_hops: u32) -> Self {
        let variables = monitor.variables.iter().map(|variable| match variable.ty {
            Type::Scalar(_) => vec![0],
            Type::List(..) => Vec::new(),
        });
        Trace {
            monitor,
            max_hops,
            variables: variables.collect(),
            path: Vec::new(),
            is_running: true,
        }
    }

    /// Runs the monitor on the next switch of the packet's path.
    pub fn visit(&mut self, hop: &Hop, switch: &dyn Switch, sensors: &mut Sensors) -> Evaluation {
        if !self.is_running {
            return Evaluation::default();
        }
        self.path.push(hop.switch_id.into());
        let outcome = Evaluation::default();
        let mut visit = Visit { trace: self, hop, switch, sensors, block: Block::Init, outcome };
        let is_running = visit.run().is_ok();
        let outcome = visit.outcome;
        self.is_running = is_running;
        outcome
    }
}

/// The run has ended, for the reason that the outcome gives, or because of `when`.
struct Stopped;

struct Visit<'a, 'm> {
    trace: &'a mut Trace<'m>,
    hop: &'a Hop,
    switch: &'a dyn Switch,
    sensors: &'a mut Sensors,
    block: Block,
    outcome: Evaluation,
}

/// A value or a list is too large for its place.
struct Overflow;

impl Visit<'_, '_> {
    fn run(&mut self) -> Result<(), Stopped> {
        let monitor = self.trace.monitor;
        if let Some(when) = monitor.when.as_ref().filter(|_| self.trace.path.len() == 1)
            && !matches!(self.scalar(when), Ok(1))
        {
            return Err(Stopped);
        }
        self.statements(&monitor.init)?;
        self.block = Block::Checker;
        // The dropping switch ends the packet's path, and only some properties ask to see that.
        if self.hop.to_be_dropped && monitor.reads_dropped.is_none() {
            return Err(Stopped);
        }
        self.statements(&monitor.checker)
    }

    fn statements(&mut self, statements: &[Stmt]) -> Result<(), Stopped> {
        for stmt in statements {
            if self.statement(stmt).is_err() {
                self.outcome.overflow = Some(stmt.span);
            }
            if self.outcome.drops() {
                return Err(Stopped);
            }
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<(), Overflow> {
        match &stmt.kind {
            StmtKind::Assign(variable, value) => {
                let items = self.items(value)?;
                self.assign(*variable, items)?;
            }
            StmtKind::AssignItem { list, index, value } => {
                let (index, value) = (self.position(index)?, self.scalar(value)?);
                if let Some(item) = self.trace.variables[list.0].get_mut(index) {
                    *item = value;
                }
            }
            StmtKind::Add { list, end, value } => {
                let mut items = self.trace.variables[list.0].clone();
                items.insert(if *end == End::Front { 0 } else { items.len() }, self.scalar(value)?);
                self.assign(*list, items)?;
            }
            StmtKind::WriteSensor { sensor, index, value } => {
                let (cell, value) = (self.cell(*sensor, index.as_ref())?, self.scalar(value)?);
                self.sensors.insert(cell, value);
            }
            StmtKind::If { condition, then, otherwise } => {
                let branch = if self.scalar(condition)? == 1 { then } else { otherwise };
                // If the branch stops the run, the outcome already says why.
                let _ = self.statements(branch);
            }
            StmtKind::For { lists, body } => self.for_loop(lists, body)?,
            StmtKind::Alert(alert) => self.alert(*alert)?,
        }
        Ok(())
    }

    fn assign(&mut self, variable: VariableId, items: Vec<u128>) -> Result<(), Overflow> {
        let capacity = self.trace.monitor.variables[variable.0].ty.capacity(self.trace.max_hops);
        if items.len() > capacity as usize {
            return Err(Overflow);
        }
        self.trace.variables[variable.0] = items;
        Ok(())
    }

    fn for_loop(&mut self, lists: &[(VariableId, Expr)], body: &[Stmt]) -> Result<(), Overflow> {
        let columns =
            lists.iter().map(|(_, list)| self.items(list)).collect::<Result<Vec<_>, _>>()?;
        for row in 0..columns.iter().map(Vec::len).min().unwrap_or(0) {
            for ((item, _), column) in lists.iter().zip(&columns) {
                self.trace.variables[item.0] = vec![column[row]];
            }
            if self.statements(body).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn alert(&mut self, id: AlertId) -> Result<(), Overflow> {
        let alert = &self.trace.monitor.alerts[id.0];
        let mut values = Vec::new();
        for shown in &alert.values {
            values.push(match shown.value.ty {
                Type::Scalar(_) => Value::Scalar(self.scalar(&shown.value)?),
                Type::List(..) => Value::List(self.items(&shown.value)?),
            });
        }
        if self.outcome.fired.iter().all(|fired| fired.alert != id) {
            self.outcome.fired.push(Fired { alert: id, values });
        }
        self.outcome.rejected = alert.rejects;
        Ok(())
    }

    /// A list's items, or a scalar as one item.
    fn items(&mut self, expr: &Expr) -> Result<Vec<u128>, Overflow> {
        match &expr.kind {
            _ if matches!(expr.ty, Type::Scalar(_)) => Ok(vec![self.scalar(expr)?]),
            ExprKind::Variable(variable) => Ok(self.trace.variables[variable.0].clone()),
            ExprKind::Builtin(_) if self.trace.path.len() > self.trace.max_hops as usize => {
                Err(Overflow)
            }
            ExprKind::Builtin(_) => Ok(self.trace.path.clone()),
            ExprKind::Static(id, keys) => {
                let keys = self.scalars(keys)?;
                Ok(self.switch.lookup(&self.trace.monitor.statics[id.0], &keys))
            }
            ExprKind::List(items) => self.scalars(items),
            _ => unreachable!("no other expression is a list"),
        }
    }

    fn scalars(&mut self, exprs: &[Expr]) -> Result<Vec<u128>, Overflow> {
        exprs.iter().map(|expr| self.scalar(expr)).collect()
    }

    fn position(&mut self, index: &Expr) -> Result<usize, Overflow> {
        Ok(usize::try_from(self.scalar(index)?).unwrap_or(usize::MAX))
    }

    fn cell(
        &mut self,
        sensor: SensorId,
        index: Option<&Expr>,
    ) -> Result<(SensorId, u32), Overflow> {
        let index = index.map_or(Ok(0), |index| self.scalar(index))?;
        Ok((sensor, (index % u128::from(self.trace.monitor.sensors[sensor.0].cells)) as u32))
    }

    /// Every operand is evaluated: there is no short circuit.
    fn scalar(&mut self, expr: &Expr) -> Result<u128, Overflow> {
        let monitor = self.trace.monitor;
        let width = |expr: &Expr| expr.ty.scalar().width();
        let value = match &expr.kind {
            ExprKind::Constant(value) => *value,
            ExprKind::Variable(variable) => self.trace.variables[variable.0][0],
            ExprKind::Builtin(builtin) => self.builtin(*builtin)?,
            ExprKind::Field(field) => self.switch.field(&monitor.fields[field.0], self.block),
            ExprKind::Static(id, keys) => {
                let keys = self.scalars(keys)?;
                self.switch.lookup(&monitor.statics[id.0], &keys).first().copied().unwrap_or(0)
            }
            ExprKind::Sensor(sensor, index) => {
                let cell = self.cell(*sensor, index.as_deref())?;
                self.sensors.get(&cell).copied().unwrap_or(0)
            }
            ExprKind::Not(operand) => !self.scalar(operand)?,
            ExprKind::Binary(op, left, right) => {
                op.apply(self.scalar(left)?, self.scalar(right)?, (width(left), width(right)))
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let (then, otherwise) = (self.scalar(then)?, self.scalar(otherwise)?);
                if self.scalar(condition)? == 1 { then } else { otherwise }
            }
            ExprKind::Cast(operand) => self.scalar(operand)?,
            ExprKind::Hash(arguments) => {
                let mut data = Vec::new();
                for argument in arguments {
                    data.extend(self.items(argument)?.into_iter().map(|it| (it, width(argument))));
                }
                hash(data)
            }
            ExprKind::Length(list) => self.items(list)?.len() as u128,
            ExprKind::Item { list, index } => {
                self.items(list)?.get(self.position(index)?).copied().unwrap_or(0)
            }
            ExprKind::Reduce { op, item, list, body } => self.reduce(*op, *item, list, body)?,
            ExprKind::Distinct(list) => {
                let items = self.items(list)?;
                (items.iter().collect::<BTreeSet<_>>().len() == items.len()).into()
            }
            ExprKind::ListsEqual(one, other) => (self.items(one)? == self.items(other)?).into(),
            ExprKind::List(_) => unreachable!("a list is not a scalar"),
        };
        Ok(value & mask(width(expr)))
    }

    fn reduce(
        &mut self,
        op: Reduction,
        item: VariableId,
        list: &Expr,
        body: &Expr,
    ) -> Result<u128, Overflow> {
        let mut results = Vec::new();
        for value in self.items(list)? {
            self.trace.variables[item.0] = vec![value];
            results.push(self.scalar(body)?);
        }
        let combine = match op {
            Reduction::Any | Reduction::Max => u128::max,
            Reduction::Min => u128::min,
            Reduction::Sum => u128::wrapping_add,
        };
        Ok(results.into_iter().reduce(combine).unwrap_or(0))
    }

    fn builtin(&self, builtin: Builtin) -> Result<u128, Overflow> {
        let (hop, visits) = (self.hop, self.trace.path.len());
        Ok(match builtin {
            Builtin::SwitchId => hop.switch_id.into(),
            Builtin::PathLength => u8::try_from(visits).map_err(|_| Overflow)?.into(),
            Builtin::FirstHop => (visits == 1).into(),
            Builtin::LastHop => (hop.last_hop || hop.to_be_dropped).into(),
            Builtin::IngressPort => hop.ingress_port.into(),
            Builtin::EgressPort if hop.to_be_dropped => u128::MAX,
            Builtin::EgressPort => hop.egress_port.into(),
            Builtin::PacketLength => hop.packet_length.into(),
            Builtin::QueueLength => hop.queue_length.into(),
            Builtin::HopLatency => hop.hop_latency.into(),
            Builtin::ToBeDropped => hop.to_be_dropped.into(),
            Builtin::Path => unreachable!("`path` is a list"),
        })
    }
}
