"""The farm report asset, and the sensor that refreshes it once the latest days have settled."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import download_url, page_metadata
from vov_assets.defs.reconcile import show_skip
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.scope import OVERVIEW, PLAN, QueueScope, inputs_of_the_farm
from vov_assets.defs.sensing import output_sensor
from vov_assets.defs.stepping import Results
from vov_assets.store.outputs import Job, Output
from vov_assets.store.tables.page import PAGE, PAGE_VERSION

_NO_DAYS = "The store has no days yet."


def report_definitions(scopes: Sequence[QueueScope]) -> dg.Definitions:
    settings = scopes[0].settings

    @dg.asset(
        deps=[*inputs_of_the_farm(scopes), *([PLAN] if settings.plan.target else [])],
        code_version=PAGE_VERSION,
        group_name="reports",
        kinds={"html"},
        tags={OVERVIEW: ""},
        output_required=False,
        description=f"One page on the latest {settings.report_days} days: their cost, their waits, and what to change."
        f"\n\n[Download the page]({download_url(PAGE)})",
    )
    def farm_report(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        from vov_assets.answers.page.output import store_page  # It would slow the start of every day's run.

        with guarded(context):
            if not (outputs := _outputs(farm)):
                yield from show_skip(context, _NO_DAYS)
                return
            page = store_page(farm.priced_settings(), outputs[0])
        yield dg.MaterializeResult(metadata=page_metadata(page, PAGE))

    sensor = output_sensor("farm_report_sensor", Job.REPORT, farm_report, _outputs, scopes, 60, _NO_DAYS)
    return dg.Definitions(assets=[farm_report], sensors=[sensor])


def _outputs(farm: FarmResource) -> list[Output]:
    from vov_assets.answers.page.output import page_outputs  # Late, as above.

    return page_outputs(farm.priced_settings())
