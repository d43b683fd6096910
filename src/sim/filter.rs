//! What stands between a link and its host: a NIC, or a program in the kernel.

use super::scene::{Scene, Tag};
use super::{CopyCause, DropReason, EventKind};
use crate::network::topology::Port;

/// Takes each frame that arrives, which it may change, and the time in nanoseconds.
pub type HostFilter = Box<dyn FnMut(&mut Vec<u8>, u64) -> Admission>;

pub struct Admission {
    pub passes: bool,
    /// A frame for a collector, and the port of the host's switch by which it is shown to leave.
    pub report: Option<(Port, Vec<u8>)>,
}

/// Runs `filter` on a frame that came from a switch's port, and ends the frame's copy.
pub fn receive(
    filter: &mut HostFilter,
    scene: &mut Scene,
    (switch, port, host): (usize, Port, usize),
    tag: Tag,
    mut frame: Vec<u8>,
) {
    let Admission { passes, report } = filter(&mut frame, scene.now);
    scene.switch = switch;
    if let Some((port, report)) = report {
        let copy = scene.fork(tag, CopyCause::EgressClone);
        scene.end(copy, EventKind::Left { switch, port, frame: &report });
    }
    if !passes {
        return scene.discard(tag, frame, DropReason::Host);
    }
    scene.tell(tag, EventKind::Admitted { switch, port, host, frame: &frame });
    scene.end(tag, EventKind::Delivered { host, frame: &frame });
    scene.traffic.recycle(frame);
}
