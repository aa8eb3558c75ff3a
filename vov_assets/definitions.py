"""Dagster's entry point. `days` is here for assets that users add downstream."""

from vov_assets.demo.files import or_demo
from vov_assets.orchestration.partitions import daily_partitions
from vov_assets.orchestration.wiring import build_definitions
from vov_assets.settings import load_settings

_settings = or_demo(load_settings())
days = daily_partitions(_settings)
defs = build_definitions(_settings, days)
