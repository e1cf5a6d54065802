"""S3, or any server that speaks it, as an object store. Credentials and the endpoint are boto3's own business."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from expcap.base.errors import ExpcapError, FormatError
from expcap.store.team.protocols import MAX_OBJECT_BYTES, Changed

PAGE = 1000
_LOGIN = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class Bucket:
    def __init__(self, uri: str, label: str, timeout: int) -> None:
        self._bucket, _, prefix = uri.partition("://")[2].partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._label = label
        # One quick retry rides out a blip. Anything longer is for the next sync.
        config = Config(connect_timeout=min(timeout, 5), read_timeout=timeout, retries={"total_max_attempts": 2})
        with self._errors():
            try:
                self._client = boto3.session.Session().client("s3", config=config)
            except ValueError:
                raise ExpcapError(f"the endpoint for {label} is not a URL; correct AWS_ENDPOINT_URL") from None

    def check(self) -> None:
        with self._errors():
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def close(self) -> None:
        self._client.close()

    def get(self, key: str) -> bytes | None:
        with self._errors(), suppress(self._client.exceptions.NoSuchKey):
            found = self._client.get_object(**self._address(key))
            if found["ContentLength"] > MAX_OBJECT_BYTES:
                found["Body"].close()
                raise FormatError(f"larger than the limit of {MAX_OBJECT_BYTES:,} bytes; split or shorten it")
            return bytes(found["Body"].read())
        return None

    def put(self, key: str, data: bytes, *, over: str | None = None) -> str:
        condition = {}
        if over is not None:
            condition = {"IfMatch": over} if over else {"IfNoneMatch": "*"}
        with self._errors():
            try:
                return str(self._client.put_object(**self._address(key), Body=data, **condition)["ETag"])
            except exceptions.ClientError as error:
                if condition and _code(error) in _CONFLICTS:
                    raise Changed from None
                if condition and _code(error) == "NotImplemented":
                    return self.put(key, data)
                raise

    def delete(self, key: str) -> None:
        with self._errors():
            self._client.delete_object(**self._address(key))

    def drop_history(self, key: str) -> None:
        address = self._address(key)
        with self._errors():
            try:
                pages = list(self._pages("list_object_versions", Prefix=address["Key"]))
            except exceptions.ClientError as error:
                if _code(error) == "NotImplemented":
                    return  # This server keeps no versions.
                raise
            for version in (version for page in pages for version in page.get("Versions", ())):
                if version["Key"] == address["Key"] and not version["IsLatest"]:
                    self._client.delete_object(**address, VersionId=version["VersionId"])

    def names(self, folder: str, after: str = "") -> list[str]:
        return sorted(self._list(folder, after))

    def versions(self, folder: str) -> dict[str, str]:
        return self._list(folder, "")

    def _list(self, folder: str, after: str) -> dict[str, str]:
        prefix = self._prefix + folder
        start = {"StartAfter": prefix + after} if after else {}
        with self._errors():
            pages = self._pages("list_objects_v2", Prefix=prefix, Delimiter="/", **start)
            found = {item["Key"][len(prefix) :]: item["ETag"] for page in pages for item in page.get("Contents", ())}
        return {name: version for name, version in found.items() if name and not name.startswith(".")}

    def _pages(self, operation: str, **arguments: str) -> Iterator[Any]:
        paginator = self._client.get_paginator(operation)
        yield from paginator.paginate(Bucket=self._bucket, PaginationConfig={"PageSize": PAGE}, **arguments)

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Only an error's code or class is passed on. Its text may quote a key id or a signed URL."""
        label = self._label
        try:
            yield
        except exceptions.ClientError as error:
            code, status = _code(error), error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            if code == "NoSuchBucket":
                raise ExpcapError(f"the bucket of {label} does not exist; create it, or correct the name") from None
            if status in (401, 403) or "Token" in code or "Authorization" in code:
                action = error.operation_name
                raise ExpcapError(f"{label} refused {action} ({code}); check {_LOGIN}, and its rights") from None
            raise ExpcapError(f"{label} answered {code}; try again later") from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
            cause = type(error).__name__
            raise ExpcapError(f"cannot reach {label}: {cause}; check the network and AWS_ENDPOINT_URL") from None
        except exceptions.BotoCoreError as error:
            raise ExpcapError(f"cannot log in to {label}: {type(error).__name__}; set {_LOGIN}") from None


def _code(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code", "an error"))
