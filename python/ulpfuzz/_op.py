"""`@ulpfuzz.op`: traces a function, once, into the text of an op."""

import inspect
import numbers
import re
import traceback
from collections.abc import Callable, Mapping, Sequence

from ulpfuzz._declare import DefinedOp, defined
from ulpfuzz._trace import CaseAxis, FormulaError, Script, place_in_formula, refuse, step, term

Parameter = str | float | Sequence[float]


def _argument(name: str, declared: Parameter) -> object:
    if isinstance(declared, str):
        array = step("input", name, re.sub(r"\s*\*\s*", "*", declared.replace(",", " ")))
        array.input_name = name
        return array
    values = list(declared) if isinstance(declared, tuple | list) else [declared]
    if not values or any(isinstance(v, bool) or not isinstance(v, numbers.Real) for v in values):
        refuse(
            f'{name}={declared!r} must be the axes of an input, such as "... n", '
            "or the numbers that an attribute takes"
        )
    return step("attribute", name, *(repr(float(value)) for value in values))


def _arguments(
    function: Callable[..., object], declared: Mapping[str, Parameter]
) -> dict[str, object]:
    """Inputs are in the order of the function's parameters."""
    parameters = inspect.signature(function).parameters
    for name in declared.keys() - parameters.keys():
        refuse(f"the function has no parameter {name}")
    arguments: dict[str, object] = {}
    for name, parameter in parameters.items():
        if name == "axis" and name not in declared:
            arguments[name] = CaseAxis()
        elif name in declared or isinstance(parameter.default, float):
            arguments[name] = _argument(name, declared.get(name, parameter.default))
        elif parameter.default is parameter.empty:
            refuse(f'say what {name} is: its axes, as in {name}="... n", or its values')
    return arguments


def _outputs(result: object) -> Mapping[str, object]:
    if isinstance(result, Mapping) and result:
        return result
    if result is None or isinstance(result, tuple | list | Mapping):
        refuse('return an array, or several by name: {"out": y, "rstd": r}')
    return {"out": result}


def _result_of(function: Callable[..., object], arguments: dict[str, object]) -> object:
    try:
        return function(**arguments)
    except FormulaError:
        raise
    except Exception as error:
        own_file = getattr(getattr(function, "__code__", None), "co_filename", None)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == own_file]
        place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else place_in_formula()
        raise FormulaError(f"{place}: this cannot be traced: {error}") from error


def op(
    name: str | None = None, /, **parameters: Parameter
) -> Callable[[Callable[..., object]], DefinedOp]:
    """Defines an op by a formula in NumPy's style, for `@ulpfuzz.target` to name.

        @ulpfuzz.op(x="... n", weight="n", eps=[1e-5, 1e-6])
        def my_norm(x, weight, eps):
            return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + eps) * weight

    Args:
        name: By default the function's.
        **parameters: For an input, its axes. For an attribute, the values to try, of which the
            first is the default.

    Raises:
        FormulaError: For what cannot be traced. Shapes are checked when the plugin is loaded.
    """
    if not isinstance(name, str | None):
        refuse('give each input its axes: @ulpfuzz.op(x="... n")')

    def define(function: Callable[..., object]) -> DefinedOp:
        own_name = name or function.__name__
        script = Script.current = Script()
        try:
            script.write("op", own_name)
            script.write("about", (inspect.getdoc(function) or "").partition("\n")[0])
            result = _result_of(function, _arguments(function, parameters))
            for output, array in _outputs(result).items():
                script.write("output", output, term(array))
        finally:
            Script.current = None
        defined.append(DefinedOp(own_name, "\n".join(script.lines), function))
        return defined[-1]

    return define
