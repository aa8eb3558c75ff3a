"""The `vov-assets` command. Each command imports what it needs when it runs, so that the others start quickly."""

from typing import Any

import click

from vov_assets.cli import billing, checking, demo, exports, reporting, reviewing, running, simulating
from vov_assets.utils.errors import VovError, explain


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except (VovError, OSError) as error:
            click.echo(f"Error: {explain(error)}{self._flag_hint(ctx, error)}", err=True)
            ctx.exit(error.exit_status if isinstance(error, VovError) else 1)

    def _flag_hint(self, ctx: click.Context, error: VovError | OSError) -> str:
        """Names the flag for the error's setting, if the command that ran has one."""
        command = self.commands.get(ctx.invoked_subcommand or "")
        if not command or not isinstance(error, VovError):
            return ""
        return "".join(f" ({option.opts[0]})" for option in command.params if option.name == error.setting)


@click.group(
    cls=_Commands,
    commands=[
        reporting.report,
        reporting.jobs,
        reporting.advise,
        simulating.simulate,
        billing.bill,
        simulating.plan,
        reviewing.review,
        reporting.inspect,
        running.ui,
        running.backfill,
        running.worker,
        demo.demo,
        exports.draft,
        exports.convert,
        exports.workload,
        checking.check,
        checking.status,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="vov-assets")
def main() -> None:
    """Turn Altair Accelerator's jobs files into checked OpenDC Parquet, and into answers about the farm.

    \b
    VOV_JOBS_DIR   the server's jobs folder, which is only ever read
    VOV_STORE      where the days go: a folder or an s3:// URL
    VOV_TIMEZONE   the server's time zone; by default this machine's
    VOV_CONFIG     a TOML file with these and all other settings

    Exit status: 0 done, 1 bad data or a failed check, 2 bad usage or settings.
    """
