"""Starting simple_switch, and loading its entries."""

import contextlib
import io
import os
import re
import runpy
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from job import Job

START_SECONDS = 60.0
TCP_LISTEN = "0A"
# Of the path of a Unix socket.
LONGEST_SOCKET_PATH = 107
# simple_switch_CLI reports a failed command only in its output.
CLI_ERROR = re.compile(r"^(?:RuntimeCmd: )*((?:Error|Invalid|\*\*\* Unknown).*)", re.MULTILINE)


def listening() -> set[int]:
    """The open TCP ports. A probe that connected to one would be logged as a broken client."""
    tables = [path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {int(row[1].split(":")[1], 16) for row in rows if row[3] == TCP_LISTEN}


def notifications_address(job: Job, index: int) -> str:
    """Where digests are published. A controller asks the switch for it, from any folder."""
    path = Path(job["folder"], f"notifications{index}.ipc")
    if len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
        # This name holds only inside the network's namespaces.
        path = Path(f"/proc/{os.getpid()}/fd/{os.open(path.parent, os.O_PATH)}", path.name)
    return f"ipc://{path}"


class Process:
    """One running simple_switch."""

    def __init__(self, job: Job, index: int, ports: dict[int, str], usage: str) -> None:
        switch = self.switch = job["switches"][index]
        self.index, self.folder = index, job["folder"]
        self.thrift_port = switch["thrift_port"]
        self.log = Path(job["folder"], f"{switch['name']}.log")
        program = "simple_switch" if switch["grpc_port"] is None else "simple_switch_grpc"
        command = [program, "--log-level", "off", "--device-id", str(switch["device_id"])]
        command += ["--thrift-port", str(self.thrift_port)]
        if "--notifications-addr" in usage:
            command += ["--notifications-addr", notifications_address(job, index)]
        for port, interface in ports.items():
            command += ["-i", f"{port}@{interface}"]
        command.append(str(switch["json"]))
        # simple_switch_grpc can swap programs unless it is told not to.
        own = ["--enable-swap"] if switch["grpc_port"] is None else []
        if switch["priority_queues"] > 1:
            own += ["--priority-queues", str(switch["priority_queues"])]
        if switch["grpc_port"] is not None:
            own += ["--grpc-server-addr", f"0.0.0.0:{switch['grpc_port']}"]
        if switch["cpu_port"] is not None:
            own += ["--cpu-port", str(switch["cpu_port"])]
        self.command = [*command, "--", *own]
        self.start()

    def start(self) -> None:
        with self.log.open("w") as log:
            # In a session of its own, so that Ctrl-C at the prompt leaves it running.
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            sys.exit(f"{self.switch['name']} stopped:\n{self.log.read_text()[-2000:]}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.check_alive()
            if {self.thrift_port, self.switch["grpc_port"] or self.thrift_port} <= listening():
                return
            time.sleep(0.02)
        sys.exit(f"{self.switch['name']} did not start")

    def load(self, cli_script: str | None) -> None:
        self.run(cli_script, self.switch["commands"] or "")

    def run(self, cli_script: str | None, commands: str) -> None:
        self.wait_until_listening()
        arguments = ["--thrift-ip", "127.0.0.1", "--thrift-port", str(self.thrift_port)]
        output = run_cli(cli_script, arguments, commands)
        if errors := CLI_ERROR.findall(output):
            sys.exit("\n".join([f"{self.switch['name']} refused its commands:", *errors[:10]]))


def run_cli(script: str | None, arguments: list[str], commands: str) -> str:
    """Starting simple_switch_CLI costs more than all the rest, so it runs in this process."""
    if script is None:
        command = ["simple_switch_CLI", *arguments]
        return subprocess.check_output(command, input=commands, text=True)
    with (
        mock.patch.multiple(sys, argv=[script, *arguments], stdin=io.StringIO(commands)),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        runpy.run_path(script, run_name="__main__")
    return output.getvalue()


def start_all(job: Job, ports: list[dict[int, str]]) -> list[Process]:
    """`ports` has each switch's interfaces."""
    usage = subprocess.run(["simple_switch", "--help"], capture_output=True, text=True, check=False)
    processes = [
        Process(job, index, ports[index], usage.stdout)
        for index, switch in enumerate(job["switches"])
        if switch["json"] is not None
    ]
    for process in processes:
        process.load(job["cli_script"])
    return processes
