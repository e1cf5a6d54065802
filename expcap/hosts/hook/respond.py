"""What expcap does at each moment of a conversation, on any host."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import Busy
from expcap.base.types import Json
from expcap.model.step import Step
from expcap.recall.query import Query, clean
from expcap.store.sessions import Session
from expcap.store.workspace import TASKS
from expcap.text import frame
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.hosts.base import Adapter, HookEvent
    from expcap.model.events import Moment
    from expcap.recall.render import RecallResult
    from expcap.store.store import Store

_REMEMBERED_PAYLOADS = 100
_SHORT_OUTPUT = 1000
_CORRECTION_HINT = (
    "If the user is correcting your approach, record it with `expcap correction-capture` before going on."
)


def respond(store: Store, adapter: Adapter, event: HookEvent, payload: bytes) -> Json | None:
    """Return the reply to any event but the one before a tool."""
    if event.kind == "stop":
        from expcap.hosts.hook.stop import stop

        message = stop(store, adapter, event)
        return adapter.tell_person(message) if message else None
    with Session(store, event.conversation) as session:
        parts = _Conversation(store, session, adapter, event).answer(payload)
    content = "\n".join(filter(None, parts))
    return adapter.context(event, content) if content and _reaches_model(adapter, event) else None


def _reaches_model(adapter: Adapter, event: HookEvent) -> bool:
    hook = adapter.events.get(event.name)
    return not hook or hook.reaches_model


class _Conversation:
    def __init__(self, store: Store, session: Session, adapter: Adapter, event: HookEvent) -> None:
        self._store = store
        self._session = session
        self._adapter = adapter
        self._event = event

    def answer(self, payload: bytes) -> list[str]:
        """Return the texts to put before the model."""
        event = self._event
        if self._is_repeat(payload):
            return []
        self._session.update(host=self._adapter.name, transcript=event.transcript)
        if event.kind == "compacted":
            self._session.forget_deliveries(event.agent)
        if event.kind in ("start", "compacted"):
            return self._start() if self._adapter.speaks_at_start else []
        if not event.step:
            return []
        if event.kind == "prompt":
            return self._prompt(event.step)
        if event.step.kind == "command":
            context = self._after_command(event.step)
            self._judge_warnings()
            return [context]
        return [self._after_file_tool(event.step)]

    def _is_repeat(self, payload: bytes) -> bool:
        """A host sends an event twice when both the user's and the project's settings install the hook."""
        key = digest(payload.decode(errors="replace").strip(), length=10)
        handled = self._session.state.handled
        # Every compaction looks the same, so only one that follows itself is a repeat.
        if key in (handled if self._event.step else handled[-1:]):
            return True
        earlier = () if self._event.kind == "compacted" else handled[-_REMEMBERED_PAYLOADS:]
        self._session.update(handled=(*earlier, key))
        return False

    def _start(self) -> list[str]:
        if not self._event.agent:
            self._look_for_edited_denials()
        is_first = self._event.agent not in self._session.state.greeted
        return [self._constraints(), self._recall(Query(with_brief=is_first), "start")]

    def _prompt(self, step: Step) -> list[str]:
        from expcap.mining.rules.corrections import looks_like_correction

        is_first = self._event.agent not in self._session.state.greeted
        if is_first and not self._adapter.speaks_at_start:
            self._look_for_edited_denials()
        text = frame.strip(step.text)
        self._session.add(step.replace(text=text, at=clock.now()))
        hint = frame.wrap(_CORRECTION_HINT) if not step.agent and looks_like_correction(text) else ""
        return [self._constraints(), self._recall(Query(task=text, with_brief=is_first), "prompt"), hint]

    def _after_command(self, step: Step) -> str:
        from expcap.shell.failure import has_failed

        step = step.replace(output=frame.strip(step.output))
        query = Query(commands=(step.text,), with_priors=False, semantic=False)
        if step.output and has_failed(step):
            self._session.add(step)
            return self._recall(query.replace(errors=(step.output,)), "error")
        self._session.add(_without_long_listing(step))
        context = self._recall(query, "tool")
        if step.status == "passed" and self._store.index("lessons").has_triggers("warn_unless"):
            self._note_preparations(step)
        return context

    def _edited_by(self, step: Step) -> tuple[str, ...]:
        """Return the files that a command wrote. The line is read only if some lesson has `paths`."""
        if not self._store.index("lessons").has_triggers("path"):
            return ()
        from expcap.shell.tripwire import ToolCall

        workspace = self._store.workspace
        call = ToolCall(step.replace(cwd=workspace.relative(step.cwd, self._event.cwd)), workspace.root)
        if "cd" in call.programs and not any(os.path.lexists(workspace.path(path)) for path in call.edited()):
            # Claude Code names the folder in which the line ended, and most lines begin in the root.
            call = ToolCall(step, workspace.root)
        return tuple(call.edited())

    def _judge_warnings(self) -> None:
        """A false alarm counts at once, since a conversation may end with no stop hook."""
        if left := self._session.state.steps_to_watch:
            from expcap.capture.observe import judge_deliveries

            self._session.update(steps_to_watch=left - 1)
            judge_deliveries(self._store, self._session.steps(), only_warnings=True)

    def _note_preparations(self, step: Step) -> None:
        """Remember that a `warn_unless` command has passed in this checkout."""
        from expcap.shell.tripwire import ToolCall, Tripwire
        from expcap.store.lessons.markers import Markers

        call = ToolCall(step)
        index = self._store.index("lessons")
        keys = [key for key, pattern in index.triggered("warn_unless", {"", *call.programs}) if call.running(pattern)]
        for entry in index.entries(keys).values():
            for pattern in Tripwire.of(entry.lesson).preparations_in(call):
                Markers(self._store.workspace, self._store.environ).note_passed(pattern)

    def _after_file_tool(self, step: Step) -> str:
        if step.status == "failed":
            return ""
        paths = tuple(self._store.workspace.relative(path, self._event.cwd) for path in step.paths)
        self._session.add(step.replace(paths=paths))
        return self._recall(Query(files=paths, with_priors=False, semantic=False), "tool")

    def _look_for_edited_denials(self) -> None:
        from expcap.recall.refusals import denials

        denials.catch_edits(self._store)

    def _constraints(self) -> str:
        """Return the task's constraints, once for each agent."""
        greeted, agent = self._session.state.greeted, self._event.agent
        if agent in greeted or not _reaches_model(self._adapter, self._event):
            return ""
        self._session.update(greeted=(*greeted, agent))
        if not os.path.isdir(os.path.join(self._store.workspace.root, TASKS)):
            return ""
        from expcap.store.tasks import active_constraints

        lines = [f"- {frame.quote(text)}" for text in active_constraints(self._store, self._event.conversation)]
        if not lines:
            return ""
        return frame.wrap("\n".join(["Constraints noted earlier in this task (unreviewed):", *lines]))

    def _recall(self, query: Query, moment: Moment) -> str:
        if not _reaches_model(self._adapter, self._event):
            return ""
        try:
            if (step := self._event.step) and step.kind == "command":
                query = query.replace(files=self._edited_by(step))
            return self._deliver(query, moment)
        except Busy as error:
            from expcap.store import background

            self._store.warn(str(error))
            background.finish_later(self._store)
            return ""

    def _deliver(self, query: Query, moment: Moment) -> str:
        from expcap.recall.pipeline import Recall

        session, agent = self._session, self._event.agent
        seen, reminded = session.given_to(agent)
        query = clean(query.replace(seen=seen, reminded=reminded, is_unasked=True))
        selection = Recall(self._store).select(query)
        if not (selection.chosen or selection.reminders) and moment in ("start", "tool"):
            return ""  # Silence is worth a record only where a person might ask why.
        from expcap.recall import activate

        if query.errors and self._event.step and not self._event.step.without_exposed_secrets().output:
            query = query.replace(errors=())  # They have called up their lessons, but may be the secret itself.
        result = activate.record(self._store, query, selection, moment, self._event.conversation)
        if selection.chosen:
            session.add(Step(kind="delivery", text=result["activation_id"], agent=agent))
        reminded = (*selection.reminded, *_sections_named(result))
        session.note_given(agent, [choice.lesson.id for choice in selection.chosen], reminded)
        return result["rendered_context"]


def _sections_named(result: RecallResult) -> list[str]:
    """Return the ids of the docs' sections for which the context had room."""
    found = result["injection_plan"]["channels"]["reference_summary"]
    if not found:
        return []
    from expcap.recall.pointers import section_id

    return [section_id(item) for item in found if frame.quote(item["pointer"]) in result["rendered_context"]]


def _without_long_listing(step: Step) -> Step:
    """Drop what a mere look printed. A short output is left for the trace to drop, which spares parsing the line."""
    if len(step.output) <= _SHORT_OUTPUT:
        return step
    from expcap.shell.actions import only_looks

    return step.replace(output="") if only_looks(step.text) else step
