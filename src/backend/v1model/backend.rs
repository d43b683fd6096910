//! v1model, for BMv2, as a [`Backend`].

use super::templates::templates;
use super::{Link, PORT_TABLES, REPORT_METER, Shared, bridge, checker, objects, port_entries};
use crate::backend::ControlObjects;
use crate::backend::int::layer;
use crate::backend::interface::{
    Backend, Constraints, Design, EntryFiles, Framing, Generated, Size, SwitchLoad,
};
use crate::backend::tables::TableFiller;
use crate::backend::templates::Templates;
use crate::monitor::BinaryOp;
use crate::place::term::Node;
use crate::place::{Machine, Role, Workspace};
use crate::source::Diagnostic;

impl Link<'_> {
    fn templates(&self, design: &Design) -> &Templates {
        let layer = design.int.map_or(&[][..], |_| layer::TEMPLATES);
        let layer = design.bridge.map_or(layer, |_| bridge::TEMPLATES);
        self.templates.get_or_init(|| templates(design.prefix, layer))
    }
}

impl Backend for Link<'_> {
    type Check = Role;
    type Load = SwitchLoad;

    fn constraints(&self) -> Constraints {
        Constraints {
            tag_obstacle: self.tag_obstacle(),
            special_types: self.special_types(),
            used_sessions: self.mirror_sessions().clone(),
            ..Constraints::default()
        }
    }

    fn check(&self, _: &Framing, space: &Workspace, machine: &Machine) -> Result<(), Diagnostic> {
        let terms = &space.terms;
        let divides = |term| match *terms.node(term) {
            Node::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, by) => {
                terms.value(by).is_none()
            }
            _ => false,
        };
        if !terms.reachable(machine.roots()).into_iter().any(divides) {
            return Ok(());
        }
        let mut spans = space.catalog.divisions.clone();
        spans.sort_unstable();
        spans.dedup();
        let error = Diagnostic::error("BMv2 can divide only by a constant");
        let error = spans.into_iter().fold(error, |it, span| it.at(span, "this divisor varies"));
        Err(error.hint("multiply the other side of the comparison instead"))
    }

    fn generate(
        &self,
        design: &Design,
        role: &Role,
        members: &[usize],
    ) -> Result<Generated<SwitchLoad>, Diagnostic> {
        let (request, templates) = (design.framing.request, self.templates(design));
        let (shared, filler) = (Shared::new(design, templates), TableFiller::new(design));
        let checker = checker::generate(&shared, self, role, &filler);
        let loads = members.iter().map(|&position| {
            let switch = &request.topology.switches[position];
            let limit = request.limit_reports(shared.names.fixed(REPORT_METER));
            let statics = checker.tables.iter().flat_map(|it| filler.fill(it, position));
            // The port entries come last, so that no trace starts on a half-loaded switch.
            let mut ports = match request.bridge {
                Some(it) => bridge::port_entries(it, request.topology, position, &shared.names),
                None => port_entries(switch, &shared.names),
            };
            design.int.iter().for_each(|_| layer::hand_on(&mut ports, &shared.names));
            let file = |end| Some(format!("{}-{end}", switch.name));
            let [commands, runtime_json] = ["commands.txt", "runtime.json"].map(file);
            SwitchLoad {
                commands: limit.into_iter().chain(statics).chain(ports).collect(),
                tables: checker.tables.iter().map(|it| it.layout()).collect(),
                files: EntryFiles { commands, runtime_json, ..EntryFiles::default() },
            }
        });
        let text = self.link(&shared, &checker, templates, design.int);
        Ok(Generated { text, loads: loads.collect() })
    }

    fn objects(&self, design: &Design) -> Option<ControlObjects> {
        Some(objects(design.prefix, Shared::new(design, self.templates(design)).rollouts))
    }

    fn registers(&self, design: &Design) -> Option<Vec<String>> {
        Some(Shared::new(design, self.templates(design)).registers)
    }

    fn measure(&self, design: &Design, role: &Role, members: &[usize]) -> Option<Size> {
        let (shared, filler) =
            (Shared::new(design, self.templates(design)), TableFiller::new(design));
        let checker = checker::generate(&shared, self, role, &filler);
        let entries = members.iter().map(|&at| {
            let statics = checker.tables.iter().map(|table| filler.fill(table, at).len());
            port_entries(&shared.topology.switches[at], &shared.names).len()
                + statics.sum::<usize>()
        });
        Some(Size {
            tables: checker.tables.len() + PORT_TABLES,
            entries: entries.max().unwrap_or(0),
            statements: checker.statements,
        })
    }
}
