//! Seeded random cases: well-typed properties, their values, a network, and packets to send through it.
//!
//! Values come from small domains, so that equal things meet and both verdicts are common.

#[path = "generate/expressions.rs"]
mod expressions;
#[path = "generate/network.rs"]
pub mod network;
#[path = "generate/patterns.rs"]
mod patterns;
#[path = "generate/property.rs"]
mod property;
#[path = "generate/statics.rs"]
pub mod statics;

use fastrand::Rng;

use self::network::{Network, Packet};
use self::property::Writer;
use self::statics::Statics;

#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub source: String,
    /// It reads `to_be_dropped`, or its sensors may depend on checker variables.
    pub may_need_every_hop: bool,
}

/// Its forwarding program is `examples/common/source-router.p4`.
pub struct Case {
    pub properties: Vec<Property>,
    pub statics: Statics,
    pub network: Network,
    pub max_hops: u32,
    pub packets: Vec<Packet>,
}

impl Case {
    /// Each property is drawn again, a few times at most, until `is_wanted` accepts the case so far.
    pub fn new(seed: u64, packets: usize, is_wanted: &dyn Fn(&Case) -> bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let network = Network::new(&mut random);
        let max_hops = random.u32(3..=6);
        let statics = Statics::new(&mut random, &network, max_hops);
        let packets = (0..packets).map(|_| network.packet(&mut random, max_hops)).collect();
        let mut case = Case { properties: Vec::new(), statics, network, max_hops, packets };
        for index in 0..pick(&mut random, &[1, 1, 1, 1, 2, 2, 3]) {
            let statics = case.statics.clone();
            // Some are taken as they come, since a check that always or never fires is a case too.
            for _ in 0..pick(&mut random, &[1, 12, 12, 12, 12, 12]) {
                case.statics = statics.clone();
                case.properties.truncate(index);
                let writer = Writer::new(&mut random, &mut case.statics, &case.network);
                case.properties.push(writer.property(index));
                if is_wanted(&case) {
                    break;
                }
            }
        }
        case
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn chance(random: &mut Rng, percent: u8) -> bool {
    random.u8(..100) < percent
}

/// Mostly from 0 to 3, and now and then where arithmetic wraps.
fn small_value(random: &mut Rng, width: u32) -> u128 {
    let all = u128::MAX >> (128 - width);
    match random.u8(..20) {
        0 => all,
        1 => all / 2 + 1,
        _ => random.u128(..4) & all,
    }
}

fn any_width(random: &mut Rng) -> u32 {
    pick(random, &[2, 2, 3, 4, 4, 7, 8, 8, 8, 8, 12, 16, 16, 32, 32, 33, 48, 64, 128])
}
