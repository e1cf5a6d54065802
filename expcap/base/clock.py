"""Times are UTC strings that sort in order: 2026-01-31T09:30:00.000000Z."""

from __future__ import annotations

import os
import re
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import date, datetime, timedelta
else:
    from _datetime import date, datetime, timedelta  # `datetime` first defines every class in Python, then takes these.

_EPOCH = datetime(1970, 1, 1)

DAY = 86_400  # Seconds.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def now() -> str:
    return _format(_EPOCH + timedelta(microseconds=time.time_ns() // 1000))


def today() -> str:
    return now()[:10]


def shifted(moment: str, *, days: float = 0, seconds: float = 0) -> str:
    return _format(_parse(moment) + timedelta(days=days, seconds=seconds))


def days_between(earlier: str, later: str) -> float:
    return (_parse(later) - _parse(earlier)) / timedelta(days=1)


def microseconds(moment: str) -> int:
    """Return the microseconds from the start of 1970 to `moment`."""
    return (_parse(moment) - _EPOCH) // timedelta(microseconds=1)


def is_time(text: str) -> bool:
    """Return whether `text` is a real time, written exactly as `now` writes it."""
    try:
        return _format(_parse(text)) == text
    except ValueError:
        return False


def new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(8).hex()}"


def parse_day(text: str) -> str:
    """Read a date as people write it, and return YYYY-MM-DD. Raise ValueError if it is invalid or ambiguous."""
    named_months, numbers = _months_and_numbers(text)
    if len(named_months) + len(numbers) != 3 or len(named_months) > 1 or max(numbers) < 1000:
        raise ValueError("is not a date")
    year = max(numbers)
    rest = [number for number in numbers if number != year]
    if not named_months and numbers[0] != year:
        rest = _month_first(rest)
    try:
        month, day = named_months + rest
        return date(year, month, day).isoformat()
    except ValueError:
        raise ValueError("is not a date") from None


def _months_and_numbers(text: str) -> tuple[list[int], list[int]]:
    parts = re.findall(r"\d+|[a-z]{3,}", text.lower())[:3]
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    months = [_MONTHS.index(part[:3]) + 1 for part in parts if part[:3] in _MONTHS]
    numbers = [int(part[:5]) for part in parts if part.isdigit()]
    return months, numbers


def _month_first(day_and_month: list[int]) -> list[int]:
    if len(set(day_and_month)) > 1 and max(day_and_month) <= 12:
        raise ValueError("could be day-first or month-first")
    return sorted(day_and_month)


def _format(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def _parse(moment: str) -> datetime:
    return datetime.fromisoformat(moment.rstrip("Z"))
