"""Replays a history as it is and under what-ifs, and says how far the results can be trusted."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from vov_assets.history.history import History
from vov_assets.simulation.demand import Demand
from vov_assets.simulation.outcome import Outcome, as_it_was
from vov_assets.simulation.replay import Replay
from vov_assets.simulation.scenario import Scenario
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import count, some
from vov_assets.utils.threads import map_ahead

Keeper = Callable[[Replay, Iterator[pa.Table]], object]
"""Consumes the attempts of a replay."""

_TOLERATED_ERROR, _TOLERATED_SECONDS = 0.2, 10
_TOLERATED_STUCK, _MOSTLY_HOLDS = 0.01, 0.5
_NOISE = 0.01  # Any change reorders some jobs, which moves the waiting by up to about this share.
_WAITS = ("wait_mean_s", "wait_p50_s", "wait_p95_s")


def replayable(history: History) -> tuple[History, list[str]]:
    """Without the days that lack jobs, as they would flatter the farm. Also returns the notes on that."""
    if not (history.inventory.hosts or history.inventory.licenses):
        raise SettingsError(
            "a replay needs to know the farm: set host_list, license_list or both. `vov-assets draft` makes a start"
        )
    coverage = history.coverage
    last = min(history.last, coverage.provisional_from - timedelta(1))
    if last < coverage.covered_from:
        note = "No day is settled yet, so provisional ones are replayed. They lack jobs, and waits come out too short."
        return history.within(DayRange(coverage.covered_from, history.last)), [note]
    notes = [f"The provisional days after {last} are left out."] if last < history.last else []
    return history.within(DayRange(coverage.covered_from, last)), notes


class Study:
    def __init__(self, demand: Demand, keep: Keeper | None = None) -> None:
        self.demand, self._keep = demand, keep
        self.history = Outcome("history", Scenario())
        deque(self.history.watch(demand, as_it_was(demand)), 0)
        self.outcomes: list[Outcome] = []
        """The replay of the farm as it is, and then the what-ifs."""

    def run(self, scenarios: Sequence[Scenario], progress: Callable[[int], object] = lambda _: None) -> list[Outcome]:
        """Returns the outcomes of these. The first call replays the farm as it is too."""
        pending = [*([] if self.outcomes else [Scenario()]), *scenarios]
        for outcome in map_ahead(self._replay, pending, threads=1 if self._keep else 2):
            self.outcomes.append(outcome)
            progress(1)
        return self.outcomes[len(self.outcomes) - len(scenarios) :]

    def saved_hours(self, outcome: Outcome) -> float:
        """Of waiting, against the replay of the farm as it is. NaN if other jobs than there could never run."""
        if outcome.stuck != self.outcomes[0].stuck or not outcome.total("started_jobs"):
            return np.nan
        return (self.outcomes[0].total("wait_seconds") - outcome.total("wait_seconds")) / 3600

    @property
    def noise_hours(self) -> float:
        """A saving that is smaller than this may be none."""
        return _NOISE * self.outcomes[0].total("wait_seconds") / 3600

    @property
    def hold_share(self) -> float:
        return self.history.hold_seconds / (self.history.total("wait_seconds") or 1)

    @property
    def agrees(self) -> bool:
        """Whether the replay of the farm as it is comes close enough to history."""
        real, replayed = (outcome.total("wait_mean_s") for outcome in (self.history, self.outcomes[0]))
        return not self._leaves_out_many and not _far_apart(real, replayed)

    @property
    def _leaves_out_many(self) -> bool:
        return self.outcomes[0].stuck > _TOLERATED_STUCK * self.history.total("started_jobs")

    def verdict(self) -> str:
        real, replayed = (outcome.total("wait_mean_s") for outcome in (self.history, self.outcomes[0]))
        if np.isnan(real):
            return "No job started in these days, so there is nothing to compare."
        if self._leaves_out_many:
            return (
                f"The replay of the farm as it is could not run {count(self.outcomes[0].stuck, 'job')} that really "
                "ran, so the lists are wrong and the what-ifs cannot be relied on."
            )
        error = f" ({replayed / real - 1:+z.0%})" if real else ""
        text = (
            f"The replay of the farm as it is has a mean wait of {replayed:,.0f} s, and history {real:,.0f} s{error}. "
        )
        if not self.agrees:
            text += "They disagree too much to rely on the what-ifs: check the lists, and look for limits or for "
            text += "users of the licences outside the farm. "
        text += f"{self.hold_share:.0%} of history's waiting is kept as holds, which no what-if changes"
        return text + (", so any agreement says little." if self.hold_share > _MOSTLY_HOLDS else ".")

    def disagreeing_labels(self) -> list[str]:
        """Errors can cancel in the mean over all jobs."""
        numbers = np.arange(len(self.demand.labels))
        real, replayed = (o.waits.columns(numbers)["wait_mean_s"] for o in (self.history, self.outcomes[0]))
        return sorted(
            label for label, number in self.demand.labels.items() if _far_apart(real[number], replayed[number])
        )

    def notes(self) -> list[str]:
        history, notes = self.demand.history, []
        for outcome in (outcome for outcome in self.outcomes if outcome.stuck):
            ids = some(sorted(set(outcome.stuck_ids))[:8]) + (" and others" if outcome.stuck > 8 else "")
            notes.append(
                f"{outcome.name}: {count(outcome.stuck, 'job')} could never run, for lack of cores, memory, GPUs or "
                f"tokens, and the waits leave them out: {ids}."
            )
        for what, listed in (("host", history.inventory.hosts), ("licence", history.inventory.licenses)):
            notes += [] if listed else [f"With no {what} list, {what}s are taken to be unlimited."]
        if self.demand.ignores_gpus:
            notes.append("The host list has no GPU, so GPUs are taken to be unlimited.")
        if self.demand.scan.where:
            notes.append("The filter chooses among the waits. Utilization and cost are the whole farm's.")
        if history.inventory.has_prices:
            notes.append("Cost is that of all that is owned and has a price, used or not, over the replayed days.")
        return notes

    def frame(self, key: str | None = None, ranked: bool = False) -> pd.DataFrame:
        """A row for history, the farm as it is and each what-if; with a key, for each of its values under each."""
        outcomes = [self.history, *self.outcomes]
        rows = pd.DataFrame([self._row(outcome) for outcome in outcomes])
        if ranked:
            rows = pd.concat([rows[:2], _ranked(rows[2:], self.noise_hours)])
        if not key:
            return rows.reset_index(drop=True)
        labels, parts = np.array(list(self.demand.labels), object), []
        for index in rows.index:
            waits = outcomes[index].waits.columns(np.arange(len(labels)))
            figures = {"jobs": waits["started_jobs"], **{name: waits[name] for name in _WAITS}}
            part = pd.DataFrame({"scenario": outcomes[index].name, key: labels, **figures}, dtype=object)
            part = part.assign(wait_hours=waits["wait_seconds"] / 3600)[waits["started_jobs"] > 0]
            of_farm = {f"farm_{name}": rows.loc[index, name] for name in ("utilization", "cost")}
            agrees = ~part[key].isin(self.disagreeing_labels()) if outcomes[index] is self.outcomes[0] else None
            parts.append(part.assign(**of_farm, agrees=agrees).sort_values(key))
        return pd.DataFrame(pd.concat(parts, ignore_index=True).infer_objects())

    def _replay(self, scenario: Scenario) -> Outcome:
        replay, outcome = Replay(self.demand, scenario), Outcome(scenario.name, scenario)
        attempts = outcome.watch(self.demand, replay)
        self._keep(replay, attempts) if self._keep else deque(attempts, 0)
        return outcome

    def _row(self, outcome: Outcome) -> dict[str, object]:
        base, farm = self.outcomes[0], outcome.farm
        is_what_if = outcome is not self.history and outcome is not base
        saved = self.saved_hours(outcome) if is_what_if else np.nan
        cost = np.nan if outcome.cost is None else outcome.cost
        # A change in something that has no price costs an unknown amount, not nothing.
        changes_farm = outcome.scenario.tokens or outcome.scenario.scale != 1
        extra = cost - (base.cost or 0) if is_what_if and (outcome.cost != base.cost or not changes_farm) else np.nan
        tokens = [farm.licenses[name].tokens for name in outcome.scenario.tokens] if farm else []
        return {
            "scenario": outcome.name,
            "jobs": int(outcome.total("started_jobs")),
            **{name: outcome.total(name) for name in _WAITS},
            "wait_hours": outcome.total("wait_seconds") / 3600,
            "utilization": outcome.core_seconds / (outcome.offered_core_seconds or np.nan),
            "cost": cost,
            "wait_saved_hours": saved,
            "extra_cost": extra,
            "cost_per_hour_saved": extra / saved if extra > 0 and saved > self.noise_hours else np.nan,
            "never_ran": outcome.stuck,
            "hosts": len(farm.hosts) if farm and farm.hosts else None,
            "cores": farm.cores if farm and farm.hosts else None,
            "tokens": tokens[0] if len(tokens) == 1 else None,
            "hold_share": self.hold_share if outcome is base else np.nan,
            "agrees": self.agrees if outcome is base else None,
        }


def _far_apart(real: float, replayed: float) -> bool:
    return bool(abs(replayed - real) > max(_TOLERATED_ERROR * real, _TOLERATED_SECONDS))


def _ranked(rows: pd.DataFrame, noise_hours: float) -> pd.DataFrame:
    """What saves waiting comes first, the cheapest hour first; then what saves money, at the least waiting first.

    Unless all that save waiting have a price, they go by the hours alone.
    """
    saved, extra = rows["wait_saved_hours"], rows["extra_cost"]
    buys = (saved > noise_hours) & ~(extra < 0)
    price = extra / saved if extra[buys].notna().all() else -saved
    section = np.select([buys, extra < 0], [0, 1], 2)
    order = np.lexsort((extra, -saved, np.where(buys, price, saved.clip(upper=0) / extra), section))
    return rows.iloc[order]
