import pytest

from vov_assets.pipeline.daily.survey import survey
from vov_assets_tests.helpers import T0, job, rows, vov

STRAYS = [job(9, 101 - T0, 200 - T0), job(9, 10**9, 10**9 + 99)]


@pytest.mark.parametrize("stray", STRAYS, ids=["past", "future"])
@pytest.mark.parametrize("options", [[], ["--relative"]])
def test_one_job_from_a_wrong_clock_does_not_stretch_the_service_table(site, tmp_path, stray, options):
    site.write(jobs=[job(1, 100, 1000), stray])
    assert "line 5: ENDTIME is over a week" in vov("convert", site.jobs, "--out", tmp_path / "out", *options).stderr
    samples = rows(tmp_path / "out/service.parquet")
    assert [sample["tasks_active"] for sample in samples] == [0] * len(options) + [1, 1, 1, 0]
    assert len(rows(tmp_path / "out/meta/task.parquet")) == 2


def test_nor_does_it_tie_its_day_to_the_hosts_of_other_years(site):
    site.configure('host_list = "hosts.csv"')
    (hosts := site.root / "hosts.csv").write_text("name,cores,from,until\nnode1,8\n")
    site.write(jobs=[job(1), *STRAYS])
    site.build()
    hosts.write_text(hosts.read_text() + "old,4,,2020-01-01\nnew,64,2030-01-01")
    assert survey(site.settings, None).due() == {}
