"""Prints the `backend` of the project in this folder, or what it needs to build: as `declared`, or as `computed`."""

import importlib
import os
import sys
import traceback
from typing import Any, Dict, List


def build_system() -> Dict[str, Any]:
    if not os.path.exists("pyproject.toml"):
        return {}
    # Once pip is imported setuptools cannot be, which is why each question has a process of its own.
    from pip._vendor import tomli

    with open("pyproject.toml", encoding="utf-8") as file:
        return tomli.loads(file.read()).get("build-system", {})


def computed(name: str) -> List[str]:
    # The build itself will say what is wrong with a project that fails here.
    try:
        backend = importlib.import_module(name)
        return getattr(backend, "get_requires_for_build_editable", backend.get_requires_for_build_wheel)()
    except (Exception, SystemExit):
        traceback.print_exc()
        return []


def answer(question: str) -> List[str]:
    if question == "backend":
        return [build_system().get("build-backend", "setuptools.build_meta").split(":")[0]]
    lines = build_system().get("requires", []) if question == "declared" else computed(sys.argv[2])
    # Extensions are compiled against the NumPy that will load them.
    return ["numpy" if line.startswith("oldest-supported-numpy") else line for line in lines]


with os.fdopen(os.dup(1), "w") as result:
    os.dup2(2, 1)
    result.write("\n".join(answer(sys.argv[1])))
