"""Times are UTC strings that sort in order: 2026-01-31T09:30:00.000000Z."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime

_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def now() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}Z"


def shifted(moment: str, *, days: float = 0, seconds: float = 0) -> str:
    from datetime import timedelta

    return _format(_parse(moment) + timedelta(days=days, seconds=seconds))


def days_between(earlier: str, later: str) -> float:
    return (_parse(later) - _parse(earlier)).total_seconds() / 86_400


def is_time(text: str) -> bool:
    if text.translate(_DIGITS_AS_ZERO) != "0000-00-00T00:00:00.000000Z":
        return False
    year, month, day, hour, minute, second = (int(text[at : at + (2 if at else 4)]) for at in (0, 5, 8, 11, 14, 17))
    is_leap = year % 4 == 0 and (year % 100 > 0 or year % 400 == 0)
    days = {2: 28 + is_leap, 4: 30, 6: 30, 9: 30, 11: 30}.get(month, 31)
    return year > 0 and 0 < month <= 12 and 0 < day <= days and hour < 24 and minute < 60 and second < 60


def new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(8).hex()}"


def parse_day(text: str) -> str:
    """Read a date as people write it, and give YYYY-MM-DD. Raises ValueError if it is invalid or ambiguous."""
    import re
    from datetime import date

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
        return date(year, month, day).isoformat()
    except ValueError:
        raise ValueError("is not a date") from None


def _format(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def _parse(moment: str) -> datetime:
    from datetime import datetime  # Slow to load, and most hooks never need it.

    return datetime.fromisoformat(moment.rstrip("Z"))
