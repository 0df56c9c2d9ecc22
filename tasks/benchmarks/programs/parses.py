import ast
import json


def parses(code: str) -> bool:
    try:
        ast.parse(code)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return False
    return True


def main(blocks: "list[str]") -> str:
    return json.dumps([parses(code) for code in blocks])
