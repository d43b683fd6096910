//! Linking the checker into a program for Tofino 1 or 2.
//!
//! `signals` turns a machine's inputs into the chip's values, `carry` splits the work between ingress
//! and egress, `arrive` and `judge` add what every checker does, and `map` makes tables of it all.
//! `link` edits the program.

mod arrive;
mod backend;
mod carry;
mod entries;
mod findings;
mod judge;
mod link;
mod lower;
mod map;
mod refuse;
mod signals;
mod sizes;
mod store;
mod words;

use serde_json::{Value, json};

pub use link::{Link, types_of};

use super::Encapsulation;
use super::edit::{TypePattern, UsualStart};
use super::interface::{Design, Framing, MAX_SPECIAL_TYPES};
use super::layout::statement_index;
use super::names::{Names, comment};
use super::policy::Policy;
use super::stamp::Saving;
use super::tables::TableFiller;
use super::templates::{BUILD_PLACEHOLDER, Templates, embed, merged};
use crate::arch::tna::Chip;
use crate::monitor::Monitor;
use crate::p4::typed::Program;
use crate::place::term::{Input, Node, Phase, Term};
use crate::place::{Check, Machine, Role, Workspace};
use crate::report;
use crate::source::Diagnostic;
use findings::Finding;
use lower::Lowered;
use map::Lookup;
use words::Words;

const SOURCES: &[(&str, &str)] = embed!("tna":
    "declarations", "open", "addresses", "skip", "untag", "checker", "ingress", "report",
    "egress_parser", "trace", "egress", "lengths", "egress_deparser", "code", "bridge", "mark_fields",
    "mark_values", "copy_fields", "copy_values", "report_fields", "report_values", "take_own",
    "open_tags", "take_side", "detour", "untag_copy",
);

const BRIDGE_SOURCES: &[(&str, &str)] = embed!("tna": "open_sides", "side_ports");

/// Those of the two ports, and the one that signs reports.
const FIXED_TABLES: usize = 3;

/// One machine in one pipeline.
#[derive(Clone, Copy)]
struct Hop<'a> {
    space: &'a Workspace,
    monitors: &'a [Monitor],
    policy: &'a Policy,
    /// The machine of all roles, whose checks are the report's statements.
    whole: &'a Machine,
    machine: &'a Machine,
    handed: &'a [Term],
    is_leaf: bool,
    watches_drops: bool,
    encapsulation: Encapsulation,
    /// If usual frames get the tag in place of the prefix, the EtherTypes that never do.
    special_types: Option<[Option<TypePattern>; MAX_SPECIAL_TYPES]>,
    reads_tags: bool,
    shares_mirror: bool,
    program: &'a Program,
    pipe: &'a link::PipelineLink<'a>,
    mirror_type_bits: u32,
    /// The source line of each statement.
    comments: &'a [String],
}

impl<'a> Hop<'a> {
    fn new(
        link: &'a Link,
        pipe: &'a link::PipelineLink,
        framing: &Framing<'a>,
        space: &'a Workspace,
        whole: &'a Machine,
        policy: &'a Policy,
    ) -> Self {
        let Framing { request, encapsulation, shares_mirror, .. } = *framing;
        let monitors = request.monitors;
        let reads_drops = |check: &Check| {
            monitors[space.catalog.statements[check.statement].property].reads_dropped.is_some()
        };
        Hop {
            space,
            monitors,
            policy,
            whole,
            machine: whole,
            handed: &[],
            is_leaf: true,
            watches_drops: whole.checks.iter().any(reads_drops),
            encapsulation,
            special_types: (framing.saving == Saving::Tag).then_some(framing.special_types),
            reads_tags: framing.reads_tags(),
            shares_mirror,
            program: link.program,
            pipe,
            mirror_type_bits: if link.chip == Chip::Tofino1 { 3 } else { 4 },
            comments: &[],
        }
    }

    /// Its headers are then those of its sides, and none is a hand-off.
    fn is_bridge(&self) -> bool {
        !self.policy.sides.is_empty()
    }

    /// The names of the headers that a frame can leave with.
    fn outs(&self) -> [&'static str; 2] {
        outs(self.is_bridge(), self.usual_start().is_some())
    }

    /// How a frame that gets the tag in place of the prefix starts, if any does. That is the second header.
    fn usual_start(&self) -> Option<&UsualStart<'a>> {
        self.special_types.and(self.pipe.usual_start())
    }

    /// How the chip holds the telemetry.
    fn state(&self, outs: &[Words], names: &Names) -> Words {
        if self.is_bridge() { Words::joined(outs, names) } else { outs[0].clone() }
    }

    fn is_tag(&self) -> bool {
        self.encapsulation == Encapsulation::Tag
    }

    fn reads_length(&self, phase: Phase) -> bool {
        let (terms, roots) = (&self.space.terms, self.machine.roots());
        let used = terms.reachable(roots.into_iter().chain(self.handed.iter().copied()));
        used.into_iter().any(|term| *terms.node(term) == Node::Input(Input::PacketLength(phase)))
    }

    /// Where one of the role's checks is among those of all roles.
    fn position_of(&self, check: &Check) -> usize {
        let mut checks = self.whole.checks.iter();
        checks.position(|it| it.statement == check.statement).expect("a role only drops checks")
    }
}

fn outs(is_bridge: bool, sends_tags: bool) -> [&'static str; 2] {
    match (is_bridge, sends_tags) {
        (true, _) => ["tpc_side_1", "tpc_side_2"],
        (_, true) => ["tpc_telemetry", "tpc_tag"],
        _ => ["tpc_telemetry", "tpc_handed"],
    }
}

/// One role's checker for one program.
pub struct Checker {
    context: Value,
    names: Names,
    chip: Chip,
    /// Whether a build with the prefix takes tags for its own too, and gives usual frames one.
    reads_tags: bool,
    sends_tags: bool,
    /// The session for a report that goes on to make the program's own copy, and so is never cut.
    relay_session: Option<u32>,
    pipes: Vec<PipeCode>,
}

struct PipeCode {
    context: Value,
    suffix: String,
    works_after_ingress: bool,
    lookups: Vec<Lookup>,
    /// How many tables it adds, and how many statements their actions have.
    size: (usize, usize),
}

fn generate(
    design: &Design,
    templates: &Templates,
    link: &Link,
    role: &Role,
    filler: &TableFiller,
) -> Result<Checker, Diagnostic> {
    let Design { framing, plan, policy, layout, wire, mirror_session, .. } = *design;
    let (request, mut names) = (framing.request, templates.names.clone());
    let host = plan.host.as_ref().filter(|_| !role.handed.is_empty());
    let stamped = [(&plan.machine, wire.fabric)].into_iter().chain(host.zip(wire.hand_off));
    let stamped = stamped.chain(wire.fabric.as_tag().map(|it| (&plan.machine, it)));
    let (reads_tags, sends_tags) = (framing.reads_tags(), framing.saving == Saving::Tag);
    let out_names = outs(design.bridge.is_some(), sends_tags);
    let outs: Vec<Words> = match design.bridge {
        Some(bridge) => Words::of_sides(bridge, &plan.machine, &names),
        None => stamped.map(|(it, stamp)| Words::new(it, stamp, &names)).collect(),
    };
    if outs.len() > out_names.len() {
        return Err(Diagnostic::error("a Tofino's bridge serves two builds, and no more"));
    }
    if outs.iter().any(|out| out.stamp.of_ipv4().is_some()) {
        return Err(Diagnostic::error("a Tofino cannot read the telemetry of the running build")
            .note("that was built for BMv2 alone, and leaves out IPv4's EtherType")
            .hint("upgrade to no properties, then add the Tofino and upgrade again"));
    }
    let state = design.bridge.map_or(outs[0].clone(), |_| Words::joined(&outs, &names));
    let comments =
        layout.statements.iter().enumerate().skip(statement_index(0)).map(|(index, statement)| {
            let source = statement.place.as_ref().map(|place| format!("{place}: {}", place.text));
            comment(&format!(
                "Statement {index}, {}",
                source.or(statement.message.clone()).unwrap_or_default()
            ))
        });
    let comments: Vec<String> = comments.collect();

    let mut pipes = Vec::new();
    let reads_length = link.pipes.iter().any(|pipe| pipe.reads_length(link.program));
    for pipe in &link.pipes {
        let whole = Hop::new(link, pipe, &framing, &plan.space, &plan.machine, policy);
        let hop = Hop {
            machine: &role.machine,
            handed: &role.handed,
            is_leaf: role.is_leaf,
            watches_drops: plan.watches_drops,
            comments: &comments,
            ..whole
        };
        if host.is_some() && pipe.survey.features.mirrors_in_egress {
            return Err(Diagnostic::error(
                "a Tofino program that mirrors in egress cannot hand the check to a host",
            )
            .hint("leave the check to the leaf, by taking `checker` off its hosts"));
        }
        let (findings, lowered) = refuse::lower_or_explain(&hop, link.chip, &outs, &mut names)?;
        pipes.push(pipe_code(&hop, &findings, lowered, filler, role, reads_length, &names));
    }
    // A packet can come by one pipeline and leave by another.
    let shape = |pipe: &PipeCode| ["carried", "flag", "sizes"].map(|key| pipe.context[key].clone());
    if pipes.iter().any(|pipe| shape(pipe) != shape(&pipes[0])) {
        return Err(Diagnostic::error("this program's pipelines cannot share a checker")
            .note("they mirror other headers, or change the properties' fields in other blocks"));
    }

    let properties = request.monitors.iter().zip(&plan.placements);
    let properties: Vec<String> =
        properties.map(|(it, placement)| format!("{} ({placement})", it.name)).collect();
    let headers = outs.iter().zip(out_names).zip(1..).map(|((words, name), number)| {
        let (bytes, stamp) = (words.stamp.bytes, words.stamp.context());
        let others = state.words.iter().filter(|it| !words.words.contains(it)).map(|it| &it.0);
        json!({
            "name": names.fixed(name), "number": number, "words": words.context(), "bytes": bytes, "stamp": stamp,
            "other_words": Vec::from_iter(others),
            "stamped_bytes": bytes - words.stamp.encapsulation().framing_bytes(),
            "is_tag": words.stamp.encapsulation() == Encapsulation::Tag,
            "is_for_fabric": number == 1 || host.is_none(),
        })
    });
    let relay_session = link.mirrors_in_egress().then_some(mirror_session + 1);
    let context = json!({
        "properties": comment(&properties.join(", ")),
        "starts_closed": u8::from(policy.starts_closed),
        "rejects": !policy.rejecting.is_empty(),
        "relay_session": relay_session,
        "reads_length": reads_length,
        "state": state.context(),
        "last_word": state.words.last().map(|(name, _)| name),
        "sides": request.bridge.map(|it| it.stamps()),
        "copied_tags": Vec::from_iter(sizes::copied_tags(&outs).filter(|_| reads_tags).map(|it| it.context())),
        "outs": headers.collect::<Vec<_>>(),
        "watches_drops": plan.watches_drops,
        "crosses_bridges": request.topology.switches.iter().any(|switch| !switch.checked),
        "is_leaf": role.is_leaf,
        "hands_over": host.is_some(),
        "report_ether_type": format!("{:#06X}", report::ETHER_TYPE),
        "report_version": report::VERSION,
        "build": BUILD_PLACEHOLDER,
        "mirror_session": mirror_session,
    });
    let context = merged([&context, &wire.context(request), &pipes[0].context]);
    Ok(Checker { context, names, chip: link.chip, reads_tags, sends_tags, relay_session, pipes })
}

fn pipe_code(
    hop: &Hop,
    findings: &[Finding],
    mut lowered: Lowered,
    filler: &TableFiller,
    role: &Role,
    program_reads_length: bool,
    names: &Names,
) -> PipeCode {
    let suffix = hop.pipe.suffix.clone();
    for (code, control) in [(&mut lowered.ingress, "ingress"), (&mut lowered.egress, "egress")] {
        for Lookup { table, key_widths, .. } in &mut code.lookups {
            let most = 1usize.checked_shl(key_widths.iter().sum()).unwrap_or(usize::MAX);
            table.scope = names.fixed(&format!("tpc_{control}{suffix}."));
            table.size = filler.size(table, &role.switches).min(most);
        }
    }
    let (early, late) = lowered.ingress.applied.split_at(lowered.early);
    let reads_length =
        [Phase::Arrival, Phase::Departure].into_iter().any(|it| hop.reads_length(it));
    let context = json!({
        "ingress": lowered.ingress,
        "early": early,
        "late": late,
        "egress": lowered.egress,
        "judging": lowered.egress.applied,
        "carried": lowered.carried,
        "flag": lowered.flag,
        "findings": lowered.findings,
        "findings_bits": findings.iter().map(Finding::bits).sum::<u32>(),
        "sizes": lowered.sizes.context(program_reads_length),
        "keeps_length": hop.reads_length(Phase::Arrival),
        "property_reads_length": reads_length,
        "measures": reads_length || program_reads_length,
    });
    let works_after_ingress = hop.watches_drops || !late.is_empty();
    let sides = [&lowered.ingress, &lowered.egress];
    let tables = FIXED_TABLES
        + sides.iter().map(|code| code.steps.len() + code.lookups.len()).sum::<usize>();
    let actions = sides.iter().flat_map(|code| &code.steps).flat_map(|step| &step.actions);
    let size = (tables, actions.map(|action| action.body.len()).sum());
    let lookups = lowered.ingress.lookups.into_iter().chain(lowered.egress.lookups).collect();
    PipeCode { context, suffix, works_after_ingress, lookups, size }
}
