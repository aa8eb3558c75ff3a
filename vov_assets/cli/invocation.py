"""What the commands that read a history share: their options, its opening, and the printing of an answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli import options
from vov_assets.cli.output import progress, refuse_jobs_folder, replacing, tidying_up_on_signals, write_file
from vov_assets.config.settings import Settings
from vov_assets.farm.figures.keys import Where, columns_for, parse_where
from vov_assets.utils.days import ALL_DAYS, DayRange, named_period
from vov_assets.utils.text import count

if TYPE_CHECKING:
    import pandas as pd

    from vov_assets.answers.jobs.attempts import AttemptList
    from vov_assets.farm.history.history import History


@dataclass(frozen=True)
class Invocation:
    """Holds the sources, range, filters and formats that a command was given."""

    sources: tuple[str, ...]
    days: DayRange
    period: str | None
    filters: tuple[str, ...]
    style: str
    workbook: Path | None
    settings: Settings
    parquet: Path | None = None

    @property
    def where(self) -> Where:
        return parse_where(self.filters, ALL_DAYS)[0]

    @property
    def for_terminal(self) -> bool:
        return self.style == "table" and not self.files

    @property
    def files(self) -> list[Path]:
        """Those to which the rows are written."""
        return [path for path in (self.workbook, self.parquet) if path]

    def refuse_overwriting(self, *paths: Path | None) -> None:
        for path in filter(None, paths):
            refuse_jobs_folder(path, [*self.sources, *map(str, self.settings.list_paths)], self.settings)

    @contextmanager
    def history(self, columns: Iterable[str]) -> Iterator[History]:
        """Opens the history. Meanwhile a terminal shows how far the work has come."""
        from vov_assets.farm.history.freshness import up_to_date
        from vov_assets.farm.history.history import open_history
        from vov_assets.farm.history.queues import choose_queues, with_stored_settings
        from vov_assets.sources.lists.loading import load_inventory

        self.refuse_overwriting(*self.files)
        inventory, queues = load_inventory(self.settings), choose_queues(self.sources, self.settings)
        zoned = with_stored_settings(self.settings, queues, ["timezone"])
        where, days = parse_where(self.filters, named_period(self.period, zoned.today()) if self.period else self.days)
        checked = [up_to_date(queue, days, self.settings) for queue in queues]
        with progress("Reading", "B", sum(queue.file_bytes(DayRange(days.first)) for queue in checked)) as on_bytes:
            history = open_history(checked, days, [*columns_for(where), *columns], self.settings, inventory, on_bytes)
        with progress("Working", "day", len(history.coverage.days)) as history.on_days:
            yield history

    def show(self, rows: pd.DataFrame | AttemptList, table: Callable[[], str], notes: Iterable[str]) -> None:
        """Prints the rows, or writes them with the notes to the files that were asked for."""
        import pandas as pd

        from vov_assets.answers.columns import describe
        from vov_assets.render import formats

        frames, notes = [rows] if isinstance(rows, pd.DataFrame) else rows, list(dict.fromkeys(notes))
        if self.workbook:
            formats.check_sheet_size(len(rows))
            with tidying_up_on_signals():
                write_file(self.workbook, formats.as_workbook(frames, describe, notes))
        if self.parquet:
            with replacing(self.parquet) as file:
                formats.write_parquet(file, frames, describe, notes)
        for path in self.files:
            click.echo(f"Wrote {count(len(rows), 'row')} to {path}", err=self.style != "table")
        if self.for_terminal:
            click.echo(table())
        elif self.style != "table":
            for text in formats.as_csv(frames) if self.style == "csv" else formats.as_json(frames):
                click.echo(text, nl=False)


def reads_history(command: options.Command) -> options.Command:
    """Hands the command an `invocation`."""

    @click.argument("sources", metavar="[SRC]...", nargs=-1)
    @click.option("--where", "filters", multiple=True, metavar="KEY=VALUE", help="Only such jobs; may be repeated.")
    @click.option("--period", metavar="NAME", help="Such as last-month, this-year, last-week, yesterday or 30d.")
    @options.days
    @options.style
    @click.option("--xlsx", "workbook", type=options.FILE, help="Write the rows to a workbook, with their notes.")
    @options.parquet
    @options.settings
    @wraps(command)
    def with_invocation(**given: Any) -> None:
        invocation = Invocation(**{name: given.pop(name) for name in Invocation.__dataclass_fields__})
        if invocation.period and invocation.days != ALL_DAYS:
            raise click.UsageError("give either --period, or --from and --to")
        command(invocation=invocation, **given)

    return with_invocation
