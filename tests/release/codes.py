"""Finds reason codes, error codes and environment variables in a checkout's source.

No table lists the codes, and the code that makes them moves. So a release's codes are recorded
from the forms in which it writes them, and later source only has to hold each as a string.
"""

import ast
import re

WORD = re.compile(r"[a-z]+(_[a-z]+)*")
# Admission's and replay's causes, and codes that reach a Reason through a variable or a tuple.
INDIRECT_CODES = {
    *("behind", "never", "reserved", "wait"),
    *("driver_pending", "executors_pending", "executors_refused", "no_spot"),
    *("no_nodes", "pool_at_maximum", "unschedulable"),
}


def strings_in(checkout):
    """Return the source's string constants, except those that it only compares with."""
    nodes = list(_nodes_in(checkout))
    operands = [it for node in nodes if isinstance(node, ast.Compare) for it in node.comparators]
    compared = {it for operand in operands for it in getattr(operand, "elts", [operand])}
    return {node.value for node in nodes if _is_string(node) and node not in compared}


def codes_in(checkout):
    written = {
        node.value
        for parent in _nodes_in(checkout)
        for expression in _code_expressions(parent)
        for node in _alternatives(expression)
        if _is_string(node) and WORD.fullmatch(node.value)
    }
    return sorted(written | INDIRECT_CODES & strings_in(checkout))


def variables_in(checkout):
    return sorted(it for it in strings_in(checkout) if re.fullmatch(r"BERTH(_[A-Z]+)+", it))


def _code_expressions(node):
    match node:
        case (
            ast.Call(func=ast.Name("Reason"), args=[code, *_])
            | ast.keyword("code", code)
            | ast.Assign([ast.Name("code")], code)
        ):
            return [code]
        case ast.AnnAssign(target=ast.Name("_CODES"), value=ast.Dict(values=codes)):
            return codes
    return []


def _alternatives(node):
    return [node.body, node.orelse] if isinstance(node, ast.IfExp) else [node]


def _nodes_in(checkout):
    for package in ("orchestrator", "simulator"):
        for file in (checkout / package).rglob("*.py"):
            yield from ast.walk(ast.parse(file.read_text()))


def _is_string(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)
