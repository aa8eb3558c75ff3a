"""Replaces names with pseudonyms from a keyed hash, and drops the text that could give them away."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.accelerator.files import day_of
from vov_assets.accelerator.reader import Chunk, FileRead
from vov_assets.inventory.farm import Inventory
from vov_assets.utils.arrays import encode
from vov_assets.utils.errors import SettingsError

KEY_VARIABLE = "VOV_ANONYMIZE_KEY"
KEY_FILE_VARIABLE = "VOV_ANONYMIZE_KEY_FILE"

_KINDS = {
    "user_name": "user",
    "fairshare_group": "group",
    "os_group": "group",
    "project": "project",
    "job_class": "class",
    "tool": "tool",
    "job_name": "job",
    "licenses": "license",
    "license_counts": "license",
    "submit_host": "host",
    "exec_host": "host",
    "dp_hosts": "host",
    "file": "file",
}
_DROPPED = ("directory", "environment", "resources", "grabbed", "extra", "text")


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        self._key = hashlib.blake2b(key).digest()

    @classmethod
    def from_key(cls, key_file: Path | None = None) -> "Pseudonyms":
        """The key is never an argument or a setting, as those end up in shell history and Dagster's database."""
        if key_file is None and os.environ.get(KEY_FILE_VARIABLE):
            key_file = Path(os.environ[KEY_FILE_VARIABLE])
        try:
            key = (key_file.read_bytes() if key_file else os.fsencode(os.environ.get(KEY_VARIABLE, ""))).strip()
        except OSError as error:
            raise SettingsError(f"cannot read the key file {key_file}: {error.strerror}") from None
        if not key:
            raise SettingsError(
                f"anonymizing needs a secret key: set {KEY_VARIABLE}, or name a file that holds one with "
                f"--key-file or {KEY_FILE_VARIABLE}"
            )
        return cls(key)

    def name(self, kind: str, name: str) -> str:
        if kind == "file" and day_of(name):
            return name
        text = (name.lower() if kind == "host" else name).encode()
        return f"{kind}-{hashlib.blake2b(text, key=self._key, person=kind.encode(), digest_size=8).hexdigest()}"

    def table(self, table: pa.Table) -> pa.Table:
        """Any table whose columns are named as in the jobs and rejects tables."""
        for index, field in enumerate(table.schema):
            if field.name in _DROPPED:
                table = table.set_column(index, field, pa.nulls(len(table), field.type))
            elif kind := _KINDS.get(field.name):
                column = _map_texts(table[field.name].combine_chunks(), lambda name, k=kind: self.name(k, name))  # type: ignore[misc]
                table = table.set_column(index, field.with_type(column.type), column)
        return table

    def chunk(self, chunk: Chunk) -> Chunk:
        return Chunk(*map(self.table, chunk))

    def file_read(self, read: FileRead) -> FileRead:
        fingerprint = self.name("content", read.fingerprint)
        return replace(read, name=self.name("file", read.name), fingerprint=fingerprint, warnings=[])

    def inventory(self, inventory: Inventory) -> Inventory:
        return Inventory(tuple(replace(host, name=self.name("host", host.name)) for host in inventory.hosts))


def _map_texts(values: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Texts, the entries of lists, or the keys of maps."""
    if pa.types.is_list(values.type):
        return pa.ListArray.from_arrays(_offsets(values), _map_texts(values.values, change), mask=values.is_null())
    if pa.types.is_map(values.type):
        keys = _map_texts(values.keys, change)
        return pa.MapArray.from_arrays(_offsets(values), keys, values.items, mask=values.is_null())
    codes, texts = encode(values)
    return pc.take(pa.array([text and change(text) for text in texts], pa.string()), codes)


def _offsets(values: pa.Array) -> pa.Array:
    return pa.array(values.offsets.to_numpy())  # Arrow takes no mask beside the offsets of a slice.
