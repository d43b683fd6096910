//! Placement and linking: the design's promises, on simulated networks and with the real tools.

mod corpus;
pub mod fitting;
mod hostile;
mod hydra;
mod line;
mod meaning;
mod placement;
mod promises;
mod seams;
mod tofino;
mod transparency;
mod usual_frames;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    [
        placement::trials(),
        promises::trials(),
        seams::trials(),
        meaning::trials(),
        transparency::trials(),
        usual_frames::trials(),
        hostile::trials(),
        corpus::trials(),
        hydra::trials(),
        tofino::trials(),
        fitting::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
