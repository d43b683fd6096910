//! The reports that cross a network interface, in either direction.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use socket2::Socket;

use super::{Message, Outlet, TICK};
use crate::source::Diagnostic;

/// More than a report's header and the frame that it keeps.
const MAX_REPORT_BYTES: usize = 2048;

pub struct Interface {
    name: String,
    socket: Socket,
}

impl Interface {
    pub fn open(name: &str) -> Result<Interface, Diagnostic> {
        let socket = listen(name).map_err(|cause| {
            let error = Diagnostic::error(format!("cannot listen on `{name}`: {cause}"));
            match cause.kind() {
                ErrorKind::PermissionDenied => error.hint("run as root, or with CAP_NET_RAW"),
                _ => error,
            }
        })?;
        Ok(Interface { name: name.to_owned(), socket })
    }

    /// Outlives the interface: one that is made again under the same name is picked up.
    pub fn read(mut self, outlet: &Outlet) {
        let mut buffer = [0; MAX_REPORT_BYTES];
        let mut is_lost = false;
        while outlet.is_open() {
            match self.socket.read(&mut buffer) {
                Ok(length) => {
                    is_lost = false;
                    outlet.send(Message::Frame(buffer[..length].to_vec()));
                }
                Err(cause)
                    if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(cause) => {
                    if !std::mem::replace(&mut is_lost, true) {
                        outlet.warn(format!("waiting for `{}`: {cause}", self.name));
                    }
                    while outlet.pause(Duration::from_secs(1)) {
                        if let Ok(socket) = listen(&self.name) {
                            self.socket = socket;
                            break;
                        }
                    }
                }
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn listen(name: &str) -> io::Result<Socket> {
    use std::os::fd::AsRawFd;

    use nix::libc::{BPF_ABS, BPF_H, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, ETH_P_ALL};
    use socket2::{Domain, SockFilter, Type};

    const RECEIVE_BUFFER_BYTES: usize = 8 << 20;
    let step = |code: u32, if_false, operand| SockFilter::new(code as u16, 0, if_false, operand);
    let nothing = || step(BPF_RET, 0, 0);
    let only_reports = [
        step(BPF_LD | BPF_H | BPF_ABS, 0, 12),
        step(BPF_JMP | BPF_JEQ, 1, crate::report::ETHER_TYPE.into()),
        step(BPF_RET, 0, MAX_REPORT_BYTES as u32),
        nothing(),
    ];
    let mut named = nix::ifaddrs::getifaddrs()?.filter(|it| it.interface_name == name);
    let address = named.find_map(|it| it.address?.as_link_addr().copied());
    let address = address.ok_or_else(|| io::Error::other("there is no such interface"))?;

    // Only a socket for every protocol is shown the frames that leave.
    let every_protocol = i32::from((ETH_P_ALL as u16).to_be());
    let mut socket = Socket::new(Domain::PACKET, Type::RAW, Some(every_protocol.into()))?;
    // Until it is bound it hears every interface, and what it has heard is thrown away.
    socket.attach_filter(&[nothing()])?;
    socket.set_nonblocking(true)?;
    while socket.read(&mut [0]).is_ok() {}
    nix::sys::socket::bind(socket.as_raw_fd(), &address)?;
    socket.attach_filter(&only_reports)?;
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(TICK))?;
    socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
    Ok(socket)
}

#[cfg(not(target_os = "linux"))]
fn listen(_: &str) -> io::Result<Socket> {
    let _ = TICK;
    Err(io::Error::other("this needs Linux; `--stream` and `--capture` do not"))
}
