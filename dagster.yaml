# The Dagster instance on one machine. `vov-assets ui` and `backfill` copy it into their DAGSTER_HOME.

telemetry:
  enabled: false
nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 2
    # Two runs of one day never start together.
    tag_concurrency_limits:
      - key: dagster/partition
        value:
          applyLimitPerUniqueValue: true
        limit: 1

# A run whose process died is tried again. One that met bad data would only fail again.
run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false

run_monitoring:
  enabled: true
  poll_interval_seconds: 20
  start_timeout_seconds: 300
  cancel_timeout_seconds: 120
  # Without it, a run on a host that is gone would hold its day forever.
  max_runtime_seconds: 7200

retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days:
      skipped: 2
      failure: 90
      success: 90

freshness:
  enabled: true

# The event log keeps everything; this keeps each step's chatter off the console.
python_logs:
  python_log_level: INFO

# It captures no run's output, which would cost four processes each, and lets the UI hand out the pages and the sheets.
compute_logs:
  module: vov_assets.orchestration.downloads
  class: StoreDownloads
