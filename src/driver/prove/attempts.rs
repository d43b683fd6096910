//! The walks that a network's proof takes.
//!
//! One is nearly always enough. But where hosts choose their own routes, the ways to loop multiply with
//! each link. Violations are then sought among short frames, which have room for few choices, and what
//! holds is shown by induction.

use std::cell::OnceCell;

use super::advice::Unfinished;
use super::claims::{LOOP, Proof};
use super::report::{Claim, Longest};
use super::witness::{WitnessChecker, is_file_of};
use crate::backend::Manifest;
use crate::driver::proof::{Answer, ProofOptions, Subject, why_stopped};
use crate::driver::symbolic::Switches;
use crate::source::{Context, Reported};
use crate::verify::execute::Cut;
use crate::verify::logic::Bit;
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::walk::Sender;

/// In bytes.
const SHORT_FRAMES: [usize; 7] = [32, 64, 80, 96, 128, 192, 256];

type Files = Vec<(String, Vec<u8>)>;

pub(super) struct Attempts<'a> {
    subject: &'a Subject,
    manifest: Option<&'a Manifest>,
    options: &'a ProofOptions,
    switches: &'a Switches<'a>,
    properties: &'a [Property<'a>],
    /// By property, whether induction shows that it never fires.
    induced: Vec<OnceCell<bool>>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    most_bytes: Option<usize>,
    abandons_loops: bool,
    keeps_questions: bool,
}

pub(super) struct Findings {
    pub properties: Vec<Claim>,
    pub loops: Claim,
    pub longest_path: Option<Longest>,
    pub unfinished: Option<Unfinished>,
    /// Of the witnesses.
    pub files: Files,
    /// As SMT-LIB, or else why there are none.
    pub questions: Option<Result<Files, String>>,
    is_abandoned: bool,
}

impl Findings {
    fn is_settled(&self) -> bool {
        self.properties.iter().chain([&self.loops]).all(|it| it.answer != Answer::Unknown)
    }

    /// With the claims that an earlier walk has settled, and their witnesses.
    fn after(mut self, earlier: Findings) -> Findings {
        let named = earlier.properties.into_iter().map(|it| (it.name.clone(), it));
        let claims = self.properties.iter_mut().chain([&mut self.loops]);
        for (claim, (name, old)) in claims.zip(named.chain([(LOOP.to_owned(), earlier.loops)])) {
            if old.answer != Answer::Unknown && old.violations.len() >= claim.violations.len() {
                *claim = old;
                self.files.retain(|it| !is_file_of(&name, &it.0));
                self.files
                    .extend(earlier.files.iter().filter(|it| is_file_of(&name, &it.0)).cloned());
            }
        }
        self
    }
}

impl<'a> Attempts<'a> {
    pub fn new(
        subject: &'a Subject,
        manifest: Option<&'a Manifest>,
        options: &'a ProofOptions,
        switches: &'a Switches<'a>,
        properties: &'a [Property<'a>],
    ) -> Self {
        let induced = vec![OnceCell::new(); properties.len()];
        Attempts { subject, manifest, options, switches, properties, induced }
    }

    /// One walk, however long it takes.
    pub fn with_questions(&self, cx: &mut Context) -> Result<Findings, Reported> {
        self.attempt(cx, Scope { keeps_questions: true, ..Scope::default() })
    }

    pub fn settle(&self, cx: &mut Context) -> Result<Findings, Reported> {
        let quick = Scope { abandons_loops: true, ..Scope::default() };
        let mut found = self.attempt(cx, quick)?;
        if !found.is_abandoned {
            return Ok(found);
        }
        // The later walks would only repeat this one's warnings.
        let (warnings, first) = (cx.diagnostics.len(), found.unfinished.take());
        for bytes in SHORT_FRAMES {
            if found.is_settled() {
                break;
            }
            found = self.attempt(cx, Scope { most_bytes: Some(bytes), ..quick })?.after(found);
            if found.is_abandoned {
                break;
            }
        }
        if found.is_settled() {
            found.unfinished = None;
        } else {
            found = self.attempt(cx, Scope::default())?.after(found);
            let furthest = |last| {
                first.into_iter().chain([last]).max_by_key(|it: &Unfinished| it.switches_followed)
            };
            found.unfinished = found.unfinished.and_then(furthest);
        }
        cx.diagnostics.truncate(warnings);
        Ok(found)
    }

    fn attempt(&self, cx: &mut Context, scope: Scope) -> Result<Findings, Reported> {
        let Attempts { subject, manifest, properties, .. } = *self;
        let (net, symbolic) = (&self.switches.net(), &self.options.symbolic());
        let (logic, sender) = (&symbolic.logic, &Sender::any_host_or_cpu(symbolic, net));
        let is_long = scope.most_bytes.map_or(Bit::FALSE, |it| symbolic.has_bytes(it + 1));
        let traffic = subject.traffic(cx, symbolic, net, sender)?.into_iter();
        let (from_cpus, sent): (Vec<_>, Vec<_>) = traffic
            .map(|(source, when)| (source, logic.and(when, !is_long)))
            .partition(|it| it.0.is_cpu());

        let mut judge = SymbolicChecker::new(symbolic, net, properties, self.max_hops());
        judge.abandons_loops = scope.abandons_loops;
        let path_state = judge.path_state();
        let mut walk = net.walk(symbolic, &sent, (&mut judge, path_state), subject.loop_links());
        if let Some(bytes) = scope.most_bytes {
            let reason = format!("only frames of up to {bytes} bytes were followed");
            walk.cuts.push(Cut { when: is_long, reason, span: None });
        }
        judge.overflow_in_loops(&walk.visits, walk.looping);
        judge.mark_unfinished_unknown(&walk.endings);
        // After an abandoned walk these would only take as long, to find a loop that is known.
        let from_cpus = if walk.is_abandoned { &[][..] } else { &from_cpus[..] };
        let mut proof = Proof {
            subject,
            manifest,
            symbolic,
            net,
            properties,
            sender,
            sent: &sent,
            judge: &judge,
            walk: &walk,
            controlled: &net.walk(symbolic, from_cpus, (&mut (), ()), 0),
            any_sent: logic.any(sent.iter().chain(from_cpus).map(|it| it.1)),
            witness_checker: WitnessChecker::new(subject),
            questions: Vec::new(),
        };
        let assumptions = &subject.properties(cx, &subject.assumptions)?;
        let claims = (0..properties.len()).map(|at| {
            proof.property(cx, at, &|| {
                *self.induced[at].get_or_init(|| self.never_fires(at, assumptions))
            })
        });
        Ok(Findings {
            properties: claims.collect::<Result<_, _>>()?,
            loops: proof.loops(cx)?,
            longest_path: proof.longest(),
            unfinished: proof.unfinished(),
            questions: scope.keeps_questions.then(|| proof.scripts()),
            files: proof.witness_checker.files,
            is_abandoned: walk.is_abandoned,
        })
    }

    fn max_hops(&self) -> u32 {
        self.manifest.map_or(self.subject.max_hops, |it| it.max_hops)
    }

    fn never_fires(&self, property: usize, assumptions: &[Property]) -> bool {
        let (net, symbolic) = (&self.switches.net(), &self.options.for_induction());
        let sender = &Sender::any_host(symbolic, net);
        let sent = self.subject.admitted(symbolic, net, sender, assumptions);
        let alone = &self.properties[property..=property];
        SymbolicChecker::new(symbolic, net, alone, self.max_hops()).never_fires(&sent)
    }
}

impl Proof<'_> {
    fn scripts(&self) -> Result<Files, String> {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        if logic.is_stopped() {
            return Err(why_stopped(symbolic));
        }
        let ruled_out = ("paths-ruled-out".to_owned(), logic.ruled_out());
        let scripts = self.questions.iter().chain([&ruled_out]).map(|(name, bit)| {
            (format!("{name}.smt2"), logic.smtlib(symbolic.pinned(*bit, false)).into_bytes())
        });
        Ok(scripts.collect())
    }
}
