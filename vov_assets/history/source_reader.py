"""Reads a queue's sources, whether files or stored tables, as whole jobs and rejects tables, oldest first."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from vov_assets.accelerator.corrections import corrected
from vov_assets.accelerator.duplicates import DUPLICATE, DuplicateFinder
from vov_assets.accelerator.reader import Chunk, DayReader, FileRead, Progress
from vov_assets.accelerator.warnings import Warnings
from vov_assets.config.settings import Settings
from vov_assets.history.catalog import is_outdated
from vov_assets.history.sources import Source, TableSource
from vov_assets.store.days import find_conflict
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.utils.arrays import encode
from vov_assets.utils.errors import DataError


class SourceReader:
    def __init__(self, settings: Settings, progress: Progress = lambda _: None) -> None:
        self._settings = settings
        self._progress = progress
        self._duplicates = DuplicateFinder()
        self.reads: list[FileRead] = []
        self.corrections = Warnings()
        """About stored jobs that were brought up to today's rules."""

    def chunks(self, sources: Iterable[Source]) -> Iterator[Chunk]:
        for source in sources:
            if isinstance(source, TableSource):
                yield from self._stored_chunks(source.folder)
                continue
            reader = DayReader(source.copies, self._settings, self._progress)
            yield from reader.chunks(self._duplicates)
            self.reads += reader.reads

    def _stored_chunks(self, folder: Folder) -> Iterator[Chunk]:
        with open_table(folder, JOBS.path) as jobs, open_table(folder, REJECTS.path) as rejects:
            footers = {JOBS.path: jobs.own_provenance(), REJECTS.path: rejects.own_provenance()}
            for problem in (
                find_conflict(footers),
                *JOBS.differences(jobs.schema),
                *REJECTS.differences(rejects.schema),
            ):
                if problem:
                    raise DataError(f"{folder}: {problem}")
            rejected = [rejects.read(encoded=False)]
            outdated = is_outdated(jobs)
            for stored in jobs.batches():
                batch = corrected(stored, self.corrections) if outdated else stored
                if (repeated := self._duplicates.repeats(batch)).any():
                    twins, batch = batch.filter(repeated), batch.filter(~repeated)
                    rejected.append(_as_rejects(twins))
                yield Chunk(batch, REJECTS.schema.empty_table())
            merged = pa.concat_tables(rejected)
            by_line = np.lexsort((merged["line"], encode(merged["file"])[0]))
            yield Chunk(JOBS.schema.empty_table(), merged.take(by_line))
            self.reads += footers[JOBS.path].files


def _as_rejects(twins: pa.Table) -> pa.Table:
    """The store does not keep the text of a line that was a job on its own day."""
    reasons, texts = pa.repeat(DUPLICATE, len(twins)), pa.nulls(len(twins), pa.string())
    return REJECTS.table(file=twins["file"].cast(pa.string()), line=twins["line"], reason=reasons, text=texts)
