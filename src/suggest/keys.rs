//! The fields by which the network forwards, each with the packets that it decides for.
//!
//! A tunnel's id decides where it is present, and the IP address for the rest. So keys are chosen
//! one at a time, each among the packets that the earlier ones leave open.

use std::collections::BTreeMap;

use super::draft::Scope;
use super::fields::Field;
use super::statics::Static;
use super::survey::Survey;
use crate::bits::Ranges;
use crate::network::topology::Port;
use crate::verify::logic::Bit;

const MAX_KEYS: usize = 4;

pub struct Key<'a> {
    pub field: &'a Field,
    pub scope: Scope,
    /// By switch, the entering values of the packets that leave by each port.
    pub ports: BTreeMap<usize, Vec<(Port, Ranges)>>,
    /// Whether no switch changes it, so that it need not travel.
    is_kept: bool,
    /// Tells its properties from those of the first key.
    suffix: String,
}

impl Key<'_> {
    pub fn name(&self, kind: &str) -> String {
        format!("{kind}{}", self.suffix)
    }

    /// The declaration that carries its entering value, if one is needed, and how that is read.
    pub fn carried(&self) -> (String, String) {
        let (Field { ty, .. }, word) = (self.field, self.field.word());
        match self.is_kept {
            true => (String::new(), self.field.read()),
            false => {
                (format!("{ty} first_{word} = {};", self.field.read()), format!("first_{word}"))
            }
        }
    }
}

pub fn find<'a>(survey: &'a Survey) -> Vec<Key<'a>> {
    let (logic, mut open, mut keys) = (survey.logic, Scope::ALL, Vec::<Key>::new());
    let mut fields = survey.deciding_fields(&Vec::from_iter(survey.by_port.values().copied()));
    // A stack that no table matches is a route that the packet has brought along.
    fields.retain(|it| !it.is_validity() && (it.is_matched || !it.path.contains('[')));
    while keys.len() < MAX_KEYS {
        let tried = fields.iter().filter_map(|field| {
            let is_valid = survey.validity(field)?;
            let scope = open.and(logic, &Scope::of(is_valid.entering[0], is_valid.read()));
            let ports = ports(survey, field, scope.when);
            Some((merit(survey, field, &ports), *field, is_valid, scope, ports))
        });
        let best = tried.filter(|it| it.0 > (0, false)).rev().max_by_key(|it| it.0);
        let Some((_, field, is_valid, scope, ports)) = best else { break };
        let undecided = undecided(&ports);
        let (mut when, mut condition) = (!is_valid.entering[0], format!("!{}", is_valid.read()));
        if let Some(test) = field.condition(&undecided).filter(|_| !undecided.is_empty()) {
            when = logic.or(when, field.within(logic, &undecided));
            condition = format!("{condition} || {test}");
        }
        open = open.and(logic, &Scope::of(when, condition));
        fields.retain(|it| it.path != field.path);
        let suffix = if keys.is_empty() {
            String::new()
        } else {
            format!("-{}", field.word().replace('_', "-"))
        };
        let scope = judged(survey, field, scope);
        let is_kept = survey.is_kept(field, |it| logic.and(it.when, scope.when));
        keys.push(Key {
            field,
            ports: self::ports(survey, field, scope.when),
            scope,
            is_kept,
            suffix,
        });
    }
    keys
}

fn ports(survey: &Survey, field: &Field, among: Bit) -> BTreeMap<usize, Vec<(Port, Ranges)>> {
    let (logic, mut all) = (survey.logic, BTreeMap::<_, Vec<_>>::new());
    for (&(switch, port), &when) in &survey.by_port {
        let values = logic.values(logic.and(when, among), &field.entering);
        all.entry(switch).or_default().extend((!values.is_empty()).then_some((port, values)));
    }
    all
}

/// How many links the field tells from another of their switch, and then whether a table uses it
/// to keep packets out. A TTL does neither: its sets of values lie one within another.
fn merit(
    survey: &Survey,
    field: &Field,
    ports: &BTreeMap<usize, Vec<(Port, Ranges)>>,
) -> (usize, bool) {
    let (mut told_apart, mut filters) = (0, false);
    for (&switch, sets) in ports {
        let roles = &survey.topology.switches[switch].roles;
        let sets = || sets.iter().filter(|it| roles.contains_key(&it.0)).map(|it| &it.1);
        let differ = |a: &Ranges, b: &Ranges| !a.without(b).is_empty() && !b.without(a).is_empty();
        told_apart += sets().filter(|one| sets().any(|other| differ(one, other))).count();
        filters |= sets().any(|it| !it.is_all(field.width()));
    }
    (told_apart, filters && field.is_matched)
}

/// The values with which packets leave some switch by more than one port.
fn undecided(ports: &BTreeMap<usize, Vec<(Port, Ranges)>>) -> Ranges {
    let mut several = Ranges::default();
    for sets in ports.values() {
        let mut seen = Ranges::default();
        for (_, set) in sets {
            (several, seen) = (several.union(&seen.intersection(set)), seen.union(set));
        }
    }
    several
}

/// Leaves out the values with which some packet goes where no property could follow it.
fn judged(survey: &Survey, field: &Field, scope: Scope) -> Scope {
    let logic = survey.logic;
    let lost = logic.and(scope.when, logic.or(survey.roleless, survey.scattered));
    let values = logic.values(lost, &field.entering).complement(field.width());
    if values.is_all(field.width()) {
        return scope;
    }
    let sets = survey.by_entrance(&vec![values.clone(); survey.senders.len()], Ranges::union);
    let name = format!("judged_{}", field.word());
    let (table, test) = Static::membership(name, field, "ingress_port", &sets, true);
    scope.and(
        logic,
        &Scope { statics: vec![table], ..Scope::of(field.within(logic, &values), test) },
    )
}

/// For the properties that need no key: all packets, unless only a key's stay out of loops and in sight.
pub fn widest_scope(survey: &Survey, keys: &[Key]) -> Scope {
    let scopes = || [Scope::ALL].into_iter().chain(keys.iter().map(|it| it.scope.clone()));
    let avoiding = |packets| scopes().find(|it| !survey.may(it.when, packets));
    let unruly = survey.logic.any([survey.roleless, survey.scattered, survey.walk.looping]);
    avoiding(unruly).or_else(|| avoiding(survey.roleless)).unwrap_or(Scope::ALL)
}
