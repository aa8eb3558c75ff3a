"""Opens the kind of folder that a location names."""

from pathlib import Path

from vov_assets.store.folder import Folder, LocalFolder
from vov_assets.utils.errors import SettingsError


def open_folder(location: str | Path) -> Folder:
    scheme, separator, _ = str(location).partition("://")
    if not separator:
        return LocalFolder(Path(location))
    if scheme != "s3":
        raise SettingsError(f"{scheme}:// is not supported: a store (VOV_STORE) is a folder or an s3:// URL")
    try:
        from vov_assets.store.s3 import S3Folder
    except ImportError:
        raise SettingsError("an s3:// store needs the extra `s3` or `cluster`: pip install '.[s3]'") from None
    return S3Folder(str(location))
