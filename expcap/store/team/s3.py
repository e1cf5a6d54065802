"""S3, or any server that speaks it, as an object store. Credentials and the endpoint are boto3's own business."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

import boto3
from botocore import exceptions
from botocore.config import Config

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.store.team.protocols import MAX_CONNECT_SECONDS, MAX_OBJECT_BYTES, Changed

PAGE = 1000
_MOST_ATTEMPTS = 2  # One quick retry rides out a blip. Anything longer is for the next sync.
_LOGIN = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class Bucket:
    def __init__(self, uri: str, label: str, timeout: int) -> None:
        self._bucket, _, prefix = uri.partition("://")[2].partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._label = label
        config = Config(
            connect_timeout=min(timeout, MAX_CONNECT_SECONDS),
            read_timeout=timeout,
            retries={"total_max_attempts": _MOST_ATTEMPTS},
        )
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
        if over:
            condition["IfMatch"] = over
        elif over is not None:
            condition["IfNoneMatch"] = "*"
        with self._errors():
            try:
                return str(self._client.put_object(**self._address(key), Body=data, **condition)["ETag"])
            except exceptions.ClientError as error:
                if condition and _code(error) in _CONFLICTS:
                    raise Changed from None
                if condition and _code(error) == "NotImplemented":
                    return self.put(key, data)  # This server has no conditional writes.
                raise

    def delete(self, key: str) -> None:
        with self._errors():
            self._client.delete_object(**self._address(key))

    def drop_history(self, key: str) -> None:
        address = self._address(key)
        with self._errors():
            try:
                versions = self._listing("list_object_versions", "Versions", Prefix=address["Key"])
            except exceptions.ClientError as error:
                if _code(error) == "NotImplemented":
                    return  # This server keeps no versions.
                raise
            for version in versions:
                if version["Key"] == address["Key"] and not version["IsLatest"]:
                    self._client.delete_object(**address, VersionId=version["VersionId"])

    def names(self, folder: str, after: str = "") -> list[str]:
        return sorted(self._versions_after(folder, after))

    def versions(self, folder: str) -> dict[str, str]:
        return self._versions_after(folder, "")

    def _versions_after(self, folder: str, after: str) -> dict[str, str]:
        prefix = self._prefix + folder
        arguments = {"Prefix": prefix, "Delimiter": "/"}
        if after:
            arguments["StartAfter"] = prefix + after
        with self._errors():
            items = self._listing("list_objects_v2", "Contents", **arguments)
        versions = {}
        for item in items:
            name = item["Key"][len(prefix) :]
            if name and not name.startswith("."):
                versions[name] = item["ETag"]
        return versions

    def _listing(self, operation: str, field: str, **arguments: str) -> list[Json]:
        """Return the items under `field` from every page of an operation."""
        paginator = self._client.get_paginator(operation)
        items = []
        for page in paginator.paginate(Bucket=self._bucket, PaginationConfig={"PageSize": PAGE}, **arguments):
            items += page.get(field, [])
        return items

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Translate boto3's errors. Only a code or class is passed on, as the text may quote a key id or signed URL."""
        label = self._label
        try:
            yield
        except exceptions.ClientError as error:
            raise _refusal(error, label) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
            cause = type(error).__name__
            raise ExpcapError(f"cannot reach {label}: {cause}; check the network and AWS_ENDPOINT_URL") from None
        except exceptions.BotoCoreError as error:
            raise ExpcapError(f"cannot log in to {label}: {type(error).__name__}; set {_LOGIN}") from None


def _refusal(error: exceptions.ClientError, label: str) -> ExpcapError:
    code = _code(error)
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    if code == "NoSuchBucket":
        return ExpcapError(f"the bucket of {label} does not exist; create it, or correct the name")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or "Token" in code or "Authorization" in code:
        return ExpcapError(f"{label} refused {error.operation_name} ({code}); check {_LOGIN}, and its rights")
    return ExpcapError(f"{label} answered {code}; try again later")


def _code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", "an error"))
