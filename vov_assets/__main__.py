"""The process of the `vov-assets` command, set up before Arrow and NumPy load."""

import io
import os
import sys


class _NoPandas:
    """Arrow imports pandas only to ask whether an array is a Series, which costs a twentieth of a large day."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def run() -> None:
    # With one allocator, Arrow and NumPy reuse each other's memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin.
    if sys.argv[1:2] == ["convert"]:
        sys.meta_path.insert(0, _NoPandas())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    from vov_assets.cli import main

    main(prog_name="vov-assets")


if __name__ == "__main__":
    run()
