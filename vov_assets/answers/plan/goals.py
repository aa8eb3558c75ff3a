"""Reads what a plan is to reach from the flags and `[plan]`, and finds the names that they use in the history."""

import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from vov_assets.answers.plan.items import Stock
from vov_assets.answers.plan.target import Target
from vov_assets.answers.questions import Plan
from vov_assets.config.settings import ItemRules, PlanSettings, Settings
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.what_ifs import check_demand
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some

Value = TypeVar("Value")


@dataclass(frozen=True)
class Goals:
    given: PlanSettings
    target: Target
    class_targets: Mapping[str, Target]
    """By the names as they were typed."""
    origin: str

    @classmethod
    def of(cls, question: Plan, settings: Settings) -> "Goals":
        flags = question.model_dump(include={"target", "demand", "starts"}, exclude_none=True)
        given, origin = settings.plan.model_copy(update=flags), f"(in {settings.config})"
        if given.target is None:
            raise SettingsError("a plan needs a target: give --target, such as p95=30m, or set `target` under [plan]")
        check_demand([given.demand])
        target = Target.parse(given.target, "target" if question.target else f"setting plan.target {origin}")
        class_targets = {
            name: Target.parse(text, f"setting plan.class_targets.{printable(name, 60)} {origin}")
            for name, text in given.class_targets.items()
        }
        return cls(given, target, class_targets, origin)

    def targets_of_classes(self, demand: Demand) -> dict[str, Target]:
        names = {name for _, name in demand.names.work}
        return self._named("class_targets", self.class_targets, names, f"no job of {demand.history.days} has the class")

    def growth_of_projects(self, demand: Demand) -> dict[str, float]:
        parts = demand.arrivals if self.given.project_demand else ()
        names = {name or NONE for part in parts for name in part.jobs()["project"].unique().to_pylist()}
        lacks = f"no job of {demand.history.days} has the project"
        return self._named("project_demand", self.given.project_demand, names, lacks)

    def rules_of_items(self, stock: Stock) -> dict[str, ItemRules]:
        lacks = "for the plan's year, the lists have no tokens or hosts of"
        return self._named("items", self.given.items, set(stock.names), lacks, stock.inventory.license_name)

    def _named(
        self,
        setting: str,
        values: Mapping[str, Value],
        names: Collection[str],
        lacks: str,
        spelled: Callable[[str], str] = str,
    ) -> dict[str, Value]:
        """Names count in any letter case. One that is unknown is refused, as the plan would quietly ignore its rule."""
        found: dict[str, Value] = {}
        where = f"setting plan.{setting} {self.origin}"
        for written, value in values.items():
            spellings = {written.strip().lower(), spelled(written.strip()).lower()}
            if not (meant := [name for name in names if name.lower() in spellings]):
                near = difflib.get_close_matches(written, names) or sorted_names(names)
                raise SettingsError(f"{where}: {lacks} {printable(written, 60)}; there is {some(map(printable, near))}")
            if twice := [name for name in meant if name in found]:
                raise SettingsError(f"{where}: {printable(twice[0], 60)} is named twice")
            found |= dict.fromkeys(meant, value)
        return found
