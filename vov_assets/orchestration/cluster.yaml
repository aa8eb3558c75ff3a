# Laid over dagster.yaml when VOV_POSTGRES_URL is set. Addresses and passwords stay in the environment.

storage:
  postgres:
    postgres_url:
      env: VOV_POSTGRES_URL

run_launcher:
  module: vov_assets.orchestration.launcher
  class: WatchfulCeleryLauncher
  config:
    broker:
      env: VOV_REDIS_URL
    backend:
      env: VOV_REDIS_URL
    default_queue: dagster
    config_source:
      # A worker that reserved runs would keep them from idle ones, and take them along if it died.
      worker_prefetch_multiplier: 1
      worker_disable_prefetch: true
      # Each run loads the definitions afresh, as the first partition moves when older files come.
      worker_max_tasks_per_child: 1

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    max_concurrent_runs:
      env: VOV_MAX_RUNS
    dequeue_interval_seconds: 1
    tag_concurrency_limits:
      - key: dagster/partition
        value:
          applyLimitPerUniqueValue: true
        limit: 1

# Replaced by the run coordinator's limits, which can come from the environment.
concurrency: {}
