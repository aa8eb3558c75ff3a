"""The job that replays the stored history with other licences, hosts or work, as `vov-assets simulate` does."""

import dagster as dg
from pydantic import Field

from vov_assets.config.loading import with_current_prices
from vov_assets.config.settings import Settings
from vov_assets.defs.guard import guarded
from vov_assets.defs.scope import QueueScope
from vov_assets.defs.wording import in_ui_words
from vov_assets.history.history import open_history
from vov_assets.history.queues import configured_queues
from vov_assets.inventory.lists import load_inventory
from vov_assets.store.days import Store
from vov_assets.utils.days import DayRange, parse_day
from vov_assets.utils.errors import DataError, SettingsError

_PAGE = "what-if.html"


class WhatIfConfig(dg.Config):
    """With no change named, it tries a tenth more and less of each licence and of the hosts."""

    tokens: list[str] = Field(default=[], description="Such as ['sim=40,50', 'spice=-10']")
    scale: list[float] = Field(default=[], description="Times the hosts' cores, such as [0.8, 1.2]")
    demand: list[float] = Field(default=[], description="Times the work")
    advised: bool = Field(default=False, description="Jobs ask for the memory and cores that are recommended")
    combine: bool = Field(default=False, description="Make the changes together, not one at a time")
    first_day: str = Field(default="", description="Such as '2026-03-15', in quotes; by default the first stored")
    last_day: str = Field(default="", description="Inclusive")
    run_folders: bool = Field(default=True, description="Write each replay as task.parquet")


def what_if_job(settings: Settings, first_queue: QueueScope) -> dg.JobDefinition:
    @dg.op(required_resource_keys={first_queue.resource_key})
    def replay_what_ifs(context: dg.OpExecutionContext, config: WhatIfConfig) -> None:
        from vov_assets.report.what_if import WhatIf, answer  # Late, as Numba would slow the start of every run.

        with guarded(context, first_queue) as resource:
            try:
                days = DayRange(*(parse_day(day) if day else None for day in (config.first_day, config.last_day)))
            except ValueError as error:
                raise SettingsError(f"first_day or last_day: {error}") from None
            queues = configured_queues(settings, stored_only=True)
            if not any(queue.sources for queue in queues):
                raise DataError("the store has no days yet")
            out = Store(resource.store).folder / f"exports/what-if-{context.run_id[:8]}"
            changes = config.tokens, config.scale, config.demand, config.advised, config.combine
            question = WhatIf(*changes, out=out if config.run_folders else None)
            inventory = load_inventory(with_current_prices(settings))
            result = answer(open_history(queues, days, question.columns, settings, inventory), question)
            out.write_bytes(_PAGE, result.page.html().encode())
        for warning in [*result.warnings, *[result.verdict] * (not result.agrees)]:
            context.log.warning(in_ui_words(warning))
        context.add_output_metadata(
            {
                "summary": dg.MetadataValue.text(" ".join(result.page.summary)),
                "report": dg.MetadataValue.md(result.page.markdown()),
                "path": dg.MetadataValue.path(f"{out}/{_PAGE}"),
            }
        )

    @dg.job
    def simulate() -> None:
        """Replays all queues' stored days under what-ifs, and writes a page and run folders under exports/."""
        replay_what_ifs()

    return simulate
