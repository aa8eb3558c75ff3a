"""The plan that the asset `farm_plan` keeps: how it is written, and how the advice and the page get it to quote."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, ValidationError

from vov_assets.config.places import farm_store
from vov_assets.config.settings import Settings
from vov_assets.farm.history.history import History
from vov_assets.farm.history.sources import Queue
from vov_assets.sources.lists.farm import Inventory
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage
from vov_assets.store.tables.plan import PLAN_PAGE, PLAN_TABLE, PLAN_VERSION
from vov_assets.store.tables.spec import Column, TableSpec
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, SettingsError, VovError, explain

_REMEDY = "`vov-assets backfill` makes it again."


class PlanRow(BaseModel):
    """A licence or a type of host. The plan's other columns are attributes too."""

    model_config = ConfigDict(frozen=True, extra="allow")

    kind: str
    """`license` or `host_type`."""
    name: str
    owned: int
    recommended: int
    yearly_change: float | None = None


class PlanHeading(BaseModel):
    """All that is kept of a plan beside its rows, in their footer."""

    model_config = ConfigDict(frozen=True)

    target: str
    """As `[plan]` has it, such as `p95=30m`."""
    first_day: date
    last_day: date
    made_at: datetime
    summary: list[str]
    warnings: list[str]
    premises: dict[str, str]
    """What `premises_of` gave when it was made."""
    jobs_folders: list[Path]
    """Those of its queues, by which its farm is known."""
    stored_days: dict[date, str] = {}
    """A digest of each day that the stores had, by which it is judged whether a new plan is worth making."""

    @property
    def days(self) -> DayRange:
        """Those that were replayed."""
        return DayRange(self.first_day, self.last_day)


class StoredPlan(PlanHeading):
    rows: list[PlanRow]
    page: str
    """Where its document is."""

    def row(self, kind: str, name: str) -> PlanRow | None:
        return next((row for row in self.rows if (row.kind, row.name) == (kind, name)), None)


class PlanToQuote(NamedTuple):
    plan: StoredPlan | None = None
    why_not: str | None = None
    """Sentences for the reader, if a plan is stored but must not be quoted."""


def plan_to_quote(history: History) -> PlanToQuote:
    """Finds the plan of the history's farm, if it still fits the settings, the lists and the prices."""
    passed_over = PlanToQuote()
    for store in _stores(history):
        try:
            plan = read_plan(open_folder(store))
        except (VovError, OSError) as error:
            why_not: str | None = f"The stored plan cannot be read: {explain(error).rstrip('.')}. {_REMEDY}"
        else:
            if not (plan and all(_is_planned(queue, plan) for queue in history.queues)):
                continue
            if not (why_not := _why_outdated(plan, history.settings, history.inventory)):
                return PlanToQuote(plan)
        passed_over = PlanToQuote(None, passed_over.why_not or why_not)
    return passed_over


def premises_of(settings: Settings, inventory: Inventory) -> dict[str, str]:
    """Gives a digest of each thing that a plan cannot outlast, by its name for people.

    It goes by what the lists mean, so that a comment or a new department outdates no plan.
    """
    return {
        "the settings in [plan]": digest(settings.plan.model_dump(mode="json")),
        "the queues": digest(sorted(settings.queues)),
        "the host list": _digest_of_rows(inventory.hosts),
        "the licence list": _digest_of_rows([replace(row, contract=None) for row in inventory.licenses]),
        "the prices": digest([settings.currency, [prices.model_dump() for prices in inventory.prices]]),
    }


def write_plan(store: Folder, heading: PlanHeading, rows: pd.DataFrame, page: str) -> None:
    """Takes the rows as `Answer.frame` gives them. Their table appears last, as readers go by it."""
    table = pa.Table.from_pandas(rows, preserve_index=False)
    columns = tuple(Column(field.name, _plain_type(field.type), "", nullable=True) for field in table.schema)
    spec = TableSpec(PLAN_TABLE, "", columns, PLAN_VERSION)
    footer = Provenance.model_validate({"content": digest(heading), "plan": heading.model_dump(mode="json")})
    with stage(store, store.scratch() / "plan") as staging:
        staging.write_text(PLAN_PAGE, page)
        staging.write(spec, [table.cast(spec.schema)], footer)
        staging.publish()


def read_plan(store: Folder) -> StoredPlan | None:
    """Reads it whether or not it still fits. Raises DataError if it is damaged."""
    if not plan_version_in(store):
        return None
    with open_table(store, PLAN_TABLE) as file:
        heading, rows = getattr(file.own_provenance(), "plan", None), file.read(encoded=False).to_pylist()
    try:
        return StoredPlan.model_validate({**(heading or {}), "rows": rows, "page": f"{store}/{PLAN_PAGE}"})
    except (ValidationError, TypeError):
        raise DataError(f"{store}/{PLAN_TABLE} is damaged: it holds no plan") from None


def plan_version_in(store: Folder) -> str | None:
    """Returns a text that changes when the plan is replaced, or None if there is none."""
    folder, _, name = PLAN_TABLE.rpartition("/")
    return (store / folder).versions().get(name)


def _stores(history: History) -> list[str]:
    """Lists where the plan may be: in the settings' store, in a store that is read, or in a jobs folder's own."""
    settings, queues = history.settings, history.queues
    folders = sorted(folder for queue in queues for folder in queue.origins())
    stores = []
    for site in (settings, *(Settings(jobs_dir=folder, timezone=settings.timezone) for folder in folders)):
        with suppress(SettingsError):  # It names no place.
            stores.append(farm_store(site))
    return list(dict.fromkeys([*stores, *(store for queue in queues for store in queue.stores())]))


def _is_planned(queue: Queue, plan: StoredPlan) -> bool:
    """Tells whether its jobs are of the plan's farm, which those of any source that is named need not be."""
    return not queue.readable_sources() or not queue.origins().isdisjoint(plan.jobs_folders)


def _why_outdated(plan: StoredPlan, settings: Settings, inventory: Inventory) -> str | None:
    left_out = f"The stored plan of {plan.made_at:%Y-%m-%d} is not quoted"
    if not settings.plan.target:
        return f"{left_out}, as the settings have no `target` in [plan]."
    changed = [name for name, now in premises_of(settings, inventory).items() if plan.premises.get(name) != now]
    return f"{left_out}, as there has been a change in {' and '.join(changed)}. {_REMEDY}" if changed else None


def _digest_of_rows(rows: Sequence[object]) -> str:
    def plain(value: Any) -> Any:
        return sorted(value) if isinstance(value, frozenset) else value  # A set's order differs between processes.

    return digest(sorted(str([plain(value) for value in vars(row).values()]) for row in rows))


def _plain_type(found: pa.DataType) -> pa.DataType:
    """Has text stored alike, whichever type pandas gave it, and also where a column has none."""
    return pa.string() if pa.types.is_large_string(found) or pa.types.is_null(found) else found
