"""Where a queue's store and Dagster instance live when the settings name no place."""

import os
from pathlib import Path

from vov_assets.config.settings import Settings
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import SettingsError


def data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "vov-assets")


def jobs_folder(settings: Settings, must_exist: bool = False) -> Path:
    if not settings.jobs_dir:
        raise SettingsError("no jobs folder is set: set VOV_JOBS_DIR, or jobs_dir in the settings file")
    if must_exist and not settings.jobs_dir.is_dir():
        origin = f"queues.{queue_of(settings)}.jobs_dir" if settings.queues else "VOV_JOBS_DIR or jobs_dir"
        raise SettingsError(f"the jobs folder {settings.jobs_dir} ({origin}) is not there")
    return settings.jobs_dir


def queue_home(settings: Settings) -> Path:
    """Each jobs folder has its own, so that two queues never share a store by accident."""
    folder = jobs_folder(settings)
    if folder.is_relative_to(data_home()):
        return folder.parent
    return data_home() / f"{folder.parent.name}-{digest(folder)[:8]}"


def store_location(settings: Settings) -> str:
    location = settings.store or str(queue_home(settings) / "store")
    folders = [settings.jobs_dir, *(queue.jobs_dir for queue in settings.queues.values())]
    if any(folder and Path(location).is_relative_to(folder) for folder in folders):
        own = (f"queues.{name}.store" for name, queue in settings.queues.items() if queue.store == location)
        origin = next(own, "VOV_STORE")
        raise SettingsError(f"the store {location} ({origin}) lies inside the jobs folder, which is only ever read")
    return location


def dagster_home(settings: Settings) -> Path:
    """All queues share the instance, which lies in the first one's home."""
    return Path(os.environ.get("DAGSTER_HOME") or queue_home(first_queue(settings)) / "dagster").expanduser().absolute()


def queue_name(location: str | Path) -> str:
    """Names a queue that the settings do not name: `vnc.swd/jobs` and `vnc.swd/data/jobs` are the queue `vnc`."""
    *_, grandparent, parent, name = ("", "", *str(location).split("/"))
    if parent == "data" and grandparent.endswith(".swd"):
        parent = grandparent
    return parent.removesuffix(".swd") if name in ("jobs", "store") and parent else name


def queue_settings(settings: Settings) -> dict[str, Settings]:
    """Returns, for each queue by name, the settings with its own `jobs_dir` and `store`.

    The first queue has the site's store, so a site keeps its days when it gains a second queue. One that already has
    a folder below that store keeps it, wherever it now stands in the settings.
    """
    if not settings.queues:
        return {queue_name(jobs_folder(settings)): settings}
    below = {name: settings.store and f"{settings.store}/queues/{name}" for name in settings.queues}
    # Unlike pathlib's, this function takes a folder that cannot be entered for none.
    on_top = next((name for name, folder in below.items() if not os.path.isdir(folder or "")), None)  # noqa: PTH112
    found = {}
    for name, queue in settings.queues.items():
        inherited = settings.store if name == on_top else below[name]
        found[name] = settings.model_copy(update={"jobs_dir": queue.jobs_dir, "store": queue.store or inherited})
    return found


def named_stores(settings: Settings) -> set[str]:
    """Returns the stores whose places do not follow from a jobs folder's."""
    queues = queue_settings(settings).values() if settings.queues else ()
    return {named.store for named in (settings, *queues) if named.store}


def first_queue(settings: Settings) -> Settings:
    return next(iter(queue_settings(settings).values()))


def farm_store(settings: Settings) -> str:
    """Returns the store of what spans all queues, such as the report: the first one's."""
    return store_location(first_queue(settings) if settings.jobs_dir or settings.queues else settings)


def queue_of(settings: Settings) -> str:
    """Returns the name of the queue that one of the `queue_settings` is for."""
    folder = jobs_folder(settings)
    return next((name for name, queue in settings.queues.items() if queue.jobs_dir == folder), queue_name(folder))
