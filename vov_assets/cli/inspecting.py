"""The command that shows what was read and learned."""

from typing import TYPE_CHECKING

import click

from vov_assets.cli import options
from vov_assets.cli.invocation import Invocation, reads_history
from vov_assets.cli.output import warn

if TYPE_CHECKING:
    from vov_assets.answers.exports.anonymize import Pseudonyms


@click.command()
@options.pseudonyms
@reads_history
def inspect(pseudonyms: "Pseudonyms | None", invocation: Invocation) -> None:
    """Show how the files were read, and what they say about the farm.

    It lists each resource term, the assumptions that the files contradict, host types, limits, tokens that the farm
    never gets, chains of jobs and the scheduler's habits. SRC is as for report.
    """
    from vov_assets.answers.inspect import answer as inspection

    with invocation.history(inspection.COLUMNS) as history:
        facts, warnings, notes = inspection.inspect(history, invocation.where, pseudonyms)
    invocation.show(inspection.as_frame(facts), lambda: inspection.as_text(facts), notes)
    warn(warnings)
    warn(notes, "Note")
