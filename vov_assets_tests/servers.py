"""Servers on loopback, each started and ended by whoever uses it."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil

from vov_assets_tests.helpers import COMMAND, wait_for

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Server:
    """A process and all that it spawns, with their output in `log`."""

    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self.options = [str(word) for word in command], log, port, options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self.options,
            )
        try:
            self.wait_for(lambda: not self.port or is_listening(self.port))
        except BaseException:
            self.kill()
            raise

    def wait_for(self, condition, seconds=120):
        def met():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            return condition()

        return wait_for(met, seconds)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def kill(self):
        for process in self.family() if self.process.poll() is None else []:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Dagster(Server):
    @property
    def url(self):
        return f"http://{LOOPBACK}:{self.port}"

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return json.load(answer)["data"]

    def wait_for(self, condition, seconds=120):
        """Asks only once a second, as the answers would take a core from the runs that it waits for."""
        return super().wait_for(lambda: condition() or time.sleep(1), seconds)

    def assets(self):
        return {node["assetKey"]["path"][0] for node in self.ask("{assetNodes {assetKey {path}}}")["assetNodes"]}

    def runs(self):
        found = self.ask("{runsOrError {... on Runs {results {id jobName status tags {key value}}}}}")
        return [run | {tag["key"]: tag["value"] for tag in run["tags"]} for run in found["runsOrError"]["results"]]

    def ticks(self, sensor):
        """Gives the status of its latest tick, in a list."""
        fields = "sensors {name sensorState {ticks(limit: 1, dayRange: 1) {status}}}"
        answer = self.ask("{repositoriesOrError {... on RepositoryConnection {nodes {" + fields + "}}}}")
        (repository,) = answer["repositoriesOrError"]["nodes"]
        (state,) = (found["sensorState"] for found in repository["sensors"] if found["name"] == sensor)
        return [tick["status"] for tick in state["ticks"]]

    def backfills(self):
        found = self.ask("{partitionBackfillsOrError {... on PartitionBackfills {results {status}}}}")
        return [backfill["status"] for backfill in found["partitionBackfillsOrError"]["results"]]


@contextmanager
def ui(folder, command=COMMAND, flags=(), **options):
    port = free_port()
    with Dagster([*command, "ui", "--port", port, *flags], folder / "ui.log", port, **options) as server:
        server.wait_for(server.assets)
        yield server
