"""The inventory asset, and the sensor that reads it again when a list is edited."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs.checks import as_asset_check
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import dialog, prose
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.scope import INVENTORY, OVERVIEW
from vov_assets.defs.sensing import output_sensor
from vov_assets.defs.stepping import Results
from vov_assets.pipeline.daily.inputs import lists_stamp
from vov_assets.sources.lists.expiry import expiring_tokens
from vov_assets.sources.lists.farm import Host, Inventory, License
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.store.outputs import Job, Output
from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import markdown_table, some

USABLE = Check("lists_usable", "The lists and the prices can be read, and no two of their rows disagree.")
COMPLETE = Check("nothing_passed_over", "No row or column of the lists was passed over, and their queues are known.")
_SHOWN_ROWS = 200


@dg.asset(
    key=INVENTORY,
    code_version="1",
    group_name="farm",
    kinds={"csv"},
    tags={OVERVIEW: ""},
    check_specs=[dg.AssetCheckSpec(c.name, asset=INVENTORY, description=c.description) for c in (USABLE, COMPLETE)],
)
def inventory(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
    """The farm's hosts, licences and prices, each with the days on which it holds."""
    with guarded(context):
        (output,) = _outputs(farm)
        try:
            found = load_inventory(farm.priced_settings())
        except SettingsError as error:
            yield _result(CheckResult(USABLE, [str(error)]))
            raise
        if not (found.hosts or found.licenses):  # The causes then have no asset of their own to do this.
            from vov_assets.answers.waits.output import remove_waits  # It would slow the start of every day's run.

            remove_waits(output.store.folder)
        output.note_made()
    audit = [CheckResult(USABLE), CheckResult(COMPLETE, list(found.notes), warning_only=True)]
    yield dg.MaterializeResult(
        metadata=_metadata(found, farm.settings),
        check_results=list(map(_result, audit)),
        # Any other would show every day as unsynced. The store knows the few that an edit outdates.
        data_version=dg.DataVersion("INITIAL"),
    )


def _outputs(farm: FarmResource) -> list[Output]:
    """Its inputs change when a list or a price does, and when the prices break. It has no files."""
    try:
        inputs = lists_stamp(farm.priced_settings())
    except SettingsError as error:
        inputs = digest([lists_stamp(farm.settings), str(error)])
    return [Output(Job.INVENTORY, Store(farm.store), [], inputs)]


inventory_sensor = output_sensor("inventory_sensor", Job.INVENTORY, inventory, _outputs, [], seconds=30)


def _result(result: CheckResult) -> dg.AssetCheckResult:
    return as_asset_check(dg.AssetCheckKey(INVENTORY, result.check.name), result)


def _metadata(inventory: Inventory, settings: Settings) -> dict[str, Any]:
    licenses = ", ".join(map(str, settings.license_list))
    lists = {"host": settings.host_list, "licence": licenses, "department": settings.department_list}
    metadata: dict[str, Any] = {f"{kind} list": prose(str(path or "None is set.")) for kind, path in lists.items()}
    if inventory.hosts:
        today = inventory.on(settings.today())
        metadata |= {"hosts today": len(today.hosts), "cores today": today.cores}
    for number, expiry in enumerate(expiring_tokens(inventory, settings.today()), 1):
        metadata[f"expiry {number}"] = prose(str(expiry))
    tables = {
        "hosts": _host_rows(inventory.hosts),
        "licences": list(map(_license_row, inventory.licenses)),
        "departments": [
            {"of": entry.kind, "name": entry.name, "department": entry.department, **_dates(entry.days)}
            for entry in inventory.departments
        ],
        "prices": [prices.model_dump() for prices in inventory.prices],
    }
    return metadata | {title: _table(rows) for title, rows in tables.items() if rows}


def _host_rows(hosts: Iterable[Host]) -> list[dict[str, object]]:
    """Gives one row to the hosts that differ only in name."""
    alike: dict[Host, list[str]] = defaultdict(list)
    for host in hosts:
        alike[replace(host, name="")].append(host.name)
    return [
        {
            "names": some(names, 3),
            "type": host.type,
            "cores": host.size.cores,
            "ram_mb": host.size.ram_mb,
            "gpus": host.size.gpus,
            "resources": " ".join(sorted_names(host.resources or ())) or None,
            "core_hour": host.core_hour,
            "gpu_hour": host.gpu_hour,
            **_dates(host.days),
            "queue": some(sorted_names(host.queues)) or "all",
        }
        for host, names in alike.items()
    ]


def _license_row(entry: License) -> dict[str, object]:
    return {
        "name": entry.name,
        "tokens": entry.tokens if entry.counted or entry.tokens else "uncounted",
        "token_hour": entry.token_hour,
        "aliases": some(sorted_names(entry.aliases)) or None,
        "pool": entry.pool,
        "weight": entry.weight if entry.pool else None,
        **_dates(entry.days),
        "contract": entry.contract,
        "overdraft": entry.overdraft or None,
    }


def _dates(days: DayRange) -> dict[str, object]:
    return {"from": days.first, "until": days.last}


def _table(rows: list[dict[str, object]]) -> dg.MarkdownMetadataValue:
    """Shows the first rows, in the columns that any row fills."""
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    table = markdown_table(columns, ([row[name] for name in columns] for row in rows[:_SHOWN_ROWS]))
    rest = f"\n\nAnd {len(rows) - _SHOWN_ROWS:,} more rows." if len(rows) > _SHOWN_ROWS else ""
    return dialog(table + rest)
