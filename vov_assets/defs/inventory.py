"""The inventory asset, and the sensor that reads it again when a list is edited."""

from collections import defaultdict
from typing import Any

import dagster as dg

from vov_assets.config.loading import with_current_prices
from vov_assets.config.settings import Settings
from vov_assets.daily.inputs import lists_stamp
from vov_assets.defs.checks import check_result
from vov_assets.defs.guard import guarded
from vov_assets.defs.runs import refresh
from vov_assets.defs.scope import INVENTORY, QueueScope
from vov_assets.defs.stepping import Results
from vov_assets.inventory.farm import Inventory
from vov_assets.inventory.lists import load_inventory
from vov_assets.tables.checks import Check, Finding
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import markdown_table, some

INVENTORY_JOB = "read_inventory"
USABLE = Check("lists_usable", "The host list and the licence list can be read, and no two of their rows disagree.")
COMPLETE = Check("nothing_passed_over", "No row or column of the lists was passed over, and their queues are known.")
_STAMP_TAG = "vov/lists"
_SHOWN_ROWS = 200


def inventory_definitions(settings: Settings, first: QueueScope) -> dg.Definitions:
    @dg.asset(
        key=INVENTORY,
        code_version="1",
        group_name="farm",
        kinds={"csv"},
        check_specs=[dg.AssetCheckSpec(c.name, asset=INVENTORY, description=c.description) for c in (USABLE, COMPLETE)],
        required_resource_keys={first.resource_key},
        description="The farm's hosts, licences and prices, each with the days on which it holds.",
    )
    def inventory(context: dg.AssetExecutionContext) -> Results:
        with guarded(context.op_execution_context, first):
            try:
                stamp = lists_stamp(current := with_current_prices(settings))
                found = load_inventory(current)
            except SettingsError as error:
                yield _result(Finding(USABLE, [str(error)]))
                raise
        findings = [Finding(USABLE), Finding(COMPLETE, list(found.notes), warning_only=True)]
        yield dg.MaterializeResult(
            metadata=_metadata(found, settings),
            tags={_STAMP_TAG: stamp},
            check_results=list(map(_result, findings)),
            # Any other would show every day as unsynced. The store knows the few that an edit outdates.
            data_version=dg.DataVersion("INITIAL"),
        )

    @dg.sensor(
        job=dg.define_asset_job(INVENTORY_JOB, [inventory], description="Reads the lists again, and checks them."),
        minimum_interval_seconds=30,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def inventory_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Reads the inventory again when a list or a price has changed."""
        try:
            stamp = lists_stamp(with_current_prices(settings))
        except SettingsError as error:
            return dg.SkipReason(f"Nothing was started: {error}")
        event = context.instance.get_latest_materialization_event(INVENTORY)
        tags = (event and event.asset_materialization and event.asset_materialization.tags) or {}
        return refresh(context, INVENTORY, "inventory", stamp, is_current=stamp == tags.get(_STAMP_TAG))

    return dg.Definitions(assets=[inventory], sensors=[inventory_sensor])


def _result(finding: Finding) -> dg.AssetCheckResult:
    return check_result(dg.AssetCheckKey(INVENTORY, finding.check.name), finding)


def _metadata(inventory: Inventory, settings: Settings) -> dict[str, Any]:
    today, alike = inventory.on(settings.today()), defaultdict(list)
    for host in inventory.hosts:
        alike[host.size, host.days, host.queues].append(host.name)
    hosts = [
        (some(names, 3), size.cores, size.ram_mb, size.gpus, days.first, days.last, some(sorted(queues)) or "all")
        for (size, days, queues), names in alike.items()
    ]
    licenses = [(x.name, x.tokens, x.token_hour, x.days.first, x.days.last) for x in inventory.licenses]
    prices = [(x.first_day, x.core_hour, x.ram_gb_hour, x.gpu_hour) for x in inventory.prices]
    metadata: dict[str, Any] = {
        "host list": dg.MetadataValue.text(str(settings.host_list or "None is set (host_list).")),
        "licence list": dg.MetadataValue.text(str(settings.license_list or "None is set (license_list).")),
    }
    if hosts:
        metadata["hosts today"] = len(today.hosts)
        metadata["cores today"] = today.cores
    for title, header, rows in (
        ("hosts", ["names", "cores", "ram_mb", "gpus", "from", "until", "queue"], hosts),
        ("licences", ["name", "tokens", "token_hour", "from", "until"], licenses),
        ("prices", ["from", "core_hour", "ram_gb_hour", "gpu_hour"], prices),
    ):
        if rows:
            rest = f"\n\nAnd {len(rows) - _SHOWN_ROWS:,} more rows." if len(rows) > _SHOWN_ROWS else ""
            metadata[title] = dg.MetadataValue.md(markdown_table(header, rows[:_SHOWN_ROWS]) + rest)
    return metadata
