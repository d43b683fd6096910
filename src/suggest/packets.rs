//! What packets hold as they leave: headers that hosts never get, and fields that never change.

use super::draft::{Draft, Scope};
use super::fields::Field;
use super::keys::Key;
use super::survey::{Leaving, Survey};

const MAX_HEADERS: usize = 16;
/// Each field travels whole, so few are offered: two IPv4 addresses and a little more.
const MAX_CARRIED_BITS: u32 = 80;

pub fn hidden_headers(survey: &Survey, scope: &Scope) -> Option<Draft> {
    let logic = survey.logic;
    let is_hidden = |header: &&Field| {
        let is_on = |leaving: &Leaving, when| {
            survey.may(logic.and(when, scope.when), survey.leaving(leaving, header)[0])
        };
        let occurs = survey.may(logic.and(survey.sent, scope.when), header.entering[0])
            || survey.departures.iter().any(|it| is_on(it, it.when));
        occurs && !survey.departures.iter().any(|it| is_on(it, it.exits))
    };
    let headers = survey.fields.iter().filter(|it| it.is_validity());
    let hidden = Vec::from_iter(headers.filter(is_hidden).take(MAX_HEADERS));
    hidden.first()?;
    let check =
        |it: &&Field| format!("if ({}) reject(\"{} reached a host\");\n", it.read(), it.header());
    let body = format!("check {{\n{}}}", String::from_iter(hidden.iter().map(check)));
    let names = Vec::from_iter(hidden.iter().map(|it| it.header())).join(" or ");
    Some(scope.draft("hidden-headers", format!("No host gets a packet with {names}."), body))
}

/// The key comes first, then the addresses beside it, and then what else a table matches.
pub fn unchanged_fields(survey: &Survey, key: Option<&Key>, widest: &Scope) -> Option<Draft> {
    let (logic, scope) = (survey.logic, key.map_or(widest, |it| &it.scope));
    let is_key = |field: &Field| key.is_some_and(|it| it.field.path == field.path);
    let is_beside = |field: &Field| key.is_some_and(|it| it.field.header() == field.header());
    let mut fields = Vec::from_iter(
        survey.fields.iter().filter(|it| it.is_address() || it.is_matched || is_key(it)),
    );
    fields.sort_by_key(|it| (!is_key(it), !is_beside(it), !it.is_address(), it.width() == 48));
    let (mut room, mut kept) =
        (MAX_CARRIED_BITS.max(key.map_or(0, |it| it.field.width())), Vec::new());
    for field in fields {
        let occurs =
            survey.validity(field).is_some_and(|it| survey.may(scope.when, it.entering[0]));
        if field.width() <= room
            && occurs
            && survey.is_kept(field, |it| logic.and(it.exits, scope.when))
        {
            room -= field.width();
            kept.push(field);
        }
    }
    kept.first()?;
    let variable = |it: &&Field| format!("{} first_{} = {};\n", it.ty, it.word(), it.read());
    let check = |it: &&Field| {
        format!("if ({} != first_{}) reject(\"{} has changed\");\n", it.read(), it.word(), it.path)
    };
    let body = format!("check {{\n{}}}", String::from_iter(kept.iter().map(check)));
    let names = Vec::from_iter(kept.iter().map(|it| &it.path[..])).join(" and ");
    let draft = scope.draft(
        "unchanged",
        format!("A packet leaves with the {names} that it came with."),
        body,
    );
    Some(draft.carrying(kept.iter().map(variable).collect()))
}
