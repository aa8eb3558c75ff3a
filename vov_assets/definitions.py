"""Dagster's entry point. `days` is here for assets that users add downstream."""

from vov_assets.config.loading import load_settings
from vov_assets.defs.partitions import daily_partitions
from vov_assets.defs.scope import QueueScope
from vov_assets.defs.wiring import build_definitions
from vov_assets.demo.files import or_demo

_settings = or_demo(load_settings())
days = daily_partitions(_settings)
defs = build_definitions(QueueScope(_settings, days))
