"""Starts the processes that last: the UI with its daemon, and a cluster's worker."""

import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress

from vov_assets.config.places import jobs_folder, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.defs.scope import DAYS_GROUP
from vov_assets.deploy.instance import prepare_instance
from vov_assets.store.days import Store
from vov_assets.utils.errors import SettingsError, UnreachableError

_LOCATION = "vov_assets.definitions"
_LOOPBACK = "127.0.0.1"  # The UI has no login.


def serve(settings: Settings, port: int, announce: Callable[[str], None]) -> int:
    """Runs the web server and the daemon until they end or this process is told to. Returns their exit status."""
    _check_places(settings)
    if _is_listening(port):
        raise SettingsError(f"port {port} is in use: choose another with --port")
    home = prepare_instance(settings)
    stopped: list[int] = []
    # Set before the child starts, so that it does not inherit a background shell's deafness to SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: stopped.append(received))
    arguments = ["-m", _LOCATION, "-h", _LOOPBACK, "-p", str(port), "--log-level", "warning"]
    quiet = os.environ | {"PYTHONWARNINGS": os.environ.get("PYTHONWARNINGS", "ignore")}
    with subprocess.Popen([sys.executable, "-m", "dagster", "dev", *arguments], cwd=home, env=quiet) as dagster:
        announced = False
        while dagster.poll() is None and not stopped:
            if not announced and (announced := _is_listening(port)):
                url = f"http://{_LOOPBACK}:{port}"
                stores = " and ".join(map(store_location, queue_settings(settings).values()))
                announce(f"Dagster is at {url}, writing to {stores}. Ctrl-C stops it.")
                if sys.stdout.isatty() and (sys.platform == "darwin" or "DISPLAY" in os.environ):
                    webbrowser.open(f"{url}/locations/{_LOCATION}/asset-groups/{DAYS_GROUP}")
            time.sleep(0.2)
        dagster.send_signal(signal.SIGINT)
    return 0 if stopped else dagster.returncode


def work(settings: Settings, slots: int) -> None:
    """Takes runs from the cluster's queue until stopped."""
    _check_places(settings)
    os.chdir(prepare_instance(settings, cluster_only=True))
    from vov_assets.deploy.launcher import worker_app

    name = f"vov-{os.getpid()}@{socket.gethostname()}"
    options = [f"--concurrency={slots}", f"--hostname={name}", "--queues=dagster", "--loglevel=INFO"]
    worker_app().worker_main(["worker", *options])


def _check_places(settings: Settings) -> None:
    """Wrong settings are told at once. A store that is only down is waited for."""
    for queue in queue_settings(settings).values():
        jobs_folder(queue, must_exist=True)
        with suppress(UnreachableError):
            Store(store_location(queue)).days()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0
