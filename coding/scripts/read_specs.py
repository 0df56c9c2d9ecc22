"""Prints the recipes in swebench's table of constants, which imports nothing, as JSON."""

import json
import runpy
import sys
from typing import Any, Dict, List

constants: Dict[str, Any] = runpy.run_path(sys.argv[1])


def paths(repo: str, spec: Dict[str, Any]) -> List[str]:
    table = {"requirements.txt": "MAP_REPO_TO_REQS_PATHS", "environment.yml": "MAP_REPO_TO_ENV_YML_PATHS"}
    name = table.get(spec.get("packages", ""))
    return constants[name].get(repo, []) if name else []


json.dump(
    {
        repo: {version: {**spec, "paths": paths(repo, spec)} for version, spec in versions.items()}
        for repo, versions in constants["MAP_REPO_VERSION_TO_SPECS_PY"].items()
    },
    sys.stdout,
)
