"""Dagster's entry point. The partitions are here for assets that users add downstream."""

from vov_assets.config.loading import load_pipeline_settings
from vov_assets.defs.scope import queue_scopes
from vov_assets.defs.wiring import build_definitions
from vov_assets.demo.files import or_demo

_settings = or_demo(load_pipeline_settings())
_queues = queue_scopes(_settings)

days = _queues[0].days
days_by_queue = {queue.name: queue.days for queue in _queues}
defs = build_definitions(_settings, _queues)
