//! Tofino 1 and 2 as a [`Backend`].

use super::{BRIDGE_SOURCES, Checker, Link, SOURCES, findings, generate, refuse};
use crate::arch::tna::Chip;
use crate::backend::interface::{
    Backend, Constraints, Design, EntryFiles, Framing, Generated, Size, SwitchLoad,
};
use crate::backend::tables::TableFiller;
use crate::backend::templates::Templates;
use crate::network::entries::Command;
use crate::place::{Machine, Plan, Role, Workspace};
use crate::report::Layout;
use crate::source::Diagnostic;

/// Tofino 2 has only 256.
const FIRST_NARROW_SESSION: u64 = 230;

const RESERVED: &[&str] = &["telemetry", "handed", "value", "cell", "result", "faults", "zero"];

impl Link<'_> {
    fn templates(&self, design: &Design) -> &Templates {
        let more = design.bridge.map_or(&[][..], |_| BRIDGE_SOURCES);
        self.templates
            .get_or_init(|| Templates::new(design.prefix, &[SOURCES, more].concat(), RESERVED))
    }

    /// With the entries of each of `members`.
    fn checker(
        &self,
        design: &Design,
        role: &Role,
        members: &[usize],
    ) -> Result<(Checker, Vec<Vec<Command>>), Diagnostic> {
        let (request, filler) = (design.framing.request, TableFiller::new(design));
        let checker = generate(design, self.templates(design), self, role, &filler)?;
        let entries = members.iter().map(|&at| checker.entries(&filler, at, request)).collect();
        Ok((checker, entries))
    }
}

impl Backend for Link<'_> {
    type Check = Role;
    type Load = SwitchLoad;

    fn constraints(&self) -> Constraints {
        let no_int = Diagnostic::error("`--telemetry int` is linked into v1model programs only")
            .hint(
                "a Tofino switch whose own program adds INT can be marked `\"speaks_int\": true`",
            );
        Constraints {
            tag_obstacle: self.tag_obstacle(),
            special_types: self.special_types(),
            int_obstacle: Some(no_int),
            shares_mirror: self.mirrors_in_egress(),
            needs_ether_type: true,
            used_sessions: self.mirror_sessions(),
            first_session: (self.chip == Chip::Tofino2).then_some(FIRST_NARROW_SESSION),
        }
    }

    fn check(
        &self,
        framing: &Framing,
        space: &Workspace,
        machine: &Machine,
    ) -> Result<(), Diagnostic> {
        refuse::check(self, framing, space, machine)
    }

    fn align_report(&self, framing: &Framing, plan: &Plan, layout: &mut Layout) {
        findings::align(layout, &plan.space.terms, &plan.machine, framing.shares_mirror);
    }

    fn generate(
        &self,
        design: &Design,
        role: &Role,
        members: &[usize],
    ) -> Result<Generated<SwitchLoad>, Diagnostic> {
        let (checker, entries) = self.checker(design, role, members)?;
        let switches = &design.framing.request.topology.switches;
        let loads = members.iter().zip(entries).map(|(&at, commands)| {
            let bfrt = Some(format!("{}-bfrt.py", switches[at].name));
            SwitchLoad {
                commands,
                tables: Vec::new(),
                files: EntryFiles { bfrt, ..EntryFiles::default() },
            }
        });
        Ok(Generated { text: self.link(&checker, self.templates(design)), loads: loads.collect() })
    }

    fn measure(&self, design: &Design, role: &Role, members: &[usize]) -> Option<Size> {
        let (checker, entries) = self.checker(design, role, members).ok()?;
        let (tables, statements) = checker.pipes.iter().map(|it| it.size).max()?;
        Some(Size { tables, statements, entries: entries.iter().map(Vec::len).max().unwrap_or(0) })
    }
}
