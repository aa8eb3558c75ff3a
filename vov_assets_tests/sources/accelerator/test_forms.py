"""Ordinary variations of a file read the same as the clean one."""

import bz2
import csv
import gzip
import lzma

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from vov_assets.sources.accelerator import content
from vov_assets.store.tables.jobs import FIELDS
from vov_assets_tests.helpers import HEADER, job, lines, parse

JOBS = [job(n, JOBNAME=name, CPUTIME=12.5, MAXRAM=12) for n, name in enumerate(["a,b", "café", "NA", "007", 'q"x'], 1)]
NAMES, BODY = ",".join(FIELDS), lines(JOBS)
CLEAN = HEADER + BODY
REVERSED = list(reversed(FIELDS))

COMPRESSORS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip in two members": lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
FORMS = {
    "fields in another order": f"# FIELDS: {','.join(REVERSED)}\n" + lines(JOBS, REVERSED),
    "lower case": HEADER.lower() + BODY,
    "another version": HEADER.replace("V 1", "V 7") + BODY,
    "plain header row": f"{NAMES}\n{BODY}",
    "quoted header row": '"' + '","'.join(FIELDS) + '"\n' + lines(JOBS, quoting=csv.QUOTE_ALL),
    "title lines": f"Jobs of March\nexported by IT, 2026\n\n{NAMES}\n{BODY}",
    "header repeated": HEADER + lines(JOBS[:2]) + HEADER + lines(JOBS[2:]),
    "plain header repeated": f"{NAMES}\n{lines(JOBS[:2])}{NAMES}\n{lines(JOBS[2:])}",
    "header changed": HEADER + lines(JOBS[:2]) + f"# FIELDS: {','.join(REVERSED)}\n" + lines(JOBS[2:], REVERSED),
    "header wrapped": CLEAN.replace("JOBNAME,", "JOBNAME,\n# ").replace("DPHOSTS,", "DPHOSTS,\\\n#  "),
    "header wrapped without #": CLEAN.replace("JOBNAME,", "JOBNAME,\n"),
    "no header": BODY,
    "comments": HEADER + lines(JOBS[:2]) + '# restarted, "again\n' + lines(JOBS[2:]),
    "no last line end": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": HEADER.replace(",", "\t") + lines(JOBS, delimiter="\t"),
    "semicolons, decimal commas": HEADER.replace(",", ";") + lines(JOBS, delimiter=";").replace("12.5", "12,5"),
    "padded header": CLEAN.replace("V 1", "V 1" + "," * 26).replace("T 1773532800", "T 1773532800" + "," * 26),
    "empty rows": HEADER + "\n" + "," * 26 + "\n" + BODY + "  \n\n",
    "spaces": HEADER.replace(",", ", ") + lines(JOBS, delimiter="|").replace("|", " | ").replace("a,b", '"a,b"'),
    "floats": HEADER + lines([j | {k: f"{j[k]}.0" for k in ("ID", "MAXRAM", "EXIT", "ENDTIME")} for j in JOBS]),
    "zero-padded ids": HEADER + lines([j | {"ID": f"{j['ID']:09d}"} for j in JOBS]),
    "stray quote": CLEAN.replace('"q""x"', 'q"x'),
    "NULs before good lines": HEADER + lines(JOBS[:2]) + "\0" * 4096 + lines(JOBS[2:]),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    **{name: compress(CLEAN.encode()) for name, compress in COMPRESSORS.items()},
}


def values(jobs):
    return [job | {"line": None} for job in jobs]


@pytest.mark.parametrize("block", [64, 2**20])
@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_file(tmp_path, monkeypatch, form, block):
    expected = parse(tmp_path, CLEAN)[0]
    monkeypatch.setattr(content, "BLOCK_BYTES", block if form != "CR" else 2**20)
    jobs, rejects, _ = parse(tmp_path, FORMS[form])
    assert [job["job_name"] for job in jobs] == ["a,b", "café", "NA", "007", 'q"x']
    assert (values(jobs), rejects) == (values(expected), [])


def test_a_spreadsheet_may_move_the_label_with_the_first_column(tmp_path):
    (found,), _, _ = parse(tmp_path, "# V 1\nUSER,ENDTIME,# FIELDS: ID\nann,1773532900,7\n")
    assert (found["user_name"], found["job_id"]) == ("ann", 7)


def test_a_header_without_starttime_warns(tmp_path):
    (warning,) = parse(tmp_path, "ID,START_TIME,ENDTIME\n1,1773532800,1773532900\n")[2].warnings
    assert warning == "file, line 1: the header lacks STARTTIME, so its jobs count as never started"


@pytest.mark.parametrize(
    ("start", "name"), [('"# FIELDS: ID,ENDTIME",', "# FIELDS: ID,ENDTIME"), (',"two\nlines"', None), (',"\n1"', None)]
)
def test_a_job_that_looks_like_a_header_or_an_empty_row_is_a_job(tmp_path, start, name):
    (found,), _, _ = parse(tmp_path, f"JOBNAME,DIR,ID,ENDTIME\n{start},7,1773532900\n")
    assert (found["job_id"], found["job_name"]) == (7, name)


def test_a_missing_header_warns(tmp_path):
    assert "no header" in parse(tmp_path, BODY)[2].warnings[0]


def test_unknown_fields_are_kept_and_missing_ones_are_null(tmp_path):
    jobs, _, _ = parse(tmp_path, "# FIELDS: ID,Site,ENDTIME,COST\n1,lux,1773532900,\n2,,1773532901,\n")
    assert [job["extra"] for job in jobs] == [[("Site", "lux")], None]
    assert {name for name, value in jobs[1].items() if value is not None} == {
        *("job_id", "end_time", "file", "line", "cores", "gpus")
    }


@pytest.mark.parametrize("text", ["a b", '"a,b"', '"a, b"'])
def test_lists_split_at_spaces_or_commas(tmp_path, text):
    (found,), _, _ = parse(tmp_path, f"ID,ENDTIME,LICENSES,DPHOSTS\n1,1773532900,{text},{text}\n")
    assert found["licenses"] == found["dp_hosts"] == ["a", "b"]


def test_windows_1252_lines_among_utf8_ones(tmp_path):
    first, second = (lines([job(n, JOBNAME="5 € für")]) for n in (1, 2))
    jobs, _, _ = parse(tmp_path, (HEADER + first).encode() + second.encode("cp1252"))
    assert [job["job_name"] for job in jobs] == ["5 € für"] * 2


@pytest.mark.parametrize("hole", [b"\0" * 512, b"#" + b"\0" * 512])
def test_nul_bytes_at_the_beginning_are_no_sign_of_a_wide_encoding(tmp_path, hole):
    jobs, _, _ = parse(tmp_path, hole + (HEADER + lines([job(1, JOBNAME="für")])).encode())
    assert [job["job_name"] for job in jobs] == ["für"]


TEXTS = st.one_of(
    st.text('ab1,;\t|"# \né日', max_size=12).map(str.strip),
    st.sampled_from(["NA", "null", "None", "1e5", "# FIELDS: ID,ENDTIME", "x\n# V 1\ny", "a\n\nb", "ENDTIME"]),
)


@given(
    texts=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=8),
    fields=st.permutations(list(FIELDS)),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    label=st.sampled_from(["# V 1\n# FIELDS: ", ""]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    compress=st.sampled_from(list(COMPRESSORS.values())),
    block=st.sampled_from([50, 300, 2**20]),
)
def test_any_jobs_in_any_accepted_form_read_back_the_same(
    tmp_path, texts, fields, delimiter, quoting, line_end, label, encoding, compress, block
):
    # What follows a line break before the ID can be a whole job by itself, and is then rightly taken for one.
    id_leads = fields.index("ID") < min(fields.index("JOBNAME"), fields.index("DIR"))
    assume(id_leads or "\n" not in "".join(map("".join, texts)))
    written = [job(n, JOBNAME=name, DIR=directory, CPUTIME=n / 4) for n, (name, directory) in enumerate(texts)]
    body = lines(written, fields, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK_BYTES", block)
        jobs, rejects, _ = parse(
            tmp_path, compress(f"{label}{delimiter.join(fields)}{line_end}{body}".encode(encoding))
        )
    assert rejects == []
    assert [(j["job_id"], j["job_name"], j["directory"], j["cpu_seconds"]) for j in jobs] == [
        (n, name or None, directory or None, n / 4) for n, (name, directory) in enumerate(texts)
    ]
