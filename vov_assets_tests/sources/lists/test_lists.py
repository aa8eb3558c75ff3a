from dataclasses import replace
from datetime import date

import openpyxl
import pytest

from vov_assets.config.settings import Prices
from vov_assets.sources.lists.farm import HostNames, HostSize, License
from vov_assets.sources.lists.sheet import ListError
from vov_assets.utils.days import DayRange

NODE = HostSize(16, 3000, 65_536)
HOSTS = {"node08": NODE, "node09": NODE, "gpu1": HostSize(8, None, None, 2, 1700)}


@pytest.mark.parametrize(
    "content",
    [
        "Node[08-09],16,3000,65536\nRack 4 total,32\ngpu1,8E+00,,,2,1.7E+03\n",
        "node[08,09],16,3.000,65536\ngpu1,8,-,n/a,2,1.700\n",
        "node[08,09];16;3,0 GHz;65.536\ngpu1;8;;;2;1700",
        '\ufeffHost;GPUs;Cores;MHz;RAM (MB);GPU MHz\r\n\r\n"node[08,09]";;16;3000,0;65536;\r\ngpu1;2;8;;;1700',
        "# our farm\nname\tcores\tmhz\tram\tgpus\tgpu_mhz\nnode0[8-9]\t16\t3000\t65536\ngpu1\t8\t\t\t2\t1700".encode(
            "utf-16"
        ),
        "#name,cores,ram,mhz,gpus,gpu_mhz\nnode08 node09,16,64G,3GHz\ngpu1,8 cores,,,2,1.7 GHz",
        "Farm, March\n\nHostname;CPU Cores;RAM (GB);Location;Speed (GHz);GPUs;GPU MHz\nNODE08,node09;16;64;Köln;3\n"
        "gpu1;8;;Bonn;;2;1700\nTotal;40;128\n\nKept by the farm team".encode("cp1252"),
        "| Host | Cores | MHz | RAM | GPUs | GPU MHz |\n|---|---|---|---|---|---|\n"
        "| node[08-09] | 16 | 3000 | 64 GiB | | |\n"
        "| gpu1 | 8 | | | 2 | 1700 |",
        "name,cores,mhz,ram_mb,gpus,gpu_mhz\nnode08,16,3000,65536\nnode[08-09],16,3000,65536\ngpu1,8,,,2,1700\n,40,,131072",
        "node[08-09]  16 3000 65536\ngpu1 8 - - 2 1700",
        "Host Cores Speed Memory GPUs GPU_MHz\n____ _____ _____ ______ ____ ____\nnode08-node09 16 3000 65536\n"
        "gpu1 8 - - 2 1700",
        "Host,Cores,Speed,Memory,GPUs,GPU speed\n,count,GHz,(GB),,[MHz]\nnode{08..09},16,3,64\ngpu1,8,,,2,1700",
        'HOST,CORES,CORESTOTAL,CLOCK,RAM,RAMTOTAL,GPUS,GPU MHz,Remark\nnode08..09,3,16,3000,900,65536,,,"on loan,\n'
        'until March"\ngpu1,8,8,,,,2,1700,"19 inch',
    ],
)
def test_host_lists_as_people_keep_them(load, content):
    assert load(content).host_sizes() == HOSTS


@pytest.mark.parametrize(
    ("group", "names"),
    [
        ("n[098-1000]", [f"n{number:03d}" for number in range(98, 1001)]),
        ("n09.lab - n10.lab", ["n09.lab", "n10.lab"]),
        ("r1n1 to r1n2, r2-n1", ["r1n1", "r1n2", "r2-n1"]),
        ("n[8-010]", ["n8", "n9", "n10"]),
        ("n[7, 02 - 03]", ["n7", "n02", "n03"]),
        ("r[1-2]n[9-10].lab", ["r1n9.lab", "r1n10.lab", "r2n9.lab", "r2n10.lab"]),
    ],
)
def test_a_range_is_padded_like_its_first_number(load, group, names):
    assert [host.name for host in load(f'"{group}",2').hosts] == names


def test_a_workbook_with_its_list_on_a_later_sheet(load, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (
        ["Hosts"],
        [],
        ["Name", "Cores", "GHz", "RAM GB", "Until"],
        ["a", 8.0, 2.125, 1.125, date(2026, 4, 3)],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "hosts.xlsx")
    (host,) = load((tmp_path / "hosts.xlsx").read_bytes()).hosts
    assert (host.size, host.days) == (HostSize(8, 2125, 1152), DayRange(None, date(2026, 4, 3)))


@pytest.mark.parametrize(
    "text",
    ["2026-03-15", "2026.03.15", "2026/3/15", "15.03.2026", "15/03/2026", "3/15/26", "15-Mar-2026", '"Mar 15, 2026"',
     "2026-03-15 00:00:00", "46096", "20260315"],
)  # fmt: skip
def test_days_as_spreadsheets_write_them(load, text):
    assert load(f"name,cores,from\na,1,{text}").hosts[0].days == DayRange(date(2026, 3, 15))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a,2", "listed twice for the same days, and differently on line 2"),
        ("A.lab.example,1,,,,,night", "differently on line 2"),
        ("b,many", "not a whole number"),
        ("b,1.5", "not a whole number"),
        ("b,8.000", "could mark thousands or decimals"),
        ("b[3-1],2", "not a range"),
        ("b[1-2-3],2", "not a range"),
        ("b[1-999999]x[1-999999],2", "over 1,000,000 hosts"),
        ("b!c,2", "not a host name"),
        ("Login node,2", "one description or several hosts"),
        ("b,0", "above 0"),
        ("b,2,2.5", "or 2.4 GHz"),
        ("b,2,,256", "could be MB or GB"),
        ("b,2048,,2048", "could be MB or GB"),
        ("b,16,,264000000", "could be kB or MB"),
        ("b9-b1,2", "not a range"),
        ('b,2,,,,,"main\nc,2', "quote .* is not closed"),
        ('b,2,,,,,"main\nc,2\nd,2,,,,,"night"', "quote .* is not closed"),
        ("b,2,,,03/04/2026", "could be several days"),
        ("b,2,,,March 2026", "could be several days"),
        ("b,2,,,2026-02-30", "not a day"),
        ("b,2,,,2026-03-02,2026-03-01", "is after until"),
        ("b,2,,,,,,9", "more values than the columns"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_by_line(load, line, cause):
    with pytest.raises(ListError, match=f"host_list: .*list, line 3: .*{cause}"):
        load(f"name,cores,clock,memory,from,until,queue\na,1\n{line}")


@pytest.mark.parametrize("text", ["1.5", "1,5", "1.5x", "1,50 X", "x1.5", "1.5\xd7", "150%", "150,0 %", "1.500"])
def test_a_speed_as_people_type_it(load, text):
    inventory = load(f"name;cores;Speed\na;1;{text}\nb;1;.8\nc;1;n/a")
    assert [(host.speed, host.size.mhz) for host in inventory.hosts] == [(1.5, None), (0.8, None), (None, None)]
    assert not inventory.notes


@pytest.mark.parametrize(
    ("columns", "cells", "mhz", "speed", "note"),
    [
        ("speed", "2400", 2400, None, ""),
        ("speed", "2.4 GHz", 2400, None, ""),
        ("speed", "2.400", 2400, None, ""),
        ("speed", "2 400", 2400, None, ""),
        ("Speed (GHz)", "2.4", 2400, None, ""),
        ("speed", "150", 150, None, "line 2: a speed of 150 is read as MHz"),
        ("mhz;speed", "2400;1.5", 2400, 1.5, ""),
        ("Speed (GHz);speed", "2.4;1.5", 2400, 1.5, ""),
        ("speed;relative speed", "2400;1.5", 2400, 1.5, ""),
        ("mhz;speed", "2400;fast", 2400, None, "not used: speed"),
        ("mhz;speed", "2400;10G", 2400, None, "not used: speed"),
        ("mhz;speed", "2400;10000", 2400, None, "not used: speed"),
    ],
)
def test_a_column_headed_speed_may_hold_something_else(load, columns, cells, mhz, speed, note):
    inventory = load(f"name;cores;{columns}\na;1;{cells}")
    assert (inventory.hosts[0].size.mhz, inventory.hosts[0].speed) == (mhz, speed)
    assert [note in text for text in inventory.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("1", "fast", "not a speed against other hosts"),
        ("", "fast", "not a speed against other hosts"),
        ("1", "+50%", "not a speed against other hosts"),
        ("1", "0", "not from 0.1 to 10"),
        ("1", "1.5%", "not from 0.1 to 10"),
        ("1", "35", "not from 0.1 to 10"),
        ("2400", "2.5", "or 2.4 GHz"),
    ],
)
def test_a_speed_that_cannot_be_meant_is_named_by_line(load, first, second, cause):
    with pytest.raises(ListError, match=f"line 3: .*{cause}"):
        load(f"name,cores,speed\na,1,{first}\nb,1,{second}")


@pytest.mark.parametrize("content", [b"", b"name,cores\n", b"PK\x03\x04junk", b"\xd0\xcf\x11\xe0old", b"\0" * 99])
def test_a_file_that_is_no_list_is_refused(load, content):
    with pytest.raises(ListError, match="host_list: "):
        load(content)


def test_a_quote_that_swallows_a_long_list_is_named(load):
    with pytest.raises(ListError, match="line 2: a quote"):
        load('name,cores,remark\na,1,"old\n' + "".join(f"node{number},8,new\n" for number in range(20_000)))


def test_memory_with_no_heading_must_be_plausible_as_megabytes(load):
    with pytest.raises(ListError, match=r"line 1: .* could be MB or GB"):
        load("n1,16,3000,256")


@pytest.mark.parametrize(("other", "day"), [("25/4/2026", date(2026, 4, 3)), ("4/25/2026", date(2026, 3, 4))])
def test_other_rows_settle_the_order_of_day_and_month(load, other, day):
    assert load(f"name,cores,from,until\na,1,3/4/2026\nb,1,,{other}").hosts[0].days.first == day
    with pytest.raises(ListError, match="could be several days"):
        load("name,cores,from\na,1,3/4/2026\nb,1,25/4/2026\nc,1,4/25/2026")


def test_a_name_that_may_be_a_range_is_noted(load):
    assert "write node[001-400]" in load("node001-400,8").notes[0]
    assert load("rack01-11,8\nrack01-12,8").notes == ()


def test_types_words_and_prices_of_hosts(load):
    inventory = load("name,cores,gpus,type,resources,core_hour\nn[1-2].lab,4\nbig1,8,1,Fat,RHEL8 bigmem,0.5")
    farm = replace(inventory, prices=(Prices(core_hour=0.25, gpu_hour=2),)).on(date(2026, 3, 15))
    assert [(x.type, x.resources) for x in farm.hosts.values()] == [
        ("n", None),
        ("n", None),
        ("fat", {"rhel8", "bigmem"}),
    ]
    assert [farm.prices_for(name).core_hour for name in ("n1.lab", "big1", "unlisted")] == [0.25, 0.5, 0.25]
    assert farm.hourly_cost == 8 * 0.25 + 8 * 0.5 + 2


@pytest.mark.parametrize(
    ("content", "may_be_wrong"),
    [
        ("name,cores,Memroy\na,1,64", True),
        ("name,cores,price\na,1,5", True),
        ("name,cores,Retired on\na,1,2026-03-10", True),
        ("name,cores,Rack,Owner,OS,Vendor,Notes,Model,Location\na,1,r1,ann,rhel,acme,,x1,Bonn", False),
        ("name,cores\na,1\nbigmem 64", True),
        ("name,cores\na,1\nKept by the farm team since 2020", False),
        ("name,cores\na,16\nb,16\n,16", True),
        ("name,cores\na,16\nb[1-2],16\n,48", False),
    ],
)
def test_what_is_passed_over_reaches_every_command_if_it_may_be_a_value(load, content, may_be_wrong):
    inventory = load(content)
    assert (len(inventory.notes), len(inventory.doubts)) == (1, may_be_wrong)


def test_what_is_passed_over_is_noted(load):
    assert load("name,cores,untill\na,1,2026-01-01").notes[0].endswith("these columns are not used: untill.")


@pytest.mark.parametrize(
    "content",
    [
        "SimX,1200,0.5",
        'Licences 2026\nFeature;Seats;Price per hour\nLicense:SimX;1.200;"0,50 €"\nTotal;1.200',
        'name,tokens,token_hour\nSimX,"1,200",$0.50\nsimx,1200,.5',
    ],
)
def test_licence_lists_as_people_keep_them(load, content):
    assert set(load(content, "license_list").licenses) == {License("SimX", 1200, 0.5)}


def test_a_name_may_have_a_row_for_each_stretch_of_days(load):
    inventory = load("name,tokens,from,until\nsim,4,,2026-03-15\nsim,6,2026-03-16,2026-03-20", "license_list")
    assert [inventory.on(date(2026, 3, day)).licenses["sim"].tokens for day in (15, 16, 20, 21)] == [4, 6, 6, 0]
    with pytest.raises(ListError, match=r"line 4: .* on line 2"):
        load("name,tokens,from,until\nsim,4\nsim,4,2026-03-01,2026-03-02\nsim,6,2026-03-16", "license_list")


@pytest.mark.parametrize(
    ("written", "listed"),
    [("A.lab.example", "a"), ("B", "b.lab"), ("b.other", "b.other"), ("c", "c"), ("10.0.0.2", "10.0.0.2")],
)
def test_short_and_full_names_match_where_that_is_certain(written, listed):
    assert HostNames({"a", "b.lab", "c.east", "c.west", "10", "10.0.0.1"}).resolve(written) == listed
