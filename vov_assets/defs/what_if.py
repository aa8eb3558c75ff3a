"""The jobs that replay the stored history, as `vov-assets simulate` and `vov-assets plan` do."""

import dagster as dg
from pydantic import Field

from vov_assets.answers.plan.target import Target
from vov_assets.defs.exports import configured_days
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import page_metadata
from vov_assets.defs.resources import FarmResource
from vov_assets.farm.figures.keys import KEYS, keys_per
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.history import History, open_history
from vov_assets.farm.history.queues import configured_queues
from vov_assets.farm.replay.what_ifs import Changes
from vov_assets.render.formats import as_csv
from vov_assets.render.renderers import as_html
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.utils.errors import DataError, SettingsError

_WHAT_IF_PAGE, _PLAN_PAGE = "what-if.html", "plan.html"


class WhatIfConfig(dg.Config):
    """With no change named, it tries a tenth more and less of each licence and of the hosts."""

    tokens: list[str] = Field(default=[], description="Such as ['sim=40,50', 'spice=-10']")
    hosts: list[str] = Field(default=[], description="The hosts of one type, such as ['big=+2']")
    scale: list[float] = Field(default=[], description="Times the hosts' cores, such as [0.8, 1.2]")
    demand: list[float] = Field(default=[], description="Times the work")
    advised: bool = Field(default=False, description="Jobs ask for the memory and cores that are recommended")
    combine: bool = Field(default=False, description="Make the changes together, not one at a time")
    first_day: str = Field(default="", description="Such as '2026-03-15', in quotes; by default the first stored")
    last_day: str = Field(default="", description="Inclusive")
    run_folders: bool = Field(default=True, description="Write each replay as task.parquet")


class PlanConfig(dg.Config):
    target: str = Field(default="p95=10m", description="The wait to keep to: p95, p50 or mean, and a time")
    demand: float = Field(default=1.0, description="Times the work, such as 1.2 for a fifth more")
    by: str = Field(default="", description="A key such as 'class', for each of whose values the target is to hold")
    first_day: str = Field(default="", description="Such as '2026-03-15', in quotes; by default the first stored")
    last_day: str = Field(default="", description="Inclusive")


@dg.op
def replay_what_ifs(context: dg.OpExecutionContext, config: WhatIfConfig, farm: FarmResource) -> None:
    from vov_assets.answers.what_if.answer import WhatIf, answer  # Late, as Numba would slow the start of every run.

    with guarded(context):
        out = Store(farm.store).folder / f"exports/what-if-{context.run_id[:8]}"
        changes = Changes(config.tokens, config.hosts, config.scale, config.demand, config.combine)
        question = WhatIf(changes, config.advised, out=out if config.run_folders else None)
        result = answer(_stored_history(farm, config.first_day, config.last_day, question.columns), question)
        out.write_bytes(_WHAT_IF_PAGE, as_html(result.page).encode())
    for warning in [*result.page.warnings, *result.warnings]:
        context.log.warning(warning)
    context.add_output_metadata(page_metadata(result.page, f"{out}/{_WHAT_IF_PAGE}"))


@dg.op
def make_plan(context: dg.OpExecutionContext, config: PlanConfig, farm: FarmResource) -> None:
    from vov_assets.answers.plan.answer import PlanQuestion, answer  # Late, as above.
    from vov_assets.answers.plan.page import plan_page

    with guarded(context):
        if config.by and config.by not in (keys := keys_per("attempt", KEYS)):
            raise SettingsError(f"by takes one of {', '.join(keys)}")
        out = Store(farm.store).folder / f"exports/plan-{context.run_id[:8]}"
        question = PlanQuestion(Target.parse(config.target), config.demand, config.by or None)
        result = answer(_stored_history(farm, config.first_day, config.last_day, question.columns), question)
        page = plan_page(result, question.key)
        out.write_bytes("plan.csv", "".join(as_csv([result.frame])).encode())
        out.write_bytes(_PLAN_PAGE, as_html(page).encode())
    for warning in result.warnings:
        context.log.warning(warning)
    context.add_output_metadata(page_metadata(page, f"{out}/{_PLAN_PAGE}"))


def _stored_history(farm: FarmResource, first_day: str, last_day: str, columns: list[str]) -> History:
    settings, days = farm.priced_settings(), configured_days(first_day, last_day)
    queues = [up_to_date(queue, days, settings) for queue in configured_queues(settings, stored_only=True)]
    if not any(queue.sources for queue in queues):
        raise DataError("the store has no days yet")
    return open_history(queues, days, columns, settings, load_inventory(settings))


@dg.job
def simulate() -> None:
    """Replays all queues' stored days under what-ifs, and writes a page and run folders under exports/."""
    replay_what_ifs()


@dg.job
def plan() -> None:
    """Finds the cheapest tokens and hosts that keep waiting to a target, and writes the plan under exports/."""
    make_plan()
