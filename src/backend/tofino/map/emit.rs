//! Adding a table, or a bare action, to the code.

use rustc_hash::FxHashMap;

use super::{Action, Decision, Mapper, Place, Step, number};

impl Mapper<'_> {
    /// What to call the table or action that writes `target`.
    pub(super) fn subject(&self, target: &Place) -> String {
        let field = target.text.rsplit('.').next().unwrap_or_default();
        let name = field.split('[').next().unwrap_or_default();
        name.strip_prefix(&self.names.fixed("tpc_")).unwrap_or(name).to_owned()
    }

    pub(super) fn assign(&mut self, target: &Place, value: &str, step: Step, ready: u32) -> u32 {
        let subject = self.subject(target);
        self.branch(&subject, &Decision { ready, ..Decision::default() }, step, |_| {
            (format!("set_{subject}"), vec![format!("{} = {value};", target.text)])
        })
    }

    /// A table whose rows hold the value.
    pub(super) fn set(&mut self, target: &Place, decision: &Decision) -> u32 {
        let (subject, value) = (self.subject(target), self.names.fixed("tpc_value"));
        let name = self.names.unique(&format!("set_{subject}"));
        let actions = vec![Action {
            name: name.clone(),
            parameters: format!("bit<{}> {value}", target.width),
            body: vec![format!("{} = {value};", target.text)],
        }];
        let step = Step { actions, only_sets: Some(target.text.clone()), ..Step::default() };
        self.add(&subject, decision, step, |value| format!("{name}({})", number(value)))
    }

    /// A table with an action for each value; `action` gives its name and statements.
    pub fn branch(
        &mut self,
        subject: &str,
        decision: &Decision,
        mut step: Step,
        action: impl Fn(u128) -> (String, Vec<String>),
    ) -> u32 {
        let mut calls = FxHashMap::default();
        for value in decision.values() {
            let (wanted, body) = action(value);
            let name = self.names.unique(&wanted);
            calls.insert(value, format!("{name}()"));
            step.actions.push(Action { name, parameters: String::new(), body });
        }
        self.add(subject, decision, step, |value| calls[&value].clone())
    }

    /// Completes `step`, whose actions `call` names, and applies it.
    pub fn add(
        &mut self,
        subject: &str,
        decision: &Decision,
        mut step: Step,
        call: impl Fn(u128) -> String,
    ) -> u32 {
        let rows = decision.rows.iter();
        step.rows = rows.map(|(pattern, value)| format!("{pattern}: {};", call(*value))).collect();
        (step.keys, step.otherwise) = (decision.keys.clone(), call(decision.otherwise));
        if step.needs.hash_units > 0 && !step.keys.is_empty() {
            // A default action cannot use a hash unit.
            let any = vec!["_"; step.keys.len()].join(", ");
            step.rows.push(format!("({any}): {};", std::mem::take(&mut step.otherwise)));
        }
        step.needs.ternary_bytes = decision.key_bits.div_ceil(8);
        self.code.applied.push(if step.keys.is_empty() {
            format!("{};", step.otherwise)
        } else {
            step.name = self.names.unique(&format!("find_{subject}"));
            format!("{}.apply();", step.name)
        });
        let ready = self.code.stages.place(decision.ready, step.needs);
        self.code.steps.push(Step { ready, ..step });
        ready
    }
}
