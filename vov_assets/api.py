"""The one way in, for notebooks, the command and Dagster's ops alike. docs/python.md has examples."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vov_assets.answers import questions
from vov_assets.answers.answer import FOR_PROGRAMS, Answer, Form
from vov_assets.answers.inputs import Inputs, ProgressBar, no_progress
from vov_assets.config.loading import load_settings
from vov_assets.config.settings import Settings
from vov_assets.utils.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd


class Site:
    """A farm to ask questions of.

    Each method takes its command's options as keywords, and returns the rows of its CSV, with the warnings and notes in
    `attrs["notes"]`. All but `bill` also take `first_day` and `last_day`, or `period`; and `where`.
    """

    def __init__(
        self,
        config: str | Path | Settings | None = None,
        sources: str | Path | Iterable[str | Path] | None = None,
        *,
        stored_only: bool = False,
        progress: ProgressBar = no_progress,
        **overrides: object,
    ) -> None:
        """`config` is a settings file, by default VOV_CONFIG. `overrides`, such as `timezone`, win over it.

        `sources` are the command's SRC. With none, the queues of the settings are read: with `stored_only`, just the
        days that are in their stores.
        """
        if not isinstance(config, Settings):
            config = load_settings(Path(config).expanduser() if config else None, **overrides)
        elif overrides:
            raise SettingsError(f"give {', '.join(overrides)} in the Settings, or give a settings file")
        self.inputs = Inputs(config, tuple(map(str, questions.listed(sources or ()))), stored_only, progress)

    def report(self, **options: Any) -> pd.DataFrame:
        """Cost, use and waiting. Takes `by`, `compare`, `columns`, `sort` and `top`."""
        return self.ask(questions.Report(**options)).frame()

    def jobs(self, **options: Any) -> pd.DataFrame:
        """Attempts, and why each waited. Takes `id`, `name`, `user`, `sort`, `top` and `summary`."""
        return self.ask(questions.Jobs(**options)).frame()

    def advise(self, **options: Any) -> pd.DataFrame:
        """What is worth changing. Takes `top`."""
        return self.ask(questions.Advise(**options)).frame()

    def simulate(self, **options: Any) -> pd.DataFrame:
        """Waiting under what-ifs. Takes `tokens`, `hosts`, `scale`, `demand`, `advised`, `combine`, `by` and `out`."""
        return self.ask(questions.Simulate(**options)).frame()

    def plan(self, **options: Any) -> pd.DataFrame:
        """The cheapest tokens and hosts that keep waiting to a `target`. Also `demand`, `starts`, `by`, `orders`."""
        return self.ask(questions.Plan(**options)).frame()

    def review(self, **options: Any) -> pd.DataFrame:
        """What each change of tokens or hosts did, and what would have been predicted for it."""
        return self.ask(questions.Review(**options)).frame()

    def bill(self, **options: Any) -> pd.DataFrame:
        """A month's cost, shared out. Takes `month`, `by`, `idle`, `lines`, `restated`, `close` and `force`."""
        return self.ask(questions.Bill(**options)).frame()

    def inspect(self, **options: Any) -> pd.DataFrame:
        """How the files were read, and what was learned. Takes `anonymize` and `key_file`."""
        return self.ask(questions.Inspect(**options)).frame()

    def ask(self, question: questions.Question, form: Form = FOR_PROGRAMS) -> Answer:
        """Gives the whole answer, as the command and the ops need it. Only the code for this question is loaded."""
        match question:
            case questions.Report():
                from vov_assets.answers.usage import report

                return report(self.inputs, question, form)
            case questions.Jobs():
                from vov_assets.answers.jobs.answer import jobs

                return jobs(self.inputs, question, form)
            case questions.Advise():
                from vov_assets.answers.advice.answer import advise

                return advise(self.inputs, question, form)
            case questions.Simulate():
                from vov_assets.answers.what_if.answer import simulate

                return simulate(self.inputs, question)
            case questions.Plan():
                from vov_assets.answers.plan.answer import plan

                return plan(self.inputs, question, form)
            case questions.Review():
                from vov_assets.answers.review.answer import review

                return review(self.inputs, question, form)
            case questions.Bill():
                from vov_assets.answers.bill.answer import bill

                return bill(self.inputs, question)
            case questions.Inspect():
                from vov_assets.answers.inspect.answer import inspect

                return inspect(self.inputs, question)
            case questions.Draft():
                from vov_assets.answers.exports.draft import draft

                return draft(self.inputs, question)
            case questions.Convert():
                from vov_assets.answers.exports.convert import convert

                return convert(self.inputs, question)
            case questions.Workload():
                from vov_assets.answers.exports.workload import workload

                return workload(self.inputs, question)
