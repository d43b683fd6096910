//! `--rollout` and its key: what each property does when it fires.

use crate::backend::Rollout;
use crate::monitor::Monitor;
use crate::network::document::{Checked, Node};
use crate::source::{Diagnostic, Span};

const ROLLOUTS: &[(&str, Rollout)] =
    &[("off", Rollout::Off), ("monitor", Rollout::Monitor), ("enforce", Rollout::Enforce)];

#[derive(Debug, Clone)]
pub struct Rule {
    /// Absent in a rule for all properties.
    property: Option<String>,
    rollout: Rollout,
    written_at: Option<Span>,
}

impl Rule {
    /// `monitor`, or `slicing=monitor`.
    pub fn parse(text: &str) -> Result<Rule, &'static str> {
        let (property, word) = match text.rsplit_once('=') {
            Some((property, word)) => (Some(property.trim().to_owned()), word),
            None => (None, text),
        };
        let known = ROLLOUTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
        let &(_, rollout) = known.ok_or("expected `off`, `monitor` or `enforce`")?;
        Ok(Rule { property, rollout, written_at: None })
    }

    pub fn is_flag(&self) -> bool {
        self.written_at.is_none()
    }

    /// One word for all properties, or a table with a word for each.
    pub fn read(node: &Node) -> Checked<Vec<Rule>> {
        let Ok(members) = node.members() else {
            let rollout = node.choice(ROLLOUTS)?;
            return Ok(vec![Rule { property: None, rollout, written_at: Some(node.span) }]);
        };
        let rules = members.iter().map(|member| {
            Ok(Rule {
                property: Some(member.key.clone()),
                rollout: member.node.choice(ROLLOUTS)?,
                written_at: Some(member.key_span),
            })
        });
        rules.collect()
    }
}

/// What the rules say of properties that have no names yet.
pub fn for_all(rules: &[Rule]) -> Checked<Option<Rollout>> {
    match rules.iter().find_map(|it| it.property.as_ref()) {
        Some(name) => Err(Diagnostic::error(format!("there is no property `{name}` to roll out"))
            .hint("give one word for all the properties")),
        None => Ok(rules.last().map(|it| it.rollout)),
    }
}

pub fn name(rollout: Rollout) -> &'static str {
    ROLLOUTS.iter().find(|(_, it)| *it == rollout).map_or("", |(name, _)| name)
}

/// What the rules say of each property. A flag beats the file, and a name beats a word for all.
///
/// The file may name properties that this run leaves out, unless the run has all of the file's.
pub fn resolve(
    rules: &[Rule],
    monitors: &[Monitor],
    has_all_properties: bool,
) -> Checked<Vec<Option<Rollout>>> {
    let names = || monitors.iter().map(|monitor| &monitor.name);
    for rule in rules.iter().filter(|rule| has_all_properties || rule.written_at.is_none()) {
        if let Some(unknown) = rule.property.as_ref().filter(|it| names().all(|name| name != *it)) {
            let error = Diagnostic::error(format!("there is no property `{unknown}` to roll out"));
            let error = rule.written_at.into_iter().fold(error, |error, span| error.at(span, ""));
            return Err(error.suggest(unknown, names()));
        }
    }
    let chosen = names().map(|name| {
        let applying = rules.iter().filter(|it| it.property.as_ref().is_none_or(|it| it == name));
        let strongest = applying.max_by_key(|it| (it.written_at.is_none(), it.property.is_some()));
        strongest.map(|rule| rule.rollout)
    });
    Ok(chosen.collect())
}
