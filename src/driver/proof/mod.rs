//! What the jobs that prove things share.

mod answer;
mod replay;
mod subject;

pub use answer::{Answer, why_cut, why_stopped, why_unconfirmed};
pub use replay::{LinkName, Replay, Sent, link_list, link_names};
pub use subject::{ProofOptions, Subject, condition};
