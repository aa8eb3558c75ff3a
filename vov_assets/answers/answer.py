"""What every question gives back, and which parts of it the asker wants."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # `convert` runs without pandas.
    import pandas as pd

    from vov_assets.render.content import Page


@dataclass(frozen=True)
class Form:
    for_terminal: bool = False
    """A terminal gets only the first rows, and the columns that fit."""
    with_page: bool = False
    with_rows: bool = True


FOR_PROGRAMS = Form()


class LongTable(Protocol):
    """Rows that come a frame at a time, so that they are never in memory together."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[pd.DataFrame]: ...


@dataclass(frozen=True)
class Answer:
    rows: pd.DataFrame | LongTable | None = None
    text: Callable[[], str] = str
    """Lays it out for a terminal."""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    notes_for_files: Sequence[str] | None = None
    """What a workbook or a Parquet file carries, unless that is the warnings and the notes."""
    page: Page | None = None
    workbook: Callable[[], bytes] | None = None
    """Makes one of its own design."""
    done: str = ""
    """Says what was changed on the way, such as a month that was closed."""
    period: str = ""
    """The days or the month that it is about."""
    timezone: str = "UTC"

    def frames(self) -> Iterator[pd.DataFrame]:
        import pandas as pd

        assert self.rows is not None
        return iter([self.rows] if isinstance(self.rows, pd.DataFrame) else self.rows)

    def frame(self) -> pd.DataFrame:
        """Gives all rows with their types, and all that must be known of them in `attrs["notes"]`."""
        from vov_assets.answers.columns import describe
        from vov_assets.render.formats import as_typed_frame

        frame = as_typed_frame(self.frames(), describe, self.timezone)
        frame = frame.astype({name: "datetime64[ms]" for name in ("first_day", "last_day") if name in frame})
        frame.attrs["notes"] = list(dict.fromkeys([*self.warnings, *(self.notes_for_files or ()), *self.notes]))
        return frame
