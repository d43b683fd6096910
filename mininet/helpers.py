"""The runs of `tpc` that go with the prompt: following, watching and upgrading."""

import json
import shlex
import subprocess
import sys
import threading
from pathlib import Path

from job import Job, Prompt
from stand_ins import replace_programs

STOP_SECONDS = 60.0


def start(command: list[str], greeting: str) -> subprocess.Popen[str]:
    """Runs `tpc`, and returns once it has said that it is ready."""
    helper = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    assert helper.stderr is not None
    said = ""
    while not (line := helper.stderr.readline()).startswith(greeting):
        said += line
        if not line:
            sys.exit(said)
    threading.Thread(target=sys.stderr.writelines, args=(helper.stderr,), daemon=True).start()
    return helper


class Helpers:
    def __init__(self, job: Job, prompt: Prompt, sources: list[str]) -> None:
        """`sources` are the flags that say where reports come from."""
        self.job, self.prompt, self.sources = job, prompt, sources
        self.running: list[subprocess.Popen[str]] = []
        if prompt["is_linked"]:
            self.start()

    def start(self) -> None:
        self.running.append(start(self.prompt["follow"], "following"))
        if self.sources:
            self.running.append(start([*self.prompt["watch"], *self.sources], "watching"))

    def upgrade(self, flags: str) -> None:
        try:
            command = [*self.prompt["upgrade"], *shlex.split(flags)]
        except ValueError as error:
            print(f"error: {error}", file=sys.stderr)
            return
        progress = Path(self.prompt["progress"])
        if subprocess.call(command, stdin=subprocess.DEVNULL) != 0 or not progress.exists():
            return
        done = json.loads(progress.read_text())
        replace_programs(self.job, done["programs"])
        # Once they run, they follow each upgrade by themselves.
        if done["to"] is not None and not self.running:
            self.start()

    def stop(self) -> None:
        for helper in self.running:
            # `watch` prints the reports and the repeats that it has gathered before it ends.
            helper.terminate()
            helper.wait(STOP_SECONDS)
