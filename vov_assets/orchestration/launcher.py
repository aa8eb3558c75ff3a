"""The launcher under the module name that is public."""

from vov_assets.deploy.launcher import WatchfulCeleryLauncher

__all__ = ["WatchfulCeleryLauncher"]
