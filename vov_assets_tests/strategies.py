"""Random jobs, dense with reruns and ties."""

from hypothesis import strategies as st

from vov_assets_tests.helpers import T0


@st.composite
def attempts(draw, unit=10):
    """Times lie on a coarse grid of `unit` seconds."""
    grid = st.integers(0, 12).map(lambda n: n * unit)
    start = T0 + draw(grid)
    never = draw(st.integers(0, 7)) == 0
    hosts = draw(st.sampled_from([[], [], [], ["A", "b"], ["b", "b", "c"]]))
    return {
        "ID": draw(st.sampled_from([1, 1, 1, 2, 2, 3, 4, 10**9 + 5])),
        "USER": draw(st.sampled_from(["ann", "ann", "ann", "bob", ""])),
        "SUBMITTIME": draw(st.sampled_from([0, T0, T0, start, start - unit, start + 1])),
        "STARTTIME": 0 if never else start,
        "ENDTIME": start + draw(st.one_of(grid, st.sampled_from([0, 1, unit]))),
        "STATUS": draw(st.sampled_from(["Done", "Failed", "FAILED", "Withdrawn", "preempted", "Odd", ""])),
        "EXIT": draw(st.sampled_from(["", 0, 1])),
        "CPUTIME": draw(st.sampled_from(["", 0, 7, 12.345, 5000])),
        "QUEUE": draw(st.sampled_from(["", 0, 3, 2 * unit])),
        "MAXRAM": draw(st.sampled_from(["", 100, 5000])),
        "EXEHOST": draw(st.sampled_from(["a", "A", "b", ""])),
        "DPHOSTS": " ".join(hosts),
        "RESOURCES": draw(st.sampled_from(["", "CORES/2 RAM/2048", "CORES/5 GPUS/1 RAM/999"])),
        "GRABBED": draw(st.sampled_from(["", "License:sim#2", "License:sim#1 License:dc#3"])),
    }


def histories(unit=10):
    return st.lists(
        attempts(unit), min_size=1, max_size=25, unique_by=lambda job: (job["ID"], job["STARTTIME"], job["ENDTIME"])
    )
