"""Reads any source, whether a jobs file or a stored table, as jobs and rejects under today's rules."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from vov_assets.config.settings import Settings
from vov_assets.farm.history.sources import Source, TableSource
from vov_assets.sources.accelerator.duplicates import DUPLICATE, DuplicateFinder
from vov_assets.sources.accelerator.reader import Chunk, DayReader, Progress
from vov_assets.sources.accelerator.warnings import Warnings
from vov_assets.sources.migrations.jobs import current_batches
from vov_assets.store.parquet import TableFile, open_table
from vov_assets.store.provenance import FileRead
from vov_assets.store.stored_day import find_conflict
from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.utils.arrays import encode
from vov_assets.utils.errors import DataError


class SourceReader:
    """Reads the sources of one queue. A line that repeats an earlier one, in any of them, becomes a reject."""

    def __init__(self, settings: Settings, progress: Progress = lambda _: None) -> None:
        self._settings = settings
        self._progress = progress
        self._duplicates = DuplicateFinder()
        self.reads: list[FileRead] = []
        """A summary of each file behind the sources that have been read to their end."""
        self.corrections = Warnings()
        """About stored jobs that were brought up to today's rules."""

    def chunks(self, *sources: Source) -> Iterator[Chunk]:
        for source in sources:
            if isinstance(source, TableSource):
                yield from self._stored_chunks(source)
            else:
                reader = DayReader(source.copies, self._settings, self._progress)
                yield from reader.chunks(self._duplicates)
                self.reads += reader.reads

    def _stored_chunks(self, source: TableSource) -> Iterator[Chunk]:
        twins = []
        with open_table(source.folder, JOBS.path) as jobs:
            check_schema(source, jobs)
            for batch in current_batches(jobs, self.corrections):
                if (repeated := self._duplicates.repeats(batch)).any():
                    twins.append(_as_rejects(batch.filter(repeated)))
                    batch = batch.filter(~repeated)
                yield Chunk(batch, REJECTS.schema.empty_table())
            rejects = pa.concat_tables([stored_rejects(source, jobs), *twins])
            by_line = np.lexsort((rejects["line"], encode(rejects["file"])[0]))
            yield Chunk(JOBS.schema.empty_table(), rejects.take(by_line))
            self.reads += stored_reads(jobs)


def check_schema(source: TableSource, jobs: TableFile) -> None:
    if differences := JOBS.differences(jobs.schema):
        raise DataError(f"{source}: {differences[0]}")


def check_whole(source: TableSource) -> None:
    """Refuses a source unless it has both its jobs and its rejects, from one read. Figures need only the jobs."""
    with open_table(source.folder, JOBS.path) as jobs, open_table(source.folder, REJECTS.path) as rejects:
        conflict = find_conflict({JOBS.path: jobs.own_provenance(), REJECTS.path: rejects.own_provenance()})
        if problem := conflict or next(iter(REJECTS.differences(rejects.schema)), None):
            raise DataError(f"{source}: {problem}")


def stored_reads(jobs: TableFile) -> list[FileRead]:
    return list(jobs.provenance.files) if jobs.provenance else []


def stored_rejects(source: TableSource, jobs: TableFile) -> pa.Table:
    """Reads the rejects beside these jobs, unless the jobs' footer shows that there are none."""
    if sum(read.data_lines for read in stored_reads(jobs)) == jobs.rows or REJECTS.path not in source.folder.names():
        return REJECTS.schema.empty_table()
    with open_table(source.folder, REJECTS.path) as rejects:
        return rejects.read(encoded=False)


def _as_rejects(twins: pa.Table) -> pa.Table:
    """Makes rejects with no text, as the store does not keep that of a line which was a job on its own day."""
    reasons, texts = pa.repeat(DUPLICATE, len(twins)), pa.nulls(len(twins), pa.string())
    return REJECTS.table(file=twins["file"].cast(pa.string()), line=twins["line"], reason=reasons, text=texts)
