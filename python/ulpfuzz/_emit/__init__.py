"""Writes the script of `replay --emit`, from the description that the program gives it."""

import ast
import os
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from ulpfuzz import _declare
from ulpfuzz._catalogue import Catalogue
from ulpfuzz._emit import targets
from ulpfuzz._emit.frameworks import dialect_of
from ulpfuzz._emit.slicing import bound_by, joined, names_in, needed, text_of
from ulpfuzz._emit.steps import Described, Steps
from ulpfuzz._importing import import_plugin

_ENDING = "sys.exit(0 if reproduce() else 1)"
_ENDING_IF_NONDETERMINISTIC = """\
if len({reproduce() for _ in range(20)}) > 1:
    sys.exit("two calls gave different bits")"""


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _decoded(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_decoded(one) for one in value]
    return os.fsdecode(value) if isinstance(value, bytes) else value


def _script(
    fault: Described, declaration: _declare.Declaration, source: targets.Source
) -> str | None:
    """None if the target's code has a name that the rest needs for itself."""
    dialect = dialect_of(declaration.framework, fault["device"])
    steps = Steps(fault, declaration, dialect)
    lines = [*steps.call(source.function, source.names), *steps.check()]
    own = [one["function"].rstrip() for one in fault["inputs"]]
    own.append("def reproduce():\n" + textwrap.indent("\n".join(lines), "    "))
    if dialect.library == "jax" and 64 in (
        one["width"] for one in fault["inputs"] + fault["outputs"]
    ):
        own.append('jax.config.update("jax_enable_x64", True)')
    own.append(_ENDING_IF_NONDETERMINISTIC if fault["symptom"] == "nondeterministic" else _ENDING)

    parts = (Path(__file__).parent / "parts.txt").read_text() + dialect.parts
    own_statements = ast.parse("\n".join(own)).body
    kept = needed(ast.parse(parts).body, set().union(*map(names_in, own_statements)))
    helpers = [text_of(one, parts) for one in kept]
    fresh = [one for one, text in zip(kept, helpers, strict=True) if text not in source.statements]
    taken = set().union(*map(bound_by, [*fresh, *own_statements]))
    shared = {"jax", "cupy", "torch"}
    operands = {one["name"] for one in fault["inputs"] + fault["outputs"]}
    if (taken - shared) & source.names or source.function in {*operands, "got", "exact"}:
        return None

    # The target's own imports stay in their order: a variable may have to be set before one.
    is_import = re.compile(r"(import|from) ").match
    leading = next((i for i, one in enumerate(source.statements) if not is_import(one)), None)
    imports = list(dict.fromkeys(source.statements[:leading]))
    rest = [] if leading is None else source.statements[leading:]
    later = [one for one in helpers if is_import(one) and one not in source.statements]
    if not any(map(is_import, rest)):
        imports, later = imports + later, []
    code = [*imports, *rest, *later, *(one for one in helpers if not is_import(one)), *own]
    heading = "".join(f"# {line}".rstrip() + "\n" for line in fault["heading"].split("\n"))
    return f"{heading}\n{joined(code)}\n"


def _declarations_of(fault: Described) -> tuple[_declare.Declaration, _declare.Declaration]:
    """The target as the user declared it, and as a worker calls it."""
    import_plugin(fault["plugin"], Path.cwd())
    implementation = fault["target"].partition("/")[2]
    candidates = [one for one in _declare.declared if one.name.partition("/")[2] == implementation]
    catalogue = Catalogue()
    catalogue.define_new_ops()
    for other in fault["python_plugins"]:
        if any(one.op not in catalogue.ops for one in candidates):
            import_plugin(other, Path.cwd())
            catalogue.define_new_ops()
    catalogue.define_gradient_ops(candidates)
    return next(
        (declared, called)
        for declared in candidates
        # The op of a C++ plugin is not in this process, and its targets need no adapting.
        for called in (
            catalogue.targets_of(declared) if declared.op in catalogue.ops else [declared]
        )
        if called.name == fault["target"]
    )


def main() -> None:
    description, script = map(Path, sys.argv[1:])
    fault = _decoded(ast.literal_eval(description.read_text()))
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    declared, declaration = _declarations_of(fault)
    sources = targets.sources_of(fault["plugin"], declared)
    if declaration.plan:
        sources = [targets.with_adapter(one, declaration.plan) for one in sources if one]
    try:
        texts = (_script(fault, declaration, source) for source in sources if source)
        script.write_text(next(filter(None, texts)), encoding="utf-8")
    except ValueError as error:
        sys.exit(str(error))
