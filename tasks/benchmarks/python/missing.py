import importlib.util
import json


def main(modules: "list[str]") -> str:
    return json.dumps([name for name in modules if importlib.util.find_spec(name) is None])
