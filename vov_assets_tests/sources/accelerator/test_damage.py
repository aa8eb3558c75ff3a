"""Bad lines cost themselves alone, and bad files say why."""

import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.sources.accelerator import content
from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import HEADER, T0, job, lines, parse, rows, vov, write_jobs
from vov_assets_tests.sources.accelerator.test_forms import COMPRESSORS

GOOD = [job(n, JOBNAME=f"x,{n}" if n % 2 else f"x{n}") for n in range(1, 7)]
BAD_LINES = {
    "no readable ID": lines([job("x1")]),
    "ENDTIME is 0 or empty": lines([job(9, ENDTIME="")]),
    "ENDTIME is before STARTTIME": lines([job(9, 200, 100)]),
    "over 3 years": lines([job(9, STARTTIME=5)]),
    "STARTTIME is not whole epoch seconds": lines([job(9, STARTTIME=f"{T0}.5")]),
    "ENDTIME is not whole epoch seconds": lines([job(9, ENDTIME=T0 * 1000)]),
    "SUBMITTIME is not whole epoch seconds": lines([job(9, SUBMITTIME="2026-03-15 10:00")]),
    "ENDTIME has lost its digits": lines([job(9, ENDTIME="1.77354E+09")]),
    "28 for the header's 27": lines([job(9)]).replace("job9", "a,b"),
    "cut short": lines([job(9)])[:20] + "\n",
    "never closed": lines([job(9)]).replace("job9", '"open'),
    "NUL bytes": lines([job(9)])[:20] + "\0\0\0\n",
    "duplicate": lines([GOOD[0] | {"JOBNAME": "again"}]),
}


@pytest.mark.parametrize("block", [90, 2**20])
@pytest.mark.parametrize("reason", BAD_LINES)
def test_a_bad_line_is_rejected_with_its_number_text_and_reason(tmp_path, monkeypatch, reason, block):
    monkeypatch.setattr(content, "BLOCK_BYTES", block)
    two_lines = lines([job(8, JOBNAME="two\nlines")])
    jobs, (reject,), _ = parse(
        tmp_path, HEADER + lines(GOOD[:2]) + two_lines + "\n" + BAD_LINES[reason] + lines(GOOD[2:])
    )
    assert [(job["job_id"], job["line"]) for job in jobs] == [
        (1, 4),
        (2, 5),
        (8, 6),
        (3, 10),
        (4, 11),
        (5, 12),
        (6, 13),
    ]
    assert (reject["line"], reject["text"]) == (9, BAD_LINES[reason].rstrip("\n"))
    assert reason in reject["reason"]


def test_two_open_quotes_do_not_swallow_the_jobs_between(tmp_path):
    opening, closing = (lines([job(n)]).replace(f"job{n}", text) for n, text in ((8, '"open'), (9, 'shut"')))
    jobs, rejects, _ = parse(tmp_path, HEADER + opening + lines(GOOD[1:2]) + closing)
    assert ([job["job_id"] for job in jobs], [reject["line"] for reject in rejects]) == ([2, 9], [4])


def test_half_a_line_before_nuls_does_not_cost_the_job_after_them(tmp_path):
    jobs, rejects, _ = parse(tmp_path, HEADER + lines([job(9)])[:30] + "\0" * 500 + lines(GOOD))
    assert (len(jobs), [reject["line"] for reject in rejects]) == (6, [4])


def test_an_unreadable_value_is_null_and_counted(tmp_path):
    odd = [job(1, MAXRAM="lots", CPUTIME="nan", EXIT="1.5", DP="maybe"), job(2, MAXRAM="1,500", CPUTIME=-1, QUEUE=-5)]
    jobs, _, read = parse(tmp_path, HEADER + lines(odd))
    assert {j[name] for j in jobs for name in ("max_ram_mb", "cpu_seconds", "queue_seconds", "distributed")} == {None}
    assert len(read.warnings) == 4
    assert "file, line 4: MAXRAM is unreadable or ambiguous, and stored as null: lots (2 lines)" in read.warnings


def test_jobs_that_end_outside_their_day_point_to_the_time_zone(tmp_path):
    text = HEADER + lines(GOOD)
    assert not parse(tmp_path, text, "2026.03.15")[2].warnings
    assert "VOV_TIMEZONE" in parse(tmp_path, text, "2026.03.15", timezone="America/Denver")[2].warnings[0]


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("day", data)
    return archive.getvalue()


WHOLE = (HEADER + lines(GOOD)).encode()
BAD_FILES = [
    *((compress(WHOLE)[:-9], "damaged or cut short") for name, compress in COMPRESSORS.items() if name != "plain"),
    (zipped(WHOLE), "zip archive"),
    (gzip.compress(gzip.compress(WHOLE)), "compressed twice"),
    (b"# FIELDS: USER,STATUS,EXIT\nann,Done,0\n", "line 1: the header lacks ID and ENDTIME"),
    (b"ID,ENDTIME,USER,user\n", "names USER twice"),
    (b"Dear administrator,\nthe disk is full.\n", "line 1: not a jobs file"),
]


@pytest.mark.parametrize(("data", "words"), BAD_FILES, ids=[words for _, words in BAD_FILES])
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, data, words):
    (tmp_path / "bad").write_bytes(data)
    message = vov("convert", tmp_path / "bad", "--out", tmp_path / "out", status=1).stderr
    assert str(tmp_path / "bad") in message
    assert words in message


def test_too_many_rejects_give_the_commonest_reason_with_an_example(tmp_path):
    source = write_jobs(tmp_path / "in", [*GOOD, job("x"), job(8, 9, 1), job(9, 9, 1)])
    message = vov("convert", source, "--out", tmp_path / "out", status=1).stderr
    assert "3 of 9 lines rejected" in message
    assert "(2): ENDTIME is before STARTTIME. Example, line 11: 8," in message


def test_duplicates_only_warn_unless_strict(tmp_path):
    source = write_jobs(tmp_path / "in", GOOD * 2)
    assert "duplicate" in vov("convert", source, "--out", tmp_path / "out").stderr
    assert len(rows(tmp_path / "out/rejects.parquet")) == 6
    assert "--strict" in vov("convert", source, "--out", tmp_path / "out", "--strict", status=1).stderr


@pytest.mark.parametrize(
    ("limit", "jobs", "words"),
    [
        ("max_line_mb = 0.01", [job(1), job(2, JOBNAME="x" * 20_000)], "line 5: the line is longer than 0.01 MB"),
        ("max_file_gb = 1e-6", [job(n) for n in range(100)], "limits.max_file_gb"),
        ("max_task_rows = 100", [job(1, 0, 80_000)], "269 task rows, over the 100 of limits.max_task_rows; choose a"),
    ],
)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_limit_refuses_and_can_be_raised(tmp_path, limit, jobs, words, compress):
    (tmp_path / "in").write_bytes(compress((HEADER + lines(jobs)).encode()))
    (tmp_path / "vov.toml").write_text(f"[limits]\n{limit}")
    arguments = ("convert", tmp_path / "in", "--out", tmp_path / "out")
    assert words in vov(*arguments, "--config", tmp_path / "vov.toml", status=1).stderr
    vov(*arguments)


NOISE = st.one_of(
    st.binary(max_size=4), st.sampled_from([b'"', b",", b"\n", b"\r", b"\0", b"#", b'","', b"\xff", b" "])
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), NOISE), min_size=1, max_size=4)


def damaged(data, edits):
    for place, cut, noise in edits:
        at = int(place * len(data))
        data = data[:at] + noise + data[at + cut :]
    return data


@given(EDITS, st.sampled_from([70, 2**20]))
def test_damage_to_the_lines_spares_whole_ones_and_accounts_for_the_rest(tmp_path, edits, block):
    body = damaged(lines(GOOD).encode(), edits)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK_BYTES", block)
        jobs, rejects, _ = parse(tmp_path, HEADER.encode() + body)
    whole = {job["line"] for job in jobs}
    covered = {reject["line"] for reject in rejects} | whole
    covered |= {j["line"] + n for j in jobs for n in range(1 + sum(str(v).count("\n") for v in j.values()))}
    intact = set(lines(GOOD).encode().splitlines())
    for number, line in enumerate(body.split(b"\n"), 4):
        assert line not in intact or number in whole
        assert number in covered or not line.strip(b' \t\r\x0c\x1a,;|"') or line.lstrip(b' \t\r"').startswith(b"#")


@given(EDITS, st.sampled_from(list(COMPRESSORS.values())))
def test_damage_to_any_bytes_gives_a_clear_error_or_a_whole_account(tmp_path, edits, compress):
    try:
        jobs, rejects, read = parse(tmp_path, damaged(compress(WHOLE), edits))
    except DataError as error:
        message = str(error)
    else:
        message = str(tmp_path / "file") if len(jobs) + len(rejects) == read.data_lines else "lines were lost"
    assert message.startswith(str(tmp_path / "file"))
