//! Keys with prefixes, as a switch's table matches them.

use crate::monitor::StaticType;
use crate::network::entries::KeyMatch;

/// A table has at most one `lpm` key, and BMv2 counts its length from the start of a byte.
fn is_lpm(ty: &StaticType) -> bool {
    matches!(ty.prefixes[..], [only] if ty.keys[only].width().is_multiple_of(8))
}

pub fn match_kind(ty: &StaticType) -> &'static str {
    if is_lpm(ty) { "lpm" } else { "ternary" }
}

pub fn matches<'a>(ty: &'a StaticType, stored: &'a [u128]) -> impl Iterator<Item = KeyMatch> + 'a {
    ty.parts(stored).map(|part| match (part.is_prefix, part.value.into()) {
        (false, value) => KeyMatch::Exact(value),
        (true, value) if is_lpm(ty) => KeyMatch::Prefix { value, length: part.length },
        (true, value) => KeyMatch::Ternary { value, mask: part.mask().into() },
    })
}

pub fn priority(ty: &StaticType, stored: &[u128]) -> Option<u32> {
    (!is_lpm(ty)).then(|| ty.rank(stored))
}

/// The key for which [`matches`] and [`priority`] give these.
pub fn stored_key(ty: &StaticType, fields: &[KeyMatch], given: Option<u32>) -> Option<Vec<u128>> {
    let (mut stored, mut lengths) = (Vec::new(), Vec::new());
    for (field, key) in fields.iter().zip(&ty.keys) {
        let (value, length) = match field {
            KeyMatch::Exact(value) => (value, None),
            KeyMatch::Prefix { value, length } => (value, Some(*length)),
            KeyMatch::Ternary { value, mask } => (value, Some(mask.count_ones() as u32)),
            KeyMatch::Range { .. } => return None,
        };
        stored.push(u128::try_from(value).ok()?);
        lengths.extend(length.filter(|it| *it <= key.width()).map(u128::from));
    }
    let is_whole = stored.len() == ty.keys.len() && lengths.len() == ty.prefixes.len();
    stored.extend(lengths);
    let is_ours = is_whole
        && ty.parts(&stored).all(|part| part.value & !part.mask() == 0)
        && matches(ty, &stored).eq(fields.iter().cloned())
        && priority(ty, &stored) == given;
    is_ours.then_some(stored)
}
