"""Keeps only what is known to be safe: names become pseudonyms from a keyed hash, and all other text is left out."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.answers.questions import Shareable
from vov_assets.config.settings import Settings
from vov_assets.sources.accelerator.files import day_of
from vov_assets.sources.accelerator.reader import Chunk
from vov_assets.sources.lists.farm import Host, HostNames, Inventory
from vov_assets.store.provenance import FileRead
from vov_assets.utils.arrays import encode
from vov_assets.utils.errors import SettingsError

KEY_VARIABLE = "VOV_ANONYMIZE_KEY"
KEY_FILE_VARIABLE = "VOV_ANONYMIZE_KEY_FILE"

_SAFE_COLUMNS = {
    *("job_id", "line", "reason", "distributed", "scheduling_priority", "execution_priority", "exit_code"),
    *("submit_time", "start_time", "end_time", "queue_seconds", "wait_from", "start", "end"),
    *("cores", "gpus", "requested_ram_mb", "max_ram_mb", "cpu_seconds"),
}
_SAFE_STATUSES = {"done", "valid", "failed", "withdrawn", "suspended", "preempted", "idle", "invalid", "killed"}
_KINDS_OF_NAME = {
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
    "status": "status",
    "file": "file",
}


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes
    listed_hosts: frozenset[str] = frozenset()
    """A host's short and full names must get one pseudonym."""

    @classmethod
    def from_key(cls, key_file: Path | None = None) -> "Pseudonyms":
        """Reads the key. It is never an argument or a setting, which end up in shell history and Dagster's database."""
        if key_file is None and os.environ.get(KEY_FILE_VARIABLE):
            key_file = Path(os.environ[KEY_FILE_VARIABLE])
        try:
            key = (key_file.read_bytes() if key_file else os.fsencode(os.environ.get(KEY_VARIABLE, ""))).strip()
        except OSError as error:
            raise SettingsError(f"cannot read the key file {key_file}: {error.strerror}") from None
        if not key:
            raise SettingsError(
                f"anonymizing needs a secret key: set {KEY_VARIABLE}, or {KEY_FILE_VARIABLE} to a file that holds one"
            )
        return cls(hashlib.blake2b(key).digest())

    @classmethod
    def asked_for(cls, question: Shareable) -> "Pseudonyms | None":
        return cls.from_key(question.key_file) if question.anonymize else None

    def __repr__(self) -> str:
        return "Pseudonyms(...)"

    def for_farm(self, inventory: Inventory) -> "Pseudonyms":
        return replace(self, listed_hosts=inventory.host_names)

    def name(self, kind: str, name: str) -> str:
        if (kind == "file" and day_of(name)) or (kind == "status" and name.lower() in _SAFE_STATUSES):
            return name
        text = self._hosts.resolve(name) if kind == "host" else name.lower() if kind == "status" else name
        return f"{kind}-{hashlib.blake2b(text.encode(), key=self.key, person=kind.encode(), digest_size=8).hexdigest()}"

    def table(self, table: pa.Table) -> pa.Table:
        """Replaces the names. A column that is neither safe nor a name becomes null."""
        for index, field in enumerate(table.schema):
            if kind := _KINDS_OF_NAME.get(field.name):
                column = _map_texts(table[field.name].combine_chunks(), partial(self.name, kind))
                table = table.set_column(index, field.with_type(column.type), column)
            elif field.name not in _SAFE_COLUMNS:
                table = table.set_column(index, field, pa.nulls(len(table), field.type))
        return table

    def chunk(self, chunk: Chunk) -> Chunk:
        return Chunk(*map(self.table, chunk))

    def file_read(self, read: FileRead) -> FileRead:
        name, fingerprint = self.name("file", read.name), self.name("content", read.fingerprint)
        return FileRead(name, fingerprint, read.data_lines, read.held_back, warnings=[])

    def settings(self, settings: Settings) -> Settings:
        """Keeps only the settings that may reach a footer. The lists and the licence logs are not among them."""
        status_map = {self.name("status", status): state for status, state in settings.status_map.items()}
        safe = settings.model_dump(include={"timezone", "interval", "core_mhz", "gpu_mhz", "limits"})
        return Settings(**safe, status_map=status_map)

    def inventory(self, inventory: Inventory) -> Inventory:
        return Inventory(tuple(Host(self.name("host", host.name), host.size, host.days) for host in inventory.hosts))

    @cached_property
    def _hosts(self) -> HostNames:
        return HostNames(self.listed_hosts)


def _map_texts(values: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Changes texts, the entries of lists, or the keys of maps."""
    if pa.types.is_list(values.type):
        return pa.ListArray.from_arrays(_offsets(values), _map_texts(values.values, change), mask=values.is_null())
    if pa.types.is_map(values.type):
        keys = _map_texts(values.keys, change)
        return pa.MapArray.from_arrays(_offsets(values), keys, values.items, mask=values.is_null())
    codes, texts = encode(values)
    return pc.take(pa.array([text and change(text) for text in texts], pa.string()), codes)


def _offsets(values: pa.Array) -> pa.Array:
    return pa.array(values.offsets.to_numpy())  # Arrow takes no mask beside the offsets of a slice.
