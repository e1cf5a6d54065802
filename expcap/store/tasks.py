"""Task folders: what an agent believes about the work in hand. They never have authority."""

from __future__ import annotations

import os
import time

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.store import files
from expcap.store.workspace import TASKS
from expcap.text.strings import clip, digest, is_safe_name, one_line, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store

FORMAT = 1
STATE, JOURNAL, PROPOSED = "run_state.yaml", "correction_journal.md", "candidate_lessons.md"
ANYONE = "any"  # Among a task's conversations: it was written to by a caller that had none.
RECENT_DAYS = 3
MAX_STATE_BYTES = 1_000_000
_MOST_READ = 200
# Even in Chinese, these and the lessons fit in the 10,000 bytes that a host accepts from a hook.
_MOST_CONSTRAINTS = 10
_LONGEST_CONSTRAINT = 240
_FINISHED = ("done", "complete", "finished", "closed", "merged", "shipped", "abandoned", "cancel")


class Task(Record):
    task_id: str
    title: str = ""
    status: str = "in_progress"
    active_constraints: tuple[str, ...] = ()
    open_questions: tuple[str, ...] = ()
    conversations: tuple[str, ...] = ()
    branch: str = ""
    updated_at: str = ""

    @property
    def is_open(self) -> bool:
        return not self.status.lower().startswith(_FINISHED)

    @property
    def is_recent(self) -> bool:
        return -1 < clock.days_between(self.updated_at, clock.now()) < RECENT_DAYS


def active_constraints(store: Store, conversation: str = "") -> list[str]:
    """The newest constraints of the current task. Hooks call this, so no task file can make it fail."""
    if not os.path.isdir(os.path.join(store.workspace.root, TASKS)):
        return []
    found = constraints_of(current(store, conversation))
    return [clip(constraint, _LONGEST_CONSTRAINT) for constraint in found[-_MOST_CONSTRAINTS:]]


def constraints_of(tasks: list[Task]) -> list[str]:
    return list(dict.fromkeys(constraint for task in reversed(tasks) for constraint in task.active_constraints))


def current(store: Store, conversation: str) -> list[Task]:
    """The conversation's own task, however old, and then the recent one that names no conversation.

    The second is there because one agent may write through a shell, which knows its conversation, and through MCP.
    """
    tasks = open_tasks(store, conversation)
    own = [task for task in tasks if conversation and mark(conversation) in task.conversations]
    common = [task for task in at_hand(store, tasks) if ANYONE in (task.conversations or (ANYONE,))]
    return list(dict.fromkeys(own[:1] + common[:1]))


def at_hand(store: Store, tasks: list[Task]) -> list[Task]:
    here = branch(store)
    return [task for task in tasks if task.is_recent and task.branch in ("", here)]


def open_tasks(store: Store, conversation: str = "") -> list[Task]:
    """Newest first. Those untouched for days are left out, unless they are this conversation's."""
    folder = os.path.join(store.workspace.root, TASKS)
    touched = [(_touched(os.path.join(folder, name, STATE)), name) for name in files.names(folder)]
    found = []
    for when, name in sorted(touched, reverse=True)[:_MOST_READ]:
        if not (when and is_safe_name(name)):
            continue
        try:
            is_old = time.time() - when > RECENT_DAYS * 86400
            if not is_old or (conversation and mark(conversation) in read_file(store, name, STATE)):
                found.append(read(store, name))
        except ExpcapError as error:
            store.warn(f"skipped {error}")
    return sorted((task for task in found if task.is_open), key=lambda task: task.updated_at, reverse=True)


def mark(conversation: str) -> str:
    """How a task names a conversation. A team may commit these files, so the host's own id stays out."""
    return digest(conversation, length=8) if conversation else ANYONE


def branch(store: Store) -> str:
    return store.workspace.repository.branch() if store.workspace.repository else ""


def names(store: Store) -> list[str]:
    return sorted(filter(is_safe_name, files.names(store.workspace.path(TASKS))))


def location(task_id: str, file: str = "") -> str:
    return f"{TASKS}/{task_id}/{file}".rstrip("/")


def read(store: Store, task_id: str) -> Task:
    """A task that has no file yet is empty."""
    try:
        task = parse(task_id, read_file(store, task_id, STATE))
    except FormatError as error:
        raise files.located(location(task_id, STATE), error) from None
    if clock.is_time(task.updated_at):
        return task
    touched = _touched(store.workspace.path(location(task_id, STATE)))
    return task.replace(updated_at=clock.shifted(clock.now(), seconds=touched - time.time()))


def parse(task_id: str, text: str) -> Task:
    from expcap.text import frontmatter
    from expcap.text.redact import redact

    values: dict[str, object] = {}
    for entry in frontmatter.entries(_lines(printable(text))):
        if entry.key == "format" and entry.values() != [str(FORMAT)]:
            raise FormatError(f"this expcap reads task format {FORMAT} only; upgrade expcap", entry.line)
        if entry.key in Task.FIELDS and (given := [redact(one_line(value)) for value in entry.values()]):
            values[entry.key] = given[0] if Task.FIELDS[entry.key] == "str" else tuple(given)
    return Task(task_id="").replace(**{**values, "task_id": task_id})


def save(store: Store, task: Task) -> None:
    """Keys and comments that expcap does not know stay as they were typed. Hold the `tasks` lock."""
    from expcap.text import frontmatter

    text = read_file(store, task.task_id, STATE)
    old = parse("", text).to_json()
    new = task.replace(updated_at=clock.now()).to_json()
    changes = {"format": str(FORMAT), **{key: value for key, value in new.items() if value != old[key] or not text}}
    lines = frontmatter.update("\n".join(["---", *_lines(text.rstrip()), "---"]), changes).split("\n")[1:-1]
    lines += [] if text else ["open_questions: []"]
    write_file(store, task.task_id, STATE, "\n".join(lines).lstrip("\n") + "\n")


def read_file(store: Store, task_id: str, file: str) -> str:
    relative = location(task_id, file)
    try:
        return files.read_text(store.workspace.path(relative), MAX_STATE_BYTES * (1 if file == STATE else 16))
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (FormatError, OSError) as error:
        raise files.located(relative, error) from None


def write_file(store: Store, task_id: str, file: str, text: str) -> None:
    if file == STATE and len(text.encode()) > MAX_STATE_BYTES:
        raise ExpcapError(f"{location(task_id, file)} would pass {MAX_STATE_BYTES:,} bytes; start another --task-id")
    ignore = store.workspace.path(f"{TASKS}/.gitignore")
    if not os.path.lexists(ignore):
        files.write(ignore, "# To share task journals through git, delete the next line.\n*\n")
    files.write(store.workspace.path(location(task_id, file)), text)


def _lines(text: str) -> list[str]:
    return ["" if line.rstrip() in ("---", "...") else line for line in text.split("\n")]


def _touched(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
