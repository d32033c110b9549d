"""Evaluates metric expressions, by turning them into Python's own syntax tree."""
import ast
import math
import operator
import re
from collections.abc import Callable

TOKEN = re.compile(
    r"(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?(?![\w.:@\\])|#?(?:@[^@ ]*@|[\w.:?]|\\.)+|[<>]=|\S"
)
WORDS = "if else min max d_ratio has_event source_count strcmp_cpuid_str".split()
Lookup = Callable[[str, str], float]  # Takes a function's name or "", and a name.

# Python's comparisons bind more loosely than its | ^ &, and its shifts just as tightly as we need.
SPELLING = {"<": "<<", ">": ">>", "<=": "<<", ">=": ">>"}
OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a / b if b else math.nan,
    ast.Mod: lambda a, b: math.fmod(int(a), int(b)),
    ast.LShift: operator.lt,
    ast.RShift: operator.gt,
    ast.BitOr: lambda a, b: bool(a) or bool(b),
    ast.BitAnd: lambda a, b: bool(a) and bool(b),
    ast.BitXor: lambda a, b: bool(a) != bool(b),
}


def name_of(token: str) -> str | None:
    if (
        token in WORDS
        or not re.match(r"#?[\w\\]", token)
        or re.fullmatch(r"[\d.]+(e-?\d+)?", token)
    ):
        return None
    return re.sub(r"\\(.)", r"\1", token.replace("@", "/"))


def names_in(text: str) -> list[str]:
    return [name for name in map(name_of, TOKEN.findall(text)) if name]


def value_of(node: ast.expr, lookup: Lookup) -> float:
    match node:
        case ast.Constant(value=str(name)):
            return lookup("", name)
        case ast.Constant(value=number):
            return float(number)
        case ast.UnaryOp(operand=operand):
            return -value_of(operand, lookup)
        case ast.IfExp(test=test, body=body, orelse=otherwise):
            return value_of(body if value_of(test, lookup) else otherwise, lookup)
        case ast.Call(func=ast.Name(id=function), args=[ast.Constant(value=name)]):
            return lookup(function, name)
        case ast.Call(func=ast.Name(id=function), args=[left, right]):
            a, b = value_of(left, lookup), value_of(right, lookup)
            if function == "d_ratio":
                return a / b if b else 0
            return math.nan if math.isnan(a + b) else min(a, b) if function == "min" else max(a, b)
        case ast.BinOp(left=left, op=op, right=right):
            a, b = value_of(left, lookup), value_of(right, lookup)
            return math.nan if math.isnan(a + b) else float(OPERATORS[type(op)](a, b))
    raise ValueError(ast.dump(node))


def evaluate(text: str, lookup: Lookup) -> float:
    """<= and >= are taken as < and >, which differs only for equal operands."""
    words = [repr(name_of(t)) if name_of(t) else SPELLING.get(t, t) for t in TOKEN.findall(text)]
    return value_of(ast.parse(" ".join(words), mode="eval").body, lookup)
