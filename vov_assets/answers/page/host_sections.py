"""Makes the sections of the farm's page on its hosts: each type over time, and every host."""

from collections import Counter
from collections.abc import Iterator

from vov_assets.answers.page.figures import HOST_TYPES, HOSTS, FarmFigures
from vov_assets.answers.page.maps import host_map
from vov_assets.answers.page.tables import table
from vov_assets.answers.page.time_chart import TimeAxis
from vov_assets.answers.page.trends import cores_chart
from vov_assets.farm.figures.keys import NONE
from vov_assets.render.content import Chart, Section
from vov_assets.utils.text import printable

_MOST_CHARTS = 6
_FEWEST_JOBS_FOR_A_RATE = 10


def sections(figures: FarmFigures, axis: TimeAxis) -> Iterator[Section]:
    """The cores owned are those of the last day."""
    hosts = figures.history.inventory.on(figures.history.last).hosts
    if figures.history.inventory.hosts:
        cores = Counter[str]()
        for host in hosts.values():
            cores[host.type] += host.size.cores
        yield from _types(figures, axis, dict(cores))
    yield from _hosts(figures, {name: host.size.cores for name, host in hosts.items()})


def _types(figures: FarmFigures, axis: TimeAxis, cores: dict[str, int]) -> Iterator[Section]:
    frame, step = figures.whole.by("host_type"), figures.fine_step
    frame = frame[frame["host_type"] != NONE].assign(cores=lambda types: types["host_type"].map(cores))
    if len(frame) < 2:
        return
    times, over_time = figures.whole.by(step)[step], figures.whole.by("host_type", step)
    shown = []
    for name in frame["host_type"][:_MOST_CHARTS]:
        own = over_time[over_time["host_type"] == name].set_index(step).reindex(times)
        own = own.fillna({"cores_mean": 0, "peak_cores": 0})
        shown.append(Chart(printable(name, 60), cores_chart(axis, own, 90), small=True))
    text = "One type can be full while the farm has room. The cost of use includes the licences that its jobs held."
    if len(frame) > _MOST_CHARTS:
        text += f" The charts are of the first {_MOST_CHARTS} types in the table."
    yield Section("Host types", text, shown, table(figures.whole, frame, "host_type", ("cores", *HOST_TYPES)))


def _hosts(figures: FarmFigures, cores: dict[str, int]) -> Iterator[Section]:
    frame = figures.whole.by("host")
    frame = frame[frame["host"] != NONE].assign(cores=lambda hosts: hosts["host"].map(cores))
    if len(frame) < 2:
        return
    frame = frame.sort_values("failure_rate", ascending=False, kind="stable")
    is_share = "utilization" in frame and bool(frame["utilization"].notna().all())
    use, title = ("utilization", "Cores in use") if is_share else ("core_hours", "Core hours")
    points = frame[frame["jobs"] >= _FEWEST_JOBS_FOR_A_RATE].dropna(subset="failure_rate")
    shown = []
    if len(points) > 1:
        spec = host_map(list(points["host"]), points[use], title, is_share, points["failure_rate"])
        remark = f"a point for each host with {_FEWEST_JOBS_FOR_A_RATE} jobs or more"
        shown.append(Chart("Failures against use", spec, remark=remark))
    text = "A host on which far more jobs fail than on the rest may be broken."
    if idle := int((frame["core_hours"] == 0).sum()):
        text += f" {idle:,} of the {len(frame):,} hosts ran no job."
    yield Section("Hosts", text, shown, table(figures.whole, frame, "host", ("cores", *HOSTS)))
