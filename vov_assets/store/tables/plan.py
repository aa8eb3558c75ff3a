"""Next year's plan as the pipeline stores it. The table has the columns that `vov-assets plan` gives."""

PLAN_TABLE = "reports/farm_plan.parquet"
PLAN_PAGE = "reports/farm_plan.html"
PLAN_VERSION = "2"
"""Raise it when a plan's rules or its page change, and a stored plan is made again."""
