//! Taking a running network from one build to another, under traffic.
//!
//! Every switch swaps in a bridge, which judges a packet by the build whose stamp it bears. The first hops
//! then turn over to the new build, the old build's packets drain, and every switch swaps in its final
//! program. The steps are worked out from what the switches hold, so a run can stop anywhere.

mod counts;
mod plan;
mod staged;
mod steps;
mod survey;

pub use counts::carried_counts;
pub use plan::{Purpose, Stage, Upgrade, plan};
pub use staged::{assume_running, stage_files};
pub use steps::{Step, StepKind, Upgraded};
pub use survey::{Observed, hands_over};
