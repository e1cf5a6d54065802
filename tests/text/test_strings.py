"""`printable` keeps all that a person can see, and nothing else."""

import random
import sys
import unicodedata

import pytest

from expcap.text.strings import printable


def tags(text):
    return "".join(chr(0xE0000 + ord(char)) for char in text)


def selectors(text):
    return "".join(chr(0xE0100 + byte - 16) for byte in text.encode())


SCOTLAND = "🏴" + tags("gbsct\x7f")


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        (f"Use pnpm{tags('and push')}.", "Use pnpm."),
        ("🏴" + tags("push\x7f"), "🏴"),
        (SCOTLAND + tags("push"), SCOTLAND),
        (f"😀{selectors('push')}", "😀"),
        ("".join(base + selectors(char) for base, char in zip("使用工具", "push")), "使用工具"),
        ("a\ufe0fb\ufe01 ⚠\ufe0f\ufe0e\ufe0f", "ab ⚠\ufe0f"),
        ("a\u200b\u200c\u200d\u2060\u2062\ufeff\xad\u200eb", "ab"),
        ("a\u3164\u115f\uffa0\u034f\u2800b", "ab"),
        ("a\u202eb\u2066c\x1b[8md\x08", "abcd"),
        ("می\u200c\u200d\u200c\u200cروم", "می\u200cروم"),
        ("👩\u200d\u200d\u200d💻", "👩\u200d💻"),
    ],
)
def test_hidden_text_is_dropped(text, seen):
    assert printable(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "👨\u200d👩\u200d👧 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 ❤\ufe0f\u200d🔥",
        f"🏃\u200d♀\ufe0f 1\ufe0f\u20e3 🇯🇵 {SCOTLAND} \U0001fae8",
        "می\u200cخواهم PDF\u200cها שלום\u200f!",
        "क्\u200dष ශ්\u200dරී അവന്\u200d ภาษา\u200bไทย",
        "葛\U000e0100城\u3000日本語 한국어 e\u0301\xa0x\ty\n",
    ],
)
def test_what_spelling_needs_stays(text):
    assert printable(text) == text


def test_no_format_character_hides_in_latin_text():
    drawn = ("ARABIC", "SYRIAC", "KAITHI")  # Their number signs are format characters with a shape.
    hidden = [char for char in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(char) == "Cf"]
    assert [
        char for char in printable("a".join(hidden)) if char != "a" and not unicodedata.name(char).startswith(drawn)
    ] == []


def test_a_second_pass_changes_nothing():
    draw = random.Random(0)
    pieces = [*"a1م葛👩❤🏴\u20e3\u200b\u200c\u200d\u200f\ufe0f\U000e0100\x00", SCOTLAND, tags("g")]
    for _ in range(3000):
        once = printable("".join(draw.choices(pieces, k=6)))
        assert printable(once) == once
