"""The variables that make the instance a cluster's. Their values hold passwords, so no message quotes them."""

import os
import re
from importlib.util import find_spec

from vov_assets.utils.errors import SettingsError, UnreachableError

_POSTGRES, _REDIS = "VOV_POSTGRES_URL", "VOV_REDIS_URL"
_CONNECT_SECONDS = 10


def is_cluster() -> bool:
    return bool(os.environ.get(_POSTGRES) or os.environ.get(_REDIS))


def prepare_cluster() -> None:
    """Completes the variables that cluster.yaml reads, and makes sure that both servers let this machine in."""
    if missing := [name for name in (_POSTGRES, _REDIS) if not os.environ.get(name)]:
        raise SettingsError(f"a cluster needs {' and '.join(missing)}")
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise SettingsError("a cluster needs the extra `cluster`: pip install '.[cluster]'")
    # SQLAlchemy would choose a driver that dagster-postgres does not bring.
    os.environ[_POSTGRES] = re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", os.environ[_POSTGRES])
    os.environ.setdefault("VOV_MAX_RUNS", "8")
    if not re.fullmatch(r"[1-9]\d*", os.environ["VOV_MAX_RUNS"]):
        raise SettingsError("VOV_MAX_RUNS must be a whole number above 0")
    _try_servers()


def _try_servers() -> None:
    import redis
    import sqlalchemy

    advice = "check that it runs, and the address, user and password"
    try:
        engine = sqlalchemy.create_engine(os.environ[_POSTGRES], connect_args={"connect_timeout": _CONNECT_SECONDS})
        engine.connect().close()
        engine.dispose()
    except (sqlalchemy.exc.SQLAlchemyError, ValueError):
        raise UnreachableError(f"cannot connect to the PostgreSQL server in {_POSTGRES}: {advice}") from None
    try:
        with redis.Redis.from_url(os.environ[_REDIS], socket_connect_timeout=_CONNECT_SECONDS) as client:
            client.ping()
    except (redis.RedisError, ValueError):
        raise UnreachableError(f"cannot connect to the Redis server in {_REDIS}: {advice}") from None
