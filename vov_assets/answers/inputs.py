"""What a question is answered from: the settings, and the queues of the sources. These are only ever read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from vov_assets.answers.questions import OfHistory
from vov_assets.config.settings import Settings
from vov_assets.farm.figures.keys import columns_for, parse_where
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.queues import choose_queues, configured_queues, one_queue, with_stored_settings
from vov_assets.farm.history.sources import Queue
from vov_assets.sources.accelerator.files import day_of
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import is_store
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.tables.usage import DAILY_USAGE
from vov_assets.utils.days import DayRange, named_period
from vov_assets.utils.errors import DataError, SettingsError

if TYPE_CHECKING:
    from vov_assets.farm.history.history import History

Advance = Callable[[float], object]
ProgressBar = Callable[[str, str, int | None], AbstractContextManager[Advance]]
"""Takes a label, a unit and the total."""


def no_progress(_label: str, _unit: str, _total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)


@dataclass(frozen=True)
class Inputs:
    settings: Settings
    sources: tuple[str, ...] = ()
    stored_only: bool = False
    """Whether to read no jobs file, as Dagster's jobs do not. A store that is behind its files then gets a warning."""
    progress: ProgressBar = no_progress
    compared_until: date = date.max
    """The last day whose jobs file is compared with the store."""

    def queues(self) -> list[Queue]:
        if self.sources or not self.stored_only:
            return choose_queues(self.sources, self.settings)
        queues = configured_queues(self.settings, stored_only=True)
        if not any(queue.sources for queue in queues):
            raise DataError("the store has no days yet")
        return queues

    def only_queue(self) -> Queue:
        """For an export, in which the job IDs of two queues must not be mixed."""
        (queue,) = [one_queue(self.sources, self.settings)] if self.sources else self.queues()
        return queue

    @contextmanager
    def history(self, question: OfHistory, columns: Iterable[str]) -> Iterator["History"]:
        """Opens the question's days. Attempts will have these columns of the jobs table, and those of its filter."""
        from vov_assets.farm.history.history import open_history  # Late, as it would slow the start of `convert`.

        inventory, queues = load_inventory(self.settings), self.queues()
        today = with_stored_settings(self.settings, queues, ["timezone"]).today()
        _, days = parse_where(
            question.where, named_period(question.period, today) if question.period else question.days
        )
        checked = [up_to_date(queue, days, self.settings, self.compared_until) for queue in queues]
        columns = [*columns_for(question.job_filter), *columns]
        with self.progress(
            "Reading", "B", sum(queue.file_bytes(DayRange(days.first)) for queue in checked)
        ) as on_bytes:
            history = open_history(checked, days, columns, self.settings, inventory, on_bytes)
        with self.progress("Working", "day", len(history.coverage.days)) as history.on_days:
            yield history

    def refuse_overwriting(self, *targets: str | Path | None) -> None:
        """Refuses to write into a jobs folder, or over a source or a list."""
        given = [Path(source).resolve() for source in (*self.sources, *map(str, self.settings.list_paths))]
        named = (self.settings.jobs_dir, *(queue.jobs_dir for queue in self.settings.queues.values()))
        folders = [folder.resolve() for folder in named if folder]
        folders += [folder for source in given for folder in (source, source.parent) if folder.name == "jobs"]
        for target in (target for target in targets if target and "://" not in str(target)):
            path = Path(target).resolve()
            if any(path.is_relative_to(folder) for folder in folders):
                raise SettingsError(f"{target} lies in the jobs folder, which is only ever read: choose another place")
            if path in given:
                raise SettingsError(f"{target} is also a source: choose another place")

    def output_folder(self, out: str, flag: str = "--out") -> Folder:
        self.refuse_overwriting(out)
        folder = open_folder(out)
        names = folder.names()
        if is_store(names) or DAILY_USAGE.path in names:
            raise SettingsError(f"{flag} {out} is a store or one of its days: choose another folder")
        if any(map(day_of, names)):
            raise SettingsError(f"{flag} {out} holds jobs files, and such a folder is only ever read: choose another")
        return folder
