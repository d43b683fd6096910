"""What `tpc` asks for."""

import json
from pathlib import Path
from typing import TypedDict


class Host(TypedDict):
    """As its runner sets it up, but for its links' own addresses."""

    name: str
    ipv6: str | None
    # Its commands may be what gives it an address.
    has_ipv6: bool
    # Each destination, and its gateway if it has one.
    routes: list[tuple[str, str | None]]
    # The MAC address for each IP address.
    neighbours: dict[str, str]
    commands: list[str]


class Switch(TypedDict):
    name: str
    # Absent for an L2 device.
    json: str | None
    commands: str | None
    thrift_port: int
    # Absent where it serves no P4Runtime.
    grpc_port: int | None
    # The port that leads to P4Runtime's stream.
    cpu_port: int | None
    # The name of the interface, if it is an L2 device.
    bridge: str
    device_id: int
    priority_queues: int
    # Ports with no link that still need an interface, each with that and its far end.
    spare_ports: list[tuple[int, tuple[str, str]]]
    report_port: int | None


class End(TypedDict):
    node: str
    # Absent on a host.
    port: int | None
    interface: str
    mac: str
    ip: str | None


class Link(TypedDict):
    ends: list[End]
    mtu: int
    delay_us: int
    megabits: float | None


class Checker(TypedDict):
    """A host that checks its own packets."""

    host: str
    # Its leaf, by position, and the leaf's port.
    switch: int
    port: int
    is_xdp: bool


class Step(TypedDict, total=False):
    """One of: a link's new state, a wait, and commands for a switch."""

    # By position.
    link: int
    is_up: bool
    seconds: float
    switch: int
    commands: str
    # Whether a new process gets the commands.
    restarts: bool


class Packet(TypedDict):
    # What happens before it.
    steps: list[Step]
    host: str
    frame: str
    # How many frames the simulator says will leave switches.
    forecast: int


class StandIn(TypedDict):
    """A file that is at `path` while the network is up, with the contents of `source`."""

    path: str
    source: str


class Prompt(TypedDict):
    # The command that gives XDP hosts their checkers.
    deploy: list[str] | None
    # The command that restores lost checkers, and deploys edits of the values.
    follow: list[str]
    # The command that collects reports, less their sources.
    watch: list[str]
    # The command that brings the network to the project as it then is.
    upgrade: list[str]
    # Whether the switches start with a checker.
    is_linked: bool
    # The file in which an upgrade says what the switches run.
    progress: str
    hosts: list[Host]
    stand_ins: list[StandIn]
    # Folders that controllers expect.
    folders: list[str]
    # The project's start-up scripts, and where they run.
    scripts: list[list[str]]
    script_folder: str


class Job(TypedDict):
    # Where logs go.
    folder: str
    # simple_switch_CLI, if this interpreter can run it.
    cli_script: str | None
    hosts: list[str]
    switches: list[Switch]
    links: list[Link]
    checkers: list[Checker]
    # The largest packet that a host should send, whatever its link can carry.
    host_mtu: int
    # A job sends packets or gives a prompt.
    packets: list[Packet]
    prompt: Prompt | None


def read_job(path: str) -> Job:
    job: Job = json.loads(Path(path).read_text(encoding="utf-8"))
    return job
