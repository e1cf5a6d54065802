"""A lesson: the content of an approved asset, or of a candidate that may become one."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.base.types import Literal, TypedDict, get_args
from expcap.text.strings import digest, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

DETAILS = ("Goal", "Steps", "Avoid")  # The sections that are delivered once a lesson is proven.

Kind = Literal[
    "pattern", "anti_pattern", "rule", "context", "checklist", "past_win", "preference", "constraint",
    "decision_memory", "dont_repeat", "codemap",
]  # fmt: skip
Level = Literal["personal", "project", "team", "organization"]
Priority = Literal["low", "normal", "high"]
Status = Literal["active", "quarantined", "deprecated", "retired"]
Authority = Literal["unreviewed", "approved", "rejected", "replaced"]
KINDS: tuple[Kind, ...] = get_args(Kind)
LEVELS: tuple[Level, ...] = get_args(Level)
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
STATUSES: tuple[Status, ...] = get_args(Status)
BINDING_KINDS = ("rule", "constraint")
_FORMATTING = str.maketrans("", "", "*_\\")
CANDIDATE_PREFIX = "cand-"


TriggerKind = Literal[
    "error", "command", "path", "priority", "brief", "warn_unless", "stance", "conflicts_with", "supersedes", "source"
]  # fmt: skip


class Trigger(Record):
    """Looked up by `kind` and `anchor`, a word that any match must hold; the caller then tests `pattern`."""

    kind: TriggerKind
    anchor: str = ""
    pattern: str = ""


class Role(Record):
    """What a key of the front matter does, besides being stored."""

    label: str = ""  # The words before its value when a person is shown the lesson. By default, the key's name.
    triggers: bool = False  # It brings the lesson up, whatever the task's words.
    narrows: Literal["", "projects", "tasks"] = ""  # A scope key keeps the lesson to some of these.
    separates: bool = False  # Two lessons with no value in common never meet, so they cannot conflict.
    unreviewed: bool = False  # It takes effect in a candidate that no person has reviewed.


# Every key that says when a lesson comes up or what it may do. A key that is not here only describes the lesson.
ROLES = {
    "priority": Role(),
    "errors": Role(label="on the error", triggers=True, separates=True, unreviewed=True),
    "commands": Role(label="on the command", triggers=True),
    "paths": Role(label="in the files", triggers=True, narrows="tasks", unreviewed=True),
    "keywords": Role(label="by the word"),
    "brief": Role(label="in the brief that opens each conversation", triggers=True),
    "warn": Role(label="warns before the command", triggers=True),
    "warn_unless": Role(label="does not warn given"),
    "warn_paths": Role(label="warns before an edit to", triggers=True),
    "warn_text": Role(label="warns before an edit that adds", triggers=True),
    "languages": Role(label="only for", narrows="projects", separates=True, unreviewed=True),
    "frameworks": Role(label="only for", narrows="projects", separates=True, unreviewed=True),
    "task_types": Role(label="only in tasks of type", narrows="tasks", separates=True, unreviewed=True),
    "applies_when": Role(label="only when", narrows="tasks", separates=True, unreviewed=True),
    "counterexamples": Role(label="not for", narrows="tasks", unreviewed=True),
    "cites": Role(),
    "check": Role(label="`verify` runs"),
    "deny": Role(label="refuses the command"),
    "supersedes": Role(),
    "conflicts_with": Role(unreviewed=True),
    "compatible_with": Role(),
    "valid_from": Role(unreviewed=True),
    "valid_until": Role(unreviewed=True),
}


class LessonView(TypedDict):
    """The keys that a candidate and an approved lesson share in JSON output."""

    title: str
    compact_hint: str
    trigger_pattern: str
    goal: str
    recommended_steps: list[str]
    avoid_steps: list[str]
    success_signal: str
    evidence_summary: str
    knowledge_kind: Kind
    knowledge_scope: Literal["project", "cross-project"]
    level: Level
    priority: Priority


class Lesson(Record):
    """`hint` is the first paragraph and `body` the Markdown after it. The rest is front matter."""

    id: str = ""
    title: str
    hint: str = ""
    body: str = ""
    kind: Kind = "pattern"
    priority: Priority = "normal"
    errors: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    brief: bool = False
    warn: tuple[str, ...] = ()
    warn_unless: tuple[str, ...] = ()
    warn_paths: tuple[str, ...] = ()
    warn_text: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()
    task_types: tuple[str, ...] = ()
    applies_when: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    counterexamples: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()
    check: str = ""
    deny: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    compatible_with: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    status: Status = "active"
    reason: str = ""
    valid_from: str = ""
    valid_until: str = ""
    level: Level = "project"
    owner: str = ""
    version: str = ""
    deprecation_rule: str = ""
    approved_by: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    merged_from: tuple[str, ...] = ()  # `ID@WORDING` of each duplicate whose record it has taken over.
    other_keys: tuple[str, ...] = ()  # The lines of keys that expcap does not know, as they were typed.

    @property
    def compact_hint(self) -> str:
        if self.hint.startswith(self.title.rstrip("….")):
            return self.hint
        stop = "" if self.title.endswith((*".!?:…。！？",)) else "."
        return f"{self.title}{stop} {self.hint}" if self.hint else self.title

    @property
    def wording_digest(self) -> str:
        """The same for the same delivered advice, whatever its id, front matter, other sections and formatting."""
        return _digest_without_formatting(self._advice)

    @property
    def _advice(self) -> str:
        details = [item for label in DETAILS for item in self.section(label.lower())]
        return one_line(" ".join([self.compact_hint, *details]))

    @property
    def is_protected(self) -> bool:
        """Whether only a person may take it out of use."""
        return self.kind in BINDING_KINDS or self.priority == "high" or bool(self.deny)

    @property
    def warns(self) -> bool:
        return bool(self.warn or self.warn_paths or self.warn_text)

    @property
    def knowledge_scope(self) -> Literal["project", "cross-project"]:
        return "project" if self.level == "project" else "cross-project"

    @property
    def subjects(self) -> tuple[str, ...]:
        """The ids under which evidence about it is kept: its own, its candidates' and its merged duplicates'."""
        candidates = (source for source in self.sources if source.startswith(CANDIDATE_PREFIX))
        return (self.id, *candidates, *(merged.rpartition("@")[0] for merged in self.merged_from))

    @property
    def wordings(self) -> tuple[str, ...]:
        """The digests of the wordings whose help and harm are its own."""
        advice = self._advice
        as_written = digest(advice, length=12)  # Records from before formatting was ignored have this.
        inherited = (merged.rpartition("@")[2] for merged in self.merged_from)
        return (_digest_without_formatting(advice), as_written, *inherited)

    @property
    def candidate_id(self) -> str:
        """The id of the candidate that it came from, or else its own."""
        return next((source for source in self.sources if source.startswith(CANDIDATE_PREFIX)), self.id)

    def with_records_of(self, others: Sequence[Lesson]) -> Lesson:
        """Return it as the heir of these lessons' help and harm."""
        names = [name for other in others for name in (f"{other.id}@{other.wording_digest}", *other.merged_from)]
        return self.replace(merged_from=tuple(dict.fromkeys((*self.merged_from, *names))))

    def is_twin_of(self, other: Lesson) -> bool:
        """Return whether both are approvals of one candidate. A file that was copied as a template has moved on."""
        same_subject = self.title == other.title or not set(self.errors).isdisjoint(other.errors)
        return self.candidate_id == other.candidate_id and same_subject

    def section(self, name: str) -> list[str]:
        """Return the list items or paragraphs under a heading of the body."""
        if name not in self.body.lower():
            return []
        from expcap.text import markdown

        bodies = [part.body for part in markdown.sections(self.body) if part.heading.lower().rstrip(":") == name]
        return markdown.items("\n\n".join(bodies))

    def scope_keys(self) -> list[str]:
        """Return the scope keys that have a value."""
        return [key for key, role in ROLES.items() if role.narrows and getattr(self, key)]

    def without_warning(self) -> Lesson:
        return self.replace(warn=(), warn_unless=(), warn_paths=(), warn_text=())

    def as_unreviewed(self) -> Lesson:
        """Return it with only the keys that may take effect before a person has reviewed it."""
        allowed = {key: getattr(self, key) for key, role in ROLES.items() if role.unreviewed}
        words = Lesson(id=self.id, title=self.title, hint=self.hint, body=self.body, kind=self.kind)
        return words.replace(examples=self.examples, **allowed)

    def describe(self) -> LessonView:
        return {
            "title": self.title,
            "compact_hint": self.compact_hint,
            "trigger_pattern": "; ".join((*self.errors, *self.commands, *self.paths, *self.applies_when)) or self.title,
            "goal": " ".join(self.section("goal")),
            "recommended_steps": self.section("steps"),
            "avoid_steps": self.section("avoid"),
            "success_signal": " ".join(self.section("success")),
            "evidence_summary": " ".join(self.section("evidence")),
            "knowledge_kind": self.kind,
            "knowledge_scope": self.knowledge_scope,
            "level": self.level,
            "priority": self.priority,
        }


def candidate_id_for(key: str) -> str:
    """Return the id, the same on every machine, of the candidate that `key` identifies. Stored decisions name it."""
    return CANDIDATE_PREFIX + digest(key, length=12)


def compose_body(
    *, goal: str = "", steps: Sequence[str] = (), avoid: Sequence[str] = (), success: str = "", evidence: str = ""
) -> str:
    """Return the standard sections, leaving out those with nothing to say."""
    parts = {
        "Goal": " ".join(goal.split()),
        "Steps": "\n".join(f"{number}. {' '.join(step.split())}" for number, step in enumerate(steps, 1)),
        "Avoid": "\n".join(f"- {' '.join(step.split())}" for step in avoid),
        "Success": " ".join(success.split()),
        "Evidence": " ".join(evidence.split()),
    }
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in parts.items() if text)


def _digest_without_formatting(advice: str) -> str:
    parts = f"{advice} ".split("`")  # Every other part is code, in which each character counts.
    parts[::2] = [prose.translate(_FORMATTING).replace(". ", " ") for prose in parts[::2]]
    return digest(one_line("`".join(parts)), length=12)
