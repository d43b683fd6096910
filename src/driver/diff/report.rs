//! How two networks differ.

use serde::Serialize;

use crate::driver::proof::{Answer, LinkName};

#[derive(Serialize)]
pub struct Report {
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub differences: Vec<Difference>,
    /// Whether there are classes beyond those listed.
    pub more: bool,
}

#[derive(Serialize)]
pub struct Difference {
    pub from: Vec<String>,
    pub conditions: Vec<String>,
    /// With these down, and no others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_links: Vec<LinkName>,
    pub view: Fate,
    pub physical: Fate,
    pub changed: Vec<String>,
    pub witness: Example,
    /// Why it may not be real.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Serialize)]
pub struct Fate {
    pub delivered: Vec<String>,
    /// The CPUs, and the other ports with no link, that it is sent to.
    pub left: Vec<String>,
    pub loops: bool,
    pub path: Vec<String>,
}

#[derive(Serialize)]
pub struct Example {
    pub from: String,
    pub packet: String,
    pub frame: String,
}
