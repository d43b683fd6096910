//! What each property would cost, in each placement.

pub mod fit;
mod refusal;

use super::build::{BuildOptions, longest_forwarded_path, request};
use crate::backend::{self, Comparison};
use crate::project::Project;
use crate::source::{Context, Reported};

pub fn compare(cx: &mut Context, project: &Project) -> Result<Comparison, Reported> {
    let longest_path = match project.settings.max_hops {
        None => longest_forwarded_path(cx, project),
        Some(_) => None,
    };
    request(cx, project, BuildOptions { longest_path, ..BuildOptions::default() }, backend::compare)
}
