"""Arguments and options that several commands share, each handed on as the object that it stands for."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from pathlib import Path
from typing import Any

import click

from vov_assets.config.loading import load_pipeline_settings, load_settings, pass_on
from vov_assets.config.settings import Settings
from vov_assets.farm.figures.keys import parse_key
from vov_assets.utils.days import DayRange, parse_day

Command = Callable[..., None]
FILE = click.Path(dir_okay=False, path_type=Path)

_OVERRIDES = ("timezone", "interval", "core_mhz")

sources = click.argument("sources", metavar="SRC...", nargs=-1, required=True)
style = click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)
parquet = click.option("--parquet", type=FILE, help="Write the rows as Parquet, for dashboards and notebooks.")


def names(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    """Reads the keys or columns of an option that may be repeated, or list them with commas."""
    return list(dict.fromkeys(parse_key(name) for text in texts for name in text.split(",") if name.strip()))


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


def days(command: Command) -> Command:
    @click.option("--from", "first", type=parse_day, metavar="DAY", help="First day, as 2026-03-15 or 2026.03.15.")
    @click.option("--to", "last", type=parse_day, metavar="DAY", help="Last day, inclusive.")
    @wraps(command)
    def with_days(first: date | None, last: date | None, **options: Any) -> None:
        command(days=DayRange(first, last), **options)

    return with_days


def pseudonyms(command: Command) -> Command:
    @click.option("--anonymize", is_flag=True, help="Replace names with pseudonyms, and drop free text.")
    @click.option("--key-file", type=FILE, help="Holds the secret for --anonymize, instead of VOV_ANONYMIZE_KEY.")
    @wraps(command)
    def with_pseudonyms(anonymize: bool, key_file: Path | None, **options: Any) -> None:
        from vov_assets.answers.exports.anonymize import Pseudonyms

        if key_file and not anonymize:
            raise click.UsageError("--key-file has no effect without --anonymize")
        command(pseudonyms=Pseudonyms.from_key(key_file) if anonymize else None, **options)

    return with_pseudonyms


def factors(text: str) -> list[float]:
    try:
        return [float(factor) for factor in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not a list of factors such as 0.8,1,1.2") from None
