"""Puts files where a controller looks for them, for as long as the network is up.

A file that is in the way is renamed, and later put back. Each step is first written in a journal,
so that the next run can clear up after one that was killed.
"""

import contextlib
import hashlib
import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from job import Job, StandIn

JOURNAL = "stand-ins.json"
ASIDE = ".before-tpc"


class Record(TypedDict):
    path: str
    checksum: str
    # Where the user's own file is meanwhile.
    aside: str | None


def checksum(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def plan(stand_in: StandIn) -> Record:
    path = stand_in["path"]
    names = (f"{path}{ASIDE}{number or ''}" for number in itertools.count())
    free = next(name for name in names if not os.path.lexists(name))
    return {
        "path": path,
        "checksum": checksum(Path(stand_in["source"])) or "",
        "aside": free if os.path.lexists(path) else None,
    }


def undo(journal: Path) -> None:
    try:
        records: list[Record] = json.loads(journal.read_text())
    except (FileNotFoundError, ValueError):
        return
    for record in records:
        path, aside = Path(record["path"]), record["aside"]
        if aside is not None and not os.path.lexists(aside):
            continue
        if checksum(path) == record["checksum"]:
            path.unlink()
        if aside is None:
            continue
        if os.path.lexists(path):
            print(
                f"warning: `{path}` has changed, so the earlier one stays as `{aside}`",
                file=sys.stderr,
            )
        else:
            os.rename(aside, path)
    journal.unlink()


def replace_programs(job: Job, programs: dict[str, str]) -> None:
    """After an upgrade, so that a controller that sets the pipeline does not undo it."""
    prompt, journal = job["prompt"], Path(job["folder"], JOURNAL)
    assert prompt is not None
    records: list[Record] = json.loads(journal.read_text())
    for stand_in, record in zip(prompt["stand_ins"], records, strict=True):
        owners = [it["name"] for it in job["switches"] if it["json"] == stand_in["source"]]
        program = next((Path(programs[name]) for name in owners if name in programs), None)
        path = Path(record["path"])
        if program is not None and checksum(path) == record["checksum"]:
            path.write_bytes(program.read_bytes())
            record["checksum"] = checksum(path) or ""
    journal.write_text(json.dumps(records))


@contextlib.contextmanager
def standing_in(job: Job) -> Iterator[None]:
    prompt, journal = job["prompt"], Path(job["folder"], JOURNAL)
    if prompt is None:
        yield
        return
    undo(journal)
    records = [plan(stand_in) for stand_in in prompt["stand_ins"]]
    journal.write_text(json.dumps(records))
    try:
        for folder in prompt["folders"]:
            Path(folder).mkdir(exist_ok=True)
        for stand_in, record in zip(prompt["stand_ins"], records, strict=True):
            path = Path(record["path"])
            path.parent.mkdir(exist_ok=True)
            if record["aside"] is not None:
                path.rename(record["aside"])
                print(
                    f"`{path}` is `{Path(record['aside']).name}` until the network is down",
                    file=sys.stderr,
                )
            with path.open("xb") as file:
                file.write(Path(stand_in["source"]).read_bytes())
        yield
    finally:
        undo(journal)
