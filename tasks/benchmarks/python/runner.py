"""Runs one program on several inputs, each in a process of its own. It is started inside the sandbox.

It reads one JSON request and prints `ready`, then one JSON line per input until the first that does not finish.
It never sees an expected output: the harness compares, outside the sandbox.
"""

from __future__ import annotations

import _posixsubprocess
import json
import linecache
import math
import numbers
import os
import random
import resource
import signal
import sys
import time
import types

# This starts for every program and tool call, so it loads no module that it can do without.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, NoReturn

FILE = "<program>"
# However busy the machine is, a program gets no more than this many times its limit.
MOST_PATIENCE = 10
REPLY_BYTES = 8 * 2**20


def literal(value: Any) -> str:
    """Text that equals the expected value only if the data does. A class's own __eq__ has no say."""
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, str):
        return str.__repr__(value)
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float):
        return float.__repr__(value).replace("inf", "1e999")
    if isinstance(value, dict):
        return "{%s}" % ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "[%s]" % ", ".join(map(literal, value))
    if isinstance(value, tuple):
        return "(%s)" % "".join(f"{literal(item)}, " for item in value)
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        return literal(float(value) if isinstance(value, numbers.Real) and value != int(value) else int(value))
    if isinstance(value, numbers.Number) and not isinstance(value, complex) and math.isfinite(value):
        for exact in (int(value), float(value)):
            if exact == value:
                return literal(exact)
    return f"<{type(value).__name__}>"


def refuse(*_args: Any, **_named: Any) -> NoReturn:
    raise PermissionError("a program may not start or signal other processes")


def arguments(text: str, integer_keys: bool) -> list[Any]:
    values = json.loads(text)
    if integer_keys and values and isinstance(values[0], dict):
        try:
            return [{int(key): item for key, item in values[0].items()}]
        except ValueError:
            pass
    return values


def compiled(code: str, may_wrap: bool) -> types.CodeType:
    """The official scorers run a script inside a function, and many of APPS's own solutions `return` from it."""
    try:
        return compile(code, FILE, "exec", dont_inherit=True)
    except SyntaxError:
        if not may_wrap:
            raise
    import ast

    statements = ast.parse(code, FILE).body
    imports = [node for node in statements if isinstance(node, (ast.Import, ast.ImportFrom))]
    module = ast.parse("def program(): pass\nprogram()")
    module.body[0].body += [node for node in statements if node not in imports]
    module.body[:0] = imports
    return compile(module, FILE, "exec", dont_inherit=True)


def execute(request: dict[str, Any], text: str) -> str:
    """Runs the program as a script, or else calls its function and returns the result as a literal."""
    code, name = request["code"], request.get("function")
    module = types.ModuleType("solution" if name else "__main__")
    sys.modules[module.__name__] = module
    linecache.cache[FILE] = (len(code), None, code.splitlines(True), FILE)
    exec(request.get("preamble", ""), module.__dict__)
    exec(compiled(code, request.get("may_wrap", False) and not name), module.__dict__)
    if not name:
        return ""
    owner = module.Solution() if isinstance(getattr(module, "Solution", None), type) else module
    return literal(getattr(owner, name)(*arguments(text, request.get("integer_keys", False))))


def be_program(request: dict[str, Any], text: str, files: list[IO[bytes]]) -> NoReturn:
    """Ends through the interpreter's own exit, so that threads finish and `atexit` handlers flush their output."""
    for number in range(3):
        os.dup2(files[number].fileno(), number)
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)
    sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8", closefd=False)
    sys.argv = ["program.py"]
    resource.setrlimit(resource.RLIMIT_FSIZE, (request["max_bytes"] + 1,) * 2)
    # Like the official scorers' guards, this stops accidents such as a fork bomb. The sandbox is the protection.
    for name in ("fork", "forkpty", "system", "kill", "killpg", "posix_spawn", "posix_spawnp"):
        setattr(os, name, refuse)
    _posixsubprocess.fork_exec = refuse
    random.seed(0)
    result = open(files[3].fileno(), "w", encoding="utf-8", closefd=False)
    try:
        verdict = {"returned": execute(request, text)}
    except SystemExit:
        raise
    except BaseException as error:
        import traceback

        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
        lines = traceback.format_list(frames[-5:]) + traceback.format_exception_only(type(error), error)
        verdict = {"error": "".join(lines).rstrip()}
    result.write(json.dumps(verdict))
    result.flush()
    sys.exit(1 if "error" in verdict else 0)


def seconds_queued(pid: int) -> float:
    """How long a process has waited for a free core. Only Linux tells."""
    try:
        waits = []
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/schedstat") as stats:
                waits.append(int(stats.read().split()[1]) / 1e9)
        return max(waits)
    except (OSError, IndexError, ValueError):
        return 0.0


def wait_for(pid: int, seconds: float) -> int | None:
    """The exit status, or None at the time limit. Time lost to a busy machine is not the program's."""
    started, queued = time.monotonic(), 0.0
    while True:
        done, status = os.waitpid(pid, os.WNOHANG)
        if done:
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        elapsed = time.monotonic() - started
        if elapsed > 0.1:
            queued = max(queued, seconds_queued(pid))
        if elapsed - queued > seconds or elapsed > seconds * MOST_PATIENCE:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            return None
        time.sleep(min(0.05, 0.001 + elapsed / 10))


def nameless_file() -> IO[bytes]:
    file = open("stream", "w+b", buffering=0)
    os.remove("stream")
    return file


def run(request: dict[str, Any], text: str) -> dict[str, Any]:
    files = [nameless_file() for _ in range(4)]
    if not request.get("function"):
        files[0].write(text.encode("utf-8", "replace"))
        files[0].seek(0)
    pid = os.fork()
    if not pid:
        be_program(request, text, files)
    status = wait_for(pid, request["seconds"])
    for file in files:
        file.seek(0)
    stdout, stderr, result = (file.read() for file in files[1:])
    if max(len(stdout), len(result)) > request["max_bytes"]:
        return {"outcome": "output"}
    if status is None:
        return {"outcome": "time"}
    verdict = json.loads(result or "{}")
    if status < 0:
        verdict = {"error": f"The process was ended by signal {-status}."}
    return {
        **verdict,
        "outcome": "error" if "error" in verdict else "finished",
        "exit_code": status,
        "stdout": stdout.decode("utf-8", "replace"),
        "stderr": stderr[-8000:].decode("utf-8", "replace"),
    }


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    # Modules are loaded once here, and not on each test's clock.
    exec(request.get("preamble", ""), {})
    print("ready", flush=True)
    sent = 0
    for text in request["inputs"]:
        reply = run(request, text)
        sent += sys.stdout.write(json.dumps(reply) + "\n")
        sys.stdout.flush()
        if reply["outcome"] != "finished" or sent > REPLY_BYTES:
            break


main()
