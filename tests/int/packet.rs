//! Packets with and without INT, written from the specification. Each checksum is computed whole.

pub const PORT: u16 = 29808;

/// A packet as a host sends it.
#[derive(Debug, Clone)]
pub struct Packet {
    pub vlans: usize,
    pub is_ipv6: bool,
    pub option_words: usize,
    /// IPv4's flags and fragment offset.
    pub fragment: u16,
    pub protocol: u8,
    pub has_udp_checksum: bool,
    pub payload: Vec<u8>,
}

/// The shim, the INT-MD header and the stack.
#[derive(Debug, Clone)]
pub struct Int {
    pub npt: u8,
    /// The D, E and M bits, as 4, 2 and 1.
    pub flags: u8,
    pub hop_words: u8,
    pub hops_left: u8,
    pub instructions: u16,
    /// The domain's id, instructions and flags.
    pub domain: [u16; 3],
    /// Newest first.
    pub stack: Vec<u32>,
}

fn checksum(bytes: &[u8]) -> u16 {
    let halves =
        bytes.chunks(2).map(|it| u64::from(it[0]) << 8 | u64::from(*it.get(1).unwrap_or(&0)));
    !(((halves.sum::<u64>() + 65534) % 65535 + 1) as u16)
}

fn halves(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|half| half.to_be_bytes()).collect()
}

impl Int {
    pub fn new(npt: u8, instructions: u16, hop_words: u8, stack: &[u32]) -> Int {
        Int {
            npt,
            flags: 0,
            hop_words,
            hops_left: 3,
            instructions,
            domain: [0; 3],
            stack: stack.into(),
        }
    }

    /// As it is once one more node has added `entry`.
    pub fn pushed(&self, entry: &[u32]) -> Int {
        Int { hops_left: self.hops_left - 1, stack: [entry, &self.stack].concat(), ..self.clone() }
    }

    fn bytes(&self, original: u16) -> Vec<u8> {
        let mut bytes = vec![0x10 | self.npt << 2, 3 + self.stack.len() as u8];
        bytes.extend(original.to_be_bytes());
        bytes.extend([0x20 | self.flags << 1, 0, self.hop_words, self.hops_left]);
        bytes.extend(halves(&[&[self.instructions][..], &self.domain].concat()));
        bytes.extend(self.stack.iter().flat_map(|word| word.to_be_bytes()));
        bytes
    }
}

impl Packet {
    pub fn udp() -> Packet {
        Packet {
            vlans: 0,
            is_ipv6: false,
            option_words: 0,
            fragment: 0,
            protocol: 17,
            has_udp_checksum: true,
            payload: b"an odd number of bytes!".into(),
        }
    }

    /// Its payload is the TCP header, and no node may touch it.
    pub fn tcp() -> Packet {
        let header = hex::decode("c000005000000001000000005002ffff12340000").unwrap();
        Packet { protocol: 6, payload: header, ..Packet::udp() }
    }

    /// One of each shape that INT must fit into.
    pub fn shapes() -> Vec<Packet> {
        let shapes = [Packet::udp(), Packet::tcp()].into_iter().flat_map(|it| {
            [
                it.clone(),
                Packet { vlans: 1, has_udp_checksum: false, ..it.clone() },
                Packet { vlans: 2, option_words: 10, ..it.clone() },
                Packet { is_ipv6: true, ..it.clone() },
                Packet { is_ipv6: true, vlans: 1, ..it.clone() },
                Packet { fragment: 0x2000, option_words: 1, ..it },
            ]
        });
        let empty =
            [17, 253].map(|protocol| Packet { protocol, payload: Vec::new(), ..Packet::udp() });
        shapes.chain(empty).collect()
    }

    fn addresses(&self) -> Vec<u8> {
        if self.is_ipv6 { (1..=32).collect() } else { vec![10, 0, 0, 1, 10, 0, 0, 2] }
    }

    fn datagram(&self, ports: [u16; 2], payload: &[u8], has_checksum: bool) -> Vec<u8> {
        let length = 8 + payload.len() as u16;
        let with = |sum| [halves(&[ports[0], ports[1], length, sum]), payload.into()].concat();
        let sum = checksum(&[self.addresses(), halves(&[17, length]), with(0)].concat());
        with(if !has_checksum {
            0
        } else if sum == 0 {
            0xFFFF
        } else {
            sum
        })
    }

    fn transport(&self) -> Vec<u8> {
        match self.protocol {
            17 => self.datagram([49152, 5001], &self.payload, self.has_udp_checksum),
            _ => self.payload.clone(),
        }
    }

    /// The frame whose IP payload is `payload`.
    pub fn around(&self, protocol: u8, payload: &[u8]) -> Vec<u8> {
        let mut frame = vec![2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1];
        frame.extend(halves(&[0x88A8, 7, 0x8100, 9][4 - 2 * self.vlans..]));
        let (length, protocol) = (payload.len() as u16, u16::from(protocol));
        if self.is_ipv6 {
            frame.extend(halves(&[0x86DD, 0x6000, 0, length, protocol << 8 | 64]));
            frame.extend(self.addresses());
        } else {
            let words = 5 + self.option_words as u16;
            let with = |sum| {
                let start = [
                    0x4000 | words << 8,
                    4 * words + length,
                    77,
                    self.fragment,
                    64 << 8 | protocol,
                    sum,
                ];
                [halves(&start), self.addresses(), vec![1; 4 * self.option_words]].concat()
            };
            frame.extend([vec![8, 0], with(checksum(&with(0)))].concat());
        }
        [frame, payload.into()].concat()
    }

    pub fn frame(&self) -> Vec<u8> {
        self.around(self.protocol, &self.transport())
    }

    /// Where the IP payload starts.
    pub fn header_bytes(&self) -> usize {
        self.around(0, &[]).len()
    }

    pub fn with(&self, int: &Int) -> Vec<u8> {
        self.with_bytes(int.npt, &int.bytes(if int.npt == 1 { 5001 } else { self.protocol.into() }))
    }

    /// `int` starts at the shim.
    pub fn with_bytes(&self, npt: u8, int: &[u8]) -> Vec<u8> {
        let (rest, has_checksum) = match npt {
            1 => (self.payload.clone(), self.has_udp_checksum),
            _ => (self.transport(), false),
        };
        self.around(17, &self.datagram([49152, PORT], &[int, &rest].concat(), has_checksum))
    }

    /// The NPTs that a source could use.
    pub fn npts(&self) -> Vec<u8> {
        if self.protocol == 17 { vec![1, 2] } else { vec![2] }
    }
}
