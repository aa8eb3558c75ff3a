import json

import pytest

from vov_assets_tests.helpers import CASES, rows, vov

EXPECTED = json.loads((CASES / "inputs/expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_awkward_file_has_its_right_outcome(tmp_path, name):
    expected, out = EXPECTED[name], tmp_path / "out"
    result = vov("convert", CASES / "inputs" / name, "--out", out, status=expected.get("exit", 0))
    if "exit" in expected:
        assert name in result.stderr
        assert any(word in result.stderr for word in expected["message_has_one_of"])
        assert not out.exists()
        return
    jobs = rows(out / "jobs.parquet")
    assert len(jobs) == expected["jobs"]
    assert [reject["line"] for reject in rows(out / "rejects.parquet")] == expected["rejected_lines"]
    if "job_50" in expected:
        (found,) = (job for job in jobs if job["job_id"] == 50)
        assert {column: found[column] for column in expected["job_50"]} == expected["job_50"]
