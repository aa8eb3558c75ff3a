"""Sets up the Dagster instance that `ui`, `backfill` and `worker` share."""

import os
import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import yaml

from vov_assets.errors import SettingsError
from vov_assets.home import dagster_home
from vov_assets.settings import Settings
from vov_assets.store.folder import LocalFolder
from vov_assets.store.locks import locked

_POSTGRES, _REDIS = "VOV_POSTGRES_URL", "VOV_REDIS_URL"
_MANAGED = "# vov-assets rewrites this file at every start. Delete this line to keep your own changes.\n"


def prepare_instance(settings: Settings, cluster_only: bool = False) -> Path:
    """Point this process and its children at the instance, and create it if need be. Returns its folder."""
    home = dagster_home(settings)
    os.environ |= {"DAGSTER_HOME": str(home), "DAGSTER_DISABLE_TELEMETRY": "1"}
    config = files(__package__).joinpath("dagster.yaml").read_text()
    if cluster_only or os.environ.get(_POSTGRES) or os.environ.get(_REDIS):
        _prepare_cluster_variables()
        overlay = files(__package__).joinpath("cluster.yaml").read_text()
        config = yaml.safe_dump(yaml.safe_load(config) | yaml.safe_load(overlay), sort_keys=False)
    with locked(home / "setup.lock"):
        path = home / "dagster.yaml"
        if not path.exists() or path.read_text().startswith(_MANAGED):
            LocalFolder(home).write_bytes(path.name, (_MANAGED + config).encode())
        _create_tables()
    return home


def _prepare_cluster_variables() -> None:
    if missing := [name for name in (_POSTGRES, _REDIS) if not os.environ.get(name)]:
        raise SettingsError(f"a cluster needs {' and '.join(missing)}")
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise SettingsError("a cluster needs the extra `cluster`: pip install '.[cluster]'")
    # SQLAlchemy would choose a driver that dagster-postgres does not bring.
    os.environ[_POSTGRES] = re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", os.environ[_POSTGRES])
    os.environ.setdefault("VOV_MAX_RUNS", "8")


def _create_tables() -> None:
    """Once, since processes that create them at the same time collide."""
    import dagster as dg

    from vov_assets.orchestration.runs import fail_dead_runs

    try:
        with dg.DagsterInstance.get() as instance:
            fail_dead_runs(instance)
    except dg.DagsterInvalidConfigError as error:
        raise SettingsError(f"{os.environ['DAGSTER_HOME']}/dagster.yaml: {error}") from None
