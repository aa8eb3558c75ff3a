"""The farm's page: its conclusions first, and then the sections that have something to show."""

from collections.abc import Iterator, Sequence

import pandas as pd

from vov_assets.analysis.causes import CAUSES
from vov_assets.analysis.keys import NONE, Where
from vov_assets.analysis.remarks import LICENSE_CAVEAT, causes_caveat, notes_on_figures
from vov_assets.analysis.scan import EVERYTHING
from vov_assets.history.history import History
from vov_assets.report import charts
from vov_assets.report.columns import CAUSE_TITLES, readable, title
from vov_assets.report.content import Chart, Page, Section, Table
from vov_assets.report.farm_figures import FAILURES, QUEUES, TOKENS, USAGE, WAITS, FarmFigures
from vov_assets.report.summary import summary
from vov_assets.utils.text import printable, some

_MOST_ROWS, _MOST_LICENSE_CHARTS = 25, 12
_HEADLINE = ("cost", "utilization", "jobs", "users", "wait_p50_s", "cpu_efficiency", "failure_rate")


def farm_page(history: History, where: Where = EVERYTHING) -> Page:
    """The history needs the COLUMNS of `farm_figures`."""
    figures = FarmFigures(history, where)
    total, findings = figures.total.copy(), figures.adviser.findings()
    total[
        ["wait_p50_s"] * (not figures.remarks.knows_waits) + ["failure_rate"] * (not figures.remarks.knows_outcomes)
    ] = None
    sections = [*_trends(figures), *_waiting(figures), *_licenses(figures), *_week(figures), *_rankings(figures)]
    on_figures = notes_on_figures(
        total[["cpu_efficiency", *["utilization"] * ("utilization" in total)]].to_frame().T, figures.scan
    )
    return Page(
        title="Farm report",
        scope=scope(history, where),
        summary=summary(figures)
        + ["No class, host or licence stands out as worth changing."] * bool(total["jobs"] and not findings),
        sections=sections if total["jobs"] or total["core_hours"] else [],
        notes=[*figures.remarks.notes(), *on_figures, *figures.remarks.warnings(), *_what_lists_would_add(figures)],
        assumptions=list(_assumptions(figures)),
        headline={title(name): readable(name, total[name]) for name in _HEADLINE if not pd.isna(total.get(name))},
        findings=findings,
        currency=history.settings.currency,
    )


def scope(history: History, where: Where) -> str:
    filters = "".join(f", {key} {' or '.join(map(printable, values))}" for key, values in where.items())
    queues = some(printable(queue.name) for queue in history.queues)
    return f"{history.days}, {history.zone.key}, queue{'s' * (len(history.queues) > 1)} {queues}{filters}"


def _trends(figures: FarmFigures) -> Iterator[Section]:
    history, frame, by_day = figures.history, figures.by(figures.step), figures.by("day")
    lines = {"Peak": frame["peak_cores"]}
    if history.inventory.hosts:
        lines["Listed"] = frame["cores_offered"]
    held = {f"Mean of the {figures.step}": frame["cores_mean"]}
    shown = [Chart("Cores in use", charts.over_time(list(frame[figures.step]), held, lines, "cores", history.coverage))]
    if by_day["cost"].notna().any():
        unit = history.settings.currency or "cost"
        shown.insert(
            0,
            Chart(
                "Cost per day",
                charts.over_time(list(by_day["day"]), {"Cost": by_day["cost"]}, {}, unit, history.coverage, height=140),
            ),
        )
    table = Table.from_frame(figures.by("queue"), ["queue"], QUEUES) if len(history.queues) > 1 else None
    yield Section("Trends", "Cores count as in use while a job holds them, busy or not.", shown, table)


def _waiting(figures: FarmFigures) -> Iterator[Section]:
    if not figures.total["wait_hours"]:
        return
    frame, judged = figures.by(figures.step), figures.scan.can_judge
    columns = {CAUSE_TITLES[cause]: f"wait_{cause}_hours" for cause in CAUSES} if judged else {"Waiting": "wait_hours"}
    queue = {name: frame[column] / frame["hours"] for name, column in columns.items()}
    colours = charts.CAUSE_COLOURS if judged else [charts.BLUE]
    spec = charts.over_time(list(frame[figures.step]), queue, {}, "jobs", figures.history.coverage, colours)
    by_class = figures.by("class").sort_values("wait_hours", ascending=False, kind="stable")
    text = causes_caveat(figures.scan) if judged else "The mean number of jobs in the queue."
    yield _ranking(
        "Why jobs waited" if judged else "Waiting", text, by_class, "class", WAITS, [Chart("Jobs waiting", spec)]
    )


def _licenses(figures: FarmFigures) -> Iterator[Section]:
    frame = figures.by("license")[figures.by("license")["license"] != NONE]
    if frame.empty:
        return
    frame = frame.sort_values(["wait_caused_hours", "token_hours"], ascending=False, kind="stable")
    steps, over_time, shown = list(figures.by(figures.step)[figures.step]), figures.by("license", figures.step), []
    for name in frame["license"][:_MOST_LICENSE_CHARTS]:
        own = over_time[over_time["license"] == name].set_index(figures.step).reindex(steps)
        lines = {"Peak": own["peak_tokens"].fillna(0)}
        lines |= {"Owned": own["tokens_owned"]} if own["tokens_owned"].notna().any() else {}
        held = {"Mean": own["token_hours"].fillna(0) / figures.by(figures.step)["hours"].to_numpy()}
        spec = charts.over_time(steps, held, lines, "tokens", figures.history.coverage, height=110)
        shown.append(Chart(printable(name, 60), spec, small=True))
    yield _ranking("Licences", LICENSE_CAVEAT, frame, "license", (*TOKENS, "token_cost"), shown)


def _week(figures: FarmFigures) -> Iterator[Section]:
    frame = figures.by("hour_of_week")
    hours, is_share = list(frame["hour_of_week"]), "utilization" in frame and frame["utilization"].notna().any()
    name, values = ("Utilization", frame["utilization"]) if is_share else ("Cores in use", frame["cores_mean"])
    shown = [Chart(name, charts.week_map(hours, values, name, bool(is_share)), small=True)]
    if figures.total["wait_hours"]:
        shown.append(Chart("Jobs waiting", charts.week_map(hours, frame["queue_mean"], "Jobs", False), small=True))
    yield Section("The week", f"The mean of each hour of the week, in {figures.history.zone.key}.", shown)


def _rankings(figures: FarmFigures) -> Iterator[Section]:
    text = "CPU efficiency is CPU time used over core time held, among jobs whose CPU time is known."
    for key in ("project", "user"):
        if (figures.by(key)[key] != NONE).any():
            yield _ranking(f"Usage by {key}", text, figures.by(key), key, USAGE)
    failing = (
        figures.by("tool").query("failed_jobs > 0").sort_values("failed_core_hours", ascending=False, kind="stable")
    )
    if len(failing):
        yield _ranking("Failures by tool", "Core hours held by attempts that then failed.", failing, "tool", FAILURES)


def _ranking(
    heading: str, text: str, frame: pd.DataFrame, key: str, columns: Sequence[str], shown: Sequence[Chart] = ()
) -> Section:
    text += f" The table has the first {_MOST_ROWS} of {len(frame):,}." * (len(frame) > _MOST_ROWS)
    return Section(heading, text, list(shown), Table.from_frame(frame[:_MOST_ROWS], [key], columns))


def _what_lists_would_add(figures: FarmFigures) -> Iterator[str]:
    inventory, uses_licenses = figures.history.inventory, (figures.by("license")["license"] != NONE).any()
    if not inventory.hosts:
        yield "A host list (host_list) would add utilization, and waiting for cores and memory."
    if not inventory.licenses and uses_licenses:
        yield "A licence list (license_list) would add their limits, the waiting they cause, and the tokens to own."
    elif inventory.licenses:
        yield from figures.adviser.notes()
    if not inventory.has_prices:
        yield "Prices ([[prices]]) would add cost, and what each finding is worth in money."


def _assumptions(figures: FarmFigures) -> Iterator[str]:
    yield "A job is filed only when it ends, so the latest days lack the jobs that still run."
    yield "A job holds what it asked for throughout, and its CPU time grows evenly. Each attempt counts as a job."
    yield "Memory and CPU time that the server did not measure are left out, not taken as 0."
    if figures.history.inventory.has_prices:
        yield "Cost is what jobs held, at the prices of their time. What stood idle is not in it."
        yield "Memory and cores that are freed save money only once hosts are given up, or other work uses them."
    if figures.scan.can_judge:
        yield "The lists are taken to be complete, and free memory goes by requests."
