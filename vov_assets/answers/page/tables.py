"""Makes the tables of the farm's page, with headings that a manager can read."""

from collections.abc import Mapping, Sequence

import pandas as pd

from vov_assets.answers.columns import describe
from vov_assets.answers.page.figures import Selection
from vov_assets.render.content import Table

_TITLES = {
    "cores": "Cores owned",
    "utilization": "In use",
    "unused_ram_gb_hours": "Unused memory, GB hours",
    "wait_p50_s": "Typical wait",
    "wait_p95_s": "1 in 20 waited",
    "wait_license_hours": "For licences",
    "wait_cores_hours": "For cores",
    "wait_memory_hours": "For memory",
    "wait_several_hours": "For a licence and a host",
    "wait_limit_hours": "At a limit",
    "wait_other_hours": "Not explained",
    "wait_caused_hours": "Hours waited for it",
    "peak_tokens": "Peak on the farm",
    "server_peak_tokens": "Peak with outside use",
    "outside_token_hours": "Token hours outside",
    "token_cost": "Cost of use",
    "hours_at_limit": "Hours the farm held all",
    "denials": "Times refused",
    "queued_hours": "Hours queued at the server",
}
_ONLY_IF_ANY = (
    "gpu_hours",
    "queued_hours",
    *(name for name in _TITLES if name.startswith("wait_") and name.endswith("_hours")),
)


def table(
    selection: Selection, frame: pd.DataFrame, key: str, figures: Sequence[str], titles: Mapping[str, str] | None = None
) -> Table:
    """Has every row of the frame. A column of 0s is left out where it would only say that it does not apply."""
    shown = [name for name in figures if name not in _ONLY_IF_ANY or (name in frame and frame[name].any())]
    changes = dict.fromkeys(("cost_change", "core_hours_change"), selection.farm.change_title)
    return Table.from_frame(
        frame,
        describe,
        [key],
        shown,
        selection.farm.history.settings.currency,
        {**_TITLES, **changes, **(titles or {})},
        is_long=True,
    )
