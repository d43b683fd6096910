"""Sends a job's packets from its hosts, and prints what the switches emit for each."""

import ctypes
import json
import os
import select
import socket
import sys

from job import Packet, read_job
from switch import Process, start_all

from network import Network, run_until_interrupted

ETH_P_ALL = 3
CLONE_NEWNET = 0x40000000
# How long to wait for a frame that the forecast promises, and for one that it does not.
PATIENT_SECONDS = 10.0
QUIET_SECONDS = 0.003
FINAL_QUIET_SECONDS = 0.1
# After this many packets have fallen short of their forecast, the forecast is no guide.
MAX_SHORTFALLS = 3
MAX_FRAMES_PER_PACKET = 10_000

Emission = tuple[int, int, str]


def enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, CLONE_NEWNET) != 0:
        sys.exit(f"cannot enter a host's namespace: {os.strerror(ctypes.get_errno())}")


def socket_of(pid: int) -> socket.socket:
    """A socket that sends from the network namespace of process `pid`."""
    with open("/proc/self/ns/net") as own, open(f"/proc/{pid}/ns/net") as other:
        enter(other.fileno())
        made = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        enter(own.fileno())
    return made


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

    def send(self, packet: Packet) -> None:
        frame = bytes.fromhex(packet["frame"])
        if packet["host"] in self.senders:
            sender, interface = self.senders[packet["host"]]
            try:
                sender.sendto(frame, (interface, 0))
            except OSError as error:
                sys.exit(f"a veth cannot carry a frame of {len(frame)} bytes: {error}")

    def collect(self, at_least: int, quiet_seconds: float) -> list[Emission]:
        frames: list[Emission] = []
        while len(frames) < MAX_FRAMES_PER_PACKET:
            seconds = PATIENT_SECONDS if len(frames) < at_least else quiet_seconds
            if not select.select([self.socket], [], [], seconds)[0]:
                return frames
            frame, (interface, _, kind, *_) = self.socket.recvfrom(1 << 17)
            if kind == socket.PACKET_OUTGOING and interface in self.ports:
                frames.append((*self.ports[interface], frame.hex()))
        sys.exit("a packet is forwarded or copied without end")


def exchange(tap: Tap, packets: list[Packet], processes: list[Process]) -> list[list[Emission]]:
    results: list[list[Emission]] = []
    shortfalls = 0
    for packet in packets:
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
    json.dump(exchange(Tap(network), job["packets"], processes), sys.stdout)


if __name__ == "__main__":
    run_until_interrupted(main)
