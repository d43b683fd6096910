//! A property's statements on one switch, as `monitor::Trace` runs them, for many packets at once.

use super::list::List;
use super::{Breach, Cause, SymbolicChecker, Trace, Unjudged};
use crate::monitor::{Expr, Monitor, SensorId, Stmt, StmtKind, Type, VariableId};
use crate::source::Span;
use crate::verify::execute::Value;
use crate::verify::logic::{Bit, Logic, Word, number};
use crate::verify::sequence::Access;
use crate::verify::switch::PORT_BITS;
use crate::verify::walk::Visit;

pub struct Hop<'h> {
    pub visit: &'h Visit,
    pub when: Bit,
    /// The switch's memory where `init` runs, and where the checker does.
    pub arriving: &'h [Value],
    pub leaving: &'h [Value],
    pub last_hop: Bit,
    pub egress_port: Word,
    pub is_dropped: bool,
    /// Whether it is the link that drops them.
    pub is_lost: bool,
    /// Set where no checker runs, so that what would fire is only a doubt.
    pub unjudged: Option<Unjudged>,
}

impl<'h> Hop<'h> {
    /// Until more is known, it is as for a packet that is dropped.
    pub fn arriving(visit: &'h Visit, memory: &'h [Value], when: Bit) -> Hop<'h> {
        let (last_hop, egress_port) = (Bit::TRUE, number(u16::MAX, PORT_BITS));
        Hop {
            visit,
            when,
            arriving: memory,
            leaving: memory,
            last_hop,
            egress_port,
            is_dropped: false,
            is_lost: false,
            unjudged: None,
        }
    }

    /// Some of its packets, as if the switch had dropped them.
    pub fn dropped(&self, when: Bit) -> Hop<'h> {
        let arriving = Hop::arriving(self.visit, self.arriving, when);
        Hop { leaving: self.leaving, is_dropped: true, ..arriving }
    }
}

pub struct Visitor<'v, 'a> {
    pub judge: &'v mut SymbolicChecker<'a>,
    pub logic: &'a Logic,
    pub property: usize,
    pub monitor: &'a Monitor,
    pub hop: &'v Hop<'v>,
    pub memory: &'v [Value],
    pub trace: &'v mut Trace,
    /// The conditions around the present statement.
    pub guard: Bit,
    /// When each cell was written, and with what.
    pub written: Vec<(Bit, SensorId, Word, Word)>,
}

impl<'v, 'a> Visitor<'v, 'a> {
    pub fn new(
        judge: &'v mut SymbolicChecker<'a>,
        property: usize,
        hop: &'v Hop,
        trace: &'v mut Trace,
    ) -> Self {
        let (logic, monitor) = (&judge.symbolic.logic, judge.properties[property].monitor);
        let (memory, guard, written) = (hop.arriving, Bit::TRUE, Vec::new());
        Visitor { judge, logic, property, monitor, hop, memory, trace, guard, written }
    }

    pub fn when(&mut self) -> Bit {
        self.monitor.when.as_ref().map_or(Bit::TRUE, |when| self.scalar(when)[0])
    }

    pub fn run(&mut self) {
        self.statements(&self.monitor.init);
        self.memory = self.hop.leaving;
        self.statements(&self.monitor.checker);
    }

    /// The packets that are at the present statement.
    pub fn here(&self) -> Bit {
        self.logic.and(self.hop.when, self.logic.and(self.guard, self.trace.is_running))
    }

    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if self.guard != Bit::FALSE
                && self.trace.is_running != Bit::FALSE
                && !self.logic.is_stopped()
            {
                self.statement(statement);
            }
        }
    }

    fn under(&mut self, condition: Bit, body: impl FnOnce(&mut Self)) {
        let outer = self.guard;
        self.guard = self.logic.and(outer, condition);
        body(self);
        self.guard = outer;
    }

    fn statement(&mut self, statement: &Stmt) {
        let logic = self.logic;
        match &statement.kind {
            StmtKind::Assign(variable, value) => {
                let items = self.items(value);
                self.assign(*variable, items, statement);
            }
            StmtKind::AssignItem { list, index, value } => {
                let (index, value) = (self.scalar(index), self.scalar(value));
                for ((_, item), at) in self.trace.variables[list.0].0.iter_mut().zip(0u32..) {
                    *item = logic.choose(logic.and(self.guard, logic.is(&index, at)), &value, item);
                }
            }
            StmtKind::Add { list, end, value } => {
                let value = self.scalar(value);
                self.assign(
                    *list,
                    self.trace.variables[list.0].with(logic, *end, value),
                    statement,
                );
            }
            StmtKind::WriteSensor { sensor, index, value } => {
                let (cell, value) = (self.cell(*sensor, index.as_ref()), self.scalar(value));
                self.access(*sensor, &cell, &value, None);
                self.written.push((self.guard, *sensor, cell, value));
            }
            StmtKind::If { condition, then, otherwise } => {
                let holds = self.scalar(condition)[0];
                self.under(holds, |this| this.statements(then));
                self.under(!holds, |this| this.statements(otherwise));
            }
            StmtKind::For { lists, body } => self.for_loop(lists, body),
            StmtKind::Alert(id) => {
                let cause = if self.hop.is_lost { Cause::Loss(*id) } else { Cause::Alert(*id) };
                self.breach(cause, self.monitor.alerts[id.0].rejects)
            }
        }
    }

    pub fn sensor_name(&self, sensor: SensorId) -> String {
        format!("{}.{}", self.monitor.name, self.monitor.sensors[sensor.0].name)
    }

    /// A read if there is a `start`, and else a write. A run that no checker makes writes nothing.
    pub fn access(&mut self, sensor: SensorId, cell: &[Bit], value: &[Bit], start: Option<Word>) {
        if start.is_some() || !(self.hop.is_lost || self.hop.unjudged.is_some()) {
            let (switch, object) = (self.hop.visit.switch, self.sensor_name(sensor));
            let (when, index, value) = (self.here(), cell.to_vec(), value.to_vec());
            self.judge.accesses.push(Access { switch, object, when, index, value, start });
        }
    }

    fn breach(&mut self, cause: Cause, stops: bool) {
        let (when, &Visit { switch, hops, .. }) = (self.here(), self.hop.visit);
        if let Some(unjudged) = self.hop.unjudged {
            self.judge.mark_unknown(self.property, Cause::Unjudged(unjudged), when, self.hop.visit);
        } else if when != Bit::FALSE {
            self.judge.breaches.push(Breach { property: self.property, cause, when, switch, hops });
            if self.judge.stops_at_a_breach
                && self.logic.may(when)
                && self.judge.symbolic.is_possible(when)
            {
                self.logic.watch.stop();
            }
        }
        if stops && self.logic.may(when) {
            self.trace.is_running = self.logic.and(self.trace.is_running, !self.guard);
        }
    }

    /// Notes the packets for which `span` needs more room than `max_hops` gives.
    pub fn outgrow(&mut self, span: Span, which: Bit) {
        if self.hop.visit.hops > self.judge.max_hops as usize {
            let when = self.logic.and(self.here(), which);
            self.judge.mark_unknown(
                self.property,
                Cause::LongPath(Some(span)),
                when,
                self.hop.visit,
            );
        }
    }

    /// A list with room for each hop is given room for this path, however long, so that the
    /// statements are judged apart from `max_hops`.
    fn assign(&mut self, variable: VariableId, mut items: List, statement: &Stmt) {
        let hops = self.judge.max_hops.max(self.hop.visit.hops as u32);
        let ty = self.monitor.variables[variable.0].ty;
        if let Type::List(_, capacity) = ty {
            let room = capacity.items(hops) as usize;
            self.under(items.exceeds(room), |this| {
                this.breach(Cause::Overflow(Some(statement.span)), true)
            });
            self.outgrow(
                statement.span,
                items.exceeds(capacity.items(self.judge.max_hops) as usize),
            );
            items.0.truncate(room);
        }
        let width = ty.scalar().width() as usize;
        items.0.iter_mut().for_each(|(_, item)| item.resize(width, Bit::FALSE));
        let old = &mut self.trace.variables[variable.0];
        *old = List::choose(self.logic, self.guard, &items, old);
    }

    fn for_loop(&mut self, lists: &[(VariableId, Expr)], body: &[Stmt]) {
        let columns: Vec<List> = lists.iter().map(|(_, list)| self.items(list)).collect();
        for row in 0..columns.iter().map(|it| it.0.len()).min().unwrap_or(0) {
            for ((item, _), column) in lists.iter().zip(&columns) {
                self.trace.variables[item.0] = List::of([column.0[row].1.clone()]);
            }
            self.under(self.logic.all(columns.iter().map(|it| it.exceeds(row))), |this| {
                this.statements(body)
            });
        }
    }
}
