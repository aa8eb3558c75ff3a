"""Midnight and the night's schedule, with the real daemon on a clock that is set ahead."""

import os
import time
from datetime import timedelta

import pytest

from vov_assets.store.days import Store
from vov_assets_tests import servers
from vov_assets_tests.helpers import ROOT, midnight, rows

pytestmark = pytest.mark.ui
SECONDS_TO_START = 120  # As long as `servers.ui` waits.
SET_CLOCK = """
import time, types
import time_machine
from grpc import _channel, _common, _server
from grpc._cython import cygrpc

time_machine.travel(time.time() + {ahead}).start()
time.time()  # It runs from its first reading.
real = types.SimpleNamespace(**vars(time) | {{"time": time_machine.escape_hatch.time.time}})
for module in (_channel, _common, _server, cygrpc):
    module.time = real  # Their deadlines go to C code, which has the real clock.
"""


def ui_at(site, moment):
    """Python runs `sitecustomize` on starting, so every process of Dagster's gets the same clock."""
    (folder := site.root / "clock").mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(SET_CLOCK.format(ahead=moment - time.time()))
    return servers.ui(site.root, env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, ROOT)))})


def built(ui):
    runs = [run for run in ui.runs() if (run["jobName"], run["status"]) == ("materialize_day", "SUCCESS")]
    return {(run["dagster/partition"], run["vov/reason"]): run for run in runs}


def test_midnight_ends_a_day_and_the_night_rebuilds_what_is_outdated(site):
    day, following = (site.settings.today() + timedelta(ahead) for ahead in (1, 2))
    site.write(day, 3)
    with ui_at(site, midnight(following) - SECONDS_TO_START) as ui:
        ui.wait_for(lambda: (str(day), "missing") in built(ui))
        assert not Store(str(site.store)).inspect(day).reading.final
        site.write(day, 5)
        site.write(following, 2)
        ui.wait_for(lambda: built(ui).keys() >= {(str(day), "final read"), (str(following), "missing")}, 300)
        assert len(built(ui)) == 3
    assert Store(str(site.store)).inspect(day).reading.final
    assert [len(rows(site.folder(each) / "jobs.parquet")) for each in (day, following)] == [5, 2]

    site.configure("interval = 0")
    with ui_at(site, midnight(following) + 3.5 * 3600 - 15) as ui:
        outdated = {(str(each), "settings changed") for each in (day, following)}
        ui.wait_for(lambda: built(ui).keys() >= outdated, 300)
        assert {built(ui)[run]["dagster/schedule_name"] for run in outdated} == {"nightly_backfill"}
    assert len(rows(site.folder(day) / "task.parquet")) == 5 * 3
