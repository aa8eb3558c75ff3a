"""Next year's plan as an asset, and the sensor that makes it again when that is worth it."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.defs.guard import guarded
from vov_assets.defs.internals import tag_run
from vov_assets.defs.metadata import download_url, page_metadata
from vov_assets.defs.progress import logged_progress
from vov_assets.defs.reconcile import show_skip
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.runs import INPUTS_TAG, LONG_RUN_TAGS
from vov_assets.defs.scope import OVERVIEW, PLAN, QueueScope, inputs_of_the_farm
from vov_assets.defs.sensing import output_sensor
from vov_assets.defs.stepping import Results
from vov_assets.store.outputs import Job, NothingToMakeError, Output
from vov_assets.store.tables.plan import PLAN_PAGE, PLAN_VERSION

PLAN_RETRY_MINUTES = 24 * 60

_RUN_TAGS = LONG_RUN_TAGS | {"dagster/priority": str(-(10**6))}  # Every day that is queued goes first.
_NO_TARGET = "The settings have no `target` in [plan]."


def plan_definitions(scopes: Sequence[QueueScope]) -> dg.Definitions:
    """Defines nothing for a farm with no target."""
    if not scopes[0].settings.plan.target:
        return dg.Definitions()

    @dg.asset(
        key=PLAN,
        deps=inputs_of_the_farm(scopes),
        code_version=PLAN_VERSION,
        group_name="reports",
        kinds={"parquet", "html"},
        tags={OVERVIEW: ""},
        output_required=False,
        description="What to own next year for the target in `[plan]`, and its cost, from the latest 365 settled days. "
        "It is made again when `[plan]`, the lists or the prices change, and after a week of new days."
        f"\n\n[Download the plan]({download_url(PLAN_PAGE)})",
    )
    def farm_plan(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        from vov_assets.answers.plan.output import store_plan  # It would slow the start of every day's run.

        with guarded(context):
            try:
                if not (outputs := _outputs(farm)):
                    raise NothingToMakeError(_NO_TARGET)
                tag_run(context.instance, context.run.run_id, {INPUTS_TAG: outputs[0].inputs})
                with logged_progress(context.log) as progress:
                    answer = store_plan(farm.priced_settings(), progress)
            except NothingToMakeError as nothing:
                yield from show_skip(context, str(nothing))
                return
        assert answer.page
        for warning in answer.warnings:
            context.log.warning(warning)
        metadata = page_metadata(answer.page, PLAN_PAGE) | {"dagster/row_count": len(answer.frame())}
        yield dg.MaterializeResult(metadata=metadata)

    sensor = output_sensor(
        "farm_plan_sensor", Job.PLAN, farm_plan, _outputs, scopes, 120, _NO_TARGET, PLAN_RETRY_MINUTES, _RUN_TAGS
    )
    return dg.Definitions(assets=[farm_plan], sensors=[sensor])


def _outputs(farm: FarmResource) -> list[Output]:
    from vov_assets.answers.plan.output import plan_outputs  # Late, as above.

    return plan_outputs(farm.priced_settings())
