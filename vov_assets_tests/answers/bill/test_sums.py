"""The bill against a plain calculation, job by job and day by day."""

import csv
import io
from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vov_assets.answers.bill.biller import Biller
from vov_assets.answers.bill.lines import flat_lines
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.split import COSTS, Split
from vov_assets.config.settings import Settings
from vov_assets.farm.figures.keys import BILL_KEYS
from vov_assets.farm.history.queues import choose_queues
from vov_assets.render.columns import records
from vov_assets.sources.lists.loading import load_inventory
from vov_assets_tests.answers.bill.farms import MARCH, assert_lines_make_the_bill, bill, column, fill, price, run
from vov_assets_tests.helpers import DAY, job, midnight, report, vov, write_jobs

ZONE = ZoneInfo("Europe/Berlin")  # Its clocks change on the 29th.
FILED = [date(2026, 3, 27) + timedelta(n) for n in range(6)]
CHANGE = date(2026, 3, 29)
RATES = st.sampled_from([None, "0.013", "0.07", "1.1"])
HOSTS = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["small", "big"]),
        "cores": st.integers(1, 8),
        "ram_mb": st.sampled_from([None, 8192]),
        "gpus": st.integers(0, 1),
        "core_hour": RATES,
        "from": st.sampled_from([None, CHANGE]),
    }
)
JOBS = st.fixed_dictionaries(
    {
        "filed": st.sampled_from(FILED),
        "end": st.integers(0, 80_000),
        "seconds": st.integers(0, 250_000),
        "host": st.sampled_from(["h0", "h1", "h2", "stray"]),
        "cores": st.integers(1, 6),
        "gb": st.integers(0, 12),
        "gpus": st.integers(0, 1),
        "tokens": st.dictionaries(st.sampled_from(["sim", "lint", "free"]), st.integers(1, 3)),
        "project": st.sampled_from(["a", "b", "c"]),
        "user": st.sampled_from(["ann", "bob"]),
        "queue": st.sampled_from(["main", "night"]),
    }
)
PRICES = st.fixed_dictionaries({"core_hour": RATES, "ram_gb_hour": RATES, "gpu_hour": RATES})
FARMS = st.fixed_dictionaries(
    {
        "hosts": st.lists(HOSTS, min_size=1, max_size=3),
        "prices": st.tuples(PRICES, PRICES),
        "sim": st.tuples(st.integers(1, 4), RATES),
        "pool": st.tuples(st.integers(1, 9), RATES),
        "jobs": st.lists(JOBS, min_size=1, max_size=12),
        "missing": st.sets(st.tuples(st.sampled_from(["main", "night"]), st.sampled_from(FILED)), max_size=2),
    }
)


def begins(day):
    return int(datetime.combine(day, time(), ZONE).timestamp())


def write_farm(root, farm):
    hosts = io.StringIO()
    writer = csv.DictWriter(hosts, ["name", *farm["hosts"][0]])
    writer.writeheader()
    writer.writerows({"name": f"h{n}"} | host for n, host in enumerate(farm["hosts"]))
    (sim, sim_rate), (pool, pool_rate) = farm["sim"], farm["pool"]
    lists = {
        "host_list": hosts.getvalue(),
        "license_list": f"name,tokens,token_hour,until,pool,weight\nsim,{sim},{sim_rate or ''},2026-03-30,,\n"
        f"credits,{pool},{pool_rate or ''},,,\nlint,,,,credits,2\n",
        "department_list": f"project,user,department,from\na,,cpu,\nb,,io,{CHANGE}\n,bob,tools,{CHANGE}\n",
    }
    for name, text in lists.items():
        (root / f"{name}.csv").write_text(text)
    files = {(queue, day): [] for queue in ("main", "night") for day in FILED}
    for id, j in enumerate(farm["jobs"], 1):
        end = begins(j["filed"]) - midnight(DAY) + j["end"]
        asked = [f"CORES/{j['cores']}", *(f"License:{name}#{count}" for name, count in j["tokens"].items())]
        asked += [f"{name}/{amount}" for name, amount in (("RAM", j["gb"] * 1024), ("GPUS", j["gpus"])) if amount]
        fields = {"EXEHOST": j["host"], "PROJECT": j["project"], "USER": j["user"], "RESOURCES": " ".join(asked)}
        files[j["queue"], j["filed"]].append(job(id, end - j["seconds"], end, **fields))
    for (queue, day), jobs in files.items():
        if (queue, day) not in farm["missing"]:
            write_jobs(root / queue / f"{day:%Y.%m.%d}", jobs)
    return Settings(
        timezone=ZONE.key,
        store=str(root / "store"),
        queues={name: {"jobs_dir": root / name} for name in ("main", "night")},
        prices=[farm["prices"][0], farm["prices"][1] | {"from": date(2026, 3, 30)}],
        **{name: root / f"{name}.csv" for name in lists},
    )


def plain_bill(farm, keys, spread):
    """Returns the exact cost of owning, and each exact cell by its row and column."""
    owning, cells, users, left_over = 0, Counter(), defaultdict(list), defaultdict(Counter)
    for day in MARCH.days:
        opens, closes = begins(day), begins(day + timedelta(1))
        prices = farm["prices"][day >= date(2026, 3, 30)]
        hosts = {f"h{n}": host for n, host in enumerate(farm["hosts"]) if (host["from"] or day) <= day}
        licenses = {"credits": farm["pool"]} | ({"sim": farm["sim"]} if day <= date(2026, 3, 30) else {})
        left = Counter()

        def on_host(host, cores, gb, gpus, prices=prices):
            yield ("cores", host["type"]), host["core_hour"] or prices["core_hour"], cores
            yield ("memory", host["type"]), prices["ram_gb_hour"], gb
            yield ("gpus", host["type"]), prices["gpu_hour"], gpus

        owned = [x for h in hosts.values() for x in on_host(h, h["cores"], (h["ram_mb"] or 0) // 1024, h["gpus"])]
        owned += [(("tokens", name), rate, count) for name, (count, rate) in licenses.items()]
        for resource, rate, amount in owned:
            left[resource, rate] += (cost := Fraction(rate or 0) * amount * Fraction(closes - opens, 3600))
            owning += cost
        for j in (j for j in farm["jobs"] if (j["queue"], j["filed"]) not in farm["missing"]):
            end = begins(j["filed"]) + j["end"]
            hours = Fraction(max(min(end, closes) - max(end - j["seconds"], opens), 0), 3600)
            host = hosts.get(j["host"], {"type": "(unlisted)", "core_hour": None})
            held = list(on_host(host, j["cores"], j["gb"], j["gpus"]))
            for name, count in j["tokens"].items():
                name, count = ("credits", 2 * count) if name == "lint" else (name, count)
                held.append((("tokens", name), licenses.get(name, (0, None))[1], count))
            moved = {"bob": "tools", "b": "io"} if day >= CHANGE else {}
            department = moved.get(j["user"]) or {"a": "cpu", **moved}.get(j["project"], "(none)")
            for resource, rate, amount in held:
                is_license, cost = resource[0] == "tokens", Fraction(rate or 0) * amount * hours
                labels = j | {
                    "department": department,
                    "tool": "sim",
                    "license" if is_license else "host_type": resource[1],
                }
                row = tuple(labels.get(key, "(none)") for key in keys)
                cells[row, "license_cost" if is_license else "compute_cost"] += cost
                users[resource].append((row, amount * hours, cost))
                left[resource, rate] -= cost
        is_known = day in FILED and all(missing != day for _, missing in farm["missing"])
        for (resource, _), cost in left.items():
            left_over[resource]["(not owned)" if cost < 0 else "(idle)" if is_known else "(unknown)"] += cost
    for resource, kinds in left_over.items():
        is_owned = sum(kinds.values()) + sum(cost for _, _, cost in users[resource]) > 0
        for kind, pot in kinds.items():
            weights = [(row, hours if kind == "(idle)" else cost) for row, hours, cost in users[resource]]
            whole = sum(weight for _, weight in weights)
            if not (spread and whole and is_owned and kind != "(unknown)"):
                weights, whole = [(tuple(kind for _ in keys), 1)], 1
            for row, weight in weights:
                cells[row, "idle_cost"] += pot * weight / whole
    return owning, cells


@settings(max_examples=settings().max_examples // 2)
@given(FARMS, st.lists(st.sampled_from(BILL_KEYS), min_size=1, max_size=3, unique=True))
def test_every_cell_is_within_a_cent_and_all_add_up_to_the_cost_of_owning(tmp_path_factory, farm, keys):
    own = write_farm(tmp_path_factory.mktemp("farm"), farm)
    found = Biller(choose_queues([], own), own, load_inventory(own)).draw_up(MARCH, None)
    for spread in (False, True):
        owning, expected = plain_bill(farm, keys, spread)
        rows = (split := Split(found, keys, spread)).frame().fillna(0).to_dict("records")
        assert_lines_make_the_bill(records(flat_lines(split)), rows, keys)
        assert sum(round(row["total"] * 100) for row in rows) == int(owning * 100 + Fraction(1, 2))
        assert all(row["total"] == pytest.approx(sum(row[name] for name in COSTS)) for row in rows)
        cells = {(tuple(row[key] for key in keys), name): row[name] for row in rows for name in COSTS}
        for cell in cells.keys() | expected.keys():
            assert abs(cells.get(cell, 0) - expected[cell]) < 0.01, (cell, spread)


def test_a_worked_month(site):
    price(site, hosts="name,cores\nnode1,10\nspare1,1", licenses="name,tokens,token_hour\nsim,2,0.5\nspice,1,2")
    fill(site, MARCH)
    site.write(DAY, [run(1, DAY, 10, "soc", cores=9, asks="License:sim#2")])
    assert bill(MARCH) == [
        {"project": "soc", "compute_cost": 90, "license_cost": 10, "idle_cost": 0, "adjustment": 0, "total": 100},
        {"project": "chip", "compute_cost": 30, "license_cost": 0, "idle_cost": 0, "adjustment": 0, "total": 30},
        {
            "project": "(idle)",
            "compute_cost": 0,
            "license_cost": 0,
            "idle_cost": 10286,
            "adjustment": 0,
            "total": 10286,
        },
    ]
    # The spare host and spice had no user.
    assert column("total", MARCH, "--idle", "spread") == {"soc": 5580 + 744, "chip": 1860, "(idle)": 744 + 1488}
    assert "No licence log covers sim, spice in this month" in vov("bill", "--month", MARCH).stderr


def test_the_cost_of_use_is_that_of_the_report(site):
    price(site, "[prices]\ncore_hour = 0.3\nram_gb_hour = 0.1", hosts="name,cores,core_hour\nnode1,10,\nbig1,8,2")
    spread = run(1, DAY, 30, "wide", cores=3, asks="RAM/3072", DPHOSTS="node1 big1 big1")
    site.write(DAY, [spread, run(2, DAY, 4, "share", asks="PERCENT/50"), job(3, None, PROJECT="never")])
    used = {row["project"]: row["cost"] for row in report("--by", "project") if row["cost"]}
    assert column("compute_cost", MARCH) == used
    assert len(used) == 2


def test_days_with_no_file_are_unknown_and_never_spread(site):
    price(site)
    site.write(DAY, [run(1, DAY, 5)])
    assert column("total", MARCH) == {"chip": 5, "(idle)": 235, "(unknown)": 7200}
    assert column("total", MARCH, "--idle", "spread") == {"chip": 240, "(unknown)": 7200}
    said = vov("bill", "--month", MARCH)
    assert "open and not settled" in said.stdout
    assert "30 days: 2026-03-01 to 2026-03-14, 2026-03-16 to 2026-03-31" in said.stderr


def test_a_running_month_is_billed_whole_and_today_is_not_idle(site):
    price(site)
    today = site.settings.today()
    site.write(today, [job(1, 0, 1, day=today, RESOURCES="CORES/9")])
    totals = column("total", "this-month")
    assert sum(totals.values()) == pytest.approx(240 * len(Month.of(today).days))
    assert "(idle)" not in totals
    assert "The month is not over" in vov("bill", "--month", "this-month").stderr


def test_use_beyond_what_is_owned_is_charged_and_taken_off_again(site):
    price(site, hosts="name,cores\nnode1,1")
    site.write(DAY, [run(1, DAY, 10, cores=3), run(2, DAY, 2, "soc", EXEHOST="node2")])
    assert column("total", MARCH) == {"chip": 30, "soc": 2, "(unknown)": 720, "(not owned)": -8}
    assert column("total", MARCH, "--idle", "spread") == {"chip": 24, "soc": 2, "(unknown)": 720, "(not owned)": -2}
    said = vov("bill", "--month", MARCH).stderr
    assert "Use worth 8.00 goes beyond" in said
    assert "the host list lacks: node2" in said


def test_what_has_no_price_is_null_and_named(site):
    price(site, "", licenses="name,tokens,token_hour\nsim,2,0.5")
    site.write(DAY, [run(1, DAY, 10, asks="License:sim#1")])
    assert [bill(MARCH)[0][name] for name in ("compute_cost", "license_cost", "total")] == [None, 5, 5]
    said = vov("bill", "--month", MARCH)
    assert "no price" in said.stdout
    assert "for lack of a price on some or all of the days: cores" in said.stderr


def test_a_project_in_no_department_is_named(site):
    price(site, departments="project,department\nchip,cpu")
    site.write(DAY, [run(1, DAY, 10), run(2, DAY, 3, "stray")])
    assert column("compute_cost", MARCH, "--by", "department") == {"cpu": 10, "(none)": 3}
    assert "with their cost of use: stray (3.00)" in vov("bill", "--month", MARCH).stderr


@pytest.mark.parametrize(
    ("prices", "options", "words"),
    [
        ("", ["--month", "2026-03"], "nothing has a price in 2026-03"),
        ('[prices]\nfrom = "2026-04-01"\ncore_hour = 1', ["--month", "2026-03"], "nothing has a price in 2026-03"),
        (None, ["--month", "2025-03"], "there are no jobs from 2025-03-01"),
        (None, ["--month", "2026-13"], "is not a month such as 2026-04 (--month)"),
        (None, ["--month", "2026-03", "--by", "day"], "For day, use report"),
        (None, ["--month", "2999-01", "--close"], "has not begun"),
    ],
)
def test_refusals(site, prices, options, words):
    price(site) if prices is None else price(site, prices)
    site.write()
    assert words in vov("bill", *options, status=2).stderr


@pytest.mark.parametrize("name", ["(idle)", "(outside)", "(unknown)", "(not owned)"])
def test_a_payer_is_not_taken_for_a_row_of_the_bills_own(site, name):
    price(site)
    fill(site, MARCH)
    site.write(MARCH.first, [run(1, MARCH.first, 5, name)])
    assert column("total", MARCH) == {"chip": 30, f'"{name}"': 5, "(idle)": 31 * 240 - 35}
