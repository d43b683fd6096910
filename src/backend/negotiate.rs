//! The switches' back ends, and what they settle between them before any code is generated.

use std::collections::BTreeSet;

use super::edit::TypePattern;
use super::interface::{Constraints, Framing, MAX_SPECIAL_TYPES};
use super::policy::Policy;
use super::stamp::Saving;
use super::targets::{self, SwitchBackend};
use super::{Encapsulation, Request, layout};
use crate::network::entries::Command;
use crate::place::{Machine, Plan, Problem, Workspace};
use crate::report::Layout;
use crate::source::{Diagnostic, Sources};

/// High enough to miss the usual sessions, and low enough for every P4Runtime server.
const FIRST_MIRROR_SESSION: u64 = 470;

pub struct Backends<'a> {
    /// One for each of the request's programs.
    pub all: Vec<SwitchBackend<'a>>,
    pub framing: Framing<'a>,
    pub mirror_session: u32,
}

impl<'a> Backends<'a> {
    pub fn new(request: &'a Request<'a>) -> Result<Backends<'a>, Diagnostic> {
        let all = request.programs.iter().map(targets::for_switch);
        let all: Vec<SwitchBackend> = all.collect::<Result<_, _>>()?;
        let constraints: Vec<Constraints> = all.iter().map(|it| it.constraints()).collect();
        let special = special_types(request, &constraints);
        let (encapsulation, saving) = encapsulation(request, &constraints, special.is_some())?;
        request.bridge.iter().try_for_each(|it| it.check_tags(special.as_deref()))?;
        let special = special.filter(|_| saving == Saving::Tag).unwrap_or_default();
        let framing = Framing {
            request,
            encapsulation,
            shares_mirror: constraints.iter().any(|it| it.shares_mirror),
            saving,
            special_types: std::array::from_fn(|at| special.get(at).copied()),
        };
        Ok(Backends { all, framing, mirror_session: free_mirror_session(request, &constraints) })
    }

    pub fn report_layout(&self, plan: &Plan, policy: &Policy, sources: &Sources) -> Layout {
        let mut report = layout::report(
            plan,
            policy,
            self.framing.request.monitors,
            self.framing.request.topology,
            sources,
        );
        self.all.iter().for_each(|it| it.align_report(&self.framing, plan, &mut report));
        report
    }

    /// Hands placement its problem, in which a machine must suit every switch.
    pub fn with_problem<T>(&self, solve: impl FnOnce(&Problem) -> T) -> T {
        let request = self.framing.request;
        let books = request.previous.iter().flat_map(|manifest| &manifest.report.codes);
        let earlier_codes =
            books.map(|(name, values)| (name.clone(), values.iter().map(|it| it.0).collect()));
        let check_target = |space: &Workspace, machine: &Machine| {
            layout::check_size(space, machine, request.monitors)?;
            self.all.iter().try_for_each(|it| it.check(&self.framing, space, machine))
        };
        solve(&Problem {
            monitors: request.monitors,
            topology: request.topology,
            values: request.values,
            mode: request.mode,
            max_hops: request.max_hops,
            earlier_codes: &earlier_codes.collect(),
            print_after: request.print_after,
            check_target: &check_target,
        })
    }
}

/// Those of the programs that some switch runs.
fn in_use<'a>(
    request: &Request,
    all: &'a [Constraints],
) -> impl Iterator<Item = &'a Constraints> + use<'a> {
    let used: BTreeSet<usize> = request.switches.iter().flatten().map(|it| it.program).collect();
    used.into_iter().filter_map(|at| all.get(at))
}

/// Those of all the programs in use, if each can give usual frames the tag.
fn special_types(request: &Request, all: &[Constraints]) -> Option<Vec<TypePattern>> {
    let each: Vec<_> =
        in_use(request, all).map(|it| it.special_types.as_ref()).collect::<Option<_>>()?;
    let types = BTreeSet::from_iter(each.into_iter().flatten().copied());
    let hides_tag = types.iter().any(|&(value, mask)| request.ether_type & mask == value);
    (types.len() <= MAX_SPECIAL_TYPES && !hides_tag).then(|| Vec::from_iter(types))
}

/// The one that serves all the programs in use.
fn encapsulation(
    request: &Request,
    all: &[Constraints],
    tags_usual_frames: bool,
) -> Result<(Encapsulation, Saving), Diagnostic> {
    let prefix = Ok((Encapsulation::Prefix, Saving::None));
    if request.int.is_some() {
        return all.iter().find_map(|it| it.int_obstacle.clone()).map_or(prefix, Err);
    }
    let needs_type = in_use(request, all).any(|it| it.needs_ether_type);
    // A Tofino can tell a report of two headers, which a hand-off or a bridge's sides already take.
    let has_one_header = request.topology.checkers.is_empty() && request.bridge.is_none();
    match (request.encapsulation, in_use(request, all).find_map(|it| it.tag_obstacle.clone())) {
        (Some(Encapsulation::Prefix), _) => prefix,
        (_, None) => {
            Ok((Encapsulation::Tag, if needs_type { Saving::None } else { Saving::TypeOfIpv4 }))
        }
        _ if tags_usual_frames && has_one_header => Ok((Encapsulation::Prefix, Saving::Tag)),
        (Some(_), Some(obstacle)) => Err(obstacle),
        (None, Some(_)) => prefix,
    }
}

fn free_mirror_session(request: &Request, all: &[Constraints]) -> u32 {
    let commands = request.switches.iter().flatten().flat_map(|switch| switch.commands);
    let configured = commands.filter_map(|command| match *command {
        Command::MirrorToPort { session, .. } | Command::MirrorToGroup { session, .. } => {
            Some(session.into())
        }
        _ => None,
    });
    let in_programs = all.iter().flat_map(|it| &it.used_sessions).copied();
    let taken: BTreeSet<u64> = in_programs.chain(configured).collect();
    let first = all.iter().filter_map(|it| it.first_session).min();
    (first.unwrap_or(FIRST_MIRROR_SESSION)..)
        // A target may need the next one too.
        .find(|session| taken.range(*session..=session + 1).next().is_none())
        .unwrap_or_default() as u32
}
