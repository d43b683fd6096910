"""Builds a network of simple_switch processes, sends packets, and prints what the switches emit.

`tpc` runs this inside new network and PID namespaces, with the path of a job as its argument.
"""

import contextlib
import io
import json
import re
import runpy
import select
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import TypedDict

FIRST_THRIFT_PORT = 9090
MTU = 9500
ETH_P_ALL = 3
START_SECONDS = 60.0
# How long to wait for a frame that the forecast promises, and for one that it does not.
PATIENT_SECONDS = 10.0
QUIET_SECONDS = 0.003
FINAL_QUIET_SECONDS = 0.1
# After this many packets have fallen short of their forecast, the forecast is no guide.
MAX_SHORTFALLS = 3
MAX_FRAMES_PER_PACKET = 10_000
# simple_switch_CLI reports a failed command only in its output.
CLI_ERROR = re.compile(r"^(?:RuntimeCmd: )*((?:Error|Invalid|\*\*\* Unknown).*)", re.MULTILINE)

Emission = tuple[int, int, str]


class Switch(TypedDict):
    name: str
    json: str | None
    commands: str | None
    ports: dict[str, str]
    priority_queues: int


class Packet(TypedDict):
    interface: str | None
    frame: str
    forecast: int


def make_interfaces(wires: list[list[str]], switches: list[Switch]) -> None:
    lines = ["link set lo up"]
    interfaces = [interface for wire in wires for interface in wire]
    lines += [f"link add name {near} type veth peer name {far}" for near, far in wires]
    for index, switch in enumerate(switches):
        if switch["json"] is None:
            ports = switch["ports"].values()
            lines.append(f"link add name bridge{index} type bridge mcast_snooping 0")
            lines += [f"link set dev {port} master bridge{index}" for port in ports]
            interfaces.append(f"bridge{index}")
    for interface in interfaces:
        # With no address and no ARP, the kernel sends nothing of its own.
        lines.append(f"link set dev {interface} mtu {MTU} arp off addrgenmode none")
        lines.append(f"link set dev {interface} up")
    subprocess.run(["ip", "-batch", "-"], input="\n".join(lines) + "\n", text=True, check=True)


class Process:
    """One running simple_switch."""

    def __init__(self, index: int, switch: Switch, takes_notifications: bool) -> None:
        self.switch = switch
        self.thrift_port = FIRST_THRIFT_PORT + index
        self.log = Path(f"switch{index}.log")
        command = ["simple_switch", "--log-level", "off", "--device-id", str(index)]
        command += ["--thrift-port", str(self.thrift_port)]
        if takes_notifications:
            command += ["--notifications-addr", f"ipc://notifications{index}.ipc"]
        for port, interface in switch["ports"].items():
            command += ["-i", f"{port}@{interface}"]
        command.append(str(switch["json"]))
        if switch["priority_queues"] > 1:
            command += ["--", "--priority-queues", str(switch["priority_queues"])]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            sys.exit(f"{self.switch['name']} stopped:\n{self.log.read_text()[-2000:]}")

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.check_alive()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.thrift_port)) == 0:
                    return
            time.sleep(0.02)
        sys.exit(f"{self.switch['name']} did not start")

    def load(self, cli_script: str | None) -> None:
        self.wait_until_listening()
        arguments = ["--thrift-ip", "127.0.0.1", "--thrift-port", str(self.thrift_port)]
        output = run_cli(cli_script, arguments, self.switch["commands"] or "")
        if errors := CLI_ERROR.findall(output):
            sys.exit("\n".join([f"{self.switch['name']} refused its commands:", *errors[:10]]))


def run_cli(script: str | None, arguments: list[str], commands: str) -> str:
    """Starting simple_switch_CLI costs more than all the rest, so it runs in this process."""
    if script is None:
        command = ["simple_switch_CLI", *arguments]
        return subprocess.check_output(command, input=commands, text=True)
    sys.argv, sys.stdin = [script, *arguments], io.StringIO(commands)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(script, run_name="__main__")
    return output.getvalue()


class Tap:
    """Sends frames, and sees every frame that leaves a switch."""

    def __init__(self, switches: list[Switch]) -> None:
        self.ports = {
            interface: (index, int(port))
            for index, switch in enumerate(switches)
            for port, interface in switch["ports"].items()
        }
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)

    def send(self, packet: Packet) -> None:
        frame = bytes.fromhex(packet["frame"])
        if packet["interface"] is not None:
            try:
                self.socket.sendto(frame, (packet["interface"], 0))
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
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    switches: list[Switch] = job["switches"]
    make_interfaces(job["wires"], switches)
    usage = subprocess.run(["simple_switch", "--help"], capture_output=True, text=True, check=False)
    processes = [
        Process(index, switch, "--notifications-addr" in usage.stdout)
        for index, switch in enumerate(switches)
        if switch["json"] is not None
    ]
    for process in processes:
        process.load(job["cli_script"])
    json.dump(exchange(Tap(switches), job["packets"], processes), sys.stdout)


if __name__ == "__main__":
    main()
