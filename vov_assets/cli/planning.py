"""The command that finds what to own next year."""

from pathlib import Path

import click

from vov_assets.cli import options
from vov_assets.cli.invocation import Invocation, reads_history
from vov_assets.cli.output import progress, warn, write_page
from vov_assets.cli.simulating import JOB_KEYS


@click.command()
@click.option("--target", required=True, metavar="p95=10m", help="The wait to keep to: p95, p50 or mean, and a time.")
@click.option("--demand", type=float, default=1.0, metavar="F", help="Times the work, such as 1.2 for a fifth more.")
@click.option("--by", type=click.Choice(JOB_KEYS), metavar="KEY", help=f"Hold it for each {', '.join(JOB_KEYS)}.")
@click.option("--html", type=options.FILE, help="Write the plan as a page, with waiting against tokens and hosts.")
@reads_history
def plan(target: str, demand: float, by: str | None, html: Path | None, invocation: Invocation) -> None:
    """Find the cheapest tokens and hosts that keep waiting to a target.

    It searches by replaying history, over all licences and types of host together. SRC is as for report.
    """
    from vov_assets.answers.columns import describe
    from vov_assets.answers.plan.answer import PlanQuestion, answer
    from vov_assets.answers.plan.page import for_people, plan_page
    from vov_assets.answers.plan.target import Target
    from vov_assets.render.terminal import as_lines, as_table

    invocation.refuse_overwriting(html)
    question = PlanQuestion(Target.parse(target), demand, by, invocation.where)
    with invocation.history(question.columns) as history, progress("Replaying", "replay") as on_replay:
        result = answer(history, question, on_replay)
        page = plan_page(result, by) if html else None

    def table() -> str:
        required = ["name", "kind", "owned", "recommended"]
        rows = as_table(for_people(result.frame), describe, required, ["yearly_cost", "yearly_change", "off_peak"])
        return f"{rows}\n\n{as_lines(result.summary)}"

    invocation.show(result.frame, table, [*result.warnings, *result.summary, *result.notes])
    warn(result.warnings)
    warn(result.notes if invocation.for_terminal else [*result.summary, *result.notes], "Note")
    if html and page:
        write_page(html, page)
        click.echo(f"Wrote {html}", err=True)
