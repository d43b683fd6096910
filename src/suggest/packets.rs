//! What packets hold as they leave: headers that hosts never get, and fields that never change.

use super::draft::{Draft, Scope};
use super::fields::Field;
use super::keys::Key;
use super::survey::{Leaving, Survey};
use crate::verify::logic::Bit;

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
pub fn unchanged_fields(survey: &Survey, key: Option<&Key>, widest: &Scope) -> Vec<Draft> {
    let (logic, scope) = (survey.logic, key.map_or(widest, |it| &it.scope));
    let is_key = |field: &Field| key.is_some_and(|it| it.field.path == field.path);
    let is_beside = |field: &Field| key.is_some_and(|it| it.field.header() == field.header());
    let fields = survey.fields.iter().filter(|it| it.is_address() || it.is_matched || is_key(it));
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_key(|it| (!is_key(it), !is_beside(it), !it.is_address(), it.width() == 48));
    let mut room = MAX_CARRIED_BITS.max(key.map_or(0, |it| it.field.width()));
    let drafts = fields.into_iter().filter_map(|field| {
        let occurs = survey.may(scope.when, survey.validity(field)?.entering[0]);
        let is_kept = |among: fn(&Leaving) -> Bit| {
            survey.is_kept(field, |it| logic.and(among(it), scope.when))
        };
        (field.width() <= room && occurs && is_kept(|it| it.exits)).then_some(())?;
        room -= field.width();
        let (name, path, read) =
            (format!("unchanged-{}", field.word().replace('_', "-")), &field.path, field.read());
        if is_kept(|it| it.when) {
            return Some(scope.draft(
                &name,
                format!("No switch changes {path}."),
                format!("unchanged({read});"),
            ));
        }
        // A tunnel may hide it on the way.
        let body = format!("check {{\nif ({read} != first) reject(\"{path} has changed\");\n}}");
        let draft =
            scope.draft(&name, format!("A packet leaves with the {path} that it came with."), body);
        Some(draft.carrying(format!("{} first = {read};", field.ty)))
    });
    drafts.collect()
}
