"""Turn arithmetic in the margin `m` into a NumPy function. The text is never run as Python."""

import ast
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from fewbits.arrays import Floats
from fewbits.theory.arrays import Function
from fewbits.theory.catalogue import sigmoid, softplus

MAX_CHARACTERS = 500
MAX_DEPTH = 50

Operation = Callable[..., Any]

_CONSTANTS = {"e": np.e, "pi": np.pi, "inf": np.inf}
_OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_OF_ONE = "abs arctan cos cosh exp expm1 log log10 log1p log2 sign sin sinh sqrt tanh"
_FUNCTIONS: dict[str, tuple[int, Operation]] = {
    **{name: (1, getattr(np, name)) for name in _OF_ONE.split()},
    "sigmoid": (1, sigmoid),
    "softplus": (1, softplus),
    "max": (2, np.maximum),
    "min": (2, np.minimum),
    "clip": (3, np.clip),
    "where": (3, np.where),
}


def parse(formula: str) -> tuple[str, Function]:
    """Return the formula on one line, and the function that it describes."""
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text, got {type(formula).__name__}")
    if len(formula) > MAX_CHARACTERS:
        raise ValueError(f"formula is too long: {len(formula)} characters, of {MAX_CHARACTERS}")
    text = " ".join(formula.split())
    if stray := re.search(r"[^\w .,()<>=*/^+-]", text, flags=re.ASCII):
        raise ValueError(f"formula must be arithmetic in m, but holds {stray.group()!r}")
    try:
        tree = ast.parse(text.replace("^", "**"), mode="eval")
    except SyntaxError as error:
        raise ValueError(f"cannot read the formula {text!r}: {error.msg}") from None
    function = _translate(tree.body, MAX_DEPTH)
    return text, lambda margin: function(margin) + np.zeros_like(margin)


def _translate(node: ast.expr, depth: int) -> Function:
    if depth == 0:
        raise ValueError(f"formula is nested more than {MAX_DEPTH} deep")
    match node:
        case ast.Name("m"):
            return lambda margin: margin
        case ast.Name(name) if name in _CONSTANTS:
            return _constant(_CONSTANTS[name])
        case ast.Name(name):
            raise ValueError(f"formula has an unknown name {name!r}; the margin is called m")
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            # Through text, so that a whole number too large for a float becomes inf.
            return _constant(float(str(number)))
    operation, operands = _operation(node)
    parts = [_translate(operand, depth - 1) for operand in operands]
    return lambda margin: np.asarray(operation(*(part(margin) for part in parts)), np.float64)


def _constant(number: float) -> Function:
    value: Floats = np.array(number)
    return lambda _: value


def _operation(node: ast.expr) -> tuple[Operation, list[ast.expr]]:
    match node:
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            return _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name), arguments, []):
            if name not in _FUNCTIONS:
                known = ", ".join(sorted(_FUNCTIONS))
                raise ValueError(f"formula has an unknown function {name!r}; choose from {known}")
            count, function = _FUNCTIONS[name]
            if name in ("max", "min") and len(arguments) > count:
                return lambda *values: reduce(function, values), arguments
            if len(arguments) != count:
                raise ValueError(f"formula gives {name} {len(arguments)} arguments, not {count}")
            return function, arguments
    raise ValueError(
        "formula must be arithmetic in m: numbers, + - * / **, one comparison at a time, "
        "and functions such as exp(m)"
    )
