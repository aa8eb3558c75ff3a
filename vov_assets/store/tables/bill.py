"""The month's bill as the pipeline stores it."""

import pyarrow as pa

from vov_assets.store.tables.checks import Check
from vov_assets.store.tables.spec import Column, TableSpec

BILL = TableSpec(
    "bill.parquet",
    "A month's bill by department and project, with idle cost as a row. It is kept current until the month is closed.",
    (
        Column("department", pa.string(), "From the department list; (none) without one"),
        Column("project", pa.string(), "PROJECT, or (outside), (idle), (unknown) or (not owned)"),
        Column("compute_cost", pa.float64(), "Cost of use of cores, memory and GPUs; null if none has a price", True),
        Column("license_cost", pa.float64(), "Cost of use of licences; null if none has a price", True),
        Column("idle_cost", pa.float64(), "The cost of owning that no known use accounts for"),
        Column("adjustment", pa.float64(), "What has changed in the closed months before this one"),
        Column("total", pa.float64(), "The sum of those four"),
    ),
    "3",
)
SHEET = "bill.xlsx"
RECONCILES = Check("reconciles", "The bill adds up to the cost of all that was owned, plus its adjustments.")
