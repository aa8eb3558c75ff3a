"""Words the line under a page's title: which days, queues and jobs it is about."""

from vov_assets.farm.figures.keys import Where
from vov_assets.farm.history.history import History
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some


def scope(history: History, where: Where) -> str:
    filters = "".join(f", {key} {' or '.join(map(printable, values))}" for key, values in where.items())
    queues = some(sorted_names(printable(queue.name) for queue in history.queues))
    return f"{history.days}, {history.zone.key}, {'queues' if len(history.queues) > 1 else 'queue'} {queues}{filters}"
