"""Reads a queue's sources, whether files or stored tables, as one stream in which no attempt comes twice."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from vov_assets.accelerator.checks import RejectTally, check_clean, check_rejected_share
from vov_assets.accelerator.duplicates import DUPLICATE, DuplicateFinder
from vov_assets.accelerator.reader import Chunk, DayReader, FileRead, Progress
from vov_assets.config.settings import Settings
from vov_assets.history.sources import Source, TableSource
from vov_assets.store.days import find_conflict
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.tables.checks import raise_on_error
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.utils.arrays import encode
from vov_assets.utils.errors import DataError
from vov_assets.utils.threads import read_ahead


class SourceReader:
    def __init__(self, settings: Settings, progress: Progress = lambda _: None) -> None:
        self._settings = settings
        self._progress = progress
        self._duplicates = DuplicateFinder()
        self._rejects = RejectTally()
        self.reads: list[FileRead] = []

    def chunks(self, sources: Iterable[Source]) -> Iterator[Chunk]:
        for source in sources:
            if isinstance(source, TableSource):
                yield from self._stored_chunks(source.folder)
                continue
            reader = DayReader(source.copies, self._settings, self._progress)
            yield from reader.chunks(self._duplicates)
            self.reads += reader.reads

    def jobs(self, source: Source, columns: Sequence[str], before: int | None = None) -> Iterator[pa.Table]:
        """Only some columns of the jobs, for figures. Jobs submitted from the time `before` on may be left out."""
        for batch in read_ahead(self._job_batches(source, list(dict.fromkeys(columns)), before)):
            if len(batch):
                yield batch

    def conclude(self) -> list[str]:
        """Hold the files that `jobs` parsed to the limit on rejected lines, and return their warnings."""
        percent = self._settings.limits.max_rejected_percent
        findings = [check_clean(self.reads), check_rejected_share(self.reads, self._rejects, percent, strict=False)]
        raise_on_error(findings)
        return [problem for finding in findings for problem in finding.problems]

    def _job_batches(self, source: Source, columns: list[str], before: int | None) -> Iterator[pa.Table]:
        if isinstance(source, TableSource):
            with open_table(source.folder, JOBS.path) as jobs:
                if differences := JOBS.differences(jobs.schema):
                    raise DataError(f"{source}: {differences[0]}")
                for batch in jobs.batches(columns, before=before):
                    repeated = self._duplicates.repeats(batch)
                    yield batch.filter(~repeated) if repeated.any() else batch
            return
        for chunk in self.chunks([source]):
            self._rejects.add(chunk.rejects)
            yield chunk.jobs.select(columns)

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
            for batch in jobs.batches():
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
