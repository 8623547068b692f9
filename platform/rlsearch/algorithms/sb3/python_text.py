"""The Python that the Zoo's settings hold as text, such as `dict(net_arch=[64, 64])`. It is parsed, and never run."""

import ast
import re
from typing import Any

_NAME = re.compile(r"[A-Za-z_][\w.]*")


def read(text: str) -> Any:
    """A name, such as `nn.ReLU`, stays text. Raises ValueError for anything that would have to be computed."""
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(f"can't be read as Python's values: {text!r:.80}") from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
            return {each.arg: _value(each.value) for each in keywords}
        case ast.Dict(keys, values) if all(keys):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.List(items):
            return [_value(item) for item in items]
        case ast.Tuple(items):
            return tuple(_value(item) for item in items)
        case ast.Name() | ast.Attribute() if _NAME.fullmatch(name := ast.unparse(node)):
            return name
        case ast.Constant(None | bool() | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    raise ValueError(f"holds code, which is never run: {ast.unparse(node):.80}")
