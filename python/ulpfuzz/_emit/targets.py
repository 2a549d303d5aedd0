"""A target's function as source text that needs no ulpfuzz."""

import ast
import inspect
import pprint
import sys
import textwrap
import tokenize
from pathlib import Path
from typing import Any, NamedTuple

from ulpfuzz import formula
from ulpfuzz._declare import Declaration, declared
from ulpfuzz._emit.slicing import bound_by, names_in, needed, text_of

_PACKAGE = Path(__file__).parent.parent
_ADAPTERS = _PACKAGE / "adapters"
_LIBRARIES = {"numpy": "np", "cupy": "cupy", "jax": "jnp"}  # As their adapters import them.

# For a plugin that cannot be copied. It is imported with this in place of ulpfuzz.
_IMPORTER = '''\
def load_target(folder, module, wanted, steps):
    """Imports the code under test, with a stand-in for the ulpfuzz that it declares itself to."""
    import importlib, sys, types

    found = []

    def target(*_, **__):
        return lambda function: found.append(function) or function

    def op(*_, **__):
        return lambda function: function

    stand_in = sys.modules["ulpfuzz"] = types.ModuleType("ulpfuzz")
    vars(stand_in).update(target=target, stream=lambda: 0, Declined=RuntimeError)
    vars(stand_in).update(check=None, CheckFailed=None, NoVerdict=None, UsageError=None)
    formula = sys.modules["ulpfuzz.formula"] = types.ModuleType("ulpfuzz.formula")
    vars(formula).update(dict.fromkeys(steps.split(), object))
    vars(stand_in).update(op=op, reference=op, formula=formula, FormulaError=None)
    sys.path.insert(0, folder)
    importlib.import_module(module)
    return found[wanted]'''

# For `--problem` and `check(reference=...)`, whose targets ulpfuzz itself declares.
_LOADER = """\
def load_target(home, plugin, folder):
    import pathlib, sys

    sys.path.insert(0, home)
    from ulpfuzz import _declare, _importing

    _importing.import_plugin(plugin, pathlib.Path(folder))
    return _declare.declared[-1].function"""

_COMPILED = """\
def compiled(*inputs, dynamic, **keywords):
    return torch.compile({}, fullgraph=True, dynamic=dynamic)(*inputs, **keywords)"""


class Source(NamedTuple):
    statements: list[str]
    function: str  # An expression.
    names: set[str]  # That the statements bind.


def _read(path: Path) -> tuple[str, list[ast.stmt]]:
    with tokenize.open(path) as file:
        text = file.read()
    return text, ast.parse(text).body


def _imports_ulpfuzz(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return (statement.module or "").partition(".")[0] == "ulpfuzz"
    return isinstance(statement, ast.Import) and any(
        one.name.partition(".")[0] == "ulpfuzz" for one in statement.names
    )


def _entry(statements: list[ast.stmt], op: str) -> ast.expr | None:
    """The value under the key `op`, in whichever dict has it."""
    for node in (one for statement in statements for one in ast.walk(statement)):
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == op:
                    return value
    return None


def _of_built_in_op(library: str, op: str) -> Source:
    """The adapter's own expression for the op, with the helpers that it uses."""
    _, own = _read(_ADAPTERS / f"{'_torch_built_in' if library == 'torch' else library}.py")
    _, common = _read(_ADAPTERS / "__init__.py")
    (shared,) = (one for one in common if getattr(one, "name", "") == "shared_functions")
    assert isinstance(shared, ast.FunctionDef)
    function = (
        _entry(own, op) or _entry([shared], op) or ast.parse(f"library.{op}", mode="eval").body
    )
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id == "library":
            node.id = _LIBRARIES[library]
    declined = ast.parse("Declined = RuntimeError").body
    kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef)
    pool = [one for one in (*own, *common, *shared.body) if isinstance(one, kinds)]
    pool = [one for one in pool if not _imports_ulpfuzz(one)]
    for node in (one for statement in pool for one in ast.walk(statement)):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    kept = needed([*pool, *declined], names_in(function))
    statements = [ast.unparse(one) for one in kept]
    names = set().union(*map(bound_by, kept))
    if not isinstance(function, ast.Lambda):
        return Source(statements, ast.unparse(function), names)
    body = textwrap.indent(f"return {ast.unparse(function.body)}", "    ")
    definition = f"def under_test({ast.unparse(function.args)}):\n{body}"
    return Source([*statements, definition], "under_test", names)


def of_adapter(plugin: str, declaration: Declaration) -> Source:
    definition = getattr(declaration.function, "definition", None)  # See adapters/_torch_ops.py.
    source = (
        Source(["import math", "import torch", definition], "under_test", set())
        if definition
        else _of_built_in_op(declaration.framework, declaration.op)
    )
    if plugin == "torch_compile":
        compiling = _COMPILED.format(source.function)
        statements = dict.fromkeys(["import torch", *source.statements, compiling])
        return Source(list(statements), "compiled", source.names)
    return source


def _is_local(statement: ast.AST, folder: Path) -> bool:
    if isinstance(statement, ast.ImportFrom) and statement.level > 0:
        return True
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return False
    is_from = isinstance(statement, ast.ImportFrom)
    modules = (
        [getattr(statement, "module", "")] if is_from else [one.name for one in statement.names]
    )
    tops = (module.partition(".")[0] for module in modules)
    return any((folder / top).is_dir() or any(folder.glob(f"{top}.*")) for top in tops)


def copied(path: Path, declaration: Declaration) -> Source | None:
    """The function with what it needs of its file. None if that is more than plain definitions."""
    text, statements = _read(path)
    ours = set().union(*(bound_by(one) for one in statements if _imports_ulpfuzz(one)))
    name = getattr(declaration.function, "__name__", "")
    definitions = [one for one in statements if name in bound_by(one)]
    modules = (
        one for one in list(sys.modules.values()) if getattr(one, "__file__", "") == str(path)
    )
    is_global = any(vars(module).get(name) is declaration.function for module in modules)
    if not is_global or [type(one) for one in definitions] != [ast.FunctionDef]:
        return None
    for one in statements:
        if isinstance(one, ast.FunctionDef):
            one.decorator_list = [each for each in one.decorator_list if not names_in(each) & ours]
    statements = [one for one in statements if not _imports_ulpfuzz(one)]

    # Any other statement may set something up, as a switch for TF32 does.
    def may_matter(one: ast.stmt) -> bool:
        is_definition = isinstance(one, ast.FunctionDef | ast.ClassDef)
        is_text = isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant)
        is_main = isinstance(one, ast.If) and "__name__" in names_in(one.test)
        if is_definition:
            return bool(getattr(one, "decorator_list", None))
        return not is_text and not is_main

    kept = needed(statements, {name}, [one for one in statements if may_matter(one)])
    nodes = [node for one in kept for node in ast.walk(one)]
    used = set().union(*map(names_in, kept))
    if used & {*ours, "__file__"} or any(_is_local(node, path.parent) for node in nodes):
        return None
    if any(isinstance(node, ast.stmt) and _imports_ulpfuzz(node) for node in nodes):
        return None
    return Source([text_of(one, text) for one in kept], name, set().union(*map(bound_by, kept)))


def imported(path: Path, declaration: Declaration) -> Source:
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    module = ".".join(parts).removesuffix(".__init__")
    place = next(i for i, one in enumerate(declared) if one is declaration)
    arguments = (str(root), module, place, " ".join(formula.__all__))
    loading = f"under_test = load_target{arguments!r}"
    return Source([_IMPORTER, loading], "under_test", set())


def sources_of(plugin: str, declaration: Declaration) -> list[Source | None]:
    """The ways to get the target into a script, with the most independent first."""
    if declaration.is_own:
        arguments = (str(_PACKAGE.parent), plugin, str(Path.cwd()))
        return [Source([_LOADER, f"under_test = load_target{arguments!r}"], "under_test", set())]
    if not plugin.endswith(".py"):
        return [of_adapter(plugin, declaration)]
    path = Path(plugin).resolve()
    return [copied(path, declaration), imported(path, declaration)]


def with_adapter(source: Source, plan: dict[str, Any]) -> Source | None:
    """None if the target's code has a name that `adapting.py` needs for itself."""
    text, statements = _read(_PACKAGE / "_reference/adapting.py")
    kept = needed(statements, {"adapted"})
    imports = [one for one in kept if isinstance(one, ast.ImportFrom)]
    names = {"as_the_op", "plan"}.union(*(bound_by(one) for one in kept if one not in imports))
    if names & source.names:
        return None
    call = [f"plan = {pprint.pformat(plan)}", f"as_the_op = adapted({source.function}, plan)"]
    own = [*source.statements, *(text_of(one, text) for one in kept), *call]
    return Source(own, "as_the_op", source.names | names)


def parameters_of(declaration: Declaration) -> list[str]:
    try:
        return list(inspect.signature(declaration.function).parameters)
    except (TypeError, ValueError):  # Functions of extension modules have no signature.
        return []
