"""Refuses results that depend on a choice of the kernel's which nothing shows."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ulpfuzz._reference.steps import Array, Script, Untraceable

Marks = Callable[[str, list[str], set[str]], set[str]]

# Their results do not depend on the order of their terms.
_FOLDS = ("sum", "mean", "max", "min", "logsumexp", "contract", "scatter", "sort")


def _marks_of(script: Script, outputs: Sequence[Array], marks: Marks) -> list[set[str]]:
    """`marks` gets a step's verb, its words, and the marks of its operands."""
    names = [str(one) for one in outputs]
    found: list[set[str]] = []
    for verb, *words in map(str.split, script.lines):
        operands = (found[int(word[1:])] for word in words if word.startswith("%"))
        found.append(marks(verb, words, set().union(*operands)))
    return [found[int(name[1:])] for name in names]


def depends_on_inputs(script: Script, outputs: Sequence[Array]) -> bool:
    return any(_marks_of(script, outputs, lambda verb, _, marks: marks | ({verb} & {"input"})))


def _refuse(reason: str, frames: Any) -> NoReturn:
    error = Untraceable(reason)
    error.frames = frames
    raise error


def refuse_hidden_draws(script: Script, outputs: Sequence[Array], of_gradients: bool) -> None:
    """Some output has to be made from random numbers alone, or nothing shows what was drawn."""
    for output in outputs:
        str(output)  # This writes its steps, which may draw.
    if not script.draws:
        return
    found = _marks_of(
        script,
        outputs,
        lambda verb, _, marks: {verb} if verb in ("input", "uniform_like") else marks,
    )
    if {"uniform_like"} not in found and any("uniform_like" in one for one in found):
        cure = (
            "for backward=True, make the mask or the noise an input"
            if of_gradients
            else "return the mask or the uniform noise too, or make that an input"
        )
        _refuse(f"this is random, so it has no one right answer; {cure}", script.draws[0])


def refuse_gradients_in_no_order(script: Script, outputs: Sequence[Array]) -> None:
    """A gradient op does not show the order that the kernel's forward pass took."""

    def marks(verb: str, words: list[str], inherited: set[str]) -> set[str]:
        if verb == "argsort":
            return {*words} & {"any"}
        return set() if verb in _FOLDS else inherited

    if any(_marks_of(script, outputs, marks)):
        _refuse(
            "with sorted=False, nothing says which element of dy belongs to which value; for "
            "backward=True, sort them in the reference and in the kernel",
            script.unordered[0],
        )
