//! Seeded random cases: well-typed properties, their values, a network, and packets to send through it.
//!
//! Values come from small domains, so that equal things meet and both verdicts are common.

mod expressions;
pub mod network;
mod patterns;
mod property;
pub mod reference;
pub mod statics;

use fastrand::Rng;

use self::network::{Network, Packet};
use self::property::Writer;
use self::statics::Statics;

const PACKETS: usize = 32;
pub const PROGRAM: &str = "source-router.p4";
/// The file that properties may import, and its text.
pub const SHARED: (&str, &str) = (
    "shared.tpc",
    "def mix(a, b) = (a ^ b) + min(a, b);
def has(xs, wanted) = any(x in xs: x == wanted);
def is_member(key, members) = key in members;
",
);

#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub source: String,
    /// It reads `to_be_dropped`, or its sensors may depend on checker variables.
    pub may_need_every_hop: bool,
}

pub struct Case {
    pub properties: Vec<Property>,
    pub statics: Statics,
    pub network: Network,
    pub max_hops: u32,
    /// Whether telemetry goes before the frame, though the program would allow a tag.
    pub uses_prefix: bool,
    pub uses_int: bool,
    pub on_tofino: bool,
    pub packets: Vec<Packet>,
}

impl Case {
    /// Each property is drawn again, a few times at most, until the packets meet both verdicts.
    pub fn new(seed: u64) -> Self {
        Case::avoiding(seed, &[])
    }

    /// Its properties have none of `words`.
    pub fn avoiding(seed: u64, words: &[&str]) -> Self {
        let mut random = Rng::with_seed(seed);
        let network = Network::new(&mut random);
        let max_hops = random.u32(3..=6);
        let statics = Statics::new(&mut random, &network, max_hops);
        let packets = (0..PACKETS).map(|_| network.packet(&mut random, max_hops)).collect();
        let uses_prefix = chance(&mut random, 15);
        let mut case = Case {
            properties: Vec::new(),
            statics,
            network,
            max_hops,
            uses_prefix,
            uses_int: false,
            on_tofino: false,
            packets,
        };
        for index in 0..pick(&mut random, &[1, 1, 1, 1, 2, 2, 3]) {
            let statics = case.statics.clone();
            // Some are taken as they come, since a check that always or never fires is a case too.
            for _ in 0..pick(&mut random, &[1, 12, 12, 12, 12, 12]) {
                case.properties.truncate(index);
                while case.properties.len() == index {
                    case.statics = statics.clone();
                    let writer = Writer::new(&mut random, &mut case.statics, &case.network);
                    let is_fit = |it: &Property| !words.iter().any(|word| it.source.contains(word));
                    case.properties.extend(Some(writer.property(index)).filter(is_fit));
                }
                if reference::is_balanced(&case) {
                    break;
                }
            }
        }
        case
    }

    /// More properties for the same statics and packets, taken as they come.
    pub fn add_properties(&mut self, random: &mut Rng, count: usize, words: &[&str]) {
        let total = self.properties.len() + count;
        while self.properties.len() < total {
            let writer = Writer::new(random, &mut self.statics, &self.network);
            let property = writer.property(self.properties.len());
            self.properties.extend(
                Some(property).filter(|it| !words.iter().any(|word| it.source.contains(word))),
            );
        }
    }

    /// With [`forwarding_files`], a project whose one scenario sends the packets and expects nothing.
    pub fn files(&self) -> Vec<(String, String)> {
        let sources =
            self.properties.iter().map(|it| (format!("{}.tpc", it.name), it.source.clone()));
        let mut files: Vec<_> = sources.collect();
        let names: Vec<&String> = files.iter().map(|(name, _)| name).collect();
        let project = [
            format!("properties = {names:?}"),
            format!("p4 = {PROGRAM:?}"),
            "topology = 'topology.json'".into(),
            "values = 'values.json'".into(),
            format!("max_hops = {}", self.max_hops),
            format!("encapsulation = '{}'", if self.uses_prefix { "prefix" } else { "tag" }),
        ];
        let sends = self.packets.iter().map(|packet| {
            let (host, frame) = (packet.from + 1, hex::encode(packet.frame(0)));
            format!("[[scenario.send]]\nfrom = 'h{host}'\nframe = '{frame}'\n")
        });
        let scenario = format!("[[scenario]]\nname = 'walks'\n{}", sends.collect::<String>());
        files.push((SHARED.0.into(), SHARED.1.into()));
        files.push(("values.json".into(), self.statics.values_json()));
        files.push(("topology.json".into(), self.network.topology_json()));
        files.push(("tpc.toml".into(), project.join("\n")));
        files.push(("scenarios.toml".into(), scenario));
        files
    }
}

pub fn forwarding_files() -> [(String, String); 2] {
    [
        (PROGRAM.into(), include_str!("../../examples/common/source-router.p4").into()),
        ("ipv4.p4".into(), include_str!("../../examples/common/ipv4.p4").into()),
    ]
}

/// A seed or a count from the environment.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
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
