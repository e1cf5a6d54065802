"""The numbers, versions, times and days in a note's value, in a form in which two spellings of one are equal."""

from __future__ import annotations

import re

from expcap.base.record import Record

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_CHINESE_DIGITS = "零一二三四五六七八九"
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# The spellings of a unit, what it measures, and its size.
_UNITS = (
    ("ms|milliseconds?|毫秒", "time", 0.001),
    ("s|secs?|seconds?|秒钟?", "time", 1),
    ("m|mins?|minutes?|分钟", "time", 60),
    ("h|hrs?|hours?|个?小时", "time", 3600),
    ("d|days?|天", "time", 86_400),
    ("weeks?|周", "time", 604_800),
    ("months?|个月", "time", 2_628_000),
    ("years?|年", "time", 31_536_000),
    ("ki?b", "size", 1),
    ("mi?b", "size", 1024),
    ("gi?b", "size", 1024**2),
    ("k", "number", 1000),
)
_CLOCK = r"(?<![\w.:/-])(?P<hour>\d\d?)(?::(?P<minute>\d\d)|(?= ?[ap]m\b))(?: ?(?P<half>[ap])m)?(?![\w:])"
_NUMBER = rf"(?<![\w./:@-])v?(\d+(?:[.-]\d+)*)(?:\.x)?(?: ?({'|'.join(unit[0] for unit in _UNITS)}))?(?![\w/-])"
# A number after one of these tells things apart, and measures nothing.
_SERIAL = r"(?:#|\b(?:number|no\.|issue|bug|pr|ticket|step|item|note|fact) )\d"
_HALF_DAY = 12


class Amount(Record):
    measure: str
    parts: tuple[float, ...]  # A version or a date has several.


def read(value: str) -> tuple[tuple[Amount, ...], str]:
    """Return a value's amounts, and its text without them."""
    text = _in_digits(value.lower())
    if re.search(_SERIAL, text):
        return (), text
    found = []
    for number, day in enumerate(_DAYS):
        text, count = re.subn(rf"\b{day}s?\b|每?(?:周|星期){'一二三四五六日'[number]}", " ", text)
        if count:
            found.append(Amount(measure="day", parts=(number,)))
    found += map(_time_of_day, re.finditer(_CLOCK, text, re.ASCII))
    text = re.sub(_CLOCK, " ", text, flags=re.ASCII)
    found += [_amount(*match.groups("")) for match in re.finditer(_NUMBER, text, re.ASCII)]
    return tuple(found), re.sub(_NUMBER, " ", text, flags=re.ASCII)


def differ(first: tuple[Amount, ...], second: tuple[Amount, ...]) -> bool:
    """Tell whether the two give different amounts of something. Version 3.11.4 is still 3.11."""
    for measure in {amount.measure for amount in first}:
        ours, theirs = ([amount.parts for amount in side if amount.measure == measure] for side in (first, second))
        if any(a != b for one, other in zip(ours, theirs) for a, b in zip(one, other)):
            return True
    return False


def _time_of_day(match: re.Match[str]) -> Amount:
    """Nine may be 9 am or 9 pm, so the half of the day is a last part, given only if it is known."""
    hour = int(match["hour"])
    parts = [hour % _HALF_DAY, int(match["minute"] or 0)]
    if match["half"] or hour > _HALF_DAY:
        parts.append(match["half"] != "a")
    return Amount(measure="time of day", parts=tuple(parts))


def _amount(digits: str, unit: str) -> Amount:
    for spellings, measure, size in _UNITS:
        if re.fullmatch(spellings, unit) and re.fullmatch(r"\d+(?:\.\d+)?", digits):
            return Amount(measure=measure, parts=(round(float(digits) * size, 6),))
    return Amount(measure="number", parts=tuple(map(float, re.split("[.-]", digits))))


def _in_digits(text: str) -> str:
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text).replace("noon", "12:00")
    text = re.sub(rf"\b(?:{'|'.join(_NUMBERS)})\b", lambda word: str(_NUMBERS.index(word[0])), text)
    text = re.sub("[一二两三四五六七八九十]{1,3}(?=点|秒|分钟|小时|天|个月|年|次)", _chinese_number, text)
    return re.sub(r"(?:(?<=^at )(\d\d?)$|(\d)(?: o'clock| ?点))", r"\1\2:00", text.replace("点半", ":30"))


def _chinese_number(match: re.Match[str]) -> str:
    tens, ten, ones = match[0].replace("两", "二").rpartition("十")
    number = _CHINESE_DIGITS.find(ones[-1:] or "零")
    if ten:
        number += 10 * _CHINESE_DIGITS.find(tens[-1:] or "一")
    return str(number)
