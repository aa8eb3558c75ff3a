import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vov_assets.answers.exports.anonymize import Pseudonyms
from vov_assets.pipeline.attempts.placement import host_ids
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import open_table
from vov_assets.store.tables.jobs import FIELDS
from vov_assets_tests.helpers import job, lines, rows, vov

NAMED = ("JOBCLASS", "PROJECT", "GROUP", "USER", "OSGROUP", "DIR", "ENV", "TOOL", "JOBNAME", "SUBMITHOST", "LICENSES")


@pytest.fixture
def source(site):
    """Every name in it, and in its path, holds `secret`."""
    names = {field: f"secret{field}" for field in (*NAMED, "SECRETFIELD", "STATUS")}
    names |= {"RESOURCES": "secretos CORES/2 (", "GRABBED": "License:secretlicence#2", "MAXRAM": "secretvalue"}
    jobs = [job(n, EXEHOST="SecretHost.secret.example", **names) for n in range(9)] + [
        job(9, EXEHOST="", DPHOSTS="secreta secretb")
    ]
    fields = [*FIELDS, "SECRETFIELD"]
    path = site.root / "secretfolder/secretfile"
    path.parent.mkdir()
    path.write_text(f"secret title\n{','.join(fields)}\n{lines(jobs, fields)}secret,line\n")
    (site.root / "secrethosts.csv").write_text("secrethost,32\nsecretidle,8")
    site.configure('host_list = "secrethosts.csv"\nstatus_map = {secretstatus = "FAILED"}')
    os.environ["VOV_ANONYMIZE_KEY"] = "key"
    return path


def decoded(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield str(path.relative_to(folder))
        if path.suffix == ".parquet":
            yield str([rows(path), pq.read_metadata(path).metadata, pq.read_metadata(path).to_dict()])
            texts = [field.name for field in pq.read_schema(path) if field.type == "string"]
            encoded = pq.read_table(path, columns=texts, read_dictionary=texts)  # Dictionaries keep unused entries.
            yield str([part.dictionary.to_pylist() for column in encoded.columns for part in column.chunks])
        else:
            yield path.read_text()


@pytest.mark.parametrize("command", ["convert", "workload"])
@pytest.mark.parametrize("parsed_before", [False, True])
def test_no_name_is_found_in_any_output(source, tmp_path, command, parsed_before):
    vov(command, source, "--out", tmp_path / "plain")
    assert "secret" in str(list(decoded(tmp_path / "plain")))
    if parsed_before:
        vov("convert", source, "--out", source := tmp_path / "secretrun")
    vov(command, source, "--out", tmp_path / "shared", "--anonymize")
    assert [text for text in decoded(tmp_path / "shared") if "secret" in text.lower()] == []


def test_all_but_names_stays_and_host_ids_follow_the_pseudonyms(source, tmp_path):
    vov("convert", source, "--out", tmp_path / "plain")
    vov("convert", source, "--out", tmp_path / "shared", "--anonymize")
    plain, shared = (rows(tmp_path / name / "task.parquet") for name in ("plain", "shared"))
    assert [row | {"host_id": 0} for row in plain] == [row | {"host_id": 0} for row in shared]
    hosts = rows(tmp_path / "shared/meta/host.parquet")
    assert sorted(host["core_count"] for host in hosts) == [1, 1, 8, 32]
    assert not {host["host_id"] for host in hosts} & set(host_ids(["secrethost", "secreta", "secretb", "secretidle"]))
    plain, shared = (rows(tmp_path / name / "host.parquet") for name in ("plain", "shared"))
    assert {row["host_id"] for row in shared} == {host["host_id"] for host in hosts}
    assert sorted(str(row | {"host_id": 0}) for row in plain) == sorted(str(row | {"host_id": 0}) for row in shared)
    vov("check", tmp_path / "shared")


def test_footers_do_not_let_a_guessed_host_list_or_file_be_confirmed(source, tmp_path):
    footers = []
    for options in ([], ["--anonymize"]):
        vov("convert", source, "--out", tmp_path / "out", *options)
        with open_table(open_folder(tmp_path / "out"), "task.parquet") as file:
            footers.append(file.provenance)
    assert footers[0].content != footers[1].content
    assert footers[0].settings["host_list"] != footers[1].settings["host_list"]


def test_tables_left_from_before_are_named(source, tmp_path):
    vov("convert", source, "--out", tmp_path / "out")
    warnings = vov("workload", source, "--out", tmp_path / "out", "--anonymize").stderr
    assert "real names: host.parquet, jobs.parquet" in warnings


def test_pseudonyms_are_stable_for_one_key_from_a_file_or_the_environment(source, tmp_path):
    def user(*options):
        vov("convert", source, "--out", tmp_path / "out", "--anonymize", *options)
        return rows(tmp_path / "out/jobs.parquet")[0]["user_name"]

    (tmp_path / "same").write_text("key\n")
    (tmp_path / "other").write_text("another")
    assert user() == user("--key-file", tmp_path / "same") != user("--key-file", tmp_path / "other")
    del os.environ["VOV_ANONYMIZE_KEY"]
    assert "VOV_ANONYMIZE_KEY" in vov("convert", source, "--out", tmp_path / "out", "--anonymize", status=2).stderr


def test_a_column_that_is_not_declared_safe_is_left_out():
    table = pa.table({"job_id": [1], "added_later": ["secret"], "status": ["Done"]})
    assert Pseudonyms(b"key").table(table).to_pylist() == [{"job_id": 1, "added_later": None, "status": "Done"}]
