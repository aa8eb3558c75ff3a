"""Arguments and options that several commands share, each handed on as the object that it stands for."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli.output import Printer, progress
from vov_assets.config.loading import load_pipeline_settings, load_settings, pass_on
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange, parse_day

if TYPE_CHECKING:
    from vov_assets.api import Site

Command = Callable[..., None]
FILE = click.Path(dir_okay=False, path_type=Path)

_OVERRIDES = ("timezone", "interval", "core_mhz")

sources = click.argument("sources", metavar="SRC...", nargs=-1, required=True)
optional_sources = click.argument("sources", metavar="[SRC]...", nargs=-1)
anonymize = click.option("--anonymize", is_flag=True, help="Replace names with pseudonyms, and drop free text.")
key_file = click.option("--key-file", type=FILE, help="Holds the secret for --anonymize, instead of VOV_ANONYMIZE_KEY.")
style = click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)
parquet = click.option("--parquet", type=FILE, help="Write the rows as Parquet, for dashboards and notebooks.")


def settings(command: Command) -> Command:
    return _settings_from(load_settings, command)


def pipeline_settings(command: Command) -> Command:
    """Works as `settings` does, for a command that broken prices must not stop."""
    return _settings_from(load_pipeline_settings, command)


def _settings_from(load: Callable[..., Settings], command: Command) -> Command:
    @click.option("--config", type=FILE, help="Settings file, instead of VOV_CONFIG.")
    @click.option("--timezone", metavar="ZONE", help="The server's time zone, such as Europe/Berlin.")
    @click.option("--interval", type=int, metavar="SECONDS", help="Time between samples; 0 for none.  [default: 300]")
    @click.option("--core-mhz", type=float, metavar="MHZ", help="Speed of an unlisted host's cores.  [default: 2500]")
    @wraps(command)
    def with_settings(config: Path | None, **options: Any) -> None:
        overrides = {name: options.pop(name) for name in _OVERRIDES}
        command(settings=load(config, **overrides), **options)

    return with_settings


def pass_on_settings() -> None:
    given = click.get_current_context().params
    pass_on(given["config"], **{name: given[name] for name in _OVERRIDES})


def day_options(command: Command) -> Command:
    first = click.option(
        "--from", "first_day", type=parse_day, metavar="DAY", help="First day, as 2026-03-15 or 2026.03.15."
    )
    return first(click.option("--to", "last_day", type=parse_day, metavar="DAY", help="Last day, inclusive.")(command))


def days(command: Command) -> Command:
    @day_options
    @wraps(command)
    def with_days(first_day: date | None, last_day: date | None, **options: Any) -> None:
        command(days=DayRange(first_day, last_day), **options)

    return with_days


def site(command: Command) -> Command:
    """Makes a `site` of the settings and the `sources`."""

    @settings
    @wraps(command)
    def with_site(settings: Settings, sources: tuple[str, ...], **options: Any) -> None:
        from vov_assets.api import Site

        command(site=Site(settings, sources, progress=progress), **options)

    return with_site


def of_history(command: Command) -> Command:
    """Adds the options of a question about some days, and hands the command a `site` and an `output`."""

    @optional_sources
    @click.option("--where", multiple=True, metavar="KEY=VALUE", help="Only such jobs; may be repeated.")
    @click.option("--period", metavar="NAME", help="Such as last-month, this-year, last-week, yesterday or 30d.")
    @day_options
    @style
    @click.option("--xlsx", type=FILE, help="Write the rows to a workbook, with their notes.")
    @parquet
    @site
    @wraps(command)
    def with_output(site: "Site", style: str, xlsx: Path | None, parquet: Path | None, **options: Any) -> None:
        site.inputs.refuse_overwriting(xlsx, parquet, options.get("html"))
        command(site=site, output=Printer(style, xlsx, parquet), **options)

    return with_output
