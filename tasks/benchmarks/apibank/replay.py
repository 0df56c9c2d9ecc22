"""Runs API-Bank's own classes, from the user's copy of it. It runs in the sandbox."""

from __future__ import annotations

import ast
import functools
import importlib
import json
import os
import random
import sys
import types
from typing import Any

CLASSES, LEVEL_3_CLASSES, DATABASES = json.loads(os.environ["MOUNTS"])
FOLDERS = {"apis": CLASSES, "lv3_apis": LEVEL_3_CLASSES}
CONVERSIONS = {"int": int, "float": float, "bool": lambda value: str(value) == "True"}
# Some files import these, but no call that is scored needs them, and none may reach the network.
UNUSED = ("requests", "googletrans", "nltk", "nltk.tokenize", "rank_bm25", "numpy", "sentence_transformers")


class Absent(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(name)

    def __call__(self, *_args: Any, **_named: Any) -> None:
        return None


@functools.lru_cache(None)
def classes(package: str) -> dict[str, type]:
    """A folder's API classes by name. Its __init__.py is not run, since it imports everything."""
    base = sys.modules["apis"].API
    found = {}
    for file in sorted(os.listdir(FOLDERS[package])):
        if file.endswith(".py") and file != "__init__.py":
            try:
                module = importlib.import_module(f"{package}.{file[:-3]}")
            except Exception:
                continue
            for name, value in vars(module).items():
                if isinstance(value, type) and issubclass(value, base) and value is not base:
                    found[name] = value
    return found


def prepare() -> None:
    sys.modules.update({name: Absent(name) for name in UNUSED})
    for package, folder in FOLDERS.items():
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = [folder]
    sys.modules["apis"].API = importlib.import_module("apis.api").API


class World:
    """Fresh API objects, each with its own copy of its database."""

    def __init__(self, package: str) -> None:
        self.classes = classes(package)
        self.objects: dict[str, Any] = {}

    def api(self, name: str) -> Any:
        if name not in self.objects:
            kind, given = self.classes[name], []
            database = os.path.join(DATABASES, f"{getattr(kind, 'database_name', '')}.json")
            if os.path.exists(database):
                with open(database, encoding="utf-8") as file:
                    given.append(json.load(file))
            if name != "CheckToken" and "token" in kind.input_parameters and "CheckToken" in self.classes:
                given.append(self.api("CheckToken"))
            self.objects[name] = kind(*given)
        return self.objects[name]

    def call(self, name: str, literal: str) -> Any:
        declared, arguments = self.classes[name].input_parameters, {}
        for key, value in ast.literal_eval(literal).items():
            if key not in declared:
                raise TypeError(f"{name} has no argument {key!r}")
            convert = CONVERSIONS.get(declared[key].get("type"))
            arguments[key] = convert(value) if convert else value
        return self.api(name).call(**arguments)


def judge(case: dict[str, Any]) -> dict[str, Any]:
    """Replays the earlier calls, makes the last one, and asks its class whether the result is right."""
    random.seed(0)
    world = World(case["package"])
    try:
        for call in case["calls"]:
            result = world.call(call["name"], call["arguments"])
        refusal = result.get("exception")
        correct = world.api(call["name"]).check_api_call_correctness(result, json.loads(case["recorded"]))
        return {"correct": bool(correct), "error": refusal and str(refusal)}
    except Exception as error:
        return {"correct": False, "error": f"{type(error).__name__}: {error}"}


def describe(package: str) -> list[dict[str, Any]]:
    fields = ("description", "input_parameters", "output_parameters")
    return [
        {"name": name, **{field: getattr(kind, field, {}) for field in fields}}
        for name, kind in classes(package).items()
    ]


def main(action: str, items: list[Any]) -> str:
    prepare()
    return json.dumps([{"judge": judge, "describe": describe}[action](item) for item in items])
