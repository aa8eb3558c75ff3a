"""Writes and checks the two files of one fixed window."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from vov_assets.answers.inspect.model_facts import model_facts
from vov_assets.farm.history.history import History
from vov_assets.farm.waits import stretches
from vov_assets.farm.waits.explanation import model_in
from vov_assets.farm.waits.inputs import WindowInputs
from vov_assets.farm.waits.learner import learn
from vov_assets.farm.waits.model import FarmModel
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import NewerFormatError, Provenance
from vov_assets.store.staging import Staging
from vov_assets.store.tables.checks import Check
from vov_assets.store.tables.waits import (
    CAUSES_ADD_UP,
    CAUSES_NAMED,
    FARM_MODEL,
    MODEL_READS_BACK,
    ROW_CAUSES,
    WAIT_CAUSES,
    window_file,
)
from vov_assets.utils.arrays import differs_from_previous, encode, epoch_seconds, to_numpy
from vov_assets.utils.days import day_at
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import count, printable


@dataclass(frozen=True)
class Audit:
    """What the files hold, as they were read back."""

    stretches: int
    seconds: Counter[str]
    facts: list[dict[str, object]]
    problems: list[tuple[Check, str]]


class WindowFiles:
    def __init__(self, inputs: WindowInputs, history: History) -> None:
        self._inputs, self._history = inputs, history
        self._waits, self._model = (window_file(t, inputs.fixed.opens, history.zone) for t in (WAIT_CAUSES, FARM_MODEL))
        self.paths = [self._model.path, self._waits.path]

    def audit_stored(self, store: Folder) -> Audit | None:
        """Returns None unless both files are there, current and sound."""
        try:
            for path in self.paths:
                with open_table(store, path) as file:
                    if file.own_provenance().content != self._inputs.fingerprint:
                        return None
            audit = self._audit(store)
        except NewerFormatError:
            raise
        except (DataError, ValidationError):
            return None
        return None if audit.problems else audit

    def redo(self, staging: Staging) -> Audit:
        """Learns the window, and publishes its files if they pass."""
        rows, model = learn(self._inputs)
        footer = Provenance(content=self._inputs.fingerprint)
        staging.write(self._waits, [self._with_attempts(rows)], footer)
        with_model = footer.model_copy(update={"model": model.model_dump(mode="json")})
        staging.write(self._model, [self._in_words(model)], with_model)
        audit = self._audit(staging.folder, model)
        if not audit.problems:
            staging.publish(*self.paths)
        return audit

    def _with_attempts(self, rows: pa.Table) -> pa.Table:
        copied = ["queue", "job_id", "user_name", "project", "job_class"]
        attempts = self._inputs.fixed.attempts.select(copied).take(rows["attempt"])
        names = pa.array([printable(queue.name) for queue in self._history.queues])
        columns = {name: table[name] for table in (attempts, rows) for name in table.column_names}
        return WAIT_CAUSES.table(**columns | {"queue": names.take(attempts["queue"])})

    def _in_words(self, model: FarmModel) -> pa.Table:
        parts, zone = self._inputs.parts, self._history.zone
        days = {"first_day": day_at(parts[0].opens, zone), "last_day": day_at(parts[-1].closes - 1, zone)}
        facts = model_facts(model, self._history, parts[-1].farm, lambda _, name: printable(name, 80))
        return pa.Table.from_pylist([days | asdict(fact) for fact in facts], FARM_MODEL.schema)

    def _audit(self, folder: Folder, learned: FarmModel | None = None) -> Audit:
        with open_table(folder, self._waits.path) as waits, open_table(folder, self._model.path) as model:
            rows, facts, stored = waits.read(stretches.COLUMNS), model.read().to_pylist(), model_in(model)
        problems = [(check, f"{self._waits.path}: {problem}") for check, problem in self._faults(rows)]
        if learned and stored != learned:
            problems.append((MODEL_READS_BACK, f"{self._model.path}: its model is not the one that was learned"))
        codes, causes = encode(rows["cause"])
        seconds = np.bincount(codes, epoch_seconds(rows["end_time"]) - epoch_seconds(rows["begin_time"]))
        return Audit(len(rows), Counter(dict(zip(map(str, causes), map(int, seconds), strict=False))), facts, problems)

    def _faults(self, rows: pa.Table) -> Iterator[tuple[Check, str]]:
        fixed, attempt = self._inputs.fixed, to_numpy(rows["attempt"])
        begin, end = epoch_seconds(rows["begin_time"]), epoch_seconds(rows["end_time"])
        queued, start = (
            to_numpy(fixed.attempts[name]).clip(fixed.opens, fixed.closes) for name in ("wait_from", "start")
        )
        is_first = differs_from_previous(attempt)
        if not np.array_equal(attempt[is_first], np.flatnonzero(queued < start)):
            yield CAUSES_ADD_UP, "its attempts are not those that waited, in their order"
            return
        follows_on = begin == np.where(is_first, queued[attempt], np.roll(end, 1))
        ends_in_time = np.where(np.roll(is_first, -1), end == start[attempt], True)
        if wrong := int((~(follows_on & ends_in_time & (begin < end))).sum()):
            yield CAUSES_ADD_UP, f"{count(wrong, 'row')} leave a gap in a wait, or overlap"

        codes, causes = encode(rows["cause"])
        is_known = np.array([cause in ROW_CAUSES for cause in causes])[codes]
        needs_licenses = np.array([cause in ("license", "several") for cause in causes])[codes]
        has_licenses = to_numpy(pc.list_value_length(rows["licenses"])) > 0
        if wrong := int((~is_known | (needs_licenses != has_licenses)).sum()):
            yield CAUSES_NAMED, f"{count(wrong, 'row')} have an unknown cause, or licences that do not fit it"
