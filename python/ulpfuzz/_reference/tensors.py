"""Tensors without data, on which PyTorch runs a reference and its autograd.

Each ATen op that reaches them goes to a rule in rules/, which writes its steps. An op without a
rule is replaced by PyTorch's own decomposition of it. Tensors that share memory share a `Storage`.
Each knows the views that lead from there to itself, so that writing to one changes the others.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ulpfuzz._reference import rules
from ulpfuzz._reference.known import READ_VALUES, Known, real, values_of, without_masks
from ulpfuzz._reference.rules.bits import view_as
from ulpfuzz._reference.rules.replacements import REPLACEMENTS
from ulpfuzz._reference.rules.table import RULES, VIEWS, View, cast, may_round, table_of
from ulpfuzz._reference.steps import Array, Untraceable

__all__ = ["Traced", "rules", "tracing"]


class Storage:
    def __init__(self, array: Array) -> None:
        self.array = array
        self.is_written = False


class Traced(torch.Tensor):  # type: ignore[misc]
    __torch_function__ = torch._C._disabled_torch_function_impl

    memory: Storage
    views: tuple[View, ...]
    known: Known | None = None
    _twin: Any  # A meta tensor with its strides.
    _last_read: tuple[Array, Array] | None  # Of the storage, and of this view of it.

    @staticmethod
    def of(storage: Storage, dtype: Any, views: tuple[View, ...] = (), twin: Any = None) -> Traced:
        layout = (
            (storage.array.shape,)
            if twin is None
            else (twin.shape, twin.stride(), twin.storage_offset())
        )
        tensor: Traced = torch.Tensor._make_wrapper_subclass(
            Traced, *layout, dtype=dtype, device="cpu"
        )
        tensor.memory, tensor.views, tensor._twin, tensor._last_read = storage, views, twin, None
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op: Any, *_: object, **__: object) -> None:
        raise Untraceable(f"{op} got a tensor that an earlier call kept; compute it in each call")

    def __repr__(self) -> str:
        return f"tensor(..., shape={list(self.shape)}, dtype={self.dtype})"

    def tolist(self) -> Any:
        with _disable_current_modes():
            return real(self).tolist()

    def numpy(self, **_: object) -> None:
        raise Untraceable("NumPy cannot be traced; use PyTorch's functions")

    def data_ptr(self) -> None:
        raise Untraceable("a kernel cannot be traced; write this step with PyTorch's functions")

    def twin(self) -> Any:
        if self._twin is None:
            self._twin = torch.empty(self.memory.array.shape, device="meta")
        return self._twin

    def read(self) -> Array:
        if self._last_read is None or self._last_read[0] is not self.memory.array:
            array = functools.reduce(lambda a, view: view.read(a), self.views, self.memory.array)
            self._last_read = self.memory.array, array.typed(self.dtype)
        return self._last_read[1]

    def write(self, new: Array) -> None:
        def written(array: Array, views: Sequence[View]) -> Array:
            first = views[0]
            return first.write(array, written(first.read(array), views[1:]) if views[1:] else new)

        self.memory.array = written(self.memory.array, self.views) if self.views else new
        self.memory.is_written = True


def _array_of(value: Any) -> Any:
    if isinstance(value, Traced):
        return value.read()
    if isinstance(value, torch.Tensor):
        return table_of(value)
    return [_array_of(one) for one in value] if isinstance(value, list | tuple) else value


def _has(kind: type, values: Sequence[Any]) -> bool:
    return any(
        _has(kind, one) if isinstance(one, list | tuple) else isinstance(one, kind)
        for one in values
    )


@functools.cache
def _describe(op: Any) -> tuple[str, bool]:
    """Its name without a final underscore, and whether it had one, and so works in place."""
    name: str = op.overloadpacket.__name__
    in_place = name.endswith("_") and not name.endswith("__")
    name = name[:-1] if in_place else name
    if torch.Tag.nondeterministic_seeded in op.tags and name not in RULES:
        raise Untraceable(f"{op} is random, so it has no one right answer; make that an input")
    return name, in_place


def _view(op: Any, name: str, in_place: bool, source: Any, *args: Any, **kwargs: Any) -> Any:
    twin = source.twin().detach() if in_place else source.twin()
    try:
        twins = op(twin, *args, **kwargs)
    except RuntimeError:
        if name != "view":
            raise
        # Our results are contiguous, where PyTorch's follow the strides of their operands.
        twins = twin.reshape(*args)
    views = VIEWS[name](tuple(source.shape), twins, *args, **kwargs)
    if in_place:
        with no_dispatch():
            op(source, *args, **kwargs)
        source.views, source._twin, source._last_read = (*source.views, views), twins, None
        return source
    if isinstance(views, View):
        return Traced.of(source.memory, source.dtype, (*source.views, views), twins)
    return [
        Traced.of(source.memory, source.dtype, (*source.views, view), one)
        for view, one in zip(views, twins, strict=True)
    ]


class _Ops(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """PyTorch would import its compiler to keep it out of this class, which takes seconds."""
        return "torch._dynamo" in sys.modules

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name, in_place = _describe(op)
        given = [*args, *kwargs.values()]
        is_constant = not _has(Traced, given) and name != "lift_fresh"
        if is_constant and (name not in RULES or _has(torch.Tensor, given)):
            return op(*args, **kwargs)  # Constants stay real.
        if name in READ_VALUES:
            return op(*real(args), **kwargs)
        if name == "index" or ("index_put" in name and args[2].numel() != 1):
            args = (args[0], without_masks(args[1]), *args[2:])
        note_values = values_of(op, name, in_place, args, kwargs)
        result = self._traced(op, name, in_place, args, dict(kwargs))
        note_values(result)
        return result

    def _traced(self, op: Any, name: str, in_place: bool, args: Any, kwargs: dict[str, Any]) -> Any:
        if name == "lift_fresh":
            return Traced.of(Storage(table_of(args[0])), args[0].dtype)
        if op is torch.ops.aten.view.dtype:
            source, dtype = args
            view, shape = view_as(tuple(source.shape), source.dtype, dtype)
            twin = source.twin() if shape == source.shape else torch.empty(shape, device="meta")
            return Traced.of(source.memory, dtype, (*source.views, view), twin)
        if name in VIEWS:
            return _view(op, name, in_place, *args, **kwargs)
        destination = args[0] if in_place else kwargs.pop("out", None)
        if name not in RULES:
            return self._decomposed(op, name, destination, args, kwargs)
        result = self._by_rule(name, args, kwargs)
        if destination is not None:
            return _store(destination, result)
        if isinstance(result, tuple):
            return tuple(one and Traced.of(Storage(one), one.dtype) for one in result)
        return Traced.of(Storage(result), result.dtype)

    @staticmethod
    def _by_rule(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        def update(place: int, new: Array) -> None:
            _store(args[place], may_round(new, args[place].dtype))

        rule = RULES[name]
        keywords = {key: _array_of(value) for key, value in kwargs.items()}
        return rule(*_array_of(args), **keywords, **({"update": update} if rule.updates else {}))

    def _decomposed(self, op: Any, name: str, destination: Any, args: Any, kwargs: Any) -> Any:
        packet = op.overloadpacket if destination is None else getattr(torch.ops.aten, name, None)
        plain = op if destination is None else getattr(packet, op._overloadname, None)
        decomposition: Callable[..., Any] | None = decomposition_table.get(
            plain, getattr(plain, "decompose", None)
        )
        with self:
            result = decomposition(*args, **kwargs) if decomposition else NotImplemented
        if result is NotImplemented:
            raise Untraceable(f"{op} cannot be traced; docs/references.md lists what can")
        return result if destination is None else _store(destination, result.read())


def _store(destination: Any, array: Array) -> Any:
    if not isinstance(destination, Traced):
        raise Untraceable("this writes to a tensor that is no input; make that tensor an input")
    destination.write(cast(array, destination.dtype).expand(tuple(destination.shape)))
    return destination


def _on_the_cpu(value: Any) -> Any:
    return "cpu" if isinstance(value, str | torch.device) else value


class _Functions(TorchFunctionMode):  # type: ignore[misc]
    """For what has to be seen before PyTorch chooses a kernel for the device."""

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in REPLACEMENTS:
            function = REPLACEMENTS[function]
        elif function is torch.Tensor.to:
            args = [_on_the_cpu(one) for one in args]
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": _on_the_cpu(kwargs["device"])}
        # Traced tensors claim to be on the CPU, so autocast for a GPU would pass them by.
        if torch.is_autocast_enabled("cuda"):
            with torch.autocast("cpu", torch.get_autocast_dtype("cuda"), cache_enabled=False):
                return function(*args, **(kwargs or {}))
        return function(*args, **(kwargs or {}))


@contextlib.contextmanager
def tracing(sees_functions: bool = True) -> Iterator[None]:
    functions = _Functions() if sees_functions else contextlib.nullcontext()
    uses_onednn = torch._C._get_mkldnn_enabled()  # It has ops of its own, as for an LSTM.
    torch._C._set_mkldnn_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH), functions, _Ops():
            yield
    finally:
        torch._C._set_mkldnn_enabled(uses_onednn)
