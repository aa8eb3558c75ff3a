"""A small priced farm, and its bill as a user asks for it."""

import json
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

from vov_assets.answers.bill.month import Month
from vov_assets_tests.helpers import job, vov

HOUR = 3600
JANUARY, FEBRUARY, MARCH, APRIL = (Month(date(2026, number, 1)) for number in (1, 2, 3, 4))
PRICES = "[prices]\ncore_hour = 1"


def price(site, prices=PRICES, toml="", hosts="name,cores\nnode1,10", licenses=None, departments=None):
    """By default the farm has ten cores at 1 an hour, and so costs 240 a day."""
    for name, text in (("host_list", hosts), ("license_list", licenses), ("department_list", departments)):
        if text:
            (site.root / f"{name}.csv").write_text(text)
            toml = f'{name} = "{name}.csv"\n{toml}'
    site.configure(f'currency = "EUR"\n{toml}\n{prices}')


def run(id, day, hours, project="chip", cores=1, **fields):
    """A job that ends at noon."""
    fields = {"RESOURCES": f"CORES/{cores} {fields.pop('asks', '')}".strip(), "PROJECT": project} | fields
    return job(id, int((12 - hours) * HOUR), 12 * HOUR, day=day, **fields)


def fill(site, month):
    """Settles a month. On each of its days, and three more, the project `chip` holds a core for an hour."""
    for day in (*month.days, *month.next.days[:3]):
        site.write(day, [run(day.toordinal(), day, 1)])


def add_late_job(site, month, project="late"):
    """It is filed on the third of the next month, and held a core for the last ten hours of this one."""
    day = month.last + timedelta(3)
    site.write(day, [run(day.toordinal(), day, 1), run(1, day, 10 + 48 + 12, project)])


def bill(month, *options):
    return json.loads(vov("bill", "--month", month, *options, "--format", "json").stdout)


def column(name, month, *options):
    """The cells that are not 0, by the value of the first key."""
    return {next(iter(row.values())): row[name] for row in bill(month, *options) if row[name] != 0}


def close(month, *options):
    return vov("bill", "--month", month, "--close", *options)


def assert_lines_make_the_bill(lines, rows, keys=("project",)):
    """Each amount is its product, to the nearest cent, and the amounts give every cell of the bill."""
    of_kinds = {"use": "use", "outside": "use", "adjustment": "adjustment"}
    of_columns = {"compute_cost": "use", "license_cost": "use", "idle_cost": "idle", "adjustment": "adjustment"}
    found, cells = Counter(), Counter()
    for line in lines:
        quantity, rate, amount = (Decimal(str(line[name])) for name in ("quantity", "rate", "amount"))
        assert abs(quantity * rate - amount) <= Decimal("0.005001"), line
        assert bool(line["reason"]) == bool(line["adjusted_month"]) == (line["kind"] == "adjustment"), line
        found[*(line[key] for key in keys), of_kinds.get(line["kind"], "idle")] += amount
    for row in rows:
        for name, column in of_columns.items():
            cells[*(row[key] for key in keys), column] += Decimal(str(row[name] or 0))
    assert found == cells
