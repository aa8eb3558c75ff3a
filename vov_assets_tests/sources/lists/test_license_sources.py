"""Contracts, several files, and what FlexNet's servers make of their lines."""

import json
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.config.loading import load_settings
from vov_assets.pipeline.daily.inputs import lists_stamp
from vov_assets.sources.lists.expiry import expiring_tokens
from vov_assets.sources.lists.farm import License
from vov_assets.sources.lists.licenses.listed import Listed, day_by_day
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.sources.lists.sheet import ListError, Sheet
from vov_assets.utils.days import DayRange
from vov_assets_tests.helpers import job, vov
from vov_assets_tests.sites import HOUR, describe

JANUARY, MARCH, AUGUST = date(2026, 1, 15), date(2026, 3, 15), date(2026, 8, 15)
EAST, WEST = "SERVER east.lab 00aa 27000\nVENDOR acmed\n", "SERVER west 00bb\nVENDOR acmed\n"
TRIAD = "SERVER a 01\nSERVER b 02\nSERVER c 03\n"
RUN = "lmutil - Copyright (c) 1989-2023 Flexera.\nFlexible License Manager status on Sun 3/15/2026 09:00\n"
TABLE = "Feature Version #licenses Vendor Expires\n_______ _______ _________ ______ _______\n"


def grant(tokens, rest="", name="sim", keyword="INCREMENT", version="1.0", until="permanent", vendor="acmed"):
    return f"{keyword} {name} {vendor} {version} {until} {tokens} {rest}\n"


def feature(tokens, rest="", **fields):
    return grant(tokens, rest, keyword="FEATURE", **fields)


def cadence(tokens, kind, start, until="31-dec-2026"):
    return feature(tokens, f"VENDOR_STRING=J:{kind} vendor_info={start}", vendor="cdslmd", until=until)


def status(host, tokens=None, daemon="UP v11.19.0", name="sim"):
    text = f"License server status: 27000@{host}\n{host}: license server UP (MASTER) v11.19.0\n"
    text += f"Vendor daemon status (on {host}):\n  acmed: {daemon}\n"
    users = f"Users of {name}:  (Total of {tokens} licenses issued;  Total of 0 licenses in use)\n"
    return text + (f"Feature usage info:\n{users}" if tokens else "")


@pytest.fixture
def settings(tmp_path):
    def settings(*texts, setting="lic/*", **named):
        (tmp_path / "lic").mkdir(exist_ok=True)
        for name, text in ({f"f{n}": text for n, text in enumerate(texts)} | named).items():
            (tmp_path / "lic" / name).write_bytes(text.encode())
        (tmp_path / "farm.toml").write_text(f"license_list = {json.dumps(setting)}")
        return load_settings(tmp_path / "farm.toml")

    return settings


@pytest.fixture
def read(settings):
    return lambda *texts, **named: load_inventory(settings(*texts, **named))


def tokens(inventory, *days):
    return [inventory.on(day).token_limits.get("sim") for day in days or [MARCH]]


def notes(inventory):
    return " ".join(inventory.notes)


CONTRACTS = """name,tokens,yearly_fee,from,until,PO
sim,40,"8,760",2025-04-01,2026-03-31,A
sim,20,$17520/year,2026-02-01,2026-06-30,B
sim,30,17520,2026-07-01,2026-09-30,b
"""


def test_contracts_add_up_each_at_its_price(read):
    inventory = read(CONTRACTS)
    assert tokens(inventory, JANUARY, MARCH, AUGUST) == [40, 60, 30]
    assert [inventory.on(day).hourly_cost for day in (JANUARY, MARCH, AUGUST)] == [40, 80, 60]
    assert list(map(str, expiring_tokens(inventory, MARCH))) == [
        "40 tokens of sim expire after 2026-03-31, which leaves 20."
    ]
    assert not inventory.notes


def test_a_licence_keeps_its_first_spelling(read):
    inventory = read("name,tokens,until,pool\nsim,4,,all\nSIM,2,2026-06-30,ALL\nAll,9")
    assert {(entry.name, entry.pool) for entry in inventory.licenses} == {("sim", "All"), ("All", None)}


def test_rows_of_one_contract_do_not_add_up(read):
    with pytest.raises(ListError, match=r"line 5: .* differently on line 2: .*own `contract`"):
        read(CONTRACTS + "sim,5,8760,2026-01-01,,A")


@pytest.mark.parametrize("until", ["", "2026-02-01"])
def test_a_contract_that_may_be_a_renewal_is_named(read, until):
    inventory = read(f"name,tokens,from,until,order\nsim,4,2025-02-01,{until},A\nsim,4,2026-02-01,,B")
    assert "line 3: these tokens of sim add to the same number on line 2" in notes(inventory)


def test_a_price_is_unknown_while_a_contract_has_none(read):
    inventory = read(CONTRACTS + "sim,5,,2026-03-01,2026-03-20,trial\nsim,30,0,2026-08-01,,gift")
    assert [inventory.on(day).licenses["sim"].token_hour for day in (JANUARY, MARCH, AUGUST)] == [1, None, 1]
    assert "sim (line 5 of f0)" in notes(inventory)


def test_the_price_for_an_hour_wins_over_a_fee(read):
    inventory = read("name,tokens,token_hour,yearly_fee\nsim,10,0.4,35040\nlint,1,0.4,3500\ndrc,1,1,ask")
    assert [entry.token_hour for entry in inventory.licenses] == [0.4, 0.4, 1]
    assert notes(inventory).endswith("token_hour counts: lines 2.")


@pytest.mark.parametrize(
    ("files", "expected", "note"),
    [
        ([EAST + feature(4), WEST + feature(4)], 8, None),
        ([EAST + feature(4) + WEST + feature(6, "SUPERSEDE ISSUED=1-jan-2026")], 10, None),
        ([EAST + grant(4) + EAST + grant(6, "SUPERSEDE ISSUED=1-jan-2026")], 6, "superseded"),
        ([TRIAD + feature(4) + feature(9, version="2.0")], 4, "only one counts"),
        ([TRIAD + grant(4)] * 3, 4, "count once"),
        ([EAST + grant(4), grant(4)], 4, "count once"),
        (["SERVER this_host ANY\n" + grant(4), "SERVER east ANY\n" + grant(4)], 4, "count once"),
        ([EAST + grant(4), EAST + grant(4) + grant(6, "SUPERSEDE ISSUED=1-jan-2026")], 6, "count once"),
        ([EAST + feature(4), EAST + feature(6)], 10, "sim (4 in f0 + 6 in f1)"),
        ([RUN + status("EAST", 4), EAST + grant(4)], 4, "count once: sim"),
        ([RUN + status("west", 4), EAST + grant(4)], 8, "add up"),
        ([RUN + TABLE + "sim 1.0 4 acmed permanent", EAST + grant(4), WEST + grant(5)], 9, "count once: sim"),
        ([RUN + status("east", 4) + status("west", 5), EAST + grant(4)], 9, "count once: sim"),
        ([RUN + status("east", 4) + RUN + status("east", 4)], 4, "count once: sim"),
        ([(RUN + TABLE + "sim 1.0 4 acmed permanent\n" * 2) * 2], 8, "count once: sim"),
        ([RUN + TABLE + f"sim 1.0 {n} acmed permanent" for n in (4, 5)], 9, "add up"),
        ([EAST + grant(4), grant("uncounted", "HOSTID=aabb")], 4, None),
        (["name,tokens\nsim,4", grant(0, "HOSTID=aabb")], 4, None),
        ([EAST + grant(4), RUN + status("west") + "Users of sim: (Uncounted, node-locked)"], 4, None),
        ([EAST + grant(4), grant(0, "HOSTID=ANY")], None, None),
        ([RUN + status("lic.us.lab", 4) + status("lic.eu.lab", 4)], 8, None),
        ([RUN + status("lic.us.lab", 4) + status("lic.us", 4)], 4, "count once"),
        (["SERVER lic 01\n" + grant(4), RUN + status("lic.us", 4) + status("lic.eu", 4)], 8, "count once"),
        (["SERVER lic 01\n" + grant(4), RUN + status("lic.us", 5) + status("lic.eu", 4)], 9, "count once"),
        (["name,tokens\nsim,4", "Feature;Seats\r\nsim;4"], 4, "same rows as"),
        (["name,tokens,from\nsim,4,2026-01-01", "name,tokens,from\nSIM,5,2026-02-01"], 9, "add up"),
        (["name,tokens,PO\nsim,4,A", "name,tokens,PO\nsim,4,B"], 8, None),
        (["name,tokens,PO\nsim,4,A", "name,tokens,PO\nsim,4,A\nlint,1,A"], 4, "count once"),
    ],
)
def test_tokens_add_up_over_files_and_servers_but_count_once(read, files, expected, note):
    inventory = read(*files)
    assert tokens(inventory) == [expected]
    assert note in notes(inventory) if note else not inventory.notes


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([EAST + grant(1, name="lint") + grant(n) for n in (4, 6)], "differ for sim: name only the current one"),
        ([EAST + grant(4), RUN + status("east", 6)], "f1, line 8: sim has 6 tokens here, but 4 .* line 3 of .*f0"),
        ([RUN + status("east", 4) + RUN + status("east", 6)], "keep only the current one"),
        (["name,yearly_fee\nsim,8760"], "line 2: sim needs its tokens"),
        (["name,yearly_fee\nsim,8760", "name,aliases\nsim,s"], "no file gives any tokens"),
        ([grant(4), "name,token_hour,from\nsim,1\nsim,2,2026-07-01"], "f1, line 3: .* differently on line 2"),
        ([grant(4), "name,pool\nsim,nowhere"], "f1, line 2: the pool nowhere"),
        ([grant(4) + grant(4, name="lint"), "name,aliases\nsim,lint"], "f1, line 2: lint is an alias of sim"),
        (
            ["HOST east 00aa 5053\nISV acme\nLICENSE acme sim 1.0 permanent 4 sig=1"],
            "RLM.*table.*Monitor.*license_logs",
        ),
        (["license acme sim 1.0 31-dec-2026 uncounted hostid=any"], "RLM"),
        (["\tacme license pool status on east (port 5053)\n\n\tsim v1.0\n\t\tcount: 4, inuse: 0"], "RLM"),
    ],
)
def test_files_that_cannot_be_used_say_why(read, files, cause):
    with pytest.raises(ListError, match=cause):
        read(*files)


@pytest.mark.parametrize("setting", ["lic", "lic/site*", ["lic/site.lic", "lic/../lic/*"]])
def test_a_pattern_takes_each_file_once_and_no_backup(read, setting):
    inventory = read(setting=setting, **{"site.lic": EAST + grant(4), "site.lic.bak": EAST + grant(3)})
    assert tokens(inventory) == [4]
    assert "site.lic.bak" in notes(inventory)


def test_a_name_that_adds_to_another_is_its_backup(read):
    backups = {f"a.lic{end}": EAST + grant(n) for n, end in enumerate((".20250401", ".prev", "_save", " (1)"), 5)}
    current = {"a.lic": EAST + grant(4), "a": WEST + grant(1), "a.lic.csv": "name,token_hour\nsim,2"}
    inventory = read(**backups, **current)
    assert (tokens(inventory), inventory.on(MARCH).hourly_cost) == ([5], 10)
    assert all(name in notes(inventory) for name in backups)
    assert not inventory.doubts
    assert "as backups" in read(**current, **{"a.lic.new": EAST + grant(9)}).doubts[0]


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("acmed.opt", "# Nothing yet", "options file"),
        ("rules", "GROUP cad mira\nRESERVE 2 sim GROUP cad", "options file"),
        ("acmed", "\x7fELF\2\1\1\0", "program"),
        ("debug", ' 9:00:01 (acmed) OUT: "sim" mira@wren', "log"),
        ("README", "Ask Mira before you edit these.", "document"),
    ],
)
def test_a_file_that_is_no_list_is_passed_over_unless_it_is_named(read, name, text, kind):
    inventory = read(**{name: text, "lmstat.log": RUN + status("east", 4)})
    assert tokens(inventory) == [4]
    assert kind in notes(inventory)
    with pytest.raises(ListError, match=f"{name} is a.* {kind}"):
        read(setting=["lic/lmstat.log", f"lic/{name}"])


@pytest.mark.parametrize(("name", "cause"), [("lic/*.dat", r"no file matches .*\*\.dat"), ("gone", "cannot read")])
def test_a_name_that_finds_no_file_is_an_error(read, name, cause):
    with pytest.raises(ListError, match=cause):
        read(grant(4), setting=["lic/f0", name])


def test_a_file_that_appears_under_a_pattern_changes_the_stamp(settings):
    before = lists_stamp(loaded := settings(EAST + grant(4)))
    settings(EAST + grant(4), WEST + grant(5))
    assert lists_stamp(loaded) != before


def test_a_table_adds_prices_aliases_and_pools_to_a_licence_file(read):
    inventory = read(
        "Feature,Yearly fee,from,until,aliases,pool,weight\n"
        "SIM,8760,,2026-06-30\nsim,17520,2026-07-01\nsim,,,,sim_any\n"
        "checker,,,,lint,sim,2\nWAN:drc,876\nsmi,1\nviewer,,,,,sim",
        grant(4, until="31-dec-2026") + grant(3, name="lint") + grant(1, name="drc"),
    )
    assert [inventory.on(day).licenses["sim"].token_hour for day in (MARCH, AUGUST)] == [1, 2]
    assert [(x.name, x.tokens, x.pool, x.weight) for x in inventory.on(MARCH).licenses.values()] == [
        ("sim", 4, None, 1),
        ("lint", 3, "sim", 2),
        ("drc", 1, None, 1),
        ("viewer", 0, "sim", 1),
    ]
    assert list(map(inventory.listed_license, ["sim_any", "checker", "WAN:drc"])) == ["sim", "lint", "drc"]
    assert inventory.on(MARCH).licenses["drc"].token_hour == 0.1
    assert not expiring_tokens(inventory, date(2026, 6, 1))
    assert notes(inventory).endswith("no other file has their feature: smi (line 7).")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([feature(50, version="2.0"), feature(10)], [10, 10, 10]),
        ([feature(50, version="1.9"), feature(10, version="1.10")], [10, 10, 10]),
        ([feature(10), feature(50, "sort=99", version="2.0", until="30-jun-2026")], [50, 50, 10]),
        ([feature(50, "sort=7", version="2.0"), feature(10, "sort=7")], [50, 50, 50]),
        ([feature(10, "ISSUED=1-jan-2025"), feature(50, "START=1-feb-2026"), grant(1)], [11, 51, 51]),
        ([feature(10), feature(50, vendor="otherd")], [60, 60, 60]),
        ([cadence(20, "PERM", "1-feb-2026"), cadence(5, "DEMO", "1-mar-2026", "10-apr-2026")], [20, 25, 20]),
        ([cadence(20, "PERM", "1-jan-2026"), *(cadence(n, "PERM", "1-jul-2026") for n in (7, 8))], [20, 20, 15]),
        ([cadence(2, "DEMO", "1-feb-2026"), cadence(3, "DEMO", "1-feb-2026")], [5, 5, 5]),
    ],
)
def test_which_feature_lines_count(read, lines, expected):
    assert tokens(read("".join(lines)), JANUARY, MARCH, AUGUST) == expected


@pytest.mark.parametrize(
    ("bought", "later", "until", "count", "expected", "note"),
    [
        ("", "", "30-apr-2026", 5, [20, 25, 20], "evaluation"),
        ("", "", "30-apr-2026", 50, [20, 70, 20], "evaluation"),
        ('AA "J:PERM"', 'BB "J"', "31-dec-2026", 5, [20, 25, 25], ""),
        ("VENDOR_STRING=J:PERM", "VENDOR_STRING=J:PERM", "30-apr-2026", 5, [20, 25, 20], "evaluation"),
        ("VENDOR_STRING=J:PERM", "VENDOR_STRING=J:PERM", "30-apr-2026", 22, [20, 22, 20], "line 2 replaces"),
        ("", "", "31-dec-2026", 5, [20, 5, 5], "line 1: from 2026-03-01, the key on line 2 replaces"),
    ],
)
def test_an_evaluation_key_replaces_no_bought_seats(read, bought, later, until, count, expected, note):
    inventory = read(
        feature(20, f"{bought} ISSUED=1-jan-2025", vendor="cdslmd")
        + feature(count, f"{later} ISSUED=1-mar-2026", vendor="cdslmd", until=until)
    )
    assert tokens(inventory, JANUARY, MARCH, AUGUST) == expected
    assert note in notes(inventory)


@pytest.mark.parametrize(
    ("renewal", "expected"),
    [
        (grant(20, "SUPERSEDE ISSUED=10-mar-2026 START=1-apr-2026"), [10, 10, 20]),
        (grant(20, "SUPERSEDE ISSUED=10-mar-2026") + grant(1, "ISSUED=10-mar-2026"), [10, 21, 21]),
        (grant(20, "SUPERSEDE ISSUED=10-mar-2026 START=1-apr-2025"), [20, 20, 20]),
        (grant(20, "SUPERSEDE ISSUED=1-feb-2026") + grant(30, "SUPERSEDE ISSUED=1-jul-2026"), [10, 20, 30]),
        (grant(20, "SUPERSEDE_SIGN={sim:AA} ISSUED=1-jul-2026") + grant(1, "ISSUED=1-may-2025"), [11, 11, 21]),
    ],
)
def test_a_superseded_line_counts_until_its_successor_begins(read, renewal, expected):
    inventory = read(grant(10, "ISSUED=1-apr-2025 SIGN=AA") + renewal)
    assert tokens(inventory, JANUARY, MARCH, AUGUST) == expected


@pytest.mark.parametrize(
    ("present", "contract", "expected"),
    [
        (grant(10), "", [8, 10]),
        (grant(10, "ISSUED=20-jan-2026"), "", [8, 10]),
        (grant(6, "ISSUED=1-jan-2024") + grant(4, "START=1-feb-2026"), "", [8, 10]),
        (RUN + status("east", 10), "", [8, 10]),
        (grant(10, "ISSUED=1-jan-2025"), "", [18, 10]),
        (grant(10), "A", [18, 10]),
    ],
)
def test_a_table_tells_what_was_owned_earlier(read, present, contract, expected):
    assert tokens(read(present, f"name,tokens,until,PO\nsim,8,2026-01-31,{contract}"), JANUARY, MARCH) == expected


@pytest.mark.parametrize(
    ("rows", "costs"),
    [
        ("sim,1,,2026-03-31,A\nsim,2,,2026-12-31,B", [22, 12]),
        ("sim,1,,2026-03-31,A\nsim,2,,2026-12-31,B\nsim,7,,,s3", [27, 17]),
        ("sim,1,,2026-03-31,A\nsim,2,,2026-12-31,B\nsim,7,2026-02-01,2026-12-31,C", [27, 17]),
        ("sim,1,,2026-03-31,A\nsim,3", [28, 18]),
        ("sim,1,,2026-03-31,A", [0, 0]),
        ("sim,1,,2026-06-30,A\nsim,2,2026-07-01,,B", [16, 12]),
    ],
)
def test_contracts_price_the_purchases_of_one_file(read, rows, costs):
    lines = grant(10, until="31-mar-2026") + grant(5, until="31-dec-2026")
    lines += grant(1, "SN=S3 START=1-feb-2026", until="31-dec-2026")
    inventory = read(lines, f"name,token_hour,from,until,contract\n{rows}")
    assert [inventory.on(day).hourly_cost for day in (MARCH, AUGUST)] == pytest.approx(costs)
    assert ("have no price" in notes(inventory)) == (not any(costs))


def test_a_price_on_a_package_says_what_to_do(read):
    inventory = read('PACKAGE kit acmed COMPONENTS="sim lint"\n' + grant(5, name="kit"), "name,yearly_fee\nkit,100")
    assert notes(inventory).endswith("Divide its price among them, with a row for each: sim, lint.")


@pytest.mark.parametrize(
    ("headings", "price", "note"),
    [
        ("Annual fee", 1, ""),
        ("Annual cost per seat", 1, ""),
        ("Cost per year", None, "not used"),
        ("Annual cost,Unit price", None, "not used"),
        ("Annual cost,Annual unit price", None, "not used"),
        ("Total annual cost", None, "not used"),
    ],
)
def test_a_yearly_fee_has_many_headings(read, headings, price, note):
    inventory = read(f"Feature,Qty,{headings}\nsim,4,8760")
    assert inventory.on(MARCH).licenses["sim"].token_hour == price
    assert note in notes(inventory) if note else not inventory.notes


@pytest.mark.parametrize("rest", ['\\\n\tSTART=1-jan-2027 SIGN="00 \\\n\t11"', "\nSTART=1-jan-2027"])
def test_the_rest_of_a_line_that_is_commented_out_belongs_to_no_other(read, rest):
    assert tokens(read(grant(10, "SIGN=1") + "# " + grant(4, rest) + grant(1).replace(" 1.0", " \\\n1.0"))) == [11]


RENEWED = (
    grant(4, "ISSUED=1-jan-2025") + 'INCREMENT sim acmed 2.0 permanent 6 NOTICE="a b" SUPERSEDE ISSUED=1-jan-2026\n'
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" SUPERSEDE", "\n\tSUPERSEDE"),
        (" ISSUED", "\nISSUED"),
        (" permanent", "\npermanent"),
        (" ISSUED", " \\ \r\r\n\r\r\n ISSUED"),
        ("a b", "a\nFEATURE b"),
        ("\n", " \\\n"),
        ("\n", "\r"),
        ("2026\n", '2026\n\nWith "best regards,\nyour vendor'),
    ],
)
def test_a_line_may_go_on_in_any_way(read, old, new):
    assert tokens(read(RENEWED.replace(old, new))) == [6]


@pytest.mark.parametrize("clean", [RENEWED, RUN + status("east", 6), TABLE + "sim 1.0 6 acmed permanent", "sim, 6"])
@pytest.mark.parametrize(
    ("old", "new"), [(" ", "\xa0"), ("sim", "\x1b[01;31m\x1b[Ksim\x1b(B\x1b[m"), ("\n", "\n\u200b")]
)
def test_what_a_reader_does_not_see_changes_nothing(read, clean, old, new):
    assert read(clean.replace(old, new)).licenses == read(clean).licenses


@pytest.mark.parametrize(
    "line",
    [
        "> " + grant(2),
        grant(2, keyword="increment"),
        grant(2, keyword="INCREMNT"),
        grant(2, 'SIGN="00AA \\'),
        grant("two"),
        'package kit acmed COMPONENTS="a b"',
    ],
)
def test_a_line_like_a_feature_is_never_dropped(read, line):
    with pytest.raises(ListError, match=r"line [12]: "):
        read(grant(4, "SIGN=1") + line)


SUITE = 'PACKAGE kit acmed 1.0 COMPONENTS="sim lint:1.0:2 drc" OPTIONS=SUITE\n' + grant(5, name="kit")


def test_a_suite_is_the_pool_of_its_components(read):
    farm = read(*SUITE.splitlines()).on(MARCH)
    assert farm.token_limits == {"kit": 5, "lint": 10}
    assert [farm.licenses[name].pool for name in ("sim", "lint", "drc", "kit")] == ["kit", "kit", "kit", None]


@pytest.mark.parametrize(
    "other",
    [
        grant(3, until="31-mar-2026"),
        "name,tokens,until\nsim,3,2026-03-31",
        "PACKAGE pro acmed COMPONENTS=sim OPTIONS=SUITE\n" + grant(3, name="pro", until="31-mar-2026"),
    ],
)
def test_a_suite_has_no_limit_while_a_component_can_come_from_elsewhere(read, other):
    inventory = read(SUITE, other, "name,token_hour\nkit,2")
    march, august = inventory.on(MARCH), inventory.on(AUGUST)
    assert (march.token_limits, march.licenses["sim"].pool) == ({"sim": 8, "lint": 10}, None)
    assert (august.token_limits["kit"], august.licenses["sim"].pool) == (5, "kit")
    assert march.hourly_cost == august.hourly_cost == 10
    assert "kit" not in [expiry.name for expiry in expiring_tokens(inventory, MARCH)]
    assert "sim (in kit" in notes(inventory)


def test_overdraft_and_shared_tokens_are_kept_and_said(read):
    inventory = read(
        grant(4, "OVERDRAFT=2 DUP_GROUP=NONE") + grant(5, "OVERDRAFT=1") + grant(1, "DUP_GROUP=UH", name="lint")
    )
    found = [(x.tokens, x.overdraft, x.shares_tokens) for x in inventory.on(MARCH).licenses.values()]
    assert found == [(9, 3, False), (1, 0, True)]
    assert "share a token of lint" in notes(inventory)
    assert "more tokens of sim" in notes(inventory)


@pytest.mark.parametrize(
    ("rows", "expected", "is_said"),
    [
        ([(4, "31-dec-2026"), (6, "20-mar-2026"), (9, "1-jan-2026")], [10, 10, 4], False),
        ([(10, "20-mar-2026"), (10, "31-dec-2026")], [10, 10, 10], True),
        ([(6, "20-mar-2026")], [10, 10, 4], True),
    ],
)
def test_lmstat_i_gives_the_servers_counts_their_expiry(read, rows, expected, is_said):
    table = TABLE + "".join(f"sim 1.0 {count} acmed {until}\n" for count, until in rows)
    inventory = read(RUN + status("east", 7) + status("west", 3) + table)
    assert tokens(inventory, date(2025, 6, 1), MARCH, AUGUST) == expected
    assert ("may expire sooner" in notes(inventory)) == is_said


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (status("west", daemon="The desired vendor daemon is down. (-97,121)"), "line 12: west did not answer"),
        ("Error getting status: Cannot connect to license server system. (-15,570:115)", "line 9: .*Cannot connect"),
        ("License server status: 1@west\nlmgrd is not running: License server machine is down.", "west did not"),
        ("License server status: 1@a,1@b,1@c\na: license server UP\nb: Cannot connect. (-15,570)", "a, b, c stops"),
        (status("west"), "line 9: the output for west stops"),
        (status("west") + "Feature usage info:\n", "west stops"),
        ("Users of lint:  (Total of 1", "line 9: .*cut off"),
        (TABLE + "sim 1.0 4 acmed 31-dec-20", "line 11: .*expiry"),
    ],
)
def test_a_part_count_is_refused(read, rest, cause):
    with pytest.raises(ListError, match=cause):
        read(RUN + status("east", 4) + rest)


def test_two_of_three_redundant_servers_give_the_whole_count(read):
    members = "27000@a,27000@b,27000@c\nc: Cannot connect to license server system. (-15,570:115)"
    inventory = read(RUN + status("a", 4).replace("27000@a", members))
    assert (tokens(inventory), inventory.notes) == ([4], ())


@pytest.mark.parametrize("name", ["never", "open", "none", "permanent", "NA"])
def test_a_licence_may_have_any_name(read, name):
    for text in (f"name,tokens\n{name},4", grant(4, name=name), RUN + status("east", 4, name=name)):
        assert read(text).on(MARCH).token_limits == {name: 4}


def test_a_pool_a_queue_and_a_type_may_be_called_as_a_day_with_no_end_is(read, load):
    assert read("name,tokens,pool\nnever,4,none\nsim,,never").on(MARCH).licenses["sim"].pool == "never"
    (host,) = load("name,cores,queue,type,until\nnever,4,open,permanent,never").hosts
    assert (host.name, host.queues, host.type, host.days) == ("never", {"open"}, "permanent", DayRange())


DAYS = [MARCH + timedelta(n) for n in range(6)]
ENDS = st.none() | st.sampled_from(DAYS[1:-1])
SPANS = st.tuples(ENDS, ENDS).filter(lambda ends: None in ends or ends[0] <= ends[1])


@given(st.lists(SPANS, max_size=5))
def test_cutting_rows_by_day_keeps_each_days_outcome(spans):
    sheet = Sheet("license_list", None)
    rows = [Listed(sheet, n % 2, License("sim", 1, days=DayRange(*span))) for n, span in enumerate(spans)]
    pieces = day_by_day(rows, lambda held: held[:2])
    for day in DAYS:
        assert sorted(x.line for x in pieces if day in x.days) == sorted([x.line for x in rows if day in x.days][:2])
    assert len(day_by_day(rows, list)) <= len(rows)


@pytest.mark.parametrize("hidden", [False, True])
def test_inspect_shows_what_was_read(site, hidden, monkeypatch):
    monkeypatch.setenv("VOV_ANONYMIZE_KEY", "a key that only this test knows")
    site.write(jobs=[job(1, 0, HOUR, GRABBED="License:sim#1")])
    describe(site, licenses=CONTRACTS.replace(",A", ",secret"))
    rows = json.loads(vov("inspect", site.jobs, "--format", "json", *["--anonymize"] * hidden).stdout)
    (row,) = (row for row in rows if row["topic"] == "license")
    assert (row["value"], row["finding"]) == (60, "60 tokens")
    assert "40 until 2026-03-31 (contract " in row["evidence"]
    assert ("secret" not in row["evidence"], row["name"] != "sim") == (hidden, hidden)


def test_a_word_in_the_middle_of_a_name_makes_no_backup(read):
    files = {"site.lic": EAST + grant(4), "site-old.lic": EAST + grant(3), "the-old-server.lic": WEST + grant(5)}
    assert read(setting="lic", **files).on(MARCH).licenses["sim"].tokens == 9
