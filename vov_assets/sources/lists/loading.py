"""Reads the lists that the settings name into the inventory."""

from vov_assets.config.settings import Settings
from vov_assets.sources.lists.department_list import read_departments
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import Inventory
from vov_assets.sources.lists.host_list import read_hosts
from vov_assets.sources.lists.licenses.reading import read_licenses
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some


def load_inventory(settings: Settings) -> Inventory:
    """Reads the lists afresh. Raises ListError, which names the line, if one cannot be used."""
    hosts, host_notes = read_hosts(settings.host_list) if settings.host_list else ([], [])
    licenses, license_notes = read_licenses(settings.license_list)
    members, department_notes = read_departments(settings.department_list) if settings.department_list else ([], [])
    named = {queue for host in hosts for queue in host.queues}
    if settings.queues and (unknown := named - {name.lower() for name in settings.queues}):
        host_notes.append(
            Doubt(f"host_list: it names queues that [queues] lacks: {some(map(printable, sorted_names(unknown)))}.")
        )
    notes = (*host_notes, *license_notes, *department_notes)
    return Inventory(tuple(hosts), tuple(licenses), tuple(settings.prices), notes, tuple(members))
