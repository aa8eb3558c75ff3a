"""Loads the settings: flags win over the environment, and that over the TOML file."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from vov_assets.config.settings import Limits, Prices, QueuePlaces, Settings
from vov_assets.utils.errors import SettingsError

_PASSED_ON = "_VOV_ARGUMENTS"
_PATHS = ("jobs_dir", "store", "host_list", "license_list", "config")
_SECTIONS: dict[str, type[BaseModel]] = {"limits": Limits, "prices": Prices, "queues": QueuePlaces}


def read_settings_file(path: Path) -> dict[str, Any]:
    """Its paths count from its folder."""
    try:
        return _anchored(tomllib.loads(path.read_text("utf-8-sig")), path.absolute().parent)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SettingsError(f"cannot read the settings file {path} (VOV_CONFIG or --config): {cause}") from None


class _SettingsFile(InitSettingsSource):
    def __call__(self) -> dict[str, Any]:
        name = self.current_state.get("config")
        return read_settings_file(Path(name)) if name else {}


class _Given(BaseSettings):
    """What was given, not yet validated. Only these have a variable, as Accelerator's own begin with VOV_ too."""

    model_config = SettingsConfigDict(env_prefix="VOV_", env_ignore_empty=True, extra="allow")

    config: Any = None
    jobs_dir: Any = None
    store: Any = None
    timezone: Any = None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, _SettingsFile(settings_cls, {})


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    flags = json.loads(os.environ.get(_PASSED_ON, "{}")) | _set(flags | {"config": config})
    given = _anchored(_set(_Given(**flags).model_dump()), Path.cwd())
    file = given.get("config")
    try:
        return Settings(**given)
    except ValidationError as error:
        raise SettingsError("\n".join(_explain(problem, flags, file) for problem in error.errors())) from None


def with_current_prices(settings: Settings) -> Settings:
    """For a process that lasts: prices belong to the inventory, which is edited with no restart."""
    if not settings.config:
        return settings
    return settings.model_copy(update={"prices": load_settings(settings.config).prices})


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
        section = _SECTIONS[path[0]] if len(path) > 1 else Settings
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
