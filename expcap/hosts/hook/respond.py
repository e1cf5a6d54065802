"""What expcap does at each moment of a conversation, on any host."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.base import Adapter, HookEvent
from expcap.hosts.hook.upkeep import finishing_later
from expcap.model.step import Step
from expcap.recall.query import Query
from expcap.store.sessions import Session
from expcap.text import frame
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

_REMEMBERED_PAYLOADS = 100
_PASSED_OUTPUT = 1000
_CORRECTION_HINT = (
    "If the user is correcting your approach, record it with `expcap correction-capture` before going on."
)


def respond(store: Store, adapter: Adapter, event: HookEvent, payload: bytes) -> Json | None:
    if event.kind == "stop":
        from expcap.hosts.hook.stop import stop

        message = finishing_later(store, lambda: stop(store, adapter, event))
        return adapter.tell_person(message) if message else None
    with Session(store, event.conversation) as session:
        conversation = _Conversation(store, session, event)
        if conversation.is_repeat(payload):
            return None
        session.update(host=adapter.name, transcript=event.transcript)
        if event.kind == "compacted":
            conversation.forget_deliveries()
        if not event.step:
            parts = conversation.start() if adapter.speaks_at_start and not event.kind.endswith("_tool") else []
        elif event.kind == "prompt":
            parts = conversation.prompt(event.step)
        else:
            parts = conversation.after_tool(event.step)
    content = "\n".join(filter(None, parts))
    return adapter.context(event, content) if content else None


class _Conversation:
    def __init__(self, store: Store, session: Session, event: HookEvent) -> None:
        self._store = store
        self._session = session
        self._event = event

    def is_repeat(self, payload: bytes) -> bool:
        """A host sends an event twice when both the user's and the project's settings install the hook."""
        key = digest(payload.decode(errors="replace").strip(), length=10)
        handled = self._session.state.handled
        # Every compaction looks the same, so only one that follows itself is a repeat.
        if key in (handled if self._event.step else handled[-1:]):
            return True
        earlier = () if self._event.kind == "compacted" else handled[-_REMEMBERED_PAYLOADS:]
        self._session.update(handled=(*earlier, key))
        return False

    def forget_deliveries(self) -> None:
        state, agent = self._session.state, self._event.agent
        self._session.update(
            greeted=tuple(name for name in state.greeted if name != agent),
            delivered=tuple(item for item in state.delivered if item.partition(" ")[0] != agent),
        )

    def start(self) -> list[str]:
        return [self._constraints(), self._recall(Query(), "start")]

    def prompt(self, step: Step) -> list[str]:
        from expcap.capture.corrections.cues import looks_like_correction

        text = frame.strip(step.text)
        self._session.add(step.replace(text=text))
        hint = frame.wrap(_CORRECTION_HINT) if looks_like_correction(text) else ""
        return [self._constraints(), self._recall(Query(task=text), "prompt"), hint]

    def after_tool(self, step: Step) -> list[str]:
        from expcap.shell.failure import has_failed

        if step.kind != "command":
            if step.status == "failed":
                return []
            paths = tuple(self._store.workspace.relative(path, self._event.cwd) for path in step.paths)
            self._session.add(step.replace(paths=paths))
            return [self._recall(Query(files=paths, with_priors=False, semantic=False), "tool")]
        step = step.replace(paths=(), output=frame.strip(step.output))
        failed = has_failed(step)
        self._session.add(step if failed else step.replace(output=_ending(step.output)))
        errors = (step.output,) if failed and step.output else ()
        query = Query(commands=(step.text,), errors=errors, with_priors=False, semantic=False)
        return [self._recall(query, "error" if errors else "tool")]

    def _constraints(self) -> str:
        state, agent = self._session.state, self._event.agent
        if agent in state.greeted:
            return ""
        from expcap.store.tasks import active_constraints

        self._session.update(greeted=(*state.greeted, agent))
        constraints = active_constraints(self._store, self._event.conversation)
        lines = [f"- {frame.quote(constraint)}" for constraint in constraints]
        return frame.wrap("\n".join(["Constraints noted earlier in this task (unreviewed):", *lines])) if lines else ""

    def _recall(self, query: Query, trigger: str) -> str:
        return finishing_later(self._store, lambda: self._deliver(query, trigger)) or ""

    def _deliver(self, query: Query, trigger: str) -> str:
        from expcap.recall import activate
        from expcap.recall.pipeline import Recall

        session, agent = self._session, self._event.agent
        owned = (item.partition(" ") for item in session.state.delivered)
        query = activate.clean(query.replace(seen=tuple(name for owner, _, name in owned if owner == agent)))
        selection = Recall(self._store).select(query)
        if not selection.chosen and trigger in ("start", "tool"):
            return ""  # Silence is worth a record only where a person might ask why.
        result = activate.record(self._store, query, selection, trigger, self._event.conversation)
        if selection.chosen:
            session.add(Step(kind="delivery", text=result["activation_id"], agent=agent))
            given = (f"{agent} {choice.lesson.id}" for choice in selection.chosen)
            session.update(delivered=(*session.state.delivered, *given))
        return str(result["rendered_context"])


def _ending(output: str) -> str:
    """Whole lines only, and no part of a key, since a secret cut in two might not be recognized."""
    if len(output) <= _PASSED_OUTPUT:
        return output
    return "" if "PRIVATE KEY" in output else output[-_PASSED_OUTPUT:].partition("\n")[2]
