//! Finding the name that a misspelt one was meant to be.

/// The candidate nearest to `name`, if it is near enough to be a slip of the keyboard.
pub fn closest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let plain = |text: &str| text.to_lowercase().replace('_', "");
    let wanted = plain(name);
    let allowed = wanted.len().div_ceil(3).min(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref() != name)
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= 2 * allowed)
        .map(|candidate| (strsim::osa_distance(&wanted, &plain(candidate.as_ref())), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < wanted.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn suggests_slips_and_nothing_else() {
        assert_eq!(closest("slcie", ["zone", "slice"]), Some("slice"));
        assert_eq!(closest("src_addr", ["dstAddr", "srcAddr"]), Some("srcAddr"));
        assert_eq!(closest("firewall", ["zone", "slice"]), None);
        assert_eq!(closest("x", ["y"]), None);
    }
}
