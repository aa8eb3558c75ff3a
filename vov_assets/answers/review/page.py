"""Shows the record of the farm's changes as a section, for the farm's page and the plan's."""

from collections.abc import Sequence
from datetime import timedelta

from vov_assets.answers.review import thresholds, words
from vov_assets.answers.review.record import Record, judge
from vov_assets.answers.review.sides import Case, cases
from vov_assets.answers.review.table import for_page, rows_of
from vov_assets.farm.figures.keys import Where
from vov_assets.farm.figures.scan import EVERYTHING
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.demand import COLUMNS
from vov_assets.render.content import Section
from vov_assets.utils.text import count

TITLE = "What earlier changes did"


def review_section(history: History, where: Where = EVERYTHING) -> Section | None:
    """Reviews the latest few changes whose later days touch the history. With none, it reads and replays nothing."""
    found = cases(history, history.first - timedelta(thresholds.MOST_DAYS), history.last)
    in_reach = [case for case in found if isinstance(case, Case) and case.later[-1] >= history.first]
    if not in_reach:
        return None
    history = history.with_columns(COLUMNS)
    judged = (judge(history, case, where) for case in in_reach[-thresholds.MOST_ON_A_PAGE :])
    if not (records := [one for one in judged if isinstance(one, Record)]):
        return None
    others = len(in_reach) - len(records)
    more = f"`vov-assets review` also covers {count(others, 'other day')} of change." if others else ""
    # The page has its own warnings, but none about the days that lie outside it.
    warnings = dict.fromkeys(text for one in records for text in one.warnings if text not in history.coverage.warnings)
    return section_of(records, history.settings.currency, [*warnings, more])


def section_of(records: Sequence[Record], currency: str, closing: Sequence[str] = ()) -> Section:
    sentences = [text for one in records for text in (words.verdict(one, currency), words.on_prediction(one))]
    return Section(TITLE, " ".join(filter(None, [*sentences, *closing])), table=for_page(rows_of(records), currency))
