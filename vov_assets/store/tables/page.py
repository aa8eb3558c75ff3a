"""The farm report's page as the pipeline stores it."""

PAGE = "reports/farm_report.html"
PAGE_VERSION = "7"
"""Raise it when the page's content changes, and a stored page is refreshed."""
