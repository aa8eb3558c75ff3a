"""Gathers a table of figures by any keys, in a pass over a history."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from vov_assets.farm.figures.keys import JOB_KEYS, TIME_KEYS, WEEKDAYS
from vov_assets.farm.figures.registry import figure_names, find_figure, rule_for
from vov_assets.farm.figures.rows import Entries, RowIndex
from vov_assets.farm.figures.rules import Columns, Formula, Gathered, Rule, Sum
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.utils.arrays import Array
from vov_assets.utils.sorting import natural_ranks
from vov_assets.utils.totals import Totals
from vov_assets.utils.units import Unit


class Breakdown:
    """Gathers the figures for each combination of the keys' values; with no key, for all jobs together."""

    def __init__(self, scan: Scan, keys: Sequence[str] = (), only: Collection[str] | None = None) -> None:
        """Figures beyond `only` are left out, which saves their work."""
        self.keys, self.figures = keys, figure_names(scan, keys, only)
        self._rows = RowIndex(scan, keys)
        self._ranked_by = "token_hours" if "license" in keys else "core_hours"
        self._rules = dict(_with_inputs([*self.figures, self._ranked_by]))
        kinds = dict.fromkeys(rule.by for rule in self._rules.values() if isinstance(rule, Gathered))
        self._gatherers = [kind(self._rows) for kind in kinds]
        self._sums = Totals()

    def add(self, view: View) -> None:
        entries = Entries(self._rows, view)
        sums = {
            name: entries.sums(values)
            for name, rule in self._rules.items()
            if isinstance(rule, Sum) and (values := rule.of(entries)) is not None
        }
        self._sums.add(entries.group_numbers, **sums)
        for gatherer in self._gatherers:
            gatherer.add(entries)

    def frame(self, also: pd.DataFrame | None = None) -> pd.DataFrame:
        """Makes a column for each key and each figure, with NaN for the unknown. `also` names further rows."""
        numbers = self._row_numbers()
        if also is not None:
            numbers = np.union1d(numbers, self._rows.numbers_in(also))
        columns = self._columns(numbers)
        frame = self._rows.frame(numbers).assign(**{name: columns[name] for name in self.figures})
        counts = [name for name in self.figures if (figure := find_figure(name)) and figure.unit is Unit.COUNT]
        frame = frame.astype({name: "Int64" for name in counts if frame[name].dtype == float})
        if "size" in frame:
            frame = frame.astype({"size": int})
        return frame.iloc[self._order(frame, columns[self._ranked_by])].reset_index(drop=True)

    def _columns(self, numbers: Array) -> Columns:
        columns = self._sums.at(numbers)
        for gatherer in self._gatherers:
            columns = gatherer.columns(numbers) | columns
        for name, rule in self._rules.items():
            if isinstance(rule, Formula):
                columns[name] = rule.function(*(columns[source] for source in rule.inputs))
            elif name not in columns:
                columns[name] = np.full(len(numbers), np.nan)
        return columns

    def _row_numbers(self) -> Array:
        """Lists the rows in which anything waited, ran or ended, and those that are shown even if nothing did."""
        rows = self._rows
        always = rows.names.numbers(self._names_always_shown())
        found = np.concatenate([self._sums.merged()[0], *(gatherer.further_rows() for gatherer in self._gatherers)])
        return np.union1d(found, rows.number(always[:, None], np.arange(len(rows.times))))

    def _names_always_shown(self) -> list[tuple[str, ...]]:
        """Every period has a row, and so has a licence or host type that is owned and never used."""
        scan, name_keys = self._rows.scan, self._rows.name_keys
        if not name_keys:
            return [()]
        key = JOB_KEYS[name_keys[0]]
        if len(name_keys) > 1 or not key.shows_unused or scan.where.keys() - {key.name}:
            return []
        listed = dict.fromkeys(key.listed(scan.history.inventory, scan.history.days))
        return [(name,) for name in listed if name in scan.where.get(key.name, listed)]

    def _order(self, frame: pd.DataFrame, weight: Array) -> Array:
        """Orders by each key in turn: times and sizes ascend, and names go by their weight in all rows."""
        columns: list[Array] = []
        for key in self._rows.keys:
            if key in TIME_KEYS or key == "size":
                columns.append(natural_order(key, frame[key]))
            else:
                codes = natural_order(key, frame[key])
                columns += [-np.bincount(codes, weight).round(9)[codes], codes]
        return np.lexsort(columns[::-1]) if columns else np.arange(len(frame))


def natural_order(key: str, labels: "pd.Series[str]") -> Array:
    """Ranks a key's labels: weekdays from Monday, hours as they passed, and `group2` before `group10`.

    >>> natural_order("weekday", pd.Series(["Fri", "Mon", "Sun"]))
    array([1, 0, 2])
    """
    if key == "hour":  # When clocks go back, the texts are out of order.
        return pd.factorize(pd.to_datetime(labels, utc=True, format="ISO8601"), sort=True)[0]
    if key in TIME_KEYS and TIME_KEYS[key].weekly:
        labels = labels.map(lambda label: f"{WEEKDAYS.index(label[:3])}{label[3:]}")
    codes, names = pd.factorize(labels)
    return natural_ranks(names.tolist())[codes]


def _with_inputs(names: Iterable[str]) -> Iterator[tuple[str, Rule]]:
    """Yields the rules of these figures, each after those of its inputs."""
    for name in names:
        rule = rule_for(name)
        if isinstance(rule, Formula):
            yield from _with_inputs(rule.inputs)
        yield name, rule
