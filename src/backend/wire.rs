//! How one build's telemetry is framed, on every kind of link.

use serde_json::{Value, json};

use super::Encapsulation;
use super::interface::Framing;
use super::stamp::{CLASSES, Class, SAVED_TYPE_BYTES, Stamp};
use crate::place::{Plan, fingerprint};

#[derive(Debug, Clone, Copy)]
pub struct Wire {
    pub encapsulation: Encapsulation,
    pub ether_type: u16,
    pub fabric: Stamp,
    /// Present if some host has a checker.
    pub hand_off: Option<Stamp>,
}

impl Wire {
    pub fn new(plan: &Plan, framing: &Framing) -> Wire {
        let Framing { request, encapsulation, may_shorten, .. } = *framing;
        let (fingerprint, previous) = (fingerprint(&plan.space, &plan.machine), request.previous);
        let earlier = previous.and_then(|it| it.stamp);
        let handed_earlier = previous.and_then(|it| it.hand_off.as_ref()?.stamp);
        Wire {
            encapsulation,
            ether_type: request.ether_type,
            fabric: Stamp::for_fabric(
                &plan.machine,
                fingerprint,
                encapsulation,
                may_shorten,
                earlier,
            )
            .avoiding(request.taken_stamps),
            hand_off: (plan.host.as_ref())
                .map(|host| Stamp::for_hand_off(host, fingerprint, encapsulation, handed_earlier)),
        }
    }

    pub fn is_tag(&self) -> bool {
        self.encapsulation == Encapsulation::Tag
    }

    /// What the templates of every switch share.
    pub fn context(&self) -> Value {
        json!({
            "tag": self.is_tag(),
            "ether_type": format!("{:#06X}", self.ether_type),
            "telemetry_bytes": self.fabric.bytes,
            "unsaved_bytes": self.fabric.bytes - if self.is_tag() { SAVED_TYPE_BYTES } else { 0 },
            "stamp": self.fabric.context(),
            "stamp_classes": Vec::from_iter(CLASSES.into_iter().flat_map(Class::contexts)),
        })
    }
}
