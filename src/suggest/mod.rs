//! Finding the properties that a network obeys today, in one walk of all its packets.
//!
//! These are only drafts: the driver proves each before it is offered.

mod delivery;
mod draft;
mod fields;
mod keys;
mod packets;
mod prefixes;
mod reach;
mod routes;
mod shape;
mod statics;
mod survey;

pub use self::draft::Draft;
pub use self::fields::stacks;
pub use self::statics::values_file;
pub use self::survey::Survey;

pub fn drafts(survey: &Survey) -> Vec<Draft> {
    let keys = keys::find(survey);
    let scope = keys::widest_scope(survey, &keys);
    let mut drafts = Vec::from_iter(shape::no_loops(survey, &scope));
    for key in &keys {
        drafts.extend(routes::paths(survey, key));
        drafts.extend(routes::longest_paths(survey, key));
        drafts.extend(reach::reachability(survey, key));
        drafts.extend(delivery::destinations(survey, key));
    }
    drafts.extend(keys.is_empty().then(|| shape::longest_path(survey, &scope)).flatten());
    drafts.extend(delivery::isolation(survey, &scope));
    drafts.extend(delivery::filters(survey, &scope, &keys));
    drafts.extend(shape::waypoints(survey, &scope));
    drafts.extend(shape::valley_freedom(survey, &scope));
    drafts.extend(packets::hidden_headers(survey, &scope));
    drafts.extend(packets::unchanged_fields(survey, keys.first(), &scope));
    drafts
}
