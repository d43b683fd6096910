"""Loads one Tofino switch over BF Runtime. Written by tpc.

Give the switch's address, or `--check bfrt.json` to compare with the compiler's schema instead.
"""

import argparse
import importlib
import json
import sys
from typing import Any

Step = dict[str, Any]

# In the order of loading. A key is its name, its width and what it matches; a datum likewise.
STEPS: list[Step] = []

WIDTHS = {"bool": 1, "uint8": 8, "uint16": 16, "uint32": 32, "uint64": 64}


def named(full_names: list[str], name: str) -> list[str]:
    """The compiler puts the pipeline's name before each table's."""
    return [full for full in full_names if full == name or full.partition(".")[2] == name]


def differences(kind: str, given: list[list[Any]], fields: list[Step]) -> list[str]:
    types = {it["name"]: it["type"] for it in (field.get("singleton", field) for field in fields)}
    found = []
    for name, width, *_ in given:
        if name not in types:
            found.append(f"no {kind} {name}")
        elif width and width != types[name].get("width", WIDTHS.get(types[name]["type"])):
            found.append(f"the {kind} {name} is not {width} bits wide")
    return found


def check_step(step: Step, table: Step) -> list[str]:
    found = differences("key", step.get("keys", []), table["key"])
    if "keys" in step and len(step["keys"]) != len(table["key"]):
        found.append("the number of keys differs")
    fields = table.get("data", [])
    if "action" in step:
        actions = [it for it in table["action_specs"] if it["name"] == step["action"]]
        if not actions:
            return [*found, f"no action {step['action']}"]
        fields = fields + actions[0]["data"]
        if len(step["data"]) != len(actions[0]["data"]):
            found.append(f"the number of parameters of {step['action']} differs")
    return found + differences("parameter", step["data"], fields)


def check(path: str) -> int:
    with open(path, encoding="utf-8") as file:
        tables = {table["name"]: table for table in json.load(file)["tables"]}
    # The driver adds the tables whose names start with a dollar sign.
    steps = [step for step in STEPS if not step["table"].startswith("$")]
    problems = set()
    for step in steps:
        names = named(list(tables), step["table"])
        found = [problem for name in names for problem in check_step(step, tables[name])]
        problems |= {f"{step['table']}: {it}" for it in (found if names else ["no such table"])}
    print("\n".join(sorted(problems)) or f"{len(steps)} entries agree with {path}")
    return 1 if problems else 0


def datum(client: Any, name: str, value: Any) -> Any:
    kinds = {bool: "bool_val", str: "str_val", int: "val", list: "int_arr_val"}
    is_flags = name.endswith("_VALID") and isinstance(value, list)
    return client.DataTuple(name, **{"bool_arr_val" if is_flags else kinds[type(value)]: value})


def write(client: Any, target: Any, table: Any, step: Step) -> None:
    values = [datum(client, name, value) for name, _, value in step["data"]]
    data = table.make_data(values, step.get("action"))
    if "keys" not in step:
        table.default_entry_set(target, data)
        return
    key = table.make_key([client.KeyTuple(name, **match) for name, _, match in step["keys"]])
    try:
        table.entry_add(target, [key], [data])
    except client.BfruntimeRpcException:
        # It is there from an earlier run. Any other failure comes again here.
        table.entry_mod(target, [key], [data])


def load(address: str, device: int, client_id: int) -> int:
    client = importlib.import_module("bfrt_grpc.client")
    interface = client.ClientInterface(address, client_id=client_id, device_id=device)
    info = interface.bfrt_info_get()
    interface.bind_pipeline_config(info.p4_name_get())
    target = client.Target(device_id=device, pipe_id=0xFFFF)
    known = list(info.table_name_list_get())
    missing = sorted({step["table"] for step in STEPS if not named(known, step["table"])})
    if missing:
        print(f"the switch runs another program: it has no {', '.join(missing)}", file=sys.stderr)
        return 1
    for step in STEPS:
        for name in named(known, step["table"]):
            write(client, target, info.table_get(name), step)
    print(f"loaded {len(STEPS)} entries")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("address", nargs="?", help="HOST:PORT of the switch, usually on port 50052")
    what.add_argument("--check", metavar="BFRT_JSON", help="compare names and widths, load nothing")
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--client-id", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.check:
        return check(arguments.check)
    return load(arguments.address, arguments.device, arguments.client_id)


if __name__ == "__main__":
    sys.exit(main())
