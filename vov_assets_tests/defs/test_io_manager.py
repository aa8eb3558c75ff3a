from datetime import timedelta

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest

from vov_assets.defs.scope import queue_scopes
from vov_assets_tests.defs.results import failure
from vov_assets_tests.helpers import DAY, rows

LATER = DAY + timedelta(2)


@pytest.fixture
def days(site):
    for day in (DAY, LATER):
        site.write(day)
        site.build(day)
    return queue_scopes(site.settings)[0].days


@pytest.fixture
def materialize(deployment):
    def run(*assets, day=None, beside=()):
        defs = dg.Definitions.merge(deployment.defs, dg.Definitions(assets=[*assets, *beside]))
        return defs.resolve_implicit_global_asset_job_def().execute_in_process(
            instance=deployment.instance,
            partition_key=day and str(day),
            asset_selection=[asset.key for asset in assets],
            raise_on_error=False,
        )

    return run


def test_one_day_loads_as_arrow_or_as_an_arrow_backed_frame(site, days, materialize):
    seen = {}

    @dg.asset(partitions_def=days)
    def both(task_events: pd.DataFrame, jobs: pa.Table) -> None:
        seen.update(frame=task_events, table=jobs)

    assert materialize(both, day=DAY).success
    assert seen["frame"]["host_id"].dtype == pd.ArrowDtype(pa.int32())
    assert pa.Table.from_pandas(seen["frame"]).to_pylist() == rows(site.folder() / "task.parquet")
    assert seen["table"].to_pylist() == rows(site.folder() / "jobs.parquet")


def test_several_days_load_with_a_day_column_and_gaps_have_no_rows(days, materialize):
    seen = []

    @dg.asset
    def everything(jobs: pa.Table) -> None:
        seen.append(jobs["day"].to_pylist())

    @dg.asset(
        partitions_def=days, ins={"jobs": dg.AssetIn(partition_mapping=dg.TimeWindowPartitionMapping(start_offset=-2))}
    )
    def window(jobs: pd.DataFrame) -> None:
        seen.append(list(jobs["day"]))

    assert materialize(everything).success
    assert materialize(window, day=LATER).success
    assert materialize(window, day=DAY).success
    assert seen == [[DAY] * 3 + [LATER] * 3] * 2 + [[DAY] * 3]


def test_a_users_table_is_stored_and_loaded(site, days, materialize):
    @dg.asset(partitions_def=days)
    def per_user(jobs: pd.DataFrame) -> pd.DataFrame:
        return jobs.groupby("user_name")[["cores"]].sum()

    @dg.asset(partitions_def=days)
    def doubled(per_user: pa.Table) -> pa.Table:
        return pa.concat_tables([per_user] * 2)

    assert materialize(per_user, doubled, day=DAY).success
    assert rows(site.store / f"assets/doubled/day={DAY}/part.parquet") == [{"user_name": "ann", "cores": 3}] * 2


def test_a_users_empty_table_keeps_its_columns(site, days, materialize):
    @dg.asset(partitions_def=days)
    def nothing(jobs: pd.DataFrame) -> pd.DataFrame:
        return jobs[jobs["cores"] > 9][["job_id", "end_time"]]

    assert materialize(nothing, day=DAY).success
    assert list(pd.read_parquet(site.store / f"assets/nothing/day={DAY}/part.parquet")) == ["job_id", "end_time"]


def test_a_day_of_mixed_reads_is_refused(site, days, materialize):
    @dg.asset(partitions_def=days)
    def reader(task_events: pa.Table) -> None: ...

    old = (site.folder() / "task.parquet").read_bytes()
    site.write(jobs=5)
    site.build()
    (site.folder() / "task.parquet").write_bytes(old)
    assert "come from different reads" in failure(materialize(reader, day=DAY))


@pytest.mark.parametrize("names", [["east", "west", "never"], ["2026-03", "a/b", "never"]])
def test_several_partitions_that_are_not_days_load_with_their_names(days, materialize, names):
    seen = []

    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(names))
    def per_site(context) -> pa.Table:
        return pa.table({"letters": [len(context.partition_key)]})

    @dg.asset(ins={"per_site": dg.AssetIn()})
    def all_sites(per_site: pa.Table) -> None:
        seen.extend(per_site.to_pylist())

    for name in names[:2]:
        assert materialize(per_site, day=name).success
    assert materialize(all_sites, beside=[per_site]).success
    assert seen == [{"letters": len(name), "partition": name} for name in names[:2]]


def test_a_publication_that_fails_frees_the_day_for_the_next_run(site, deployment):
    site.write()
    (obstacle := site.folder() / "task.parquet").mkdir(parents=True)
    failed = deployment.run()
    assert "task.parquet" in failure(failed)
    assert not list(site.store.glob("_staging/*/"))
    obstacle.rmdir()
    assert deployment.run().success
