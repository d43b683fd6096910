//! `tpc snapshot` and `--live`.

#[cfg(target_os = "linux")]
mod checker;
#[cfg(target_os = "linux")]
pub mod forwarding;
#[cfg(target_os = "linux")]
mod prefixes;
mod unread;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [
        unread::trials(),
        #[cfg(target_os = "linux")]
        forwarding::trials(),
        #[cfg(target_os = "linux")]
        checker::trials(),
        #[cfg(target_os = "linux")]
        prefixes::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[cfg(target_os = "linux")]
fn isolated(name: &'static str, more_tools: &[&str], test: fn()) -> libtest_mimic::Trial {
    let tools = [&crate::support::simple_switch::TOOLS[..], more_tools].concat();
    crate::support::wire::isolated(name, &["--map-root-user"], &tools, test)
}
