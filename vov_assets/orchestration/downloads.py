"""Hands out the pages and the sheets through the UI's own port, since a tunnel leads to nothing else."""

import re

from vov_assets.defs.internals import FileServer

_OFFERED = re.compile(
    r"reports/farm_(report|plan)\.html"
    r"|bills/month=[0-9-]{7}/bill\.xlsx"
    r"|exports/(plan|what-if)-[0-9a-f]{8}/(plan\.html|plan\.csv|what-if\.html)"
)


class StoreDownloads(FileServer):
    """Gives only the files that the UI links to, from the store that the web server's own settings name."""

    def local_copy(self, path: str) -> str | None:
        if not _OFFERED.fullmatch(path):
            return None
        # Late, as every process of Dagster's loads this class.
        from vov_assets.answers.bill.books import Books
        from vov_assets.config.loading import load_pipeline_settings
        from vov_assets.config.places import dagster_home, farm_store
        from vov_assets.demo.files import or_demo
        from vov_assets.store.days import Store
        from vov_assets.store.folder import LocalFolder

        settings = or_demo(load_pipeline_settings())
        store = Books.of_farm(settings).store if path.startswith("bills/") else Store(farm_store(settings))
        try:
            content = store.folder.read_bytes(path)
        except FileNotFoundError:
            return None
        copies = LocalFolder(dagster_home(settings) / "downloads")  # The store may be on S3.
        copies.write_bytes(path, content)
        return str(copies.path(path))
