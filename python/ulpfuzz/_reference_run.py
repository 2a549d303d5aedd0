"""Lets a reference run in place of its target, so that a finding can say how far PyTorch is off."""

import dataclasses

from ulpfuzz import _declare

# `reference_run_suffix` of harness/protocol/messages.hpp. The supervisor hides such targets.
_SUFFIX = "+reference"


def reference_runs_for(target: _declare.Declaration) -> list[_declare.Declaration]:
    """The twin of a reference's target, which takes the same cases. Other targets have none."""
    return [
        dataclasses.replace(
            target,
            function=reference.function,
            name=target.name + _SUFFIX,
            framework="torch",
            accepts=None,
            variants=[],
            compiles=False,
            reuses_outputs=True,
        )
        for reference in _declare.references
        if reference.name == target.op and not target.is_the_reference
    ][-1:]
