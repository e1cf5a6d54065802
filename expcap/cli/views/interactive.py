"""The review queue on a terminal: one item at a time, one key for each decision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.cli.views import cards, inspection, keyboard, terminal
from expcap.cli.views.layout import blocks, columns, counted, rows, wrap
from expcap.cli.views.terminal import bold, cyan, dim, green, red, say
from expcap.govern import approval, candidates, staleness
from expcap.govern.candidates import Candidate
from expcap.model import lessonfile
from expcap.report import explain
from expcap.report.queue import Queue
from expcap.report.survey import Surveyed
from expcap.store import files
from expcap.store.drafts import DraftFile
from expcap.store.workspace import LESSONS

_AS_IN_GIT = {"y": "a", "n": "s", "h": "?"}
_CURED_BY_KEEPING = {"retired", "cooling", "watch", "stale", "cited_file_changed"}


class KeyBinding(NamedTuple):
    key: str
    label: str
    meaning: str
    act: Callable[[], str]  # Gives what became of the item, or nothing to have it shown again.


class _Quit(Exception):
    pass


class Review:
    def __init__(self, queue: Queue, reason: str = "") -> None:
        self._queue = queue
        self._survey = queue.survey
        self._store = queue.survey.store
        self._reason = reason
        self._items = queue.items()
        self._position = 0
        self._outcomes: Counter[str] = Counter()

    def run(self) -> str:
        """Gives the closing summary. Each decision is saved as it is made."""
        if not self._items:
            return "Nothing is waiting for review."
        try:
            while self._position < len(self._items):
                if outcome := self._visit(self._items[self._position]):
                    self._outcomes[outcome] += 1
                    self._position += 1
        except _Quit:
            pass
        self._outcomes["not seen"] = len(self._items) - self._position
        changed = any(self._outcomes[name] for name in ("approved", "retired", "kept", "edited"))
        ref = self._store.workspace.trusted_ref
        goal = f"on {ref}; until then they have no authority" if ref else "to share them"
        advice = f"Commit the changes in {LESSONS} {goal}." if changed else ""
        return rows("\n" + bold(f"Done: {counted(self._outcomes)}."), advice)

    def _visit(self, item: Candidate | Surveyed) -> str:
        """Look at the item afresh: an earlier decision, or another terminal, may have settled it."""
        self._store.ledger.expire()
        self._survey.catalog.refresh()
        if isinstance(item, Candidate):
            now = candidates.from_evidence(self._store.ledger, item.id) or item
            is_open = now.status == "unreviewed" and not candidates.is_approved(self._survey.catalog.index, item.id)
            return self._candidate(item) if is_open else "settled meanwhile"
        entry = self._survey.catalog.get(item.entry.lesson.id)
        current = self._survey.of(entry) if entry else None
        return self._lesson(current) if current and current.needs_person else "settled meanwhile"

    def _candidate(self, original: Candidate) -> str:
        draft, candidate, problem = DraftFile(self._store, original.id), original, ""
        if draft.exists():
            try:
                candidate = original.replace(lesson=draft.lesson())
            except ExpcapError as error:
                problem = str(error)
        self._queue.try_instead(candidate)

        def edit() -> str:
            self._edit(draft, lessonfile.render(original.lesson).encode())
            return ""

        choices = [
            KeyBinding(
                "a", "approve", "make it a lesson of this project, as shown", lambda: self._approve(candidate, draft)
            ),
            KeyBinding("e", "edit", "open it in your editor, then see it again with a new backtest", edit),
            KeyBinding("r", "reject", "never deliver it or propose it again", lambda: self._reject(candidate, draft)),
        ]
        noun = "candidate" if candidate is original else "edited candidate"
        what = f"{noun} · {candidate.lesson.kind} · {candidate.id}"
        return self._ask(what, self._queue.describe(candidate), choices[1:] if problem else choices, draft, problem)

    def _lesson(self, item: Surveyed) -> str:
        entry, rivals = item.entry, self._queue.rivals(item)
        draft = DraftFile(self._store, entry.lesson.id)
        problems = "; ".join(concern.reason for concern in item.standing.concerns)
        choices = []
        if rivals:
            choices += [
                KeyBinding(
                    "k", "keep this one", "keep it, and retire what it conflicts with", lambda: self._prefer(item)
                ),
                KeyBinding("b", "both hold", "record that they do not conflict", lambda: self._reconcile(item)),
            ]
        elif _CURED_BY_KEEPING & {concern.code for concern in item.standing.concerns}:
            meaning = "it still holds: forgive its harm, accept changed files, stop citing missing ones"
            choices.append(KeyBinding("k", "keep", meaning, lambda: self._keep(item)))

        def retire() -> str:
            approval.set_status(self._store, entry, "retired", self._reason or problems)
            draft.discard()
            say(f"{red('Retired.')} {dim(f'To undo: expcap restore {entry.lesson.id}')}")
            return "retired"

        choices += [
            KeyBinding("e", "edit", "change its file in your editor", lambda: self._rewrite(item, draft)),
            KeyBinding("r", "retire", "take it out of use for everyone", retire),
        ]
        problem = f"{draft.path} has not been applied" if draft.exists() else ""
        return self._ask(f"lesson · {entry.lesson.id}", self._queue.describe(item), choices, draft, problem)

    def _ask(self, what: str, data: Json, choices: list[KeyBinding], draft: DraftFile, problem: str) -> str:
        def discard() -> str:
            draft.discard()
            return ""

        def stop() -> str:
            raise _Quit

        if draft.exists():
            choices = [*choices, KeyBinding("d", "drop edit", "throw your edit away", discard)]
        choices = [*choices, KeyBinding("s", "skip", "leave it in the queue", lambda: "skipped")]
        if traces := [link["trace_id"] for link in data["evidence_chain"] if link["task"]]:
            choices.append(
                KeyBinding("v", "view trace", "show the task that it came from", lambda: self._view(data, traces[0]))
            )
        choices.append(KeyBinding("q", "quit", "stop here; what you have decided is saved", stop))
        title = f"── {self._position + 1} of {len(self._items)} ── {what} "
        kept = problem and wrap(f"{red('Your edit is kept, but is not in use:')} {problem}")
        say("\n" + blocks(cyan(title + "─" * (terminal.width() - 1 - columns(title))), cards.card(data), kept))
        while True:
            choice = _choose(choices)
            try:
                outcome = choice.act()
            except (ExpcapError, OSError) as error:
                say(wrap(red(str(error))))
                return ""
            if choice.key != "v":
                return outcome

    def _view(self, data: Json, trace_id: str) -> str:
        lines = [
            pointer["line"]
            for link in data["evidence_chain"]
            if link["trace_id"] == trace_id
            for pointer in link["transcripts"]
        ]
        say("\n" + inspection.trace(explain.inspect(self._store, trace_id), around=lines[0] if lines else 0))
        return ""

    def _approve(self, candidate: Candidate, draft: DraftFile) -> str:
        lesson = approval.approve(self._store, candidate, self._reason)
        self._close(candidate, draft)
        say(f"{green('Approved.')} {dim(f'{LESSONS}/{lesson.id}.md')}")
        self._survey.catalog.refresh()
        entry = self._survey.catalog.get(lesson.id)
        if entry and (approved := self._survey.of(entry)).needs_person:
            self._items.insert(self._position + 1, approved)  # A conflict is best settled while it is fresh.
        return "approved"

    def _reject(self, candidate: Candidate, draft: DraftFile) -> str:
        approval.reject(self._store, candidate, self._reason)
        self._close(candidate, draft)
        undo = f"To undo: expcap restore {candidate.id}" if candidate.proposals else "Its proposal file is removed."
        say(f"{red('Rejected.')} {dim(undo)}")
        return "rejected"

    def _close(self, candidate: Candidate, draft: DraftFile) -> None:
        draft.discard()
        self._queue.drop(candidate)

    def _keep(self, item: Surveyed) -> str:
        entry = item.entry
        if gone := staleness.compare(self._store.workspace, entry.lesson)[0]:
            cites = tuple(cite for cite in entry.lesson.cites if cite not in gone)
            approval.amend(self._store, entry, {"cites": cites})
            entry = entry.replace(lesson=entry.lesson.replace(cites=cites))
            say(f"It no longer cites {', '.join(gone)}.")
        approval.restore(self._store, entry, self._reason or "kept at review")
        return self._settled(item, "kept")

    def _prefer(self, item: Surveyed) -> str:
        for rival in self._queue.rivals(item):
            approval.set_status(self._store, rival, "retired", self._reason or f"replaced by {item.entry.lesson.id}")
            say(f"{red('Retired')} {rival.lesson.id}.")
        return self._settled(item, "kept")

    def _reconcile(self, item: Surveyed) -> str:
        names = (*item.entry.lesson.compatible_with, *(rival.lesson.id for rival in self._queue.rivals(item)))
        approval.amend(self._store, item.entry, {"compatible_with": names})
        return self._settled(item, "kept")

    def _rewrite(self, item: Surveyed, draft: DraftFile) -> str:
        """Through a draft, so that a slip never leaves the project with a lesson that cannot be read."""
        path = approval.path_of(self._store, item.entry)
        self._edit(draft, files.read_bytes(path))
        if not draft.exists():
            return ""
        draft.lesson()
        with self._store.lock("lessons"):
            files.write(path, files.read_bytes(draft.path))
        draft.discard()
        return self._settled(item, "edited")

    def _edit(self, draft: DraftFile, original: bytes) -> None:
        if not draft.exists():
            files.write(draft.path, original)
        try:
            keyboard.edit(draft.path, self._store.environ)
        finally:
            if draft.exists() and files.read_bytes(draft.path) == original:
                draft.discard()

    def _settled(self, item: Surveyed, outcome: str) -> str:
        """The outcome, or nothing if the lesson has another problem. Under a trusted ref only a commit can tell."""
        say(green(f"{outcome.capitalize()}."))
        self._survey.catalog.refresh()
        entry = self._survey.catalog.get(item.entry.lesson.id)
        is_open = entry and self._survey.of(entry).needs_person
        return "" if is_open and not self._store.workspace.trusted_ref else outcome


def _choose(choices: list[KeyBinding]) -> KeyBinding:
    by_key = {choice.key: choice for choice in choices}
    labels = [f"{cyan(f'[{choice.key}]')}{choice.label[1:]}" for choice in choices]
    prompt = f"\n{wrap('  '.join(labels) + '  ' + cyan('[?]'))} {bold('>')} "
    while True:
        key = keyboard.read_key(lambda: say(prompt, end=""))
        while key.isspace():  # An Enter out of habit.
            key = keyboard.read_key(lambda: None)
        key = "q" if key == keyboard.END else _AS_IN_GIT.get(key, key)
        say(key if key in by_key else "")
        if key in by_key:
            return by_key[key]
        keyboard.drop_typed_ahead()  # The rest of a stray paste must not decide anything.
        say(rows(*(wrap(choice.meaning, f"  {cyan(choice.key)}  {choice.label:14}") for choice in choices)))
