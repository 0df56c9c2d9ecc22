"""Calls one of a ToolHop row's functions. It runs in the sandbox."""

from __future__ import annotations

import ast
import datetime
import json
import math
import re
from typing import Any

# Most sources end in example calls, which must not run.
KEPT = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)


def load(source: str, namespace: dict[str, Any]) -> None:
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return
    defined = {node.name for node in statements if isinstance(node, ast.FunctionDef)}
    for node in statements:
        names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        is_example = isinstance(node, (ast.Assign, ast.AnnAssign)) and names & defined
        if isinstance(node, KEPT) and not is_example:
            try:
                exec(compile(ast.Module([node], []), "<tool>", "exec", dont_inherit=True), namespace)
            except Exception:
                pass


def main(sources: list[str], index: int, name: str, arguments: str) -> str:
    # Some functions use these, or each other, without importing them. The tool's own source wins.
    namespace = {"__name__": "tools", "json": json, "math": math, "re": re, "datetime": datetime.datetime}
    namespace.update(date=datetime.date, timedelta=datetime.timedelta)
    own: dict[str, Any] = dict(namespace)
    for source in sources:
        load(source, namespace)
    load(sources[index] if index < len(sources) else "", own)
    for key, value in namespace.items():
        own.setdefault(key, value)
    if name not in own:
        return "ERROR: the dataset holds no code for this tool."
    try:
        return json.dumps(own[name](**json.loads(arguments)), ensure_ascii=False, default=str)
    except Exception as error:
        return f"ERROR: {type(error).__name__}: {error}"
