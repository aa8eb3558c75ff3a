"""Provides Vega and Vega-Lite as one script, which a page carries so that it needs no network."""

import resource
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from vov_assets.config.places import data_home
from vov_assets.store.folder import LocalFolder

NO_CHARTS = (
    "The charts are left out: drawing them up reserves 70 GB of address space, which `ulimit -v` forbids here. "
    "Write one page without that limit, and later HTML pages have their charts under it too."
)

_V8_ADDRESS_SPACE = 70 * 10**9
_END = b"\n// The end of the chart library.\n"


def can_run_v8() -> bool:
    """Tells whether vl-convert may be called. Where its JavaScript engine cannot reserve memory, it aborts."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return limit == resource.RLIM_INFINITY or limit >= _V8_ADDRESS_SPACE


@cache
def chart_library() -> str | None:
    """Returns the script under its copyright notices, or None if it was not kept and cannot be made here."""
    script = _kept_script() or _new_script()
    notice = files(__package__).joinpath("chart_library_notice.txt").read_text("utf-8")
    return f"/*!\n{notice}*/\n{script.decode()}" if script else None


def _kept_script() -> bytes | None:
    with suppress(OSError, RuntimeError):  # The latter if the user has no home.
        script = LocalFolder(data_home()).read_bytes(_kept_name())
        return script if script.endswith(_END) else None
    return None


def _new_script() -> bytes | None:
    """Puts the script together. That takes two seconds, so it is kept if there is a place for it."""
    if not can_run_v8():
        return None
    import vl_convert

    script = vl_convert.javascript_bundle().replace("</script", r"<\/script").encode() + _END  # type: ignore[call-arg]
    with suppress(OSError, RuntimeError):
        LocalFolder(data_home()).write_bytes(_kept_name(), script)
    return script


def _kept_name() -> str:
    return f"vega-{version('vl-convert-python')}.js"
