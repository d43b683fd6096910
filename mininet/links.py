"""Taking links down and up, for a scenario's steps and the prompt's `link A B down`.

BMv2 stops reading all of its ports once one interface goes down, so a link is cut by a queue that
holds nothing. Hosts then keep their routes and neighbours, too.
"""

import shlex

from mininet.link import Intf, TCIntf
from mininet.log import error

from network import Network


def set_status(network: Network, first: str, second: str, status: str) -> None:
    net = network.net
    if status not in ("up", "down"):
        error("usage: link end1 end2 [up down]\n")
        return
    for name in (first, second):
        if name not in net:
            error(f"there is no host or switch `{name}`\n")
            return
    links = net[first].connectionsTo(net[second])
    if not links:
        error(f"`{first}` and `{second}` have no link\n")
    for interface in (end for link in links for end in link):
        if said := set_interface(interface, is_up=status == "up"):
            error(said)


def set_interface(interface: Intf, is_up: bool) -> str | None:
    """Lets frames out of one end of a link, or stops them. Returns what went wrong."""
    root = ["dev", interface.name, "root"]
    interface.cmd(shlex.join(["tc", "qdisc", "del", *root]))
    if not is_up:
        if said := interface.cmd(shlex.join(["tc", "qdisc", "add", *root, "pfifo", "limit", "0"])):
            return f"cannot cut {interface.name}: {said}"
    elif isinstance(interface, TCIntf):
        interface.config(**interface.params)
    return None
