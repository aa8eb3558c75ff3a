"""The command that makes up a farm to try the others on."""

from pathlib import Path

import click

from vov_assets.cli import options
from vov_assets.cli.output import progress, write_file
from vov_assets.config.settings import Settings
from vov_assets.utils.text import count


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--site", is_flag=True, help="Write two queues, lists, licence logs, and DIR/farm.toml with prices.")
@click.option("--days", type=click.IntRange(1, 10_000), default=14, show_default=True, help="Days, ending today.")
@click.option("--jobs-per-day", type=click.IntRange(1, 10**7), default=3000, show_default=True, help="On average.")
@click.option("--host-list", type=options.FILE, help="Also write the farm's host list.")
@options.settings
def demo(folder: Path, site: bool, days: int, jobs_per_day: int, host_list: Path | None, settings: Settings) -> None:
    """Write the jobs files of a made-up farm.

    DIR becomes one jobs folder, or with --site, a whole site with some problems to find.
    """
    from vov_assets.demo.farm import DemoFarm
    from vov_assets.demo.files import write_days, write_site

    farm = DemoFarm(jobs_per_day)
    with progress("Simulating", "day", days) as advance:
        if site:
            jobs = write_site(folder, farm, settings.zone, days, advance)
        else:
            jobs = write_days(dict.fromkeys(farm.queues, folder), farm, settings.zone, days, advance)
    if host_list:
        write_file(host_list, farm.host_list(with_queues=site).encode())
    click.echo(
        f"Wrote {count(jobs, 'made-up job')} in {count(days * (len(farm.queues) if site else 1), 'file')} to {folder}"
    )
    if site:
        click.echo(f"To use it: export VOV_CONFIG={(folder / 'farm.toml').absolute()}")
