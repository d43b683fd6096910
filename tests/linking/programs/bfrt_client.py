"""Stands in for `bfrt_grpc.client`: has the tables that the script names, and prints each write."""

import sys


class BfruntimeRpcException(Exception):
    pass


def KeyTuple(name, **given):
    return f"{name}({' '.join(f'{key}={value}' for key, value in given.items())})"


DataTuple = KeyTuple
Target = dict


class Table:
    def __init__(self, name):
        self.name = name

    def make_key(self, parts):
        return " ".join(parts)

    def make_data(self, parts, action):
        return " ".join([action or "-", *parts])

    def entry_add(self, target, keys, data):
        print(self.name, *keys, *data)

    def default_entry_set(self, target, data):
        print(self.name, "default", data)


class ClientInterface:
    def __init__(self, address, client_id, device_id):
        pass

    def bfrt_info_get(self):
        return self

    def p4_name_get(self):
        return "leaf"

    def bind_pipeline_config(self, name):
        pass

    def table_name_list_get(self):
        names = {step["table"] for step in sys.modules["__main__"].STEPS}
        return [name if name.startswith("$") else f"pipe.{name}" for name in names]

    def table_get(self, name):
        return Table(name)
