"""Sets up the Dagster instance that `ui`, `backfill` and `worker` share."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import dagster as dg
import sqlalchemy
import yaml
from filelock import FileLock

from vov_assets.config.places import dagster_home
from vov_assets.config.settings import Settings
from vov_assets.defs.runs import fail_dead_runs
from vov_assets.orchestration.cluster import is_cluster, prepare_cluster
from vov_assets.store.folder import LocalFolder
from vov_assets.utils.errors import SettingsError, UnreachableError

_MANAGED = "# vov-assets rewrites this file at every start. Delete this line to keep your own changes.\n"


def prepare_instance(settings: Settings, cluster_only: bool = False) -> Path:
    """Points this process and its children at the instance, and creates it if need be. Returns its folder."""
    home = dagster_home(settings)
    os.environ |= {"DAGSTER_HOME": str(home), "DAGSTER_DISABLE_TELEMETRY": "1"}
    config = files(__package__).joinpath("dagster.yaml").read_text()
    if cluster_only or is_cluster():
        prepare_cluster()
        overlay = files(__package__).joinpath("cluster.yaml").read_text()
        config = yaml.safe_dump(yaml.safe_load(config) | yaml.safe_load(overlay), sort_keys=False)
    with FileLock(home / "setup.lock"):
        path = home / "dagster.yaml"
        if not path.exists() or path.read_text().startswith(_MANAGED):
            LocalFolder(home).write_bytes(path.name, (_MANAGED + config).encode())
        _create_tables()
    return home


@contextmanager
def database_errors() -> Iterator[None]:
    """Says in a sentence that Dagster's database cannot be used. PostgreSQL's own words may quote its address."""
    try:
        yield
    except (sqlalchemy.exc.DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        if not isinstance(cause, sqlite3.Error):
            raise UnreachableError("Dagster's database in VOV_POSTGRES_URL fails: see the server's log") from None
        home = os.environ["DAGSTER_HOME"]
        raise UnreachableError(f"Dagster's database in {home} cannot be written ({cause}): is its disk full?") from None


@database_errors()
def _create_tables() -> None:
    """Creates the database's tables ahead of the processes, which would collide in doing so."""
    try:
        with dg.DagsterInstance.get() as instance:
            fail_dead_runs(instance)
    except dg.DagsterInvalidConfigError as error:
        raise SettingsError(f"{os.environ['DAGSTER_HOME']}/dagster.yaml: {error}") from None
