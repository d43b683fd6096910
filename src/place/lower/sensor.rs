//! Sensors. Uses of one cell in a row share one read and one write, which a target can make atomic.

use super::Lowering;
use crate::bits::width_for;
use crate::monitor::{BinaryOp, Expr, SensorId};
use crate::place::Placement;
use crate::place::machine::SensorAccess;
use crate::place::term::{Node, Term};

impl Lowering<'_> {
    /// The position of the open access to this cell.
    fn access(&mut self, id: SensorId, index: Option<&Expr>) -> usize {
        let declared = &self.property.monitor.sensors[id.0];
        let cells = u128::from(declared.cells);
        let index = match index {
            Some(index) => self.scalar(index),
            None => self.terms().constant(0, 32),
        };
        let terms = &mut self.space.terms;
        let index = match width_for(cells) > terms.width(index) {
            true => index,
            false => terms.with_constant(BinaryOp::Remainder, index, cells),
        };
        let index = terms.cast(index, 32);
        let sensor = self.property.first_sensor + id.0;
        let accesses = &mut self.machine.accesses;
        match self.open_accesses.get(&sensor) {
            Some(&open) if accesses[open].index == index => open,
            _ => {
                let old = terms.fresh(Node::Sensor, declared.ty.width());
                terms.suggest_name(old, &declared.name);
                accesses.push(SensorAccess { sensor, phase: self.phase, index, old, new: old });
                self.open_accesses.insert(sensor, accesses.len() - 1);
                accesses.len() - 1
            }
        }
    }

    pub(super) fn read_sensor(&mut self, id: SensorId, index: Option<&Expr>) -> Term {
        let access = self.access(id, index);
        self.machine.accesses[access].new
    }

    pub(super) fn write_sensor(&mut self, id: SensorId, index: Option<&Expr>, value: &Expr) {
        let value = self.scalar(value);
        let access = self.access(id, index);
        // In `edge` mode a switch cannot know that the packet will be rejected, and counts it.
        let checks = self.machine.checks.iter().filter(|_| self.placement == Placement::Hop);
        let stops = checks.filter(|check| self.space.catalog.stops(check.statement));
        let terms = &mut self.space.terms;
        let stopped = terms.any(stops.map(|check| check.condition));
        let written = terms.and_not(self.reached, stopped);
        let cell = &mut self.machine.accesses[access].new;
        *cell = terms.choose(written, value, *cell);
        terms.suggest_name(*cell, &self.property.monitor.sensors[id.0].name);
    }
}
