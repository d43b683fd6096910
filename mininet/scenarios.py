"""Sends a job's packets from its hosts, and prints what the switches emit for each.

A host's checker counts as part of its leaf. `tpc` runs those, and answers requests about them.
"""

import ctypes
import errno
import json
import os
import select
import socket
import struct
import sys
import time

from checkers import interface_of, publish
from job import Packet, Step, read_job
from launch import FAILED
from links import set_interface
from switch import Process, start_all

from network import Network, run_until_interrupted

ETH_P_ALL = 3
SOL_PACKET = 263
PACKET_AUXDATA = 8
# Its status, and the VLAN tag that the kernel has taken out of the frame.
AUXDATA = struct.Struct("=I12xHH")
VLAN_VALID = 1 << 4
CLONE_NEWNET = 0x40000000
# How long to wait for a frame that the forecast promises, and for one that it does not.
PATIENT_SECONDS = 10.0
QUIET_SECONDS = 0.003
STEP_QUIET_SECONDS = 0.02
FINAL_QUIET_SECONDS = 0.1
# After this many packets have fallen short of their forecast, the forecast is no guide.
MAX_SHORTFALLS = 3
MAX_FRAMES_PER_PACKET = 10_000

Emission = tuple[int, int, str]


def ask(request: object) -> list[Emission]:
    print(json.dumps(request), flush=True)
    if not (answer := sys.stdin.readline()):
        sys.exit(FAILED)
    return [(switch, port, frame) for switch, port, frame in json.loads(answer)]


def enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, CLONE_NEWNET) != 0:
        sys.exit(f"cannot enter a host's namespace: {os.strerror(ctypes.get_errno())}")


def socket_of(pid: int) -> socket.socket:
    """A socket that is in the network namespace of process `pid`."""
    with open("/proc/self/ns/net") as own, open(f"/proc/{pid}/ns/net") as other:
        enter(other.fileno())
        made = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        enter(own.fileno())
    return made


def receive_whole(listener: socket.socket) -> bytes | None:
    """The next frame as it arrived, or nothing if it is one that leaves."""
    frame, extras, _, (_, _, kind, *_) = listener.recvmsg(1 << 17, socket.CMSG_SPACE(AUXDATA.size))
    status, tag, ether_type = AUXDATA.unpack(extras[0][2])
    if status & VLAN_VALID:
        frame = frame[:12] + struct.pack("!HH", ether_type, tag) + frame[12:]
    return None if kind == socket.PACKET_OUTGOING else frame


class Tap:
    """Sends frames, and sees every frame that leaves a switch."""

    def __init__(self, network: Network) -> None:
        self.ports = {
            interface: (index, port)
            for index, ports in enumerate(network.ports)
            for port, interface in ports.items()
        }
        self.senders = {
            host.name: (socket_of(host.pid), host.intfNames()[0])
            for host in network.net.hosts
            if host.intfNames()
        }
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self.checkers = {(it["switch"], it["port"]): it for it in network.job["checkers"]}
        # For each XDP host, what its checker lets through, and its leaf's port.
        self.admitted = {}
        for place, checker in self.checkers.items():
            if checker["is_xdp"]:
                listener = socket_of(network.net[checker["host"]].pid)
                listener.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
                listener.bind((interface_of(network, checker), ETH_P_ALL))
                self.admitted[listener] = place

    def send(self, packet: Packet) -> None:
        frame = bytes.fromhex(packet["frame"])
        if packet["host"] in self.senders:
            sender, interface = self.senders[packet["host"]]
            try:
                sender.sendto(frame, (interface, 0))
            except OSError as error:
                # A link that is down has a queue with no room.
                if error.errno != errno.ENOBUFS:
                    sys.exit(f"a veth cannot carry a frame of {len(frame)} bytes: {error}")

    def collect(self, at_least: int, quiet_seconds: float) -> list[Emission]:
        frames: list[Emission] = []
        last_heard = time.monotonic()
        while len(frames) < MAX_FRAMES_PER_PACKET:
            seconds = PATIENT_SECONDS if len(frames) < at_least else quiet_seconds
            ready = select.select([self.socket, *self.admitted], [], [], QUIET_SECONDS)[0]
            heard = [emission for listener in ready for emission in self.read(listener)]
            heard += ask("reports") if self.admitted and not ready else []
            frames += heard
            if ready or heard:
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard >= seconds:
                return frames
        sys.exit("a packet is forwarded or copied without end")

    def read(self, listener: socket.socket) -> list[Emission]:
        if listener in self.admitted:
            admitted = receive_whole(listener)
            return [] if admitted is None else [(*self.admitted[listener], admitted.hex())]
        frame, (interface, _, kind, *_) = listener.recvfrom(1 << 17)
        if kind != socket.PACKET_OUTGOING or interface not in self.ports:
            return []
        place = self.ports[interface]
        if place not in self.checkers:
            return [(*place, frame.hex())]
        return [] if self.checkers[place]["is_xdp"] else ask({"offer": (*place, frame.hex())})


def take_step(step: Step, network: Network, processes: list[Process]) -> None:
    if "seconds" in step:
        time.sleep(step["seconds"])
    elif "link" in step:
        link = network.net.links[step["link"]]
        for interface in (link.intf1, link.intf2):
            if said := set_interface(interface, step["is_up"]):
                sys.exit(said)
    else:
        process = next(it for it in processes if it.index == step["switch"])
        if step["restarts"]:
            process.check_alive()
            process.stop()
            process.start()
        process.run(network.job["cli_script"], step["commands"])


def exchange(network: Network, processes: list[Process]) -> list[list[Emission]]:
    tap = Tap(network)
    results: list[list[Emission]] = []
    shortfalls = 0
    for packet in network.job["packets"]:
        if results and packet["steps"]:
            # A frame that is still on its way must not meet the change.
            results[-1] += tap.collect(0, STEP_QUIET_SECONDS)
        for step in packet["steps"]:
            take_step(step, network, processes)
        tap.send(packet)
        if shortfalls < MAX_SHORTFALLS:
            results.append(tap.collect(packet["forecast"], QUIET_SECONDS))
        else:
            results.append(tap.collect(0, FINAL_QUIET_SECONDS))
        shortfalls += len(results[-1]) < packet["forecast"]
    if results:
        results[-1] += tap.collect(0, FINAL_QUIET_SECONDS)
    for process in processes:
        process.check_alive()
    return results


def main() -> None:
    job = read_job(sys.argv[1])
    # The hosts get no addresses, so that their kernels answer nothing.
    network = Network(job)
    processes = start_all(job, network.ports)
    publish(network)
    ask("attach")
    print(json.dumps({"done": exchange(network, processes)}))


if __name__ == "__main__":
    run_until_interrupted(main)
