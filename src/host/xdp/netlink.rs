//! The two requests of rtnetlink that XDP needs.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, BorrowedFd};

use nix::libc::{AF_NETLINK, IFLA_IFNAME, IFLA_MTU, IFLA_XDP, RTM_GETLINK, RTM_SETLINK};
use socket2::{Socket, Type};

const HEADER_BYTES: usize = 16;
const LINK_BYTES: usize = 16;
const REQUEST: u16 = 1;
const ACKNOWLEDGE: u16 = 4;
const ERROR: u16 = 2;
const NESTED: u16 = 1 << 15;

const XDP_FD: u16 = 1;
const XDP_ATTACHED: u16 = 2;
const XDP_FLAGS: u16 = 3;
const XDP_PROGRAM_ID: u16 = 4;
const XDP_EXPECTED_FD: u16 = 8;
const ATTACHED_GENERIC: u8 = 2;
const FLAG_GENERIC: u32 = 2;
const FLAG_REPLACE: u32 = 16;

/// It stays in the network namespace in which it was opened.
pub struct Netlink(Socket);

#[derive(Default)]
pub struct Link {
    pub mtu: u32,
    pub has_xdp: bool,
    /// Absent also where programs are attached in several modes.
    pub program: Option<u32>,
    /// Whether the kernel runs the program, and not the driver.
    pub is_generic: bool,
}

impl Netlink {
    pub fn open() -> io::Result<Netlink> {
        Socket::new(AF_NETLINK.into(), Type::RAW, None).map(Netlink)
    }

    pub fn link(&self, name: &str) -> io::Result<Link> {
        let answer = self.ask(RTM_GETLINK, REQUEST, name, &[])?;
        let mut link = Link::default();
        for (kind, value) in attributes(answer.get(LINK_BYTES..).unwrap_or_default()) {
            if kind == IFLA_MTU {
                link.mtu = word(value).unwrap_or(0);
            }
            for (kind, value) in attributes(value).take_while(|_| kind == IFLA_XDP) {
                match (kind, value) {
                    (XDP_PROGRAM_ID, _) => link.program = word(value),
                    (XDP_ATTACHED, &[mode]) => {
                        (link.has_xdp, link.is_generic) = (mode != 0, mode == ATTACHED_GENERIC);
                    }
                    _ => {}
                }
            }
        }
        Ok(link)
    }

    /// Puts `new` in the place of `old` between two packets, and fails if `old` is not what is there.
    pub fn swap(
        &self,
        name: &str,
        [old, new]: [Option<BorrowedFd>; 2],
        is_generic: bool,
    ) -> io::Result<()> {
        let number = |fd: Option<BorrowedFd>| fd.map_or(-1, |it| it.as_raw_fd()).to_ne_bytes();
        let flags = FLAG_REPLACE | if is_generic { FLAG_GENERIC } else { 0 };
        let parts = [
            attribute(XDP_FD, &number(new)),
            attribute(XDP_EXPECTED_FD, &number(old)),
            attribute(XDP_FLAGS, &flags.to_ne_bytes()),
        ];
        let xdp = attribute(IFLA_XDP | NESTED, &parts.concat());
        self.ask(RTM_SETLINK, REQUEST | ACKNOWLEDGE, name, &xdp).map(drop)
    }

    /// The body of the answer to a request about the link `name`.
    fn ask(&self, kind: u16, flags: u16, name: &str, more: &[u8]) -> io::Result<Vec<u8>> {
        let name = attribute(IFLA_IFNAME, &[name.as_bytes(), &[0]].concat());
        let length = (HEADER_BYTES + LINK_BYTES + name.len() + more.len()) as u32;
        let header =
            [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]];
        self.0.send(&[&header.concat()[..], &[0; LINK_BYTES], &name, more].concat())?;

        let mut answer = vec![0; 1 << 16];
        let length = (&self.0).read(&mut answer)?;
        let body = answer.get(HEADER_BYTES..length).ok_or(io::ErrorKind::UnexpectedEof)?;
        match word(body).filter(|_| answer[4..6] == ERROR.to_ne_bytes()) {
            None | Some(0) => Ok(body.to_vec()),
            Some(negated) => Err(io::Error::from_raw_os_error(negated.wrapping_neg() as i32)),
        }
    }
}

fn word(bytes: &[u8]) -> Option<u32> {
    bytes.first_chunk().copied().map(u32::from_ne_bytes)
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = 4 + value.len();
    let mut bytes = [&(length as u16).to_ne_bytes()[..], &kind.to_ne_bytes(), value].concat();
    bytes.resize(length.next_multiple_of(4), 0);
    bytes
}

fn attributes(mut bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let &[a, b, c, d] = bytes.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b]));
        let value = bytes.get(4..length)?;
        bytes = bytes.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((u16::from_ne_bytes([c, d]) & !NESTED, value))
    })
}
