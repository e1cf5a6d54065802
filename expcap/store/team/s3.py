"""S3, or any server that speaks it, as an object store. Credentials and the endpoint are boto3's own business."""

from __future__ import annotations

import base64
import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

import boto3
from botocore import exceptions
from botocore.awsrequest import AWSResponse
from botocore.config import Config

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.store.team.protocols import MAX_CONNECT_SECONDS, MAX_OBJECT_BYTES, Changed, Denied

PAGE = 1000
_MOST_ATTEMPTS = 2  # One quick retry rides out a blip. Anything longer is for the next sync.
_MOST_THROTTLED_ATTEMPTS = 6
_FIRST_PAUSE_SECONDS = 0.25
_THROTTLED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
_UNSUPPORTED = (HTTPStatus.NOT_IMPLEMENTED, HTTPStatus.METHOD_NOT_ALLOWED)
_UNVERSIONED = "null"  # The id of an object's only version, in a bucket that keeps no others.
_RIGHTS = {
    "ListObjectsV2": "s3:ListBucket",
    "ListObjectVersions": "s3:ListBucketVersions",
    "DeleteObject": "s3:DeleteObject and s3:DeleteObjectVersion",
}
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
            # Many servers refuse the checksum headers that boto3 adds otherwise. All of them take Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._errors():
            try:
                self._client = boto3.session.Session().client("s3", config=config)
            except ValueError:
                raise ExpcapError(f"the endpoint for {label} is not a URL; correct AWS_ENDPOINT_URL") from None
        self._client.meta.events.register("needs-retry.s3", _pause_if_throttled)

    def check(self) -> None:
        with self._errors():
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def close(self) -> None:
        self._client.close()

    def get(self, key: str) -> bytes | None:
        with self._errors():
            try:
                found = self._client.get_object(**self._address(key))
            except exceptions.ClientError as error:
                # A login that may list only a prefix is told that a missing key is forbidden.
                if _code(error) == "NoSuchKey" or (_code(error) == "AccessDenied" and not self._version_of(key)):
                    return None
                raise
            if found["ContentLength"] > MAX_OBJECT_BYTES:
                found["Body"].close()
                raise FormatError(f"larger than the limit of {MAX_OBJECT_BYTES:,} bytes; split or shorten it")
            return bytes(found["Body"].read())

    def put(self, key: str, data: bytes, *, over: str | None = None) -> str:
        condition = {}
        if over:
            condition["IfMatch"] = over
        elif over is not None:
            condition["IfNoneMatch"] = "*"
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        with self._errors():
            try:
                written = self._client.put_object(**self._address(key), Body=data, ContentMD5=md5, **condition)
            except exceptions.ClientError as error:
                if condition and _code(error) in _CONFLICTS:
                    raise Changed from None
                if not (condition and _is_unsupported(error)):
                    raise
                # This server has no conditional writes, so look just before writing.
                if self._version_of(key) != over:
                    raise Changed from None
                return self.put(key, data)
        return str(written["ETag"])

    def delete(self, key: str) -> None:
        # One at a time: DeleteObjects needs a checksum that many servers refuse.
        with self._errors():
            versions = self._history(key)
            for version in sorted(versions, key=lambda version: version["IsLatest"]):
                self._delete_version(key, version)
            if not versions and self._version_of(key):
                self._client.delete_object(**self._address(key))

    def drop_history(self, key: str) -> None:
        with self._errors():
            for version in self._history(key):
                if not version["IsLatest"]:
                    self._delete_version(key, version)

    def names(self, folder: str, after: str = "") -> list[str]:
        return sorted(self._versions_after(folder, after))

    def versions(self, folder: str) -> dict[str, str]:
        return self._versions_after(folder, "")

    def _history(self, key: str) -> list[Json]:
        """Return every version of an object, or none on a server that keeps no versions."""
        full_key = self._prefix + key
        try:
            versions = self._listing("list_object_versions", "Versions", Prefix=full_key)
        except exceptions.ClientError as error:
            if _is_unsupported(error):
                return []
            raise
        return [version for version in versions if version["Key"] == full_key]

    def _delete_version(self, key: str, version: Json) -> None:
        address = self._address(key)
        if not (version["IsLatest"] and version["VersionId"] == _UNVERSIONED):
            address["VersionId"] = version["VersionId"]
        self._client.delete_object(**address)

    def _version_of(self, key: str) -> str:
        full_key = self._prefix + key
        items = self._listing("list_objects_v2", "Contents", Prefix=full_key)
        return str({item["Key"]: item["ETag"] for item in items}.get(full_key, ""))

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


def _pause_if_throttled(response: tuple[AWSResponse, Json] | None, attempts: int, **_: object) -> float | None:
    """Return the seconds for which boto3 should wait before it tries again, or None to leave that to it."""
    if not response or response[0].status_code not in _THROTTLED or attempts >= _MOST_THROTTLED_ATTEMPTS:
        return None
    return random.uniform(0, _FIRST_PAUSE_SECONDS * 2**attempts)


def _refusal(error: exceptions.ClientError, label: str) -> ExpcapError:
    code = _code(error)
    status = _status(error)
    operation = error.operation_name
    if code == "NoSuchBucket":
        return ExpcapError(f"the bucket of {label} does not exist; create it, or correct the name")
    if code == "RequestTimeTooSkewed":
        return ExpcapError(f"{label} refuses requests while this machine's clock is wrong; set the clock")
    if code == "AccessDenied":
        right = _RIGHTS.get(operation, f"s3:{operation}")
        return Denied(f"{label} does not allow {operation} to this login; grant it {right} there")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or "Token" in code or "Authorization" in code:
        return ExpcapError(f"{label} refused {operation} ({code}); check {_LOGIN}, and its rights")
    if status in _THROTTLED or (status >= HTTPStatus.INTERNAL_SERVER_ERROR and not _is_unsupported(error)):
        return ExpcapError(f"{label} answered {code}; try again later")
    return ExpcapError(f"{label} answered {operation} with {code}; check the bucket's settings, region and endpoint")


def _is_unsupported(error: exceptions.ClientError) -> bool:
    return _code(error) == "NotImplemented" or _status(error) in _UNSUPPORTED


def _status(error: exceptions.ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", "an error"))
