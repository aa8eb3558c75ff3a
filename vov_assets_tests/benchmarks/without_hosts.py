"""The command with host.parquet neither made nor audited, which shows what that table costs."""

from types import SimpleNamespace

from vov_assets.__main__ import run
from vov_assets.pipeline.daily import build
from vov_assets.pipeline.opendc.host_audit import HOSTS_AGREE
from vov_assets.store.tables.checks import CheckResult
from vov_assets.store.tables.opendc import HOSTS

build.HostSamples = lambda *_: SimpleNamespace(spec=HOSTS, batches=lambda _: [])
build.verify_hosts = lambda *_: CheckResult(HOSTS_AGREE)
run()
