"""Cuts a module's source down to what some code needs of it."""

import ast
import re

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def names_in(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(one.asname or one.name).partition(".")[0] for one in statement.names}
    stored = (one for one in ast.walk(statement) if isinstance(one, ast.Name))
    return {one.id for one in stored if isinstance(one.ctx, ast.Store)}


def needed(
    statements: list[ast.stmt], names: set[str], always: list[ast.stmt] | None = None
) -> list[ast.stmt]:
    """Those that bind the names, those of `always`, and what they use in turn; in their order."""
    kept = list(always or [])
    names = names.union(*map(names_in, kept))
    while fresh := [one for one in statements if one not in kept and bound_by(one) & names]:
        kept += fresh
        names = names.union(*map(names_in, fresh))
    for one in kept:
        if isinstance(one, ast.ImportFrom) and one not in (always or []):
            one.names = [alias for alias in one.names if (alias.asname or alias.name) in names]
    return [one for one in statements if one in kept]


def text_of(statement: ast.stmt, source: str) -> str:
    """As it was written, comments included, but with the decorators that the node has now."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return ast.unparse(statement)
    decorators = [f"@{ast.unparse(one)}\n" for one in getattr(statement, "decorator_list", [])]
    return "".join(decorators) + (ast.get_source_segment(source, statement) or "")


def joined(texts: list[str]) -> str:
    """With the usual two blank lines around a definition."""
    spaced = (f"\n\n{one}\n\n" if re.match(r"@|def |class ", one) else one for one in texts)
    return "\n".join(spaced).replace("\n\n\n\n\n", "\n\n\n").strip("\n")
