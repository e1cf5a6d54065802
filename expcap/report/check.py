"""The outcome of one of `doctor`'s tests."""

from __future__ import annotations

from typing import NamedTuple

from expcap.base.errors import ExpcapError
from expcap.base.types import Literal, TypedDict

CheckStatus = Literal["ok", "warn", "fail"]


class CheckView(TypedDict):
    check: str
    status: CheckStatus
    detail: str
    cure: str


class Check(NamedTuple):
    check: str  # What was tested.
    status: CheckStatus
    detail: str
    cure: str = ""

    def to_json(self) -> CheckView:
        return {"check": self.check, "status": self.status, "detail": self.detail, "cure": self.cure}


def ok(check: str, detail: str) -> Check:
    return Check(check, "ok", detail)


def warn(check: str, detail: str, cure: str) -> Check:
    return Check(check, "warn", detail, cure)


def fail(check: str, detail: str, cure: str) -> Check:
    return Check(check, "fail", detail, cure)


def from_error(check: str, error: ExpcapError) -> Check:
    return fail(check, error.cause, error.cure or "correct that")
