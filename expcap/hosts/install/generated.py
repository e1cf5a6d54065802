"""Tell what expcap generated from what a person wrote, so that only the first is ever replaced or removed."""

from __future__ import annotations

from collections.abc import Callable

from expcap.store.edits import Edits
from expcap.text import managed
from expcap.text.strings import digest

# The fingerprints of what earlier releases wrote. Text that is missing here passes for a person's, and is kept.
_RELEASED = {
    *("79e3f004",),  # The guide.
    *("392e430a", "7dff53a7", "93a3bfa3", "c831e57a"),  # Skills.
    *("91d9485e", "cff37847", "22602062", "92f9dd6b", "d391f1c0", "5d6e7ecd"),  # Launchers.
    *("00c93c2d", "41d16b93", "31e5fab6", "961621b7", "311ef8ea", "ca953f67"),  # Hooks in settings.
    *("500d61a7", "7a08a832", "f57ed5bb", "0e668bb6", "96850884", "3fd8597e", "f9915f2c"),  # Their matchers.
}
_FINGERPRINT_LENGTH = 8


def fingerprint(text: str) -> str:
    """Return a digest that stays the same when git or an editor changes line endings."""
    return digest(text.replace("\r\n", "\n").strip() + "\n", length=_FINGERPRINT_LENGTH)


def is_edited(text: str, current: str) -> bool:
    """Return whether `text` is neither what expcap writes now nor what a release wrote."""
    return bool(text.strip()) and fingerprint(text) not in {fingerprint(current), *_RELEASED}


def is_released(text: str, current: str) -> bool:
    """Return whether `text` is what a release wrote, and no longer what expcap writes."""
    return text != current and fingerprint(text) in _RELEASED


def refresh(edits: Edits, path: str, current: str, plain: Callable[[str], str] = str) -> None:
    """Plan to bring a page up to date, unless a person has edited it. `plain` takes out what expcap filled in."""
    if is_edited(plain(edits.read(path) or ""), plain(current)):
        edits.warnings.append(f"{path} was edited by hand, so it was left alone; delete it to get expcap's own")
    else:
        edits.generate(path, current)


def keep_edits(edits: Edits, path: str, current: str) -> None:
    """Plan a copy of a file that has to be replaced or removed, if a person has edited it."""
    text = edits.read(path) or ""
    if is_edited(text, current):
        edits.set_aside(path, text)


def with_edits_moved_out(text: str, markers: tuple[str, str], is_generated: Callable[[str], bool]) -> str:
    """Repeat below a marked block the lines that a person put inside it. The caller replaces or removes the block."""
    lines = (managed.read(text, markers) or "").split("\n")
    written = "\n".join(line for line in lines if not is_generated(line.strip())).strip("\n")
    if not written.strip():
        return text
    rows = text.split("\n")
    end = [row.strip() for row in rows].index(markers[1])
    carriage_return = "\r" if rows[0].endswith("\r") else ""
    rows[end] = markers[1] + carriage_return
    moved = [line + carriage_return for line in written.split("\n")]
    return "\n".join([*rows[: end + 1], *moved, *(rows[end + 1 :] or [""])])
