//! What v1model's externs do to symbolic values.

use super::model::{Kept, METADATA, REQUESTS, Request, STANDARD, V1Model};
use crate::arch::hash::Hash;
use crate::arch::v1model::{Checksum, DROP_PORT, FieldList, Function, HashAlgorithm, Method};
use crate::network::entries::HashSite;
use crate::network::entries::UnreadKind;
use crate::p4::typed::{Argument, Callee, Expr, ExprKind, ExternId, Loc, Node, TableId};
use crate::verify::execute::{Externs, Leaf, Note, NotedCall, Place, Run, Value};
use crate::verify::hash::Algorithm;
use crate::verify::logic::{Bit, Word, known, number, resize};
use crate::verify::{Idle, Unknown, UnknownKind};

fn algorithm(run: &Run, expr: &Expr) -> Option<Algorithm> {
    if run.program.member_in(expr).is_some_and(|it| it.ends_with("_custom")) {
        run.meets_unread(UnreadKind::Hash, "");
    }
    match run.on.snapshot.crcs.get(&HashSite::of(expr)) {
        Some(&crc) => Some(Algorithm { hash: Hash::Crc(crc), wanted: crc.width }),
        None => HashAlgorithm::named(run.program.member_in(expr)?).map(Algorithm::from),
    }
}

impl Externs for V1Model<'_> {
    fn call(
        &self,
        run: &mut Run,
        object: Option<ExternId>,
        name: &str,
        call: (&[Argument], &Expr),
    ) -> Option<Value> {
        let (arguments, loc) = (Vec::from_iter(call.0.iter().map(|it| &it.value)), call.1.loc);
        match object {
            Some(object) => {
                method(run, object, Method::decode(run.program.kind_of(object), name, &arguments)?)
            }
            None => self.function(run, Function::decode(name, &arguments)?, loc),
        }?;
        Some(self.code.zero(call.1.ty))
    }

    /// BMv2 writes a direct meter's colour on every hit, whatever the action.
    fn looked_up(&self, run: &mut Run, table: TableId, hit: Bit) {
        let program = self.code.program;
        let Some(meter) = program[table].extern_property("meters") else { return };
        let mut target = None;
        for action in &program[table].actions {
            program[action.action].body.visit(&mut |node| {
                if let Node::Expr(Expr { kind: ExprKind::Call(call), .. }) = node
                    && let Callee::Method { receiver, .. } = &call.callee
                    && matches!(receiver.kind, ExprKind::Extern(read) if read == meter)
                {
                    target = target.or(call.arguments.first());
                }
            });
        }
        if let Some(target) = target {
            let (place, colour) = (run.place(&target.value), run.colour(meter));
            run.store_if(hit, &place, &colour);
        }
    }

    fn select(&self, run: &mut Run, table: TableId, data: &[Leaf], count: usize) -> Word {
        let (program, data) = (self.code.program, run.pack(data, Bit::TRUE));
        let selector = program[table].implementation().and_then(|it| program[it].arguments.first());
        match selector.and_then(|first| algorithm(run, first)) {
            Some(algorithm) => {
                run.on.symbolic.hash(algorithm, data, Some(number(count as u64, 32)))
            }
            None => Word::new(),
        }
    }
}

/// An index, and whether the object has such a cell.
fn index_into(run: &mut Run, object: ExternId, index: &Expr) -> Option<(Word, Bit)> {
    let size = known(&run.word(run.program[object].arguments.first()?))? as u64;
    let (loc, index) = (index.loc, run.count(index));
    let is_within = run.logic.is_below(&index, size);
    if run.on.notes_details {
        run.note_if(!is_within, Note::IndexOutOfRange { loc, index: index.clone(), size });
    }
    Some((index, is_within))
}

fn method(run: &mut Run, object: ExternId, method: Method<&Expr>) -> Option<()> {
    match method {
        Method::ReadRegister { to, index } => {
            let (to, (index, is_within)) = (run.place(to), index_into(run, object, index)?);
            let start = run.loaded_cell(object, &index, number(0u8, run.load(&to).bits().len()));
            let value = run.read_cell(object, &index, start);
            run.store_if(is_within, &to, &value);
            run.note(Note::Cell { register: object, index, value });
        }
        Method::WriteRegister { index, value } => {
            let ((index, _), value) = (index_into(run, object, index)?, run.word(value));
            run.access(Bit::TRUE, object, &index, &value, None);
            run.note(Note::Cell { register: object, index, value });
        }
        Method::Count { index } => drop(index_into(run, object, index)?),
        Method::CountDirect => {}
        Method::ExecuteMeter { index, to } => {
            let ((index, is_within), to) = (index_into(run, object, index)?, run.place(to));
            run.note_if(is_within, Note::Metered { meter: object, index });
            let colour = run.colour(object);
            run.store_if(is_within, &to, &colour);
        }
        Method::ReadDirectMeter { to } => {
            let hit = run.notes().iter().rev().find_map(|(_, note)| match note {
                Note::Applied(it)
                    if run.program[it.table].extern_property("meters") == Some(object) =>
                {
                    Some(it.hit)
                }
                _ => None,
            });
            let (to, colour) = (run.place(to), run.colour(object));
            run.store_if(hit.unwrap_or(Bit::TRUE), &to, &colour);
        }
    }
    Some(())
}

impl V1Model<'_> {
    fn function(&self, run: &mut Run, function: Function<&Expr>, loc: Loc) -> Option<()> {
        let (logic, symbolic) = (run.logic, run.on.symbolic);
        match function {
            Function::MarkToDrop { standard } => {
                let standard =
                    standard.map_or(Place::at(STANDARD, self.standard), |it| run.place(it));
                for (name, value) in [("egress_spec", DROP_PORT), ("mcast_grp", 0)] {
                    let at = self.position(standard.ty, name)?;
                    let field = run.part(standard.clone(), at, self.code.parts(standard.ty)[at]);
                    run.store(&field, &number(value, 16));
                }
                run.note(Note::Called { call: NotedCall::MarkToDrop, loc });
            }
            Function::Hash { to, algorithm: chosen, base, data, max } => {
                let (to, base, mut leaves) = (run.place(to), run.word(base), Vec::new());
                run.leaves(data, &mut leaves);
                // p4c copies the fields out first, so those of an invalid header count too.
                let data = leaves.iter().flat_map(|leaf| run.on_wire(&leaf.value)).collect();
                let max = resize(&run.word(max), 64, false);
                let hash = symbolic.hash(algorithm(run, chosen)?, data, Some(max));
                run.store(&to, &logic.sum(&resize(&hash, 64, false), &resize(&base, 64, false)));
            }
            Function::VerifyChecksum(given) => {
                let (holds, field, sum) = checksum(run, given)?;
                let [found, sum] =
                    [run.load(&field).bits(), &sum].map(|word| resize(word, 64, false));
                let fails =
                    logic.all([holds, run.lies_in_valid(&field), !logic.equal(&found, &sum)]);
                let failed = logic.or(Request::ChecksumFailed.get(run.memory())[0], fails);
                Request::ChecksumFailed.set(run, &[failed]);
            }
            Function::UpdateChecksum(given) => {
                let (holds, field, sum) = checksum(run, given)?;
                run.store_if(holds, &field, &sum);
            }
            Function::Random { to, low, high } => {
                let (to, low, high) = (run.place(to), run.word(low), run.word(high));
                let raw = run.fresh("random", low.len(), Idle::Value(low.clone()), loc);
                let is_outside =
                    logic.or(logic.less(&raw, &low, false), logic.less(&high, &raw, false));
                run.store_if(
                    !logic.less(&high, &low, false),
                    &to,
                    &logic.choose(is_outside, &low, &raw),
                );
            }
            Function::Clone { session, kept } => {
                let session = run.word(session);
                Request::Session.set(run, &session);
                self.request(run, Request::Clone, kept)?;
            }
            Function::Resubmit { kept } => self.request(run, Request::Resubmit, kept)?,
            Function::Recirculate { kept } => self.request(run, Request::Recirculate, kept)?,
            Function::Truncate { length } => {
                let (new, old) =
                    (resize(&run.word(length), 32, false), Request::Truncate.get(run.memory()));
                Request::Truncate
                    .set(run, &logic.choose(logic.less(&new, &old, false), &new, &old));
            }
            Function::Assert { check } => require(run, check, NotedCall::FailedAssert, loc),
            Function::Assume { check } => require(run, check, NotedCall::FailedAssume, loc),
            Function::Digest { receiver, data } => {
                run.value(receiver);
                run.digest(data);
            }
            Function::Log { text, data } => {
                [text].into_iter().chain(data).for_each(|it| drop(run.value(it)))
            }
        }
        Some(())
    }

    fn request(&self, run: &mut Run, request: Request, list: FieldList<&Expr>) -> Option<()> {
        let mut kept: Vec<Kept> = Vec::new();
        match list {
            FieldList::Index(index) => {
                let fields =
                    self.field_list(self.pipeline.metadata, &[], known(&run.word(index))? as u8);
                kept.extend(fields.into_iter().map(|steps| (METADATA, steps)));
            }
            FieldList::Fields(fields) => {
                let mut rest = fields.to_vec();
                while let Some(item) = rest.pop() {
                    match &item.kind {
                        ExprKind::Aggregate(parts) => rest.extend(parts),
                        _ => kept.extend(
                            Some(run.place(item))
                                .filter(|it| it.slot < REQUESTS)
                                .map(|it| (it.slot, it.steps)),
                        ),
                    }
                }
            }
        }
        let (number_of_list, _) = self.field_lists.borrow_mut().insert_full(kept);
        request.set(run, &number(number_of_list as u64 + 1, 16));
        Some(())
    }
}

/// Ends the run of the packets for which `check` is false.
fn require(run: &mut Run, check: &Expr, call: NotedCall, loc: Loc) {
    let holds = run.truth(check);
    run.cases(&[holds, !holds], &mut |run, side| {
        if side == 1 {
            run.note(Note::Called { call, loc });
            Request::Failed.set(run, &[Bit::TRUE]);
            run.finish();
        }
    });
}

/// Whether the condition holds, the checksum's field, and the sum that belongs there.
fn checksum(run: &mut Run, given: Checksum<&Expr>) -> Option<(Bit, Place, Word)> {
    let Checksum { condition, data, field, algorithm: chosen, with_payload } = given;
    let algorithm = algorithm(run, chosen)?;
    let (symbolic, holds) = (run.on.symbolic, run.truth(condition));
    let field = run.place(field);
    let sum = run.assuming(holds, |run| {
        let mut leaves = Vec::new();
        run.leaves(data, &mut leaves);
        let argument = if run.is_dead() { Word::new() } else { run.pack(&leaves, holds) };
        if !with_payload {
            return match symbolic.defers_checksums {
                true => symbolic.hash(algorithm, argument, None),
                false => symbolic.circuit(algorithm, argument),
            };
        }
        let unknown = Unknown::reading("a checksum of the payload", algorithm.width(), run.epoch);
        symbolic.unknown(Unknown { kind: UnknownKind::Hash, argument, idle: Idle::Any, ..unknown })
    });
    Some((holds, field, sum))
}
