"""What the commands that read a history share: their options, its opening, and the printing of an answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.analysis.keys import Where, columns_for, parse_where
from vov_assets.cli import options
from vov_assets.cli.output import progress, refuse_jobs_folder, write_file
from vov_assets.config.settings import Settings
from vov_assets.utils.days import ALL_DAYS, DayRange, named_period

if TYPE_CHECKING:
    import pandas as pd

    from vov_assets.history.history import History


@dataclass(frozen=True)
class Reading:
    sources: tuple[str, ...]
    days: DayRange
    period: str | None
    filters: tuple[str, ...]
    style: str
    workbook: Path | None
    settings: Settings

    @property
    def where(self) -> Where:
        return parse_where(self.filters, ALL_DAYS)[0]

    @property
    def for_terminal(self) -> bool:
        return self.style == "table" and not self.workbook

    def refuse_overwriting(self, *paths: Path | None) -> None:
        for path in filter(None, paths):
            refuse_jobs_folder(path, [*self.sources, *map(str, self.settings.list_paths)], self.settings)

    @contextmanager
    def history(self, columns: Iterable[str]) -> Iterator[History]:
        """While it is open, a terminal shows how far the work has come."""
        from vov_assets.history.history import open_history
        from vov_assets.history.queues import choose_queues, with_stored_settings
        from vov_assets.inventory.lists import load_inventory

        self.refuse_overwriting(self.workbook)
        inventory, queues = load_inventory(self.settings), choose_queues(self.sources, self.settings)
        today = with_stored_settings(self.settings, queues, ["timezone"]).today()
        where, days = parse_where(self.filters, named_period(self.period, today) if self.period else self.days)
        with progress("Reading", "B", sum(queue.file_bytes(DayRange(days.first)) for queue in queues)) as on_bytes:
            history = open_history(queues, days, [*columns_for(where), *columns], self.settings, inventory, on_bytes)
        with progress("Working", "day", len(history.coverage.days)) as history.on_days:
            yield history

    def show(self, frame: pd.DataFrame, table: Callable[[], str], notes: Iterable[str]) -> None:
        """Prints the answer, or writes it to the workbook with the notes."""
        from vov_assets.report import formats

        if self.workbook:
            write_file(self.workbook, formats.as_workbook(frame, list(dict.fromkeys(notes))))
            click.echo(
                f"Wrote {len(frame):,} row{'s' * (len(frame) != 1)} to {self.workbook}", err=self.style != "table"
            )
        if self.style != "table":
            click.echo(formats.as_csv(frame) if self.style == "csv" else formats.as_json(frame))
        elif not self.workbook:
            click.echo(table())


def reads_history(command: options.Command) -> options.Command:
    """Hands the command a `reading`."""

    @click.argument("sources", metavar="[SRC]...", nargs=-1)
    @click.option("--where", "filters", multiple=True, metavar="KEY=VALUE", help="Only such jobs; may be repeated.")
    @click.option("--period", metavar="NAME", help="Such as last-month, this-year, last-week, yesterday or 30d.")
    @options.days
    @click.option("--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
    @click.option("--xlsx", "workbook", type=options.FILE, help="Write the rows to a workbook, with their notes.")
    @options.settings
    @wraps(command)
    def with_reading(**given: Any) -> None:
        reading = Reading(**{name: given.pop(name) for name in Reading.__dataclass_fields__})
        if reading.period and reading.days != ALL_DAYS:
            raise click.UsageError("give either --period, or --from and --to")
        command(reading=reading, **given)

    return with_reading
