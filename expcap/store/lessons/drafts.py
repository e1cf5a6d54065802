"""A reviewer's edit in progress. It outlasts a mistake, a skip, a rejection and the end of the review."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.model.lesson import Lesson
from expcap.model.lessonfile import MAX_BYTES
from expcap.store import files
from expcap.store.lessons.sources import parse_lesson
from expcap.store.store import Store
from expcap.text.redact import redact
from expcap.text.strings import digest, slug

_LONGEST_SLUG = 32


class DraftFile:
    def __init__(self, store: Store, subject: str) -> None:
        name = f"{slug(subject, _LONGEST_SLUG) or 'lesson'}-{digest(subject, length=6)}.md"
        self.path = store.output_path("reviews", "drafts", name)
        self._subject = subject

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def lesson(self) -> Lesson:
        """Parse the file, or raise an error that names the line. A secret typed into it is taken out first."""
        try:
            text = files.read_text(self.path, MAX_BYTES)
            if redact(text) != text:
                files.write(self.path, redact(text))
            return parse_lesson(f"{self._subject}.md", text)
        except (FormatError, OSError) as error:
            raise files.located(self.path, error) from None

    def discard(self) -> None:
        files.remove(self.path)
