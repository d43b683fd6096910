"""Configures the hosts, collects reports and gives the prompt: `prompt.py JOB LISTENER...`."""

import os
import socket
import subprocess
import sys
import threading
from functools import partial

from checkers import publish
from helpers import Helpers
from hosts import configure, keep_packets_small
from job import Job, read_job
from launch import FAILED
from links import set_status
from mininet.cli import CLI
from mininet.log import setLogLevel
from relay import serve
from scripts import start_scripts
from switch import start_all

from network import Network, run_until_interrupted


def interact(network: Network, helpers: Helpers) -> None:
    class Prompt(CLI):  # type: ignore[misc]
        def do_upgrade(self, line: str) -> None:
            """Bring the network to what the project now says, under traffic: upgrade [FLAGS]"""
            helpers.upgrade(line)

    if sys.stdin.isatty():
        Prompt(network.net)
        return
    # Mininet would hand the following lines of a script to the command that is running.
    silence, _ = os.pipe()
    cli = Prompt(network.net, stdin=os.fdopen(silence), script=os.devnull)
    for line in sys.stdin:
        if cli.onecmd(cli.precmd(line.strip())):
            return
        sys.stdout.flush()


def main() -> None:
    job: Job = read_job(sys.argv[1])
    prompt = job["prompt"]
    assert prompt is not None
    setLogLevel("output")
    network = Network(job)
    processes = start_all(job, network.ports)
    for descriptor in sys.argv[2:]:
        listener = socket.socket(fileno=int(descriptor))
        listener.set_inheritable(False)
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
    sites = publish(network)
    if prompt["deploy"]:
        quietly = subprocess.DEVNULL
        if subprocess.call([*prompt["deploy"], *sites], stdin=quietly, stdout=quietly) != 0:
            sys.exit(FAILED)
    sources = [*sites, *(f"--interface={name}" for name in network.report_interfaces)]
    helpers = Helpers(job, prompt, sources)
    for host in prompt["hosts"]:
        configure(network, host)
    keep_packets_small(network)
    network.net.configLinkStatus = partial(set_status, network)
    start_scripts(prompt, job["folder"])

    print("The network is up. `exit` or Ctrl-D takes it down.", file=sys.stderr, flush=True)
    interact(network, helpers)
    helpers.stop()
    for process in processes:
        process.check_alive()
        # Before the hosts go, or it would log that their interfaces are missing.
        process.stop()


if __name__ == "__main__":
    run_until_interrupted(main)
