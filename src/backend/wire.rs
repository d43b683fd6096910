//! How one build's telemetry is framed, on every kind of link.

use serde_json::{Value, json};

use super::stamp::{CLASSES, Stamp};
use super::{Encapsulation, Request};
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
    pub fn new(plan: &Plan, encapsulation: Encapsulation, request: &Request) -> Wire {
        let (fingerprint, previous) = (fingerprint(&plan.space, &plan.machine), request.previous);
        let earlier = previous.and_then(|it| it.stamp);
        let handed_earlier = previous.and_then(|it| it.hand_off.as_ref()?.stamp);
        Wire {
            encapsulation,
            ether_type: request.ether_type,
            fabric: Stamp::for_fabric(&plan.machine, fingerprint, encapsulation, earlier)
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
            "stamp": self.fabric.context(),
            "stamp_classes": CLASSES.map(|class| class.context()),
        })
    }
}
