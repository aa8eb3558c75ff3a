"""Puts together the farm's page, and one for each project and department: conclusions first, then the sections."""

from collections.abc import Iterator
from dataclasses import replace

from vov_assets.answers.advice.finding import Finding, on_overlap
from vov_assets.answers.page import host_sections, license_sections, usage_sections
from vov_assets.answers.page.figures import FarmFigures, Selection
from vov_assets.answers.page.opening import headline, summary
from vov_assets.answers.page.own_findings import own_findings
from vov_assets.answers.page.trends import Trends
from vov_assets.answers.page.waiting import waiting_section
from vov_assets.answers.review.page import review_section
from vov_assets.answers.scope import scope
from vov_assets.farm.figures.keys import NONE, Where
from vov_assets.farm.figures.remarks import notes_on_figures
from vov_assets.farm.figures.scan import EVERYTHING
from vov_assets.farm.history.history import History
from vov_assets.render.content import Page, Picker, Section, Subpage
from vov_assets.sources.lists.expiry import expiring_tokens
from vov_assets.utils.text import count, printable, some

_MOST_EXPIRIES = 5
_OF_PEOPLE = ("user", "project", "department", "group")
_PICKER = Picker(
    whole="The whole farm",
    unknown="The project or department in this address has no page here. This is the whole farm.",
    left_out="To keep this file small, {:,} of the smallest projects and departments cannot be picked. They "
    "are in every table and sum, and `vov-assets report --pages` writes a page for each.",
)


def farm_page(history: History, where: Where = EVERYTHING) -> Page:
    """Makes the page with its subpages. The history needs the COLUMNS of `farm_figures`."""
    figures = FarmFigures.gather(history, where)
    findings, trends = figures.adviser.findings(), Trends(figures)
    page = _page(figures.whole, "Farm report", list(_sections(figures.whole, trends)), findings)
    if not where:  # A plan is for the whole farm, and may name any project.
        page.summary.extend(figures.adviser.counts.statement())
    if page.sections and not findings:
        page.summary.append(figures.adviser.nothing_found())
    notes, for_leads = [*figures.remarks.warnings(), *figures.remarks.notes()], figures.remarks.notes_for_leads()
    notes += notes_on_figures(figures.whole.by().filter(["cpu_efficiency", "utilization"]), figures.scan)
    notes += [*figures.adviser.notes(), *_what_lists_would_add(figures)]
    return replace(
        page,
        warnings=[*page.warnings, *_expiries(history)],
        notes=list(dict.fromkeys(notes)),
        subpages=[_subpage(selection, trends, findings, for_leads) for selection in figures.owners()],
        picker=_PICKER,
    )


def _page(selection: Selection, title: str, sections: list[Section], findings: list[Finding]) -> Page:
    history, tiles = selection.farm.history, list(headline(selection))
    return Page(
        title=title,
        scope=scope(history, selection.farm.scan.where),
        summary=summary(selection),
        sections=sections,
        notes=[],
        assumptions=list(_assumptions(selection.farm)),
        headline={tile.title: tile.value for tile in tiles},
        headline_remarks={tile.title: tile.remark for tile in tiles},
        findings=findings,
        on_findings=on_overlap(findings),
        currency=history.settings.currency,
        warnings=list(_missing_days(history)),
    )


def _subpage(selection: Selection, trends: Trends, findings: list[Finding], notes: list[str]) -> Subpage:
    """Makes a page that names no other project, and none of their users."""
    assert selection.key
    title = (
        f"Jobs with no {selection.key}"
        if selection.name == NONE
        else f"{selection.key.title()} {printable(selection.name, 200)}"
    )
    page = _page(selection, title, list(_sections(selection, trends)), own_findings(selection, findings))
    if page.sections and not page.findings:
        notes = [*notes, "Findings are sought for the farm as a whole, and these jobs have no large part in any."]
    where = selection.farm.scan.where
    unnamed = {key: ["as chosen"] if key in _OF_PEOPLE else values for key, values in where.items()}
    page = replace(page, scope=scope(selection.farm.history, unnamed), notes=notes)
    return Subpage(selection.key, selection.name, page)


def _sections(selection: Selection, trends: Trends) -> Iterator[Section]:
    if selection.is_empty:
        return
    yield trends.section(selection)
    yield from usage_sections.by_owner(selection)
    yield from waiting_section(selection, trends)
    if selection.key:
        yield from license_sections.of_an_owner(selection)
    else:
        yield from license_sections.of_the_farm(selection.farm, trends.fine_axis)
        yield from host_sections.sections(selection.farm, trends.fine_axis)
        # Only here: a purchase is the farm's, and so are the waits by which it is judged.
        yield from filter(None, [review_section(selection.farm.history, selection.farm.scan.where)])
        yield from trends.week_section()
    yield from usage_sections.by_class_and_user(selection)
    if not selection.key:
        yield from usage_sections.failures(selection)


def _missing_days(history: History) -> Iterator[str]:
    if missing := history.coverage.missing:
        days = f"{count(len(missing), 'day')} ({some(missing, 4)})"
        yield f"Jobs that ended on {days} are missing from the record, so use and cost may be too low."


def _expiries(history: History) -> Iterator[str]:
    """Tokens expire as of today, whichever days the page is about."""
    expiries = expiring_tokens(history.inventory, history.settings.today())
    if expiries:
        more = " More expire later: `vov-assets status` lists all." if expiries[_MOST_EXPIRIES:] else ""
        yield " ".join(map(str, expiries[:_MOST_EXPIRIES])) + more


def _what_lists_would_add(figures: FarmFigures) -> Iterator[str]:
    inventory, uses_licenses = figures.history.inventory, (figures.whole.by("license")["license"] != NONE).any()
    if not inventory.hosts:
        yield "With a list of the hosts, this page would show how full they were, and the waiting for them."
    if not inventory.licenses and uses_licenses:
        yield "With a list of the licences, it would show their limits, the waiting for them, and which are idle."
    if not inventory.has_prices:
        yield "With prices, it would show costs, and what each finding is worth in money."


def _assumptions(figures: FarmFigures) -> Iterator[str]:
    yield "A job is recorded only when it ends, so the latest days lack the jobs that still run."
    yield "A job holds its cores and licences for its whole run, and its CPU time grows evenly. A rerun is a job too."
    yield "Memory and CPU time that the server did not measure are left out, not taken as 0."
    if figures.history.inventory.has_prices:
        yield "The cost of use is what jobs held, at the prices of their time. What stood idle is not in it."
        yield "The cost of owning is what all listed hosts and licences cost, used or not."
        yield "Cores, memory and tokens that are freed save money only once they are given up, or used for other work."
    if figures.scan.can_judge:
        yield "The lists of hosts and licences are taken to be complete, and free memory goes by what jobs asked for."
    yield "A sum for a year assumes that the year goes on as these days did."
