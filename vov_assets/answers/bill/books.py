"""The closed months of a store. Each is one file, which is written once and never replaced."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from operator import attrgetter
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from vov_assets.answers.bill.charges import CHARGES, Bill, Heading, to_cents
from vov_assets.answers.bill.month import Month
from vov_assets.config.places import queue_settings
from vov_assets.config.settings import Settings
from vov_assets.sources.migrations.closed_months import with_calendars
from vov_assets.sources.site_records import SiteRecords, site_stores
from vov_assets.store.days import STATE_FOLDER, Store, is_store
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import TableFile, open_table
from vov_assets.store.provenance import NewerFormatError, Provenance
from vov_assets.store.staging import stage
from vov_assets.store.tables.bill import BILL
from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.utils.errors import DataError, SettingsError

CLOSED_MONTH = Check("closed_month", "A closed month is as it was closed, adds up, and rests on the months before it.")

_FOLDER = "bills"
_MARKS = f"{STATE_FOLDER}/closed"


class Books:
    def __init__(self, location: str) -> None:
        self.store = Store(location)
        self._root = self.store.folder / _FOLDER
        self._stored_as_closed = cache(self._is_stored_as_closed)

    @classmethod
    def of_farm(cls, settings: Settings) -> "Books":
        return cls(CLOSED_MONTHS.location(settings))

    @classmethod
    def of_sources(cls, sources: Sequence[str], settings: Settings) -> "Books | None":
        """Finds those that belong to some sources. The settings' store does not belong to another farm's files."""
        if settings.jobs_dir or settings.queues:
            queues = queue_settings(settings).values()
            places = [*(str(queue.jobs_dir) for queue in queues), *site_stores(settings)]
            if not sources or any(_lies_in(source, place) for source in sources for place in places):
                return cls.of_farm(settings)
        stores = [cls(source) for source in sorted(sources) if _is_store(source)]
        if stores:
            return next((books for books in stores if books.closed_months()), stores[0])
        return cls.of_farm(settings) if settings.store and not (settings.jobs_dir or settings.queues) else None

    def folder(self, month: Month) -> Folder:
        return self._root / f"month={month}"

    def closed_months(self) -> list[Month]:
        """Includes those whose file is lost, which must not pass for open: a mark or a stored bill tells of them."""
        files = _files_by_month(self.store.folder)
        marked = filter(None, map(_month_named, (self.store.folder / _MARKS).names()))
        closed = {*marked, *(month for month, names in files.items() if CHARGES.path in names)}
        stored = ((month, names[BILL.path]) for month, names in files.items() if BILL.path in names)
        return sorted(closed | {month for month, at in stored if month in closed or self._stored_as_closed(month, at)})

    def _is_stored_as_closed(self, month: Month, version: str) -> bool:
        """Takes the version of the file only so that the answer can be remembered by it."""
        with suppress(DataError), open_table(self.folder(month), BILL.path) as file:
            return bool(getattr(file.provenance, "bill", {}).get("closed_at"))
        return False

    def closed_before(self, month: Month) -> list[Month]:
        """Lists the closed months since the last open one before this, which are those that it adjusts."""
        return self._closed_in_a_row(month, attrgetter("previous"))[::-1]

    def closed_after(self, month: Month) -> list[Month]:
        return self._closed_in_a_row(month, attrgetter("next"))

    def _closed_in_a_row(self, month: Month, step: Callable[[Month], Month]) -> list[Month]:
        closed, found = set(self.closed_months()), []
        while (month := step(month)) in closed:
            found.append(month)
        return found

    def footer(self, month: Month) -> tuple[Heading, str]:
        """Reads a closed month's heading and seal, but not its charges."""
        with self._open(month) as (_, heading, seal):
            return Heading.model_validate(with_calendars(heading.model_dump())), seal

    def read(self, month: Month) -> Bill:
        """Reads a closed month. Raises DataError if it is not as it was closed."""
        with self._open(month) as (file, heading, seal):
            bill = Bill(heading, file.read(encoded=False).to_pandas())
            if seal_of(bill) != seal:
                raise DataError(f"{self.folder(month)}/{CHARGES.path} is not what {month} was closed with")
        return bill

    @contextmanager
    def _open(self, month: Month) -> Iterator[tuple[TableFile, Heading, str]]:
        try:
            with open_table(self.folder(month), CHARGES.path) as file:
                footer = file.own_provenance()
                heading = None
                with suppress(ValidationError):
                    heading = Heading.model_validate(getattr(footer, "bill", None))
                if not heading or heading.month != str(month) or CHARGES.differences(file.schema):
                    raise DataError(f"{self.folder(month)}/{CHARGES.path} is not a closed bill for {month}")
                yield file, heading, footer.content
        except NewerFormatError:
            raise
        except DataError as error:
            raise DataError(f"{error}. A closed month cannot be rebuilt: restore it from a backup") from None

    def close(self, bill: Bill) -> bool:
        """Keeps the bill for good. Returns False, and changes nothing, if its month was closed already."""
        now = datetime.now(UTC).replace(microsecond=0)
        bill = Bill(bill.heading.model_copy(update={"closed_at": now}), bill.charges)
        if problems := list(imbalances(bill)):
            raise DataError(f"{bill.month} was not closed: {problems[0]}")
        if bill.month.next in self.closed_months():
            # If this month was closed once and deleted, later ones have billed changes against the old file.
            following, _ = self.footer(bill.month.next)
            if str(bill.month) in following.accounts and bill.month not in self.closed_months():
                raise DataError(_broken_link(following, str(bill.month)))
        footer = Provenance.model_validate({"content": seal_of(bill), "bill": bill.heading.model_dump(mode="json")})
        with stage(self.folder(bill.month), self.store.folder.scratch() / f"close-{bill.month}") as staging:
            staging.write(CHARGES, [pa.Table.from_pandas(bill.charges, CHARGES.schema, preserve_index=False)], footer)
            is_first = staging.target.put_new(staging.folder.path(CHARGES.path), CHARGES.path)
        self.mark_closed()
        return is_first

    def mark_closed(self) -> None:
        """Notes each closed month outside `bills/` too, so that it is missed if it is ever lost."""
        marks = self.store.folder / _MARKS
        for month in set(map(str, self.closed_months())).difference(marks.names()):
            marks.write_bytes(month, b"")

    def verify(self) -> dict[Month, CheckResult]:
        """Checks every closed month."""
        seals: dict[str, str] = {}
        results = {}
        for month in self.closed_months():
            try:
                bill = self.read(month)
            except DataError as error:
                results[month] = CheckResult(CLOSED_MONTH, [str(error)])
                continue
            seals[str(month)] = seal_of(bill)
            results[month] = CheckResult(CLOSED_MONTH, [*imbalances(bill), *broken_links(bill.heading, seals)])
        return results


def _files_by_month(store: Folder) -> dict[Month, dict[str, str]]:
    """Gives the version of each file in each month's folder."""
    files: dict[Month, dict[str, str]] = {}
    for path, version in (store / _FOLDER).versions().items():
        folder, _, name = path.partition("/")
        if folder.startswith("month=") and (month := _month_named(folder.removeprefix("month="))):
            files.setdefault(month, {})[name] = version
    return files


def _month_named(name: str) -> Month | None:
    try:
        return Month.parse(name)
    except SettingsError:
        return None


def _has_closed_months(store: Folder) -> bool:
    return any(CHARGES.path in names for names in _files_by_month(store).values())


def _bills_a_queue_of(store: Folder, settings: Settings) -> bool:
    books = Books(store.location)
    return not queue_settings(settings).keys().isdisjoint(books.footer(books.closed_months()[-1])[0].queues)


CLOSED_MONTHS = SiteRecords("closed months", _FOLDER, _has_closed_months, _bills_a_queue_of)


def seal_of(bill: Bill) -> str:
    """Hashes a bill's values, in a way that depends on no library's layout."""
    seal = hashlib.sha256(bill.heading.model_dump_json(exclude_defaults=True).encode())
    for column in CHARGES.columns:
        values = bill.charges[column.name]
        if column.type == pa.string():
            codes, texts = pd.factorize(values)
            seal.update("\0".join(texts).encode() + codes.astype("<i8").tobytes())
        else:
            seal.update(values.fillna(-1).to_numpy("<f8").tobytes())
    return seal.hexdigest()


def imbalances(bill: Bill) -> Iterator[str]:
    """Says where the charges do not add up to the cost of owning, or to the change in it."""
    for month, account in bill.heading.accounts.items():
        charges = bill.charges_for(Month.parse(month))
        # A change is the difference of two rounded sums, and so may be a cent off.
        if abs((cents := to_cents(charges["cost"].sum())) - account.cents) > 1:
            yield f"its charges for {month} add up to {cents / 100:,.2f}, not {account.cents / 100:,.2f}"
        if cents := to_cents(charges["spread"].sum()):
            yield f"spreading the idle cost of {month} changes its total by {cents / 100:,.2f}"


def broken_links(heading: Heading, seals: dict[str, str]) -> Iterator[str]:
    """Names the closed months that a bill adjusted, and whose `seals` are no longer the same."""
    for month, account in heading.accounts.items():
        if account.seal and account.seal != seals.get(month):
            yield _broken_link(heading, month)


def _broken_link(heading: Heading, month: str) -> str:
    return (
        f"{heading.month} was closed after {month}, whose {CHARGES.path} is now missing, damaged or another: "
        "restore it from a backup"
    )


def _is_store(source: str) -> bool:
    return ("://" in source or Path(source).is_dir()) and is_store(open_folder(source).names())


def _lies_in(source: str, place: str) -> bool:
    if "://" in source or "://" in place:
        return f"{source.rstrip('/')}/".startswith(f"{place.rstrip('/')}/")
    return Path(source).resolve().is_relative_to(Path(place).resolve())
