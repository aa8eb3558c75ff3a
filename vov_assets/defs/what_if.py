"""The jobs that replay the stored history, as `vov-assets simulate` and `vov-assets plan` do."""

import dagster as dg
from pydantic import Field

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.questions import Plan, Simulate
from vov_assets.api import Site
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import page_metadata
from vov_assets.defs.progress import logged_progress
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.runs import LONG_RUN_TAGS
from vov_assets.render.formats import as_csv
from vov_assets.render.renderers import as_html
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder

_DEFAULT_TARGET = "p95=10m"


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
    """What it does not say comes from `[plan]` in the settings."""

    target: str = Field(default="", description=f"The wait to keep to; by default [plan]'s, or {_DEFAULT_TARGET}")
    demand: float | None = Field(default=None, description="Times the work, such as 1.2 for a fifth more")
    starts: str = Field(default="", description="The first day of the year that is planned, in quotes")
    orders: bool = Field(default=False, description="plan.csv has the orders, in place of the numbers to own")
    by: str = Field(default="", description="A key such as 'class', for each of whose values the target is to hold")
    first_day: str = Field(default="", description="Such as '2026-03-15', in quotes; by default the first stored")
    last_day: str = Field(default="", description="Inclusive")


@dg.op
def replay_what_ifs(context: dg.OpExecutionContext, config: WhatIfConfig, farm: FarmResource) -> None:
    with guarded(context):
        store, folder = Store(farm.store).folder, f"exports/what-if-{context.run_id[:8]}"
        out = str(store / folder) if config.run_folders else None
        question = Simulate(**config.model_dump(exclude={"run_folders"}), out=out)
        with logged_progress(context.log) as progress:
            answer = Site(farm.priced_settings(), stored_only=True, progress=progress).ask(question)
        _publish(context, answer, store, f"{folder}/what-if.html")


@dg.op
def make_plan(context: dg.OpExecutionContext, config: PlanConfig, farm: FarmResource) -> None:
    with guarded(context):
        store, folder = Store(farm.store).folder, f"exports/plan-{context.run_id[:8]}"
        settings = farm.priced_settings()
        options = config.model_dump()
        options["target"] = config.target or settings.plan.target or _DEFAULT_TARGET
        with logged_progress(context.log) as progress:
            answer = Site(settings, stored_only=True, progress=progress).ask(Plan(**options), Form(with_page=True))
        store.write_bytes(rows := f"{folder}/plan.csv", "".join(as_csv(answer.frames())).encode())
        _publish(context, answer, store, f"{folder}/plan.html", rows)


def _publish(context: dg.OpExecutionContext, answer: Answer, store: Folder, page: str, *others: str) -> None:
    assert answer.page
    store.write_bytes(page, as_html(answer.page).encode())
    for warning in answer.warnings:
        context.log.warning(warning)
    context.log.info(f"Wrote {store}/{page}")
    context.add_output_metadata(page_metadata(answer.page, page, *others))


@dg.job
def simulate() -> None:
    """Replays all queues' stored days under what-ifs, and writes a page and run folders under exports/."""
    replay_what_ifs()


@dg.job(tags=LONG_RUN_TAGS)
def plan() -> None:
    """Finds the cheapest tokens and hosts that keep waiting to a target, and writes the plan under exports/."""
    make_plan()
