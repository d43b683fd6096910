//! What egress leaves in the headers of a frame, and in those of its report.

use serde_json::{Value, json};

use super::Hop;
use super::findings::{Finding, Part};
use super::judge::{Judgement, value_of};
use super::map::{Holder, Mapped, Mapper, Piece, Place, Write, slice};
use super::signals::Translated;
use super::words::Words;
use crate::backend::names::Names;
use crate::place::term::{Node, Term, Terms};

pub struct Stores {
    /// For each header, its fields.
    headers: Vec<Vec<Piece>>,
    /// For each finding; none where its statement cannot fire here.
    findings: Vec<Option<Term>>,
}

impl Stores {
    pub fn new(
        terms: &mut Terms,
        hop: &Hop,
        (translated, judgement): (&Translated, &Judgement),
        outs: &[Words],
        findings: &[Finding],
    ) -> Stores {
        let (yes, no) = (terms.flag(true), terms.flag(false));
        let nexts = translated.machine.nexts();
        let telemetry = translated.fields.iter().enumerate().map(|(at, &old)| {
            // The padding arrived as it should leave, or the packet is not judged.
            let (changes, value) =
                nexts.get(at).map_or((no, None), |&next| split(terms, next, old));
            let bits = terms.width(old);
            Piece { changes, value: terms.cast(value.unwrap_or(old), bits), old }
        });
        let mut telemetry = Vec::from_iter(telemetry).into_iter();
        let (carried, handed) = outs.split_at(if hop.is_bridge() { outs.len() } else { 1 });
        let headers = carried.iter().map(|it| telemetry.by_ref().take(it.fields.len()).collect());
        let mut headers: Vec<Vec<Piece>> = headers.collect();
        let is_tagged_too = hop.usual_start().is_some();
        headers.extend(is_tagged_too.then(|| headers[0].clone()));
        headers.extend(handed.first().filter(|_| !is_tagged_too).map(|out| {
            let fields = out.fields.iter().enumerate().map(|(at, &bits)| {
                let value = match translated.handed.get(at) {
                    Some(&value) => terms.or_zero(judgement.is_traced, value),
                    None => terms.constant(out.stamp.padding.into(), bits),
                };
                Piece { changes: yes, value: terms.cast(value, bits), old: terms.constant(0, bits) }
            });
            fields.collect()
        }));
        let findings = findings.iter().map(|finding| match finding {
            Finding::Flags(flags) => {
                Some(judgement.byte(terms, flags, |it| value_of(it, hop, translated)))
            }
            Finding::Value(part) => value_of(part, hop, translated),
        });
        Stores { headers, findings: findings.collect() }
    }

    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let pieces =
            self.headers.iter_mut().flatten().flat_map(|it| [&mut it.changes, &mut it.value]);
        pieces.chain(self.findings.iter_mut().flatten())
    }

    /// Returns the fields of the mirror's header.
    pub fn write(
        &self,
        mapper: &mut Mapper,
        hop: &Hop,
        outs: &[Words],
        findings: &[Finding],
    ) -> Mapped<Vec<Value>> {
        let mut names = mapper.names.clone();
        let mut fields = vec![Value::Null; findings.len()];
        // A table reads what earlier ones have computed, so the flags come first.
        let mut order: Vec<usize> = (0..findings.len()).collect();
        order.sort_by_key(|&at| !matches!(findings[at], Finding::Flags(_)));
        let mut writes = Vec::new();
        for at in order {
            let (subject, bits) = (subject(&findings[at]), findings[at].bits());
            mapper.begin(&subject);
            let value = match self.findings[at].filter(|&term| !mapper.terms.is(term, 0)) {
                None => "0".to_owned(),
                Some(term)
                    if mapper.is_at_hand(term) || matches!(findings[at], Finding::Flags(_)) =>
                {
                    mapper.whole(term, bits)?.text
                }
                Some(term) => {
                    let (target, value) = (
                        mapper.variable(&format!("shown_{subject}"), bits),
                        mapper.terms.cast(term, bits),
                    );
                    let text = target.text.clone();
                    writes.push(Write {
                        target,
                        pieces: vec![Piece { changes: mapper.terms.flag(true), value, old: value }],
                    });
                    text
                }
            };
            fields[at] = json!({ "name": names.unique(&format!("shown_{subject}")), "bits": bits, "value": value });
        }
        mapper.begin("next");
        let headers = self.headers.iter().zip(outs).zip(hop.outs());
        let words = headers
            .flat_map(|((fields, out), header)| words(mapper.terms, fields, out, header, &names));
        let words: Vec<Write> = words.collect();
        mapper.write(words)?;
        mapper.begin("report");
        mapper.write(writes)?;
        Ok(fields)
    }
}

fn subject(finding: &Finding) -> String {
    match finding {
        Finding::Flags(_) => "flags".to_owned(),
        Finding::Value(Part { shown, .. }) => {
            let (_, label) = &shown[0];
            let words =
                label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            words.take(4).collect::<Vec<_>>().join("_")
        }
    }
}

/// When `next` differs from `old`, as its outermost conditional tells, and what it is then.
fn split(terms: &mut Terms, next: Term, old: Term) -> (Term, Option<Term>) {
    if terms.unwidened(next) == terms.unwidened(old) {
        return (terms.flag(false), None);
    }
    let Node::If(condition, a, b) = *terms.node(next) else {
        return (terms.flag(true), Some(next));
    };
    let is_old = |terms: &Terms, arm| terms.unwidened(arm) == terms.unwidened(old);
    match (is_old(terms, a), is_old(terms, b)) {
        (true, _) => (terms.not(condition), Some(b)),
        (_, true) => (condition, Some(a)),
        _ => (terms.flag(true), Some(next)),
    }
}

/// The fields of a header, cut at its words' ends.
fn words(
    terms: &mut Terms,
    fields: &[Piece],
    out: &Words,
    header: &str,
    names: &Names,
) -> Vec<Write> {
    let words = out.words.iter().zip(out.overlaps()).map(|((name, bits), parts)| {
        let text = format!("{}.{name}", names.fixed(&format!("tpc_meta.tpc_out.{header}")));
        let pieces = parts.into_iter().map(|(field, low, width)| {
            let Piece { changes, value, old } = fields[field];
            Piece {
                changes,
                value: slice(terms, value, low, width),
                old: slice(terms, old, low, width),
            }
        });
        Write { target: Place::new(text, *bits, Holder::Whole), pieces: pieces.collect() }
    });
    words.collect()
}
