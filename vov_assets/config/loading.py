"""Loads the settings: flags win over the environment, and that over the TOML file."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from vov_assets.config.settings import AdviceSettings, ItemRules, Limits, PlanSettings, Prices, QueuePlaces, Settings
from vov_assets.utils.errors import SettingsError

_PASSED_ON = "_VOV_ARGUMENTS"
_PATHS = ("jobs_dir", "store", "host_list", "license_list", "license_logs", "department_list", "config")
_SECTIONS: dict[str, type[BaseModel]] = {
    "advice": AdviceSettings,
    "limits": Limits,
    "plan": PlanSettings,
    "prices": Prices,
    "queues": QueuePlaces,
}
_OTHER_SETTING = "|".join(Settings.model_fields)
# A line that begins the prices, and those after it up to the next section or setting.
_PRICE_LINES = re.compile(rf"(?im)^[ \t\[]*prices\b.*(?:\n(?![ \t]*(?:\[|(?:{_OTHER_SETTING})\b)).*)*")


def read_settings_file(path: Path, without_prices: bool = False) -> dict[str, Any]:
    """Reads a TOML file, whose paths count from its folder."""
    try:
        text = path.read_text("utf-8-sig")
        if without_prices:
            text = _PRICE_LINES.sub(lambda found: "\n" * found[0].count("\n"), text)  # Lines keep their numbers.
        return _anchored(tomllib.loads(text), path.absolute().parent)
    except OSError as error:
        message = f"cannot read the settings file {path} (VOV_CONFIG or --config): {error.strerror}"
    except tomllib.TOMLDecodeError as error:
        message = f"cannot read the settings file {path}: {error}"
        if comma := re.search(r"(?m)^[^#\n]*?(\w+ *= *\d+,\d+)", text):
            message += f". In `{comma[1]}`, write a decimal point and no comma"
    except ValueError as error:
        message = f"cannot read the settings file {path}: {error}"
    raise SettingsError(message)


class _Given(BaseSettings):
    """What was given, not yet validated. Only these have a variable, as Accelerator's own begin with VOV_ too."""

    model_config = SettingsConfigDict(env_prefix="VOV_", env_ignore_empty=True, extra="allow")

    config: Any = None
    jobs_dir: Any = None
    store: Any = None
    timezone: Any = None


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    return _load(flags | {"config": config}, without_prices=False)


def load_pipeline_settings(config: Path | None = None, **flags: object) -> Settings:
    """Loads the settings even if their prices are broken, which like a broken list must hold up no jobs file.

    Whoever needs the prices calls `with_current_prices`, and meets the error there.
    """
    try:
        return load_settings(config, **flags)
    except SettingsError:
        return _load(flags | {"config": config}, without_prices=True)


def _load(flags: dict[str, object], without_prices: bool) -> Settings:
    flags = json.loads(os.environ.get(_PASSED_ON, "{}")) | _set(flags)
    given = _set(_Given(**flags).model_dump())
    in_file = read_settings_file(Path(str(given["config"])), without_prices) if "config" in given else {}
    values = in_file | _anchored(given, Path.cwd())
    try:
        return Settings(**values)
    except ValidationError as error:
        problems = (_explain(problem, flags, values.get("config")) for problem in error.errors())
        raise SettingsError("\n".join(problems)) from None


def with_current_prices(settings: Settings) -> Settings:
    """Reads the prices and `[plan]` again. Like the lists, they are edited with no restart."""
    if not settings.config:
        return settings
    current = load_settings(settings.config, timezone=settings.timezone)
    return settings.model_copy(update={"prices": current.prices, "plan": current.plan})


def pass_on(config: Path | None, **flags: object) -> None:
    """Make the processes that this one starts load the same settings, in whichever folder they run."""
    variables = {name: os.environ.get(_variable(name)) or None for name in _Given.model_fields}
    given = _set(variables) | _set(flags | {"config": config and str(config)})
    os.environ[_PASSED_ON] = json.dumps(_anchored(given, Path.cwd()))


def _variable(name: str) -> str:
    return f"VOV_{name.upper()}"


def _set(values: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


def _anchored(values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Make paths absolute, since runs start in other folders. Names of settings may be in any case."""
    anchored = {key.lower(): value for key, value in values.items()}
    for key, value in anchored.items():
        if key in _PATHS and isinstance(value, str) and "://" not in value:
            anchored[key] = os.path.normpath(base / Path(value).expanduser())
        elif key in ("license_list", "license_logs") and isinstance(value, list):
            anchored[key] = [_anchored({key: path}, base)[key] for path in value]
        elif key == "queues" and isinstance(value, dict):
            anchored[key] = {name: _anchored(q, base) if isinstance(q, dict) else q for name, q in value.items()}
        elif key in _SECTIONS and isinstance(value, dict):
            anchored[key] = _anchored(value, base)
        elif key in _SECTIONS and isinstance(value, list):
            anchored[key] = [_anchored(entry, base) if isinstance(entry, dict) else entry for entry in value]
    return anchored


def _explain(problem: Mapping[str, Any], flags: Mapping[str, object], file: object) -> str:
    cause: str = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return f"settings in {file}: {cause}"
    path = [str(step + 1 if isinstance(step, int) else step) for step in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        section = Settings if len(path) == 1 else ItemRules if path[:-2] == ["plan", "items"] else _SECTIONS[path[0]]
        known = [field.alias or name for name, field in section.model_fields.items()]
        close = difflib.get_close_matches(path[-1], known, 1)
        cause = "no such setting" + (f"; did you mean {'.'.join([*path[:-1], *close])}?" if close else "")
    if path[0] in flags:
        origin = f"from --{path[0].replace('_', '-')}"
    elif path[0] in _Given.model_fields and os.environ.get(_variable(path[0])):
        origin = f"from {_variable(path[0])}"
    else:
        origin = f"in {file}"
    return f"setting {'.'.join(path)} ({origin}): {cause}"
