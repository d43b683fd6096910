//! The properties that every file may use. Their source is in `library/`.

#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! entries {
    ($($name:ident),* $(,)?) => {
        &[$(Entry {
            name: stringify!($name),
            text: include_str!(concat!("../../library/", stringify!($name), ".tpc")),
        }),*]
    };
}

pub const ENTRIES: &[Entry] = entries![
    avoid,
    egress_ports,
    exact_length,
    exact_path,
    isolation,
    latency_budget,
    load_balance,
    loop_free,
    max_length,
    no_drops,
    reachability,
    service_chain,
    unchanged,
    unreachable,
    valley_free,
    waypoint
];

pub fn find(name: &str) -> Option<Entry> {
    ENTRIES.iter().find(|entry| entry.name == name).copied()
}

impl Entry {
    /// What diagnostics call its source.
    pub fn file_name(self) -> String {
        format!("<library>/{}.tpc", self.name)
    }
}
