"""Compiles the loop, which takes some twenty seconds, and keeps the result on disk where that is possible."""

import pickle
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from vov_assets.farm.replay.engine.compiling import compiled
from vov_assets.farm.replay.engine.loop import run
from vov_assets.farm.replay.engine.types import Problem, empty_problem

_CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError)


@cache
def compiled_loop() -> Callable[[Problem], object]:
    # Numba notices a change only in the file of the cached function, or in a value that it encloses.
    version = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

    def entry(problem: Problem) -> int:
        run(problem)
        return version

    signature = (numba.typeof(empty_problem()),)  # type: ignore[no-untyped-call]
    loop: Any
    try:
        loop = compiled(entry, cache=True)
        try:
            loop.compile(signature)
        except _CACHE_FAULTS:
            loop.recompile()  # This forgets a cache that is damaged.
            loop.compile(signature)
    except (RuntimeError, *_CACHE_FAULTS):  # No folder for it can be written.
        loop = compiled(entry)
        loop.compile(signature)
    ready: Callable[[Problem], object] = loop
    return ready
