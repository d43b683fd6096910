//! Letting the wrappers see the program's `exit`s, clones, recirculations and truncations.
//!
//! Each such place notes itself in a struct, `tpc_hop`, which is passed down to it as a new first
//! parameter of every control, action and function on the way.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::exits::Exits;
use super::survey::{Callable, Request, Survey, callees, reach, request};
use crate::p4::Rewriter;
use crate::p4::typed::{
    Call, CallSite, Callee, ExprKind, Loc, Node, ParameterList, Program, Stmt, StmtKind,
};
use crate::target::names::Names;

/// What the program now notes in `tpc_hop`.
#[derive(Default)]
pub struct Threading {
    pub exits: bool,
    pub clones_in_egress: bool,
    pub recirculates: bool,
    pub truncates: bool,
    /// The declarations that gained the parameter.
    pub takers: BTreeSet<ParameterList>,
}

fn token(index: u32) -> Loc {
    Loc { first: index, last: index }
}

/// Puts `text` first in the parenthesised list at `list`.
fn prepend(rewriter: &mut Rewriter, list: Loc, text: &str) {
    let comma = if list.last == list.first + 1 { "" } else { ", " };
    rewriter.insert_after(token(list.first), format!("{text}{comma}"));
}

pub fn add_parameter(rewriter: &mut Rewriter, list: ParameterList, parameter: &str) {
    prepend(rewriter, list.loc, parameter);
}

fn add_argument(rewriter: &mut Rewriter, site: CallSite, name: &str) {
    match site.arguments {
        Some(list) if site.named => prepend(rewriter, list, &format!("{name} = {name}")),
        Some(list) => prepend(rewriter, list, name),
        None => rewriter.insert_after(site.callee, format!("({name})")),
    }
}

/// The declaration whose parameters `callable` sees: an action in a control sees the control's.
fn scope(program: &Program, callable: Callable) -> ParameterList {
    match callable {
        Callable::Routine(id) => program[id].owner.map_or(callable, Callable::Block),
        Callable::Block(_) => callable,
    }
    .declaration(program)
}

/// The statements of `callable` that are calls.
fn call_statements(program: &Program, callable: Callable) -> Vec<(Loc, &Call)> {
    let mut found = Vec::new();
    callable.visit(program, &mut |node| {
        if let Node::Stmt(Stmt { kind: StmtKind::Call(expr), loc }) = node
            && let ExprKind::Call(call) = &expr.kind
        {
            found.push((*loc, &**call));
        }
    });
    found
}

pub fn link(
    program: &Program,
    survey: &Survey,
    works_after_ingress: bool,
    rewriter: &mut Rewriter,
    names: &Names,
) -> Threading {
    let declarations = |block| -> HashSet<ParameterList> {
        reach(program, block).into_iter().map(|callable| callable.declaration(program)).collect()
    };
    let in_egress = declarations(survey.pipeline.egress);
    let mut threading = Threading::default();

    // An `exit` matters only where a wrapper has work left, which after egress it always has.
    let exits = Exits::find(program);
    let may_exit = |block| exits.may_exit(Callable::Block(block).declaration(program));
    threading.exits = may_exit(survey.pipeline.egress)
        || works_after_ingress && may_exit(survey.pipeline.ingress);
    let mut requests = BTreeMap::new();
    for callable in Callable::all(program) {
        let declaration = callable.declaration(program);
        let mut takes_hop = threading.exits && exits.may_exit(declaration);
        for (loc, call) in call_statements(program, callable) {
            let Some(request) = request(call) else { continue };
            let is_noted = match request {
                Request::Clone { .. } => in_egress.contains(&declaration),
                Request::Resubmit => false,
                Request::Recirculate | Request::Truncate => true,
            };
            takes_hop |= is_noted;
            requests.insert(loc, (request, call.site, is_noted));
        }
        threading.takers.extend(takes_hop.then(|| scope(program, callable)));
    }

    let calls = spread(program, &mut threading.takers);
    let hop = names.fixed("tpc_hop");
    for &list in &threading.takers {
        add_parameter(rewriter, list, &names.fixed("inout tpc_hop_t tpc_hop"));
    }
    calls.into_values().for_each(|site| add_argument(rewriter, site, &hop));
    if threading.exits {
        exits.turn_into_returns(program, rewriter, names);
    }
    for (loc, (request, site, is_noted)) in requests {
        let mut note = |flag: &str| {
            rewriter.insert_before(loc, names.fixed(&format!("{{ tpc_hop.tpc_{flag} = 1; ")));
            rewriter.insert_after(loc, " }");
            true
        };
        match request {
            Request::Clone { .. } if is_noted => threading.clones_in_egress = note("cloned"),
            Request::Recirculate => threading.recirculates = note("recirculating"),
            Request::Truncate => {
                rewriter.replace(site.callee, names.fixed("tpc_truncate"));
                add_argument(rewriter, site, &hop);
                threading.truncates = true;
            }
            Request::Clone { .. } | Request::Resubmit => {}
        }
        // Without a field list the clone would lose the checker's state.
        if let (Request::Clone { has_field_list: false }, Some(arguments), Some(list)) =
            (request, site.arguments, survey.spare_field_list)
        {
            rewriter.replace(site.callee, "clone_preserving_field_list");
            let name = if site.named { "index = " } else { "" };
            rewriter.insert_before(token(arguments.last), format!(", {name}{list}"));
        }
    }
    threading
}

/// Adds to `takers` all that call one, and gives those calls.
fn spread(program: &Program, takers: &mut BTreeSet<ParameterList>) -> BTreeMap<Loc, CallSite> {
    // Each use of a callable that has parameters of its own: (user's scope, what is used, where).
    let mut uses: Vec<(ParameterList, ParameterList, CallSite)> = Vec::new();
    let mut note = |user: Callable, used: Callable, site: CallSite| {
        if scope(program, used) == used.declaration(program) {
            uses.push((scope(program, user), used.declaration(program), site));
        }
    };
    for callable in Callable::all(program) {
        for call in
            callable.calls(program).into_iter().filter(|c| !matches!(c.callee, Callee::Table(..)))
        {
            callees(program, call).into_iter().for_each(|used| note(callable, used, call.site));
        }
    }
    for table in &program.tables {
        let entries = table.entries.iter().map(|entry| &entry.action);
        for action in table.actions.iter().chain([&table.default_action]).chain(entries) {
            if let Some(site) = action.site {
                note(Callable::Block(table.owner), Callable::Routine(action.action), site);
            }
        }
    }

    loop {
        let before = takers.len();
        let users = uses.iter().filter(|(_, used, _)| takers.contains(used));
        let users: Vec<ParameterList> = users.map(|(user, ..)| *user).collect();
        takers.extend(users);
        // A control and the types that it is passed as must keep one signature.
        for block in &program.blocks {
            let signatures = || block.passed_as.iter().copied().chain([block.parameter_list]);
            if signatures().any(|list| takers.contains(&list)) {
                takers.extend(signatures());
            }
        }
        if takers.len() == before {
            let taken = uses.into_iter().filter(|(_, used, _)| takers.contains(used));
            return taken.map(|(.., site)| (site.callee, site)).collect();
        }
    }
}
