"""Starts the processes that last: the UI with its daemon, and a cluster's worker."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import date
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from threading import Thread

from vov_assets.config.places import jobs_folder, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.defs.scope import OVERVIEW
from vov_assets.orchestration.backfill import run_job
from vov_assets.orchestration.instance import prepare_instance
from vov_assets.pipeline.daily.first_day import first_day_of_farm
from vov_assets.store.days import Store
from vov_assets.store.outputs import Job
from vov_assets.utils.errors import SettingsError, UnreachableError

_LOCATION = "vov_assets.definitions"
_LOOPBACK = "127.0.0.1"  # The UI has no login.
_WATCH_SECONDS = 20


def serve(settings: Settings, port: int, announce: Callable[[str], None], definitions: Path | None = None) -> int:
    """Runs the web server and the daemon until they end or this process is told to. Returns their exit status."""
    _check_places(settings)
    if _is_listening(port):
        raise SettingsError(f"port {port} is in use: choose another with --port")
    home = prepare_instance(settings)
    run_job(settings, Job.INVENTORY.value)  # Until it has run, the UI warns whoever materializes a day.
    first_day = first_day_of_farm(settings)
    stopped: list[int] = []
    # Set before the child starts, so that it does not inherit a background shell's deafness to SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: stopped.append(received))
    arguments = ["-w", _write_workspace(home, definitions), "-h", _LOOPBACK, "-p", str(port), "--log-level", "warning"]
    quiet = os.environ | {"PYTHONWARNINGS": os.environ.get("PYTHONWARNINGS", "ignore")}
    with subprocess.Popen([sys.executable, "-m", "dagster", "dev", *arguments], cwd=home, env=quiet) as dagster:
        announced = False
        while dagster.poll() is None and not stopped:
            if not announced and (announced := _is_listening(port)):
                _greet(settings, port, announce)
                Thread(target=_follow_first_day, args=(settings, first_day, port), daemon=True).start()
            time.sleep(0.2)
        dagster.send_signal(signal.SIGINT)
    return 0 if stopped else dagster.returncode


def _write_workspace(home: Path, definitions: Path | None) -> str:
    """Names the code location alike whichever file it comes from, so that its sensors keep their state."""
    kind, source = "python_module", {"module_name": _LOCATION, "working_directory": str(home)}
    if definitions:
        kind, source = "python_file", {"relative_path": str(definitions), "working_directory": str(definitions.parent)}
    (path := home / "vov-workspace.yaml").write_text(
        json.dumps({"load_from": [{kind: source | {"location_name": _LOCATION}}]})
    )
    return str(path)


def _greet(settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    url = f"http://{_LOOPBACK}:{port}/assets?view=flat&asset-selection=tag:{OVERVIEW}"
    stores = " and ".join(map(store_location, queue_settings(settings).values()))
    announce(f"Dagster is at {url}\nIt writes to {stores}. Ctrl-C stops it.")
    if sys.stdout.isatty() and (sys.platform == "darwin" or "DISPLAY" in os.environ):
        webbrowser.open(url)


def _follow_first_day(settings: Settings, loaded: date, port: int) -> None:
    """Reloads the definitions when a file from before the first partition comes, as partitions are fixed on loading."""
    reload = f'mutation {{reloadRepositoryLocation(repositoryLocationName: "{_LOCATION}") {{__typename}}}}'
    while True:
        time.sleep(_WATCH_SECONDS)
        if (now := first_day_of_farm(settings)) < loaded:
            with suppress(OSError, HTTPException), closing(HTTPConnection(_LOOPBACK, port, timeout=300)) as server:
                server.request("POST", "/graphql", json.dumps({"query": reload}), {"Content-Type": "application/json"})
                if b"WorkspaceLocationEntry" in server.getresponse().read():
                    loaded = now


def work(settings: Settings, slots: int) -> None:
    """Takes runs from the cluster's queue until stopped."""
    _check_places(settings)
    os.chdir(prepare_instance(settings, cluster_only=True))
    from vov_assets.orchestration.launcher import worker_app

    name = f"vov-{os.getpid()}@{socket.gethostname()}"
    options = [f"--concurrency={slots}", f"--hostname={name}", "--queues=dagster", "--loglevel=INFO"]
    worker_app().worker_main(["worker", *options])


def _check_places(settings: Settings) -> None:
    """Refuses wrong settings at once. A store that is only down is waited for."""
    for queue in queue_settings(settings).values():
        jobs_folder(queue, must_exist=True)
        with suppress(UnreachableError):
            Store(store_location(queue)).days()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0
