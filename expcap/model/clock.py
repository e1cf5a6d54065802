"""Times are UTC strings that sort in order: 2026-01-31T09:30:00.000000Z."""

from __future__ import annotations

import os
from datetime import datetime, timedelta, timezone

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def now() -> str:
    return _format(datetime.now(timezone.utc))


def shifted(moment: str, *, days: float = 0, seconds: float = 0) -> str:
    return _format(_parse(moment) + timedelta(days=days, seconds=seconds))


def days_between(earlier: str, later: str) -> float:
    return (_parse(later) - _parse(earlier)) / timedelta(days=1)


def is_time(text: str) -> bool:
    try:
        return _format(_parse(text)) == text
    except ValueError:
        return False


def new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(8).hex()}"


def parse_day(text: str) -> str:
    """Read a date as people write it, and give YYYY-MM-DD. Raises ValueError if it is invalid or ambiguous."""
    import re

    parts = re.findall(r"\d+|[a-z]{3,}", text.lower())[:3]
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    named = [_MONTHS.index(part[:3]) + 1 for part in parts if part[:3] in _MONTHS]
    numbers = [int(part[:5]) for part in parts if part.isdigit()]
    if len(named) + len(numbers) != 3 or len(named) > 1 or max(numbers) < 1000:
        raise ValueError("is not a date")
    year = max(numbers)
    rest = [number for number in numbers if number != year]
    if not named and numbers[0] != year:
        if len(set(rest)) > 1 and max(rest) <= 12:
            raise ValueError("could be day-first or month-first")
        rest.sort()
    try:
        month, day = named + rest
        return datetime(year, month, day).date().isoformat()
    except ValueError:
        raise ValueError("is not a date") from None


def _format(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def _parse(moment: str) -> datetime:
    return datetime.fromisoformat(moment.rstrip("Z"))
