"""The review queue on a terminal: one item at a time, one key for each decision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple, NoReturn, Optional

from expcap.base.errors import ExpcapError
from expcap.cli.interactive import keyboard
from expcap.cli.views import cards, inspection, terminal
from expcap.cli.views.layout import blocks, columns, counted, rows, wrap
from expcap.cli.views.terminal import bold, cyan, dim, green, red, say
from expcap.govern import approval, candidates, lookup
from expcap.govern.candidates import Candidate
from expcap.govern.deciding import merge, rejection, rulings, undo
from expcap.govern.standing import ConcernCode
from expcap.model import lessonfile
from expcap.model.events import Trace
from expcap.report import explain
from expcap.report.history import EvidenceLink
from expcap.report.queue import Card, Queue
from expcap.report.survey import Survey, Surveyed
from expcap.store import files
from expcap.store.lessons.drafts import DraftFile
from expcap.store.workspace import CONTROL, LESSONS

# What became of an item. None means that it is to be shown again.
Disposition = Optional[
    Literal["approved", "rejected", "retired", "kept", "merged", "edited", "skipped", "settled meanwhile"]
]

_CHANGES_A_FILE = ("approved", "rejected", "retired", "kept", "merged", "edited")
_CURED_BY_KEEPING: set[ConcernCode] = {
    "retired",
    "cooling",
    "watch",
    "stale",
    "cited_file_changed",
    "possibly_outdated",
}
_AS_IN_GIT = {"y": "a", "n": "s", "h": "?"}


class KeyBinding(NamedTuple):
    key: str
    label: str
    meaning: str
    act: Callable[[], Disposition]
    keeps_card: bool = False  # Afterwards, ask again without showing the item again.


class _Quit(Exception):
    pass


class Review:
    def __init__(self, queue: Queue, reason: str = "") -> None:
        self._queue = queue
        self._store = queue.survey.store
        self._reason = reason
        self._items = queue.items()
        self._position = 0
        self._dispositions: dict[int, str] = {}  # By position.
        self._last_decided: int | None = None

    def run(self) -> str:
        """Go through the queue, and return the closing summary. Each decision is saved as it is made."""
        if not self._items:
            return cards.listing([], [], self._queue.watched)
        with suppress(_Quit):
            while self._position < len(self._items):
                if disposition := self._visit(self._items[self._position]):
                    self._dispositions[self._position] = disposition
                    self._position += 1
        dispositions = Counter(self._dispositions.values())
        dispositions["not seen"] = len(self._items) - self._position
        summary = "\n" + bold(f"Done: {counted(dispositions)}.")
        if not any(dispositions[name] for name in _CHANGES_A_FILE):
            return summary
        ref = self._store.workspace.trusted_ref
        goal = f"on {ref}; until then they have no authority" if ref else "to share them"
        undoing = f"To undo the last one: {self._store.command('review-candidates', undo=True)}"
        return rows(summary, f"Commit the changes in {CONTROL} {goal}.", dim(undoing))

    def _visit(self, item: Candidate | Surveyed) -> Disposition:
        """Look at the item afresh: an earlier decision, or another terminal, may have settled or changed it."""
        self._store.ledger.expire()
        self._store.expire_lessons()
        if isinstance(item, Candidate):
            for candidate in candidates.all_candidates(self._store):
                if candidate.id == item.id and candidate.status == "unreviewed":
                    return self._review_candidate(candidate)
        elif current := self._needing_review(item.entry.lesson.id):
            return self._review_lesson(current)
        return "settled meanwhile"

    def _needing_review(self, lesson_id: str) -> Surveyed | None:
        """Return the lesson as it stands now, if it has a problem for a person to settle."""
        entry = self._store.lessons.get(lesson_id)
        if not entry:
            return None
        current = Survey(self._store).of(entry)
        return current if current.needs_person else None

    def _review_candidate(self, original: Candidate) -> Disposition:
        draft = DraftFile(self._store, original.id)
        candidate = original
        problem = ""
        if draft.exists():
            try:
                candidate = original.replace(lesson=draft.lesson())
            except ExpcapError as error:
                problem = str(error)
        self._queue.try_instead(candidate)
        approve = self._deciding(f"the approval of {original.id}", self._approve, original, candidate, draft)
        edit = partial(self._edit, draft, lessonfile.render(original.lesson).encode())
        reject = self._deciding(f"the rejection of {original.id}", self._reject, candidate)
        choices = []
        if not problem:
            choices.append(KeyBinding("a", "approve", "make it a lesson of this project, as shown", approve))
        if not problem and candidate.lesson.warns:
            quiet = candidate.replace(lesson=candidate.lesson.without_warning())
            quietly = self._deciding(f"the approval of {original.id}", self._approve, original, quiet, draft)
            choices.append(KeyBinding("w", "without warning", "approve it, but let it refuse no call", quietly))
        choices.append(KeyBinding("e", "edit", "open it in your editor, then see it again with a new backtest", edit))
        choices.append(KeyBinding("r", "reject", "never deliver it or propose it again, for anyone", reject))
        noun = "candidate" if candidate is original else "edited candidate"
        card = self._queue.describe(candidate)
        self._show(f"{noun} · {candidate.lesson.kind} · {candidate.id}", card, problem)
        lookup.note_shown(self._store, [original])
        return _ask([*choices, *self._common_choices(card, draft)])

    def _review_lesson(self, item: Surveyed) -> Disposition:
        draft = DraftFile(self._store, item.entry.lesson.id)
        deciding = partial(self._deciding, f"the decision on {item.entry.lesson.id}")
        choices = []
        if item.standing.duplicates:
            meaning = "keep this wording, and give it its duplicates' triggers and records"
            choices.append(KeyBinding("m", "merge", meaning, deciding(self._merge, item)))
        if item.standing.conflicts:
            meaning = "keep it, and retire what it conflicts with"
            choices.append(KeyBinding("k", "keep this one", meaning, deciding(self._prefer, item)))
        elif any(concern.code in _CURED_BY_KEEPING for concern in item.standing.concerns):
            meaning = "it still holds: forgive its harm, accept changed files, stop citing missing ones"
            choices.append(KeyBinding("k", "keep", meaning, deciding(self._keep, item)))
        if item.standing.conflicts or item.standing.duplicates:
            meaning = "record that they are meant to stand side by side"
            choices.append(KeyBinding("b", "both hold", meaning, deciding(self._reconcile, item)))
        choices.append(KeyBinding("e", "edit", "change its file in your editor", deciding(self._rewrite, item, draft)))
        choices.append(KeyBinding("r", "retire", "take it out of use for everyone", deciding(self._retire, item)))
        problem = f"{draft.path} has not been applied" if draft.exists() else ""
        card = self._queue.describe(item)
        self._show(f"lesson · {item.entry.lesson.id}", card, problem)
        return _ask([*choices, *self._common_choices(card, draft)])

    def _deciding(self, what: str, act: Callable[..., Disposition], *arguments: object) -> Callable[[], Disposition]:
        """Return an action that `u` can take back."""

        def decide() -> Disposition:
            with undo.undoable(self._store, what):
                disposition = act(*arguments)
            if self._store.files_replaced or self._store.decisions_made:
                self._last_decided = self._position
            return disposition

        return decide

    def _undo(self, position: int) -> None:
        say(f"Undid {undo.undo(self._store)}.")
        self._dispositions = {earlier: what for earlier, what in self._dispositions.items() if earlier < position}
        self._position = position
        self._last_decided = None

    def _show(self, what: str, card: Card, draft_problem: str) -> None:
        title = f"── {self._position + 1} of {len(self._items)} ── {what} "
        parts = [cyan(title + "─" * (terminal.width() - 1 - columns(title))), cards.card(card)]
        if draft_problem:
            parts.append(wrap(f"{red('Your edit is kept, but is not in use:')} {draft_problem}"))
        say("\n" + blocks(*parts))

    def _common_choices(self, card: Card, draft: DraftFile) -> list[KeyBinding]:
        choices = []
        if draft.exists():
            choices.append(KeyBinding("d", "drop edit", "throw your edit away", draft.discard))
        choices.append(KeyBinding("s", "skip", "leave it in the queue", lambda: "skipped"))
        if self._last_decided is not None:
            choices.append(
                KeyBinding("u", "undo", "take back your last decision", partial(self._undo, self._last_decided))
            )
        if links := [link for link in card["evidence_chain"] if link["task"]]:
            view = partial(self._view_trace, links[0])
            choices.append(KeyBinding("v", "view trace", "show the task that it came from", view, keeps_card=True))
        choices.append(KeyBinding("q", "quit", "stop here; what you have decided is saved", _quit))
        return choices

    def _view_trace(self, link: EvidenceLink) -> None:
        trace = self._store.ledger.get(Trace, link["trace_id"])
        if not trace:
            raise ExpcapError(f"{link['trace_id']} has been erased meanwhile; decide without it, or skip")
        line = link["transcripts"][0]["line"] if link["transcripts"] else 0
        say("\n" + inspection.trace(explain.trace(self._store, trace), around=line))

    def _approve(self, original: Candidate, candidate: Candidate, draft: DraftFile) -> Disposition:
        lookup.require_as_shown(self._store, lookup.exact_name(original))  # Approving deletes the proposal file.
        lesson = approval.approve(self._store, candidate, self._reason)
        self._store.replace_file(draft.path, None)
        self._queue.drop(candidate)
        say(f"{green('Approved.')} {dim(f'{LESSONS}/{lesson.id}.md')}")
        if troubled := self._needing_review(lesson.id):
            self._items.insert(self._position + 1, troubled)  # A conflict is best settled while it is fresh.
        return "approved"

    def _reject(self, candidate: Candidate) -> Disposition:
        rejection.reject_by_id(self._store, [candidate.id], self._reason)
        self._queue.drop(candidate)
        say(red("Rejected."))
        return "rejected"

    def _retire(self, item: Surveyed) -> Disposition:
        problems = "; ".join(concern.reason for concern in item.standing.concerns)
        rulings.set_status(self._store, item.entry, "retired", self._reason or problems)
        say(red("Retired."))
        return "retired"

    def _keep(self, item: Surveyed) -> Disposition:
        if gone := rulings.keep(self._store, item.entry, self._reason):
            say(f"It no longer cites {', '.join(gone)}.")
        return self._conclude(item, "kept")

    def _prefer(self, item: Surveyed) -> Disposition:
        for rival in self._queue.rivals(item):
            rulings.prefer(self._store, item.entry, rival, self._reason)
            say(f"{red('Retired')} {rival.lesson.id}.")
        return self._conclude(item, "kept")

    def _reconcile(self, item: Surveyed) -> Disposition:
        rulings.reconcile(self._store, item.entry, [*item.standing.conflicts, *item.standing.duplicates])
        return self._conclude(item, "kept")

    def _merge(self, item: Surveyed) -> Disposition:
        merge.merge_by_id(self._store, item.entry.lesson.id, item.standing.duplicates, self._reason)
        return self._conclude(item, "merged")

    def _rewrite(self, item: Surveyed, draft: DraftFile) -> Disposition:
        self._edit(draft, files.read_bytes(rulings.path_of(self._store, item.entry)))
        if not draft.exists():
            return None
        rulings.rewrite(self._store, item.entry, draft)
        return self._conclude(item, "edited")

    def _edit(self, draft: DraftFile, original: bytes) -> None:
        """Open the draft in the editor, starting it from `original`. A draft that changes nothing is dropped."""
        if not draft.exists():
            files.write(draft.path, original)
        try:
            keyboard.edit(draft.path, self._store.environ)
        finally:
            if draft.exists() and files.read_bytes(draft.path) == original:
                draft.discard()

    def _conclude(self, item: Surveyed, disposition: Literal["kept", "merged", "edited"]) -> Disposition:
        """Announce the disposition and return it, or None if the lesson has another problem."""
        say(green(f"{disposition.capitalize()}."))
        if self._store.workspace.trusted_ref:
            return disposition  # Only a commit can tell.
        return None if self._needing_review(item.entry.lesson.id) else disposition


def _quit() -> NoReturn:
    raise _Quit


def _ask(choices: list[KeyBinding]) -> Disposition:
    """Carry out the person's choice. After an error, the item is to be shown again."""
    while True:
        choice = _choose(choices)
        try:
            disposition = choice.act()
        except (ExpcapError, OSError) as error:
            say(wrap(red(str(error))))
            return None
        if not choice.keeps_card:
            return disposition


def _choose(choices: list[KeyBinding]) -> KeyBinding:
    """Read keys until one is among the choices. Any other key shows what each means."""
    by_key = {choice.key: choice for choice in choices}
    labels = [f"{cyan(f'[{choice.key}]')}{choice.label[1:]}" for choice in choices]
    prompt = f"\n{wrap('  '.join(labels) + '  ' + cyan('[?]'))} {bold('>')} "
    while True:
        key = keyboard.read_key(lambda: say(prompt, end=""))
        while key.isspace():  # An Enter out of habit.
            key = keyboard.read_key(lambda: None)
        key = "q" if key == keyboard.END else _AS_IN_GIT.get(key, key)
        if key in by_key:
            say(key)
            return by_key[key]
        say("")
        keyboard.drop_typed_ahead()  # The rest of a stray paste must not decide anything.
        say(rows(*(wrap(choice.meaning, f"  {cyan(choice.key)}  {choice.label:17}") for choice in choices)))
