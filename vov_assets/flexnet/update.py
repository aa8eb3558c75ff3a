"""Brings the licence tables of a store up to date, so that they outlive the logs' rotation."""

from dataclasses import dataclass
from itertools import pairwise

import pyarrow.compute as pc

from vov_assets.accelerator.reader import FileRead
from vov_assets.config.settings import Settings
from vov_assets.flexnet.pairing import END_OF_LOG, RESTART
from vov_assets.flexnet.record import ServerRecord, read_record
from vov_assets.flexnet.stored import LICENSE_FOLDER, StoredTables, coverage_table
from vov_assets.store.folder import Folder
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage
from vov_assets.tables.checks import Check, CheckResult
from vov_assets.tables.licenses import CHECKOUTS, DENIALS, LOG_COVERAGE
from vov_assets.utils.days import day_at
from vov_assets.utils.text import duration, printable

LOGS_READABLE = Check("logs_readable", "Each of license_logs names a file, and each file is a whole FlexNet debug log.")
LINES_READ = Check("log_lines_read", "Every line that takes, returns or is refused a token was read, and has a day.")
NO_GAPS = Check("logs_unbroken", "No server's logs have a gap in the last 30 days that they cover.")
LOG_CHECKS = (LOGS_READABLE, LINES_READ, NO_GAPS)

_RECENT_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class LogUpdate:
    counts: dict[str, int]
    """Of all that is stored, by plain titles."""
    checks: list[CheckResult]
    """One for each of LOG_CHECKS."""
    files: list[FileRead]


def update_license_tables(settings: Settings, store: Folder) -> LogUpdate:
    """Adds what the logs have and the tables lack. A log that cannot be read fails a check, and stops no other.

    Raises DataError if the stored tables are damaged: they may be the only copy, and so are never replaced then.
    """
    (scratch := store.scratch()).mkdir(parents=True, exist_ok=True)
    with stage(store, scratch / LICENSE_FOLDER) as staging:
        record = read_record(settings, StoredTables.open(store))
        if not record.is_stored:
            provenance = Provenance.of(record.files).model_copy(update={"settings": {"timezone": settings.timezone}})
            staging.write(CHECKOUTS, (batch.read() for batch in record.checkout_batches), provenance)
            staging.write(DENIALS, (batch.read() for batch in record.denial_batches), provenance)
            staging.write(LOG_COVERAGE, [coverage_table(record.servers)], provenance)
            staging.publish()
    checks = [
        CheckResult(LOGS_READABLE, record.problems),
        CheckResult(LINES_READ, [warning for file in record.files for warning in file.warnings], warning_only=True),
        CheckResult(NO_GAPS, _recent_gaps(record, settings), warning_only=True),
    ]
    return LogUpdate(_counts(record), checks, record.files)


def _recent_gaps(record: ServerRecord, settings: Settings) -> list[str]:
    return [
        f"{printable(server.name, 80)}: no log covers the {duration(begin - end)} "
        f"from {day_at(end, settings.zone)} to {day_at(begin, settings.zone)}"
        for server in record.servers
        for (_, end), (begin, _) in pairwise(server.spans)
        if begin > server.spans[-1][1] - _RECENT_SECONDS
    ]


def _counts(record: ServerRecord) -> dict[str, int]:
    conditions = {
        "checkouts": pc.field("start_logged"),
        "returns with no checkout": ~pc.field("start_logged"),
        "ended by a restart": pc.field("ended_by") == RESTART,
        "out when a log ends": pc.field("ended_by") == END_OF_LOG,
    }
    counts = dict.fromkeys(conditions, 0)
    for batch in record.checkout_batches:
        rows = batch.read().select(["start_logged", "ended_by"])
        for title, condition in conditions.items():
            counts[title] += len(rows.filter(condition))
    return counts | {
        "denied requests": sum(len(batch.read()) for batch in record.denial_batches),
        "servers": len(record.servers),
        "server starts": sum(len(server.restarts) for server in record.servers),
        "gaps": sum(len(server.spans) - 1 for server in record.servers),
    }
