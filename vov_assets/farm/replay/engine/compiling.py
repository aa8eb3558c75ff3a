"""Marks the functions that Numba compiles."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, cache: bool = False, inline: bool = False) -> Function:
    """Compiles a function when it is first needed. It may make no array."""
    # Numba's private `_nrt` counts references to arrays, which would take most of the time.
    options: dict[str, Any] = {"nogil": True, "_nrt": False, "cache": cache, "forceinline": inline}
    return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Compiles a small function into its callers. A call copies every array's header, which would outweigh its work."""
    return compiled(function, inline=True)
