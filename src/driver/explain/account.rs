//! What decided a packet's way at each hop, and which of those decisions is likeliest to be wrong.

use serde::Serialize;

use super::changes::changes;
use super::choices::{Passing, Trials};
use super::replay::{Replayer, Run};
use crate::driver::run::Decision;
use crate::network::topology::{Endpoint, MAX_PORT, Port};
use crate::report::Kind;
use crate::source::{Context, Reported};

#[derive(Default, Serialize)]
pub struct Account {
    pub hops: Vec<Hop>,
    /// The likeliest first.
    pub culprits: Vec<Culprit>,
    /// Whether there were more alternatives to the decisions than were tried.
    pub culprits_are_partial: bool,
    /// The hosts that should get the packet, if some run without the violation shows that.
    #[serde(skip)]
    pub(super) expected: Option<Vec<String>>,
    #[serde(skip)]
    pub(super) replayed: Fate,
}

/// All that became of a packet and its copies.
#[derive(Default)]
pub(super) struct Fate {
    /// The switch, the effect and the property of each statement that fired.
    pub alerts: Vec<(String, Kind, Option<String>)>,
    pub delivered: Vec<String>,
}

#[derive(Serialize)]
pub struct Hop {
    pub switch: String,
    pub ingress_port: Port,
    /// Absent for a packet that was given none.
    pub egress_port: Option<Port>,
    pub decisions: Vec<Decision>,
}

#[derive(Serialize)]
pub struct Culprit {
    pub switch: String,
    /// Its hop's position, from 0.
    pub hop: usize,
    #[serde(flatten)]
    pub decision: Decision,
    /// Whether it differs from the earlier snapshot.
    pub changed: bool,
    /// What the packet would have met there in the earlier snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was: Option<Decision>,
    /// Another action or value, with which the packet passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passing: Option<Passing>,
}

/// A packet, its run, and the visit at which it was caught.
#[derive(Clone, Copy)]
pub struct Caught<'a> {
    pub from: Endpoint,
    pub frame: &'a [u8],
    pub run: &'a Run,
    pub visit: usize,
}

impl Replayer<'_> {
    /// The account of a packet up to its first report at `switch` or, with none, until it loops.
    pub fn account_of(
        &mut self,
        cx: &mut Context,
        from: Endpoint,
        frame: &[u8],
        switch: Option<usize>,
    ) -> Result<Account, Reported> {
        let run = &self.trace(cx, from, frame)?;
        let mut reporting = run.reports.iter().map(|it| it.0);
        match reporting.find(|&at| Some(run.visits[at].switch) == switch).or(run.looped) {
            Some(visit) => self.account(cx, Caught { from, frame, run, visit }, None),
            None => Ok(Account::default()),
        }
    }

    /// The hops of a packet up to a failed link, if it comes to one.
    pub fn account_of_loss(
        &mut self,
        cx: &mut Context,
        from: Endpoint,
        frame: &[u8],
    ) -> Result<Option<Account>, Reported> {
        let run = self.trace(cx, from, frame)?;
        Ok(run.lost.map(|visit| Account { hops: self.hops(&run, visit), ..Account::default() }))
    }

    fn hops(&self, run: &Run, last: usize) -> Vec<Hop> {
        Vec::from_iter(run.route(last).iter().map(|visit| Hop {
            switch: self.topology().switches[visit.switch].name.clone(),
            ingress_port: visit.ingress_port,
            egress_port: visit.egress_port,
            decisions: visit.decisions.clone(),
        }))
    }

    pub(super) fn account(
        &mut self,
        cx: &mut Context,
        caught: Caught,
        before: Option<&mut Replayer>,
    ) -> Result<Account, Reported> {
        let mut hops = self.hops(caught.run, caught.visit);
        // The last visit is that of the report, which leaves by another port than the packet.
        let report = caught.run.reports.iter().find(|it| it.0 == caught.visit);
        if let (Some(last), Some((_, report))) = (hops.last_mut(), report) {
            last.egress_port = Some(report.egress_port).filter(|&port| port <= MAX_PORT);
        }
        let changed = before.map(|before| changes(cx, self, before, caught)).transpose()?;
        let replayed = self.fate(caught.run);
        let mut trials = Trials::new(self, caught);
        let mut culprits = Vec::new();
        for change in changed.into_iter().flatten() {
            let Hop { switch, .. } = &hops[change.hop];
            let undone = change.undoing.iter().cloned().collect();
            culprits.push(Culprit {
                switch: switch.clone(),
                hop: change.hop,
                passing: trials.best(cx, change.hop, &change.decision, undone, true)?,
                decision: change.decision,
                changed: true,
                was: change.was,
            });
        }
        // Registers that count differ between any two snapshots.
        culprits.sort_by_key(|it| (it.passing.is_none(), it.decision.is_register()));
        for open in trials.open_choices(cx, &hops)? {
            let same = |it: &Culprit| it.switch == open.switch && it.decision == open.decision;
            match culprits.iter_mut().find(|it| same(it)) {
                Some(known) => known.passing = known.passing.take().or(open.passing),
                None => culprits.push(open),
            }
        }
        let expected = culprits.iter().find_map(|it| Some(it.passing.as_ref()?.delivered.clone()));
        Ok(Account { hops, culprits, culprits_are_partial: trials.is_partial, expected, replayed })
    }

    fn fate(&self, run: &Run) -> Fate {
        let (topology, enforcement) = (self.topology(), &self.deployment.enforcement());
        let alerts = run.reports.iter().flat_map(|(at, report)| {
            let switch = &topology.switches[run.visits[*at].switch].name;
            let fired = report.fired.iter();
            fired.map(|it| (switch.clone(), enforcement.effect(report, it), it.property.clone()))
        });
        let delivered = run.deliveries.iter().map(|it| topology.hosts[it.1].name.clone());
        Fate { alerts: alerts.collect(), delivered: delivered.collect() }
    }
}
