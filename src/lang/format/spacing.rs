//! Where a statement has spaces, and where a long one is broken.

use super::page::WIDTH;
use crate::lang::outline::{Piece, Role};

/// The loosest operators that a line is broken at as soon as their operand does not fit.
const LOGICAL: u8 = 4;

pub fn is_spaced(left: &Piece, right: &Piece) -> bool {
    use Role::*;
    match (left.role, right.role) {
        // `+ +x` is not `++x`.
        (Prefix, Prefix) => left.text == right.text && matches!(left.text, "+" | "-"),
        (Opens | Applies | OpensType | Prefix | Joins, _) => false,
        (_, Applies | Closes | ClosesCast | ClosesHeading | OpensType | ClosesType) => false,
        (_, Joins | Separates) => false,
        _ => right.text != ";",
    }
}

/// The columns that each piece after the first adds to a line.
fn widths(pieces: &[Piece]) -> impl Iterator<Item = usize> {
    let width = |it: &[Piece]| usize::from(is_spaced(&it[0], &it[1])) + it[1].text.chars().count();
    pieces.windows(2).map(width)
}

pub fn flat_width(pieces: &[Piece]) -> usize {
    pieces.first().map_or(0, |it| it.text.chars().count()) + widths(pieces).sum::<usize>()
}

/// If a line may end between the two: the depth there, and how tightly they are bound.
fn rank(left: &Piece, right: &Piece) -> Option<(usize, u8)> {
    let binding = match (left.role, right.role, right.text) {
        (_, Role::Keyword, "when") => 0,
        // The name of a use stays with it.
        (Role::Separates, ..) if right.depth == 0 => return None,
        (Role::Separates, ..) => 1,
        (Role::Infix, ..) | (_, _, "=" | "+=" | "-=" | "|=" | "&=" | "^=") => return None,
        (_, Role::Infix, "?" | ":") => 2,
        (_, Role::Infix, "||") => 3,
        (_, Role::Infix, "&&") => LOGICAL,
        (_, Role::Infix, "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not") => 5,
        (_, Role::Infix, "*" | "/" | "%") => 7,
        (_, Role::Infix, _) => 6,
        _ => return None,
    };
    Some((right.depth, binding))
}

/// Whether a line that has `column` columns, and ends with the first piece, is broken before the
/// second. It is if the operand that starts there does not fit, and a break helps.
pub fn breaks_before(pieces: &[Piece], column: usize, indent: usize) -> bool {
    let Some(here) = rank(&pieces[0], &pieces[1]).filter(|_| column > indent) else { return false };
    // The width up to the next place that `ends` it. Counting stops once no line could hold it.
    let width = |ends: &dyn Fn((usize, u8)) -> bool| {
        let mut total = 0;
        for (at, width) in widths(pieces).enumerate() {
            if total > WIDTH || at > 0 && rank(&pieces[at], &pieces[at + 1]).is_some_and(ends) {
                break;
            }
            total += width;
        }
        total
    };
    let (operand, least) = (width(&|other| other <= here), width(&|_| true));
    let helps = here.1 <= LOGICAL || indent + operand <= WIDTH + 1 || column + least > WIDTH;
    column + operand > WIDTH && helps
}
