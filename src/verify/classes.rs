//! Growing one packet into a class that people can read: some hosts, and a range for each field.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::execute::Note;
use super::logic::{Answer, Bit, Solution, Word, known, number};
use super::switch::{HEADERS, PORT_BITS};
use super::walk::{Net, Sender};
use super::{SymbolicInputs, UnknownKind};
use crate::bits::mask;

pub struct Class {
    pub packets: Bit,
    /// Values of the sender's choice.
    pub senders: Vec<usize>,
    /// Such as `hdr.ipv4.dst in 10.0.2.0/24`. A field that has none may be anything.
    pub conditions: Vec<String>,
}

struct Field {
    name: String,
    word: Word,
}

/// The fields that the first switch parses from a solution's packet, and the bytes that it does not.
fn fields(
    symbolic: &SymbolicInputs,
    net: &Net,
    sender: &Sender,
    solution: &Solution,
) -> Vec<Field> {
    let logic = &symbolic.logic;
    let (mut fields, mut end) = (Vec::new(), 0);
    let mut add = |name: String, offset: usize, width: usize| {
        for (at, start) in (0..width).step_by(128).enumerate() {
            let name = if at == 0 { name.clone() } else { format!("{name} from bit {start}") };
            fields.push(Field {
                name,
                word: symbolic.field(offset + start, (width - start).min(128)),
            });
        }
    };
    let (host, link) = sender.chosen(symbolic, solution);
    let source = link.or_else(|| net.sources().into_iter().find(|it| it.host == host));
    let entrance = source.and_then(|it| net.entrance(it));
    if let Some((at, port)) = entrance
        && let (Some(switch), Some((model, _))) = (net.switch(symbolic, at), net.switches[at])
    {
        let paths = switch.parse(&Net::first_arrival(symbolic, Bit::TRUE, number(port, PORT_BITS)));
        let extracted = paths.iter().flat_map(|path| {
            let (root, before_frame) = model.parsed(&path.memory);
            path.journal.find(logic, move |note| match note {
                Note::Extracted { header, offset } if header.slot == HEADERS => {
                    Some((root, header, offset.checked_sub(before_frame)?))
                }
                _ => None,
            })
        });
        let code = model.code();
        for (_, (root, header, offset)) in
            extracted.filter(|(when, _)| solution.holds(logic, *when))
        {
            if 8 * offset < end {
                continue;
            }
            (end / 8..offset).for_each(|byte| add(format!("byte {byte}"), 8 * byte, 8));
            end = 8 * offset;
            for (at, ty) in code.parts(header.ty).into_iter().enumerate() {
                let name = code.spell(root, &[&header.steps[..], &[at]].concat());
                add(format!("hdr{name}"), end, code.fixed_bits(ty));
                end += code.fixed_bits(ty);
            }
        }
    }
    (end / 8..symbolic.bytes_read()).for_each(|byte| add(format!("byte {byte}"), 8 * byte, 8));
    fields
}

/// A class that holds the solution's packet and lies within `among`.
pub fn grow(
    symbolic: &SymbolicInputs,
    net: &Net,
    sender: &Sender,
    solution: &Solution,
    among: Bit,
) -> Class {
    let (logic, host) = (&symbolic.logic, solution.count(&symbolic.logic, &sender.choice));
    let mut fields = fields(symbolic, net, sender, solution);
    fields.push(Field { name: "the length".to_owned(), word: symbolic.length.clone() });
    let unknowns = symbolic.unknowns_in(among).into_iter().filter(|(_, word)| word.len() <= 128);
    fields.extend(unknowns.map(|(unknown, word)| match unknown.kind {
        UnknownKind::Hash => Field { name: format!("a {} hash", unknown.name), word },
        _ => Field { name: unknown.name, word },
    }));
    let support = logic.support([among]);
    fields.retain(|field| field.word.iter().any(|bit| support.contains(bit)));

    let within = |word: &[Bit], (low, high): (u128, u128)| {
        let [low, high] = [low, high].map(|end| number(end, word.len()));
        !logic.or(logic.less(word, &low, false), logic.less(&high, word, false))
    };
    let value = |word: &[Bit]| {
        known(&Word::from_iter(word.iter().map(|&it| solution.holds(logic, it).into())))
    };
    let mut ranges: Vec<_> =
        fields.iter().map(|it| value(&it.word).unwrap_or(0)).map(|it| (it, it)).collect();
    let others = |ranges: &[(u128, u128)], but: usize| {
        let tests = fields.iter().zip(ranges).enumerate().filter(|(at, _)| *at != but);
        logic.all(tests.map(|(_, (field, &range))| within(&field.word, range)))
    };
    let is_empty = |bit| matches!(logic.solve(bit), Answer::Impossible);
    // A class is grown under one set of failed links, and is not listed again under a larger set.
    let failed = symbolic.failed_in(solution);
    let other = logic.and(symbolic.fails_as(solution), !among);
    let outside = logic.and(sender.is(symbolic, host), other);
    // Fields are freed before any is widened, which would make others seem to matter.
    for whole in [true, false] {
        for (at, field) in fields.iter().enumerate().rev() {
            let (rest, top) =
                (logic.and(outside, others(&ranges, at)), mask(field.word.len() as u32));
            let fits = |range| is_empty(logic.and(rest, within(&field.word, range)));
            let (low, high) = ranges[at];
            if whole && fits((0, top)) {
                ranges[at] = (0, top);
            } else if !whole {
                let low = low - furthest(low, |step| fits((low - step, high)));
                ranges[at] = (low, high + furthest(top - high, |step| fits((low, high + step))));
            }
        }
    }
    let packets = others(&ranges, usize::MAX);
    let escapes = logic.and(packets, other);
    let is_inside =
        |&at: &usize| at == host || is_empty(logic.and(escapes, sender.is(symbolic, at)));
    let senders: Vec<usize> = (0..sender.positions()).filter(is_inside).collect();
    let from_senders = logic.any(senders.iter().map(|&at| sender.is(symbolic, at)));
    Class {
        packets: logic.all([
            packets,
            from_senders,
            logic.all(failed.iter().map(|&it| symbolic.is_down(it))),
        ]),
        senders,
        conditions: fields
            .iter()
            .zip(ranges)
            .filter_map(|(field, range)| condition(field, range))
            .collect(),
    }
}

/// The largest step up to `most` that `fits`.
fn furthest(most: u128, fits: impl Fn(u128) -> bool) -> u128 {
    if most == 0 || !fits(1) {
        return 0;
    } else if fits(most) {
        return most;
    }
    let (mut good, mut bad) = (1, most);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if fits(middle) { &mut good } else { &mut bad } = middle;
    }
    good
}

fn condition(Field { name, word }: &Field, (low, high): (u128, u128)) -> Option<String> {
    let (width, last) =
        (word.len() as u32, name.rsplit('.').next().unwrap_or_default().to_lowercase());
    let is_address = ["addr", "src", "dst", "source", "dest"].iter().any(|it| last.contains(it));
    let show = |value: u128| match width {
        32 if is_address => Ipv4Addr::from_bits(value as u32).to_string(),
        48 if is_address => {
            Vec::from_iter(value.to_be_bytes()[10..].iter().map(|it| format!("{it:02x}"))).join(":")
        }
        128 if is_address => Ipv6Addr::from_bits(value).to_string(),
        16 if last.contains("type") => format!("{value:#06x}"),
        _ => value.to_string(),
    };
    let free = (low ^ high).trailing_ones();
    Some(match () {
        () if low == 0 && high == mask(width) => return None,
        () if low == high => format!("{name} == {}", show(low)),
        () if is_address && width >= 32 && high - low == mask(free) && low & mask(free) == 0 => {
            format!("{name} in {}/{}", show(low), width - free)
        }
        () if low == 0 => format!("{name} <= {}", show(high)),
        () if high == mask(width) => format!("{name} >= {}", show(low)),
        () => format!("{name} in {}..{}", show(low), show(high)),
    })
}
