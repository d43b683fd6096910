//! Text that grows past a limit.

pub fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

/// `first`, and then `next` again and again with `NEW` and `OLD` numbered.
pub fn ladder(first: &str, next: &str, steps: usize) -> String {
    let step = |n: usize| next.replace("NEW", &n.to_string()).replace("OLD", &(n - 1).to_string());
    [first.to_owned()].into_iter().chain((1..=steps).map(step)).collect::<Vec<_>>().join("\n")
}
