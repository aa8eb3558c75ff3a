"""Checks the jobs and rejects tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from vov_assets.sources.accelerator.duplicates import DUPLICATE
from vov_assets.store.provenance import FileRead
from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.utils.arrays import count_texts, encode
from vov_assets.utils.text import printable

SCHEMA = Check("schema", "The jobs and rejects tables have their declared columns, types and nullability.")
LINES = Check("lines_accounted_for", "Each data line of the file is a job or a reject.")
CLEAN = Check("read_cleanly", "Nothing was odd, such as unreadable values, clock skew or a wrong time zone.")
REJECTED_SHARE = Check("rejected_share", "A rejected line warns; too many, duplicates aside, are an error.")


@dataclass
class RejectTally:
    """Counts rejected lines, and keeps a first example, by file and reason."""

    counts: dict[str, Counter[str]] = field(default_factory=dict)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def of(cls, rejects: Iterable[pa.Table]) -> "RejectTally":
        tally = cls()
        for batch in rejects:
            tally.add(batch)
        return tally

    def add(self, rejects: pa.Table) -> None:
        (file_code, _), (reason_code, reasons) = encode(rejects["file"]), encode(rejects["reason"])
        _, firsts, sizes = np.unique(file_code * len(reasons) + reason_code, return_index=True, return_counts=True)
        for row, size in zip(rejects.take(firsts).to_pylist(), sizes.tolist(), strict=True):
            self.counts.setdefault(row["file"], Counter())[row["reason"]] += size
            example = f"line {row['line']}: {printable(row['text'] or '', 200)}"
            self.examples.setdefault((row["file"], row["reason"]), example)


def check_lines(reads: Sequence[FileRead], job_files: pa.ChunkedArray, rejects: RejectTally) -> CheckResult:
    found = Counter({file: reasons.total() for file, reasons in rejects.counts.items()})
    found.update(count_texts(job_files))
    expected = _data_lines(reads)
    return CheckResult(
        LINES,
        [
            f"{file}: {expected[file]:,} data lines, but {found[file]:,} jobs and rejects"
            for file in sorted(expected.keys() | found.keys())
            if expected[file] != found[file]
        ],
    )


def check_rejected_share(reads: Sequence[FileRead], rejects: RejectTally, percent: float, strict: bool) -> CheckResult:
    warnings, errors = [], []
    lines = _data_lines(reads)
    for file, reasons in rejects.counts.items():
        counted = reasons if strict else Counter({reason: n for reason, n in reasons.items() if reason != DUPLICATE})
        too_many = counted.total() * 100 > (0 if strict else percent) * lines[file]
        reason, times = (counted if too_many else reasons).most_common(1)[0]
        summary = f"{file}: {reasons.total():,} of {lines[file]:,} lines rejected"
        cause = f"Commonest reason ({times:,}): {reason}. Example, {rejects.examples[file, reason]}"
        if too_many:
            limit = "and --strict allows none" if strict else f"over the {percent:g} % of limits.max_rejected_percent"
            errors.append(f"{summary}, {limit}. {cause}")
        else:
            warnings.append(f"{summary}. {cause}")
    return CheckResult(REJECTED_SHARE, errors or warnings, warning_only=not errors)


def _data_lines(reads: Sequence[FileRead]) -> Counter[str]:
    lines: Counter[str] = Counter()
    for read in reads:
        lines[read.name] += read.data_lines
    return lines
