"""A folder in an S3 bucket. Files are staged on local disk, and S3 shows an upload only once it is complete."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import s3fs
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    CredentialRetrievalError,
    NoCredentialsError,
    ParamValidationError,
    PartialCredentialsError,
    ProfileNotFound,
    SSOError,
    TokenRetrievalError,
)
from s3fs.utils import FileExpired

from vov_assets.store.folder import Folder, local_scratch
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import OutageError, SettingsError

READ_SECONDS = 10
_TRIES = 3  # Together they must end well within a sensor's tick of 60 s.
_PART_BYTES = 16 * 2**20
_CONFLICT_PAUSES = (0, 0.2, 1, 3)  # Seconds before each try.

_NO_KEY = ("NoSuchKey", "404")
_KEY_TAKEN = ("PreconditionFailed", "412")
_CONFLICT = ("ConditionalRequestConflict", "409")
_DENIED = ("AccessDenied", "AllAccessDisabled", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "403")
_MAY_PASS = ("RequestTimeout", "NoSuchUpload", "IncompleteBody", "OperationAborted", "408", "429", "TooManyRequests")
_BAD_SETUP = (ProfileNotFound, ParamValidationError, CredentialRetrievalError, SSOError, TokenRetrievalError)


class _ConflictError(OutageError):
    """Another write to the key was under way. Only a further try tells whether that one succeeded."""


class S3Folder(Folder):
    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        if not self._bucket or set("@:?") & set(self._bucket) or "?" in prefix:
            raise SettingsError("a store on S3 (VOV_STORE) is s3://bucket/prefix; keys go in the AWS variables")
        patience = {"read_timeout": READ_SECONDS, "retries": {"mode": "standard", "total_max_attempts": _TRIES}}
        # Other machines write here too, so no listing may be remembered.
        self._fs = s3fs.S3FileSystem(use_listings_cache=False, config_kwargs=patience)
        self._fs.retries = 1  # Its own tries would multiply botocore's.

    def __truediv__(self, name: str) -> "S3Folder":
        return S3Folder(self._url(name))

    def names(self) -> list[str]:
        keys = [
            entry.get("Key") or entry["Prefix"]
            for page in self._pages(Delimiter="/")
            for entry in page.get("Contents", []) + page.get("CommonPrefixes", [])
        ]
        return sorted(filter(None, (key.removeprefix(self._prefix).rstrip("/") for key in keys)))

    def versions(self) -> dict[str, str]:
        return {
            entry["Key"].removeprefix(self._prefix): f"{entry['Size']}:{entry['ETag']}"
            for page in self._pages()
            for entry in page.get("Contents", [])
        }

    def open(self, path: str) -> Any:
        with self._errors("read"):
            # Asked directly, as s3fs takes a refused or failed request for a sign that the key is a folder.
            self._fs.call_s3("head_object", Bucket=self._bucket, Key=self._prefix + path)
            # Given no size, s3fs asks for it, and then reads only from the version that it was told about.
            file = self._fs.open(self._url(path), "rb", cache_type="none")
        file.read = self._errors("read")(file.read)
        return file

    def put(self, local: Path, path: str) -> None:
        with self._errors("write"):
            self._fs.put_file(str(local), self._url(path), chunksize=_PART_BYTES)

    def put_new(self, local: Path, path: str) -> bool:
        if path in self.names():  # A server that ignores the condition below would replace the file.
            return False
        request = {"Bucket": self._bucket, "Key": self._prefix + path, "Body": local.read_bytes(), "IfNoneMatch": "*"}
        for pause in _CONFLICT_PAUSES:
            time.sleep(pause)
            try:
                with suppress(_ConflictError), self._errors("write"):
                    self._fs.call_s3("put_object", **request)
                    return True
            except FileExistsError:
                return False
        raise OutageError(f"cannot write {self}/{path}: another machine is writing it. Try again")

    def write_bytes(self, path: str, content: bytes) -> None:
        with self._errors("write"):
            self._fs.pipe_file(self._url(path), content)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError), self._errors("delete"):
            self._fs.call_s3("delete_object", Bucket=self._bucket, Key=self._prefix + path)

    def scratch(self) -> Path:
        return local_scratch() / digest(self.location)

    def _url(self, path: str) -> str:
        return f"{self.location}/{path}"

    def _pages(self, **options: str) -> Iterator[dict[str, Any]]:
        while True:
            with self._errors("list"):
                page = self._fs.call_s3("list_objects_v2", Bucket=self._bucket, Prefix=self._prefix, **options)
            yield page
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    @contextmanager
    def _errors(self, action: str) -> Iterator[None]:
        """Says what went wrong in our own words: a server's or library's may quote a key or a signed URL."""
        try:
            yield
        except (NoCredentialsError, PartialCredentialsError):
            raise SettingsError(
                f"no credentials for {self}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            ) from None
        except _BAD_SETUP as error:
            why = type(error).__name__
            raise SettingsError(f"cannot {action} {self} ({why}): check VOV_STORE and AWS_PROFILE") from None
        except FileExpired:
            raise OutageError(f"a file in {self} was replaced while it was being read: try again") from None
        except (OSError, BotoCoreError, ClientError) as error:
            raise self._explained(action, error) from None

    def _explained(self, action: str, error: Exception) -> Exception:
        answer = next((cause.response for cause in (error, error.__cause__) if isinstance(cause, ClientError)), None)
        code = answer["Error"].get("Code") if answer else type(error).__name__
        if code == "NoSuchBucket":
            return SettingsError(f"the bucket {self._bucket} (VOV_STORE) does not exist")
        if code in _NO_KEY:
            return FileNotFoundError(self.location)
        if code in _KEY_TAKEN:
            return FileExistsError(self.location)
        if code in _CONFLICT:
            return _ConflictError(f"cannot {action} {self}: another machine is writing there ({code})")
        if code in _DENIED:
            return SettingsError(f"no permission to {action} {self} ({code}): check the AWS credentials")
        if answer and 300 <= answer["ResponseMetadata"].get("HTTPStatusCode", 0) < 500 and code not in _MAY_PASS:
            return SettingsError(
                f"cannot {action} {self} ({code}): check the AWS credentials, the region and the clock"
            )
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return SettingsError(f"cannot {action} {self}: its certificate is not trusted; see AWS_CA_BUNDLE")
        return OutageError(f"cannot {action} {self}: the S3 server does not answer properly ({code})")
