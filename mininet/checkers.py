"""Telling `tpc` where the XDP hosts are."""

import fcntl
import json
import os
from pathlib import Path

from job import Checker

from network import Network

SITES_FILE = "xdp-hosts.json"


def interface_of(network: Network, checker: Checker) -> str:
    """The host's end of the link to its leaf."""
    leaf = network.net[network.job["switches"][checker["switch"]]["name"]]
    near = leaf.intfs[checker["port"]]
    return str((near.link.intf2 if near.link.intf1 is near else near.link.intf1).name)


def publish(network: Network) -> list[str]:
    """Lists each XDP host's interface and namespace in a file, and returns them as flags.

    The file stays locked while this process lives, by which a reader finds the process.
    """
    sites = {}
    for checker in network.job["checkers"]:
        if checker["is_xdp"]:
            namespace = os.open(f"/proc/{network.net[checker['host']].pid}/ns/net", os.O_RDONLY)
            sites[checker["host"]] = (interface_of(network, checker), namespace)
    path = Path(network.job["folder"], SITES_FILE)
    path.unlink(missing_ok=True)
    file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    os.write(file, json.dumps(sites).encode())
    fcntl.lockf(file, fcntl.LOCK_EX)
    return [
        f"--host={host}={interface}@/proc/{os.getpid()}/fd/{namespace}"
        for host, (interface, namespace) in sites.items()
    ]
