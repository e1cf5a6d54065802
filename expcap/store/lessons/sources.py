"""Where lessons come from. A source is a set of named files, each with a stamp that changes when it does."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.store.workspace import LESSONS
from expcap.text.strings import decode, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from expcap.store.git import Repository
    from expcap.store.workspace import Workspace


class Source:
    name = ""
    editable_in_place = False  # If so, `version` may miss an edit.

    def version(self) -> str:
        """Return a cheap value that changes when a file is added, removed or replaced."""
        raise NotImplementedError

    def listing(self) -> dict[str, str]:
        """Return the stamp of every file."""
        raise NotImplementedError

    def read(self, file: str) -> list[Lesson]:
        """Return the redacted lessons in a listed file. Raise FormatError or OSError."""
        raise NotImplementedError

    def prefetch(self, stamps: Mapping[str, str]) -> None:
        """Prepare to read these files."""

    def contents(self, file: str) -> bytes:
        """Return a listed lesson file, unparsed. Raise FormatError or OSError."""
        raise NotImplementedError

    def stamp(self, file: str) -> str:
        """Return one file's stamp now. Asked only of a source whose files can be edited in place."""
        raise NotImplementedError

    def locate(self, file: str) -> str:
        """Return where a person finds this file."""
        return file


class LessonFolder(Source):
    editable_in_place = True

    def __init__(self, name: str, folder: str, shown_as: str = "", repository: Repository | None = None) -> None:
        self.name = name
        self.folder = folder
        self._shown_as = shown_as or folder
        self._repository = repository

    def version(self) -> str:
        head = self._repository.head_stamp() if self._repository else ""
        return f"{self.folder!a} {files.stamp(self.folder)} {head}"

    def listing(self) -> dict[str, str]:
        prefix = self.folder + os.sep
        return {file: files.stamp(prefix + file) for file in files.names(self.folder) if is_lesson_file(file)}

    def read(self, file: str) -> list[Lesson]:
        from expcap.model import lessonfile

        path = os.path.join(self.folder, file)
        if os.path.islink(path):
            raise FormatError("is a link, which could lead anywhere; replace it with the file")
        lesson = parse_lesson(file, files.read_text(path, lessonfile.MAX_BYTES))
        if self.name == "library" and lesson.level != "organization":
            lesson = lesson.replace(level="team")
        return [lesson]

    def contents(self, file: str) -> bytes:
        return files.read_bytes(os.path.join(self.folder, file))

    def stamp(self, file: str) -> str:
        return files.stamp(os.path.join(self.folder, file))

    def locate(self, file: str) -> str:
        return f"{self._shown_as}/{file}"


class CommittedLessons(Source):
    """The project's lessons as the trusted ref holds them. While it is missing there are none."""

    name = "project"

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._repository = workspace.repository if workspace.trusted_commit else None
        self._stops = workspace.stops
        self._blobs: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}

    def version(self) -> str:
        return f"commit {self._workspace.trusted_commit} {self._stops}"

    def listing(self) -> dict[str, str]:
        if not self._repository:
            return {}
        tree = self._repository.tree(self._workspace.trusted_commit, self._workspace.path(LESSONS))
        return {file: f"{blob} {self._stops.get(blob, '')}" for file, blob in tree.items() if is_lesson_file(file)}

    def prefetch(self, stamps: Mapping[str, str]) -> None:
        self._blobs = {file: blob_of(stamp) for file, stamp in stamps.items()}
        if self._repository:
            self._contents = dict(zip(stamps, self._repository.blobs(list(self._blobs.values()))))

    def read(self, file: str) -> list[Lesson]:
        lesson = parse_committed(file, self._contents[file])
        if status := self._stops.get(self._blobs[file]):
            lesson = lesson.replace(status=status, reason=f"here only, until it is on {self._workspace.trusted_ref}")
        return [lesson]

    def contents(self, file: str) -> bytes:
        return self._contents[file]

    def locate(self, file: str) -> str:
        return f"{LESSONS}/{file}"


def blob_of(stamp: str) -> str:
    """Return git's id for a committed lesson's file, given its stamp."""
    return stamp.partition(" ")[0]


def is_lesson_file(file: str) -> bool:
    name = file.lower()
    return name.endswith(".md") and name != "readme.md" and not name.startswith(".") and file.isprintable()


def parse_committed(file: str, data: bytes) -> Lesson:
    from expcap.model import lessonfile

    if len(data) > lessonfile.MAX_BYTES:
        raise FormatError(f"larger than the limit of {lessonfile.MAX_BYTES:,} bytes; split or shorten it")
    return parse_lesson(file, decode(data))


def parse_lesson(file: str, text: str) -> Lesson:
    """Return the lesson, redacted. Front matter is redacted after it is parsed, since a mark could spoil its syntax."""
    from expcap.model import lessonfile
    from expcap.text import frontmatter
    from expcap.text.redact import MARK, redact, redact_all

    lesson_id = file.rpartition(".")[0]
    text = printable(text).replace("\xa0", " ")
    try:
        lesson = lessonfile.parse(lesson_id, text)
    except FormatError as error:
        raise FormatError(redact(str(error)), error.line) from None  # It may quote a value.
    if "\\" not in text and redact(text) == text:  # An escape could hide a secret until it is read.
        return lesson
    _, content = frontmatter.split(text)
    lesson = lessonfile.parse(lesson_id, text.removesuffix(content) + redact(content))  # A secret may span paragraphs.
    values = lesson.to_json(sparse=True)
    values |= redact_all({key: values[key] for key in ("title", "hint", *lessonfile.KEYS) if key in values})
    values["deny"] = [pattern.replace(MARK, "*") for pattern in values.get("deny", ())]  # So that it still matches.
    values["other_keys"] = redact("\n".join(lesson.other_keys)).splitlines()
    return Lesson.from_json(values)
