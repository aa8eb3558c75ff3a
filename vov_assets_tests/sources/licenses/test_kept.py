"""The lines are kept for good, so nothing that befalls the logs or the tables falsifies the history."""

import os
import shutil
from datetime import UTC, datetime
from itertools import pairwise, product
from unittest.mock import patch
from zoneinfo import ZoneInfo

import duckdb
import pytest

from vov_assets.sources.licenses import derivation, segments
from vov_assets.sources.licenses.checks import verify_store
from vov_assets.sources.licenses.kept import KeptLines
from vov_assets.store.locations import open_folder
from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import rewrite, snapshot
from vov_assets_tests.sources.licenses.log_site import LogSite
from vov_assets_tests.sources.licenses.logs import MIDNIGHT, line, request, stamp, stamps, start_up, text, use

HOUR, DAY = 3600, 86_400


def busy(first, end):
    """A TIMESTAMP every six hours, and a checkout of half an hour at a quarter to each hour."""
    uses = (x for time in range(-900, end, HOUR) for x in use(time, time + 1800, f"u{time // HOUR % 5}@desk"))
    return text(*(pair for pair in (*stamps(0, end + DAY), *uses) if first <= pair[0] < end))


def errors(logs):
    return [
        problem for result in verify_store(open_folder(logs.store)) if result.is_error for problem in result.problems
    ]


def test_each_line_is_kept_as_it_was_written_and_files_are_only_added(logs):
    first, rest = text(stamp(0), *use(10, 20)) + "  no time, but \t kept \r\n", text(stamp(30))
    logs.update({"a.log": first})
    before = snapshot(logs.store / "licenses/lines")
    logs.update({"a.log": None, "a.log.1.gz": first + rest})
    assert snapshot(logs.store / "licenses/lines").items() > before.items()
    kept = duckdb.sql(
        f"select text, file, file_id from '{logs.store}/licenses/lines/*.parquet' order by line"
    ).fetchall()
    assert "".join(f"{text}\n" for text, _, _ in kept) == first + rest
    assert [file.rpartition("/")[2] for _, file, _ in kept] == ["a.log"] * 4 + ["a.log.1.gz"]
    assert len({file_id for _, _, file_id in kept}) == 1


@pytest.mark.parametrize("table", ["checkouts", "denials", "coverage"])
@pytest.mark.parametrize("fate", ["deleted", "cut", "older", "a page is damaged"])
def test_a_table_is_derived_again_after_its_logs_are_gone(logs, table, fate):
    path, refused = logs.store / f"licenses/{table}.parquet", text(request(DAY - 9, "DENIED"))
    logs.update({"a.log.1": busy(0, DAY) + refused})
    older = path.read_bytes()
    logs.update({"a.log.1": None, "a.log": busy(DAY, 2 * DAY)})
    right, content = logs.tables(), path.read_bytes()
    damaged = {"cut": content[:-9], "older": older, "a page is damaged": content[:4] + bytes(40) + content[44:]}
    path.write_bytes(damaged[fate]) if fate in damaged else path.unlink()
    assert "derives the tables again" in errors(logs)[0]
    logs.update({"a.log": ""})
    assert (logs.tables(), errors(logs)) == (right, [])


def test_check_finds_a_column_of_another_type(logs):
    logs.update({"a.log": busy(0, DAY)})
    rewrite(logs.store / "licenses/checkouts.parquet", lambda x: x.set_column(4, "tokens", x["tokens"].cast("int64")))
    assert "column tokens is nullable int64, not required int32" in errors(logs)[0]


def test_rotation_between_equal_lines_of_one_second(logs):
    month, out, back = text(*stamps(-30 * DAY, 0)), text(request(9, "OUT")), text(request(9 + 2 * HOUR, "IN"))
    logs.update({"a.log": month + out})
    logs.update({"a.log.1": month + out, "a.log": out + back + back + text(stamp(6 * HOUR))})
    assert (logs.token_hours(), logs.problems) == (4, [])


@pytest.mark.parametrize("lacks", range(1, 52, 5))
def test_a_copy_that_stops_in_a_line_and_is_completed(logs, lacks):
    begins = text(*stamps(-30 * DAY, 0), request(9, "OUT", tokens=4))
    logs.update({"a.log": begins[:-lacks]})
    assert (logs.token_hours(), logs.problems) == (0, [])
    logs.update({"a.log": begins + text(request(909, "IN", tokens=4), *stamps(HOUR, 2 * DAY))})
    assert logs.checkouts() == [(9, 909, 4)]


def test_a_clock_that_is_set_back_begins_neither_a_new_day_nor_a_new_server(logs):
    log = text(stamp(0), request(HOUR, "OUT", "a@x"), request(2 * HOUR, "OUT", "b@x"))
    log += text(request(2 * HOUR - 590, "IN", "b@x"), request(3 * HOUR, "IN", "a@x"))
    for more in ("", text(stamp(6 * HOUR - 600))):
        assert logs.update({"a.log": log + more})["servers"] == 1
        assert logs.checkouts() == [(HOUR, 3 * HOUR, 1), (2 * HOUR, 2 * HOUR, 1)]


@pytest.mark.parametrize("phase", [0, 1, HOUR, 6 * HOUR - 1])
def test_a_lost_file_of_six_hours_is_a_gap(logs, phase):
    edges = [0, *range(phase + 6 * HOUR, 30 * DAY, 6 * HOUR)]
    files = {f"a.log.{200 - n}": busy(first, end) for n, (first, end) in enumerate(pairwise(edges))}
    (whole := LogSite(logs.logs / "../whole")).update({"a.log": "".join(files.values())})
    del files["a.log.140"]
    assert logs.update(files)["gaps"] == 1
    assert whole.token_hours() - 4 < logs.token_hours() < whole.token_hours()
    assert ["no log covers" in problem for problem in logs.problems] == [True]


def test_a_zone_that_is_changed_and_changed_back_over_the_end_of_summer_time(logs):
    zone, at = ZoneInfo("Europe/Berlin"), int(datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()) - MIDNIGHT
    uses = (x for time in range(at - 7200, at + 7200, 700) for x in use(time, time + 1500, zone=zone))
    logs.update({"a.log": text(*stamps(at - DAY, at + DAY, zone), *uses)}, zone.key)
    right = logs.tables()
    logs.update({"a.log": None}, "UTC")
    assert logs.tables() != right
    logs.update(timezone=zone.key)
    assert (logs.tables(), logs.token_hours() * HOUR) == (right, pytest.approx(21 * 1500))


@pytest.mark.parametrize(("lost", "unknown"), [("OUT", "start unknown"), ("IN", "end unknown")])
def test_a_lost_line_invents_no_use_even_if_its_client_comes_back(logs, lost, unknown):
    uses = [x for time in range(HOUR, 30 * DAY, 2 * HOUR) for x in use(time, time + HOUR)]
    uses.remove(next(pair for pair in uses if pair[0] > 5 * DAY and f" {lost}:" in pair[1]))
    counts = logs.update({"a.log": text(*stamps(0, 30 * DAY), *uses)})
    assert (logs.token_hours(), counts[unknown], counts["start unknown"] + counts["end unknown"]) == (359, 1, 1)
    (problem,) = logs.problems
    assert "1 line with OUT or IN and no partner, such as sim of mira@desk1 on 2026-03-20" in problem


def test_what_is_really_still_out_is_believed(logs):
    hung, desktop = request(27 * DAY + 9, "OUT", "hung@x"), request(9, "OUT", "a@x", feature="lint")
    long_ones_are_usual = use(HOUR, 16 * DAY, "b@x", feature="lint")
    # Three slots of one host, each of which starts the user's next job five seconds after the last.
    never_idle = (x for at in range(-9, 31 * DAY, HOUR) for x in use(at + 20, at + 3 * HOUR + 15, "c@farm", 1, "drc"))
    lines = [*stamps(0, 30 * DAY), hung, desktop, *long_ones_are_usual, *never_idle]
    counts = logs.update({"a.log": text(*(pair for pair in lines if pair[0] <= 30 * DAY))})
    assert (counts["out when a log ends"], counts["end unknown"], logs.problems) == (5, 0, [])


def test_a_restart_after_a_missed_timestamp_is_a_gap_in_one_file_as_in_two(logs):
    before, after = text(stamp(0), request(HOUR, "OUT")), text(*start_up(9 * HOUR), line(10 * HOUR, "Idle"))
    (two := LogSite(logs.logs / "../two")).update({"a.log.1": before, "a.log": after})
    logs.update({"a.log": before + after})
    assert logs.covered() == two.covered() == [(0, HOUR), (9 * HOUR - 1, 10 * HOUR)]


@pytest.mark.parametrize("position", [0, 1, -1])
def test_lost_lines_are_missed_and_stop_the_tables_until_their_log_is_back(logs, position):
    for days in (1, 2, 3):
        logs.update({"a.log": busy(0, days * DAY)})
    right = logs.tables()
    logs.segments()[position].unlink()
    assert "lacks lines that were kept" in errors(logs)[0]
    with pytest.raises(DataError, match="lacks lines"):
        logs.update({"a.log": busy(3 * DAY, 4 * DAY)})
    assert logs.tables() == right
    logs.update({"a.log.1.gz": busy(0, 3 * DAY), "a.log": None})
    assert (logs.covered(), errors(logs)) == ([(0, 4 * DAY - 900)], [])


@pytest.mark.parametrize("is_restored", [True, False])
def test_the_loss_of_the_whole_folder_is_noticed_even_if_an_older_one_is_restored(logs, tmp_path, is_restored):
    logs.update({"a.log": busy(0, DAY)})
    shutil.copytree(logs.store / "licenses", tmp_path / "backup")
    logs.update({"a.log": busy(DAY, 2 * DAY)})
    shutil.rmtree(logs.store / "licenses")
    if is_restored:
        shutil.copytree(tmp_path / "backup", logs.store / "licenses")
    assert "lacks lines that were kept" in errors(logs)[0]
    with pytest.raises(DataError, match="lacks lines"):
        logs.update({"a.log": busy(2 * DAY, 3 * DAY)})
    logs.update({"a.log.1": busy(DAY, 2 * DAY), "a.log.2": busy(0, DAY), "a.log": ""})
    assert (logs.covered(), errors(logs)) == ([(0, 3 * DAY - 900)], [])


@pytest.mark.parametrize("names", ["by date", "by number", "reused"])
def test_an_hourly_file_that_comes_late_takes_its_own_day(logs, names):
    """Only reused names need the files' own times, which are those of rotation, some minutes after the last line."""
    for hours in ([hour for hour in range(96) if hour != 26], [26]):
        for hour in hours:
            name = {"by date": f"a.log-202603{15 + hour // 24}{hour % 24:02}", "by number": f"a.log.{96 - hour}"}
            (path := logs.logs / name.get(names, "a.log.1")).write_text(busy(hour * HOUR, (hour + 1) * HOUR))
            os.utime(path, (0, MIDNIGHT + ((hour + 1) * HOUR if names == "reused" else 50 * DAY + 7)))
            if names == "reused":
                logs.update()
        logs.update()
    assert (logs.checkouts()[26:28], logs.problems) == ([(h * HOUR - 900, h * HOUR + 900, 1) for h in (26, 27)], [])


def test_two_servers_whose_logs_are_named_by_their_addresses(logs):
    for hour, server in product(range(14), (1, 2)):
        log = busy(hour * HOUR, (hour + 1) * HOUR).replace("@desk", f"@desk{server}")
        (logs.logs / f"10.0.0.{server}.log.{14 - hour}").write_text(log)
    assert (logs.update()["servers"], logs.token_hours()) == (2, 2 * (13 * 0.5 + 0.25))


def test_without_the_tables_what_is_left_of_the_lines_is_read(logs):
    for days in (1, 2, 3):
        logs.update({"a.log": busy(0, days * DAY)})
    for path in (logs.segments()[1], logs.store / "_state/licenses.json", *(logs.store / "licenses").glob("*.parquet")):
        path.unlink()
    logs.update({"a.log": ""})
    assert (logs.covered(), errors(logs)) == ([(0, DAY - 900), (2 * DAY, 3 * DAY - 900)], [])


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"cut"), lambda path: rewrite(path, lambda x: x[1:])])
def test_check_finds_damaged_lines(logs, damage):
    logs.update({"a.log": busy(0, DAY)})
    damage(logs.segments()[0])
    assert logs.segments()[0].name in errors(logs)[0]


def test_two_writers_that_cannot_see_each_other_lose_nothing(logs, tmp_path):
    logs.update({"a.log": busy(0, DAY)})
    shutil.copytree(logs.store, (other := LogSite(tmp_path / "other")).store)
    logs.update({"a.log": busy(0, 2 * DAY + HOUR), "b.log": text(stamp(0), *use(10, 20, daemon="other"))})
    other.update({"a.log": busy(0, 2 * DAY)})
    shutil.copytree(other.store, logs.store, dirs_exist_ok=True)  # The one that saw less finishes last.
    (whole := LogSite(tmp_path / "whole")).update({path.name: path.read_bytes() for path in logs.logs.iterdir()})
    logs.update({"a.log": None, "b.log": None})
    assert logs.tables() == whole.tables()


@pytest.mark.parametrize("is_rotated", [True, False])
def test_an_update_reads_only_the_lines_of_the_last_hours_again(logs, is_rotated):
    def write(day):
        for server in ("east", "west"):
            log = busy(day * DAY * is_rotated, (day + 1) * DAY).replace("@desk", f"@{server}")
            (logs.logs / f"{server}.log{f'.{99 - day}' * is_rotated}").write_text(log)

    with patch.object(segments, "SEGMENT_BYTES", 1000):
        for day in range(20):
            write(day)
        logs.update()
        write(20)
        with (
            patch.object(KeptLines, "read", autospec=True, side_effect=KeptLines.read) as read,
            patch.object(derivation, "read_events", side_effect=derivation.read_events) as read_events,
        ):
            counts = logs.update()
    assert (counts["checkouts"], counts["servers"]) == (2 * 21 * 24, 2)
    assert sum(len(call.args[0]) for call in read_events.call_args_list) < 2 * 2 * len(busy(0, DAY).splitlines())
    assert len({call.args[1] for call in read.call_args_list}) < len(logs.segments()) / 8
