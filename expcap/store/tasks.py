"""Task folders: what an agent believes about the work in hand. They never have authority."""

from __future__ import annotations

import os
import time

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.store import files
from expcap.store.git import Repository
from expcap.store.workspace import TASKS
from expcap.text.strings import clip, decode, digest, is_safe_name, one_line, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from expcap.store.store import Store

FORMAT = 1
STATE = "run_state.yaml"
JOURNAL = "correction_journal.md"
PROPOSED = "candidate_lessons.md"
IN_PROGRESS = "in_progress"
ANYONE = "any"  # Among a task's conversations: it was written to by a caller that had none.
RECENT_DAYS = 3
MAX_STATE_BYTES = 1_000_000
_MAX_JOURNAL_BYTES = 16_000_000
_IGNORE_FILE = f"{TASKS}/.gitignore"
_NOTED_HERE = "noted-here"  # In the runtime root: for each task, the digests of what this machine wrote into it.
WITHHELD = (
    f"text that came through git was left out of a task in {TASKS}, as nobody has reviewed it; "
    "note again with `correction-capture` whatever still holds"
)
_DAY_SECONDS = 24 * 60 * 60
_MARK_LENGTH = 8
_MOST_READ = 200
# Even in Chinese, these and the lessons fit in the 10,000 bytes that a host accepts from a hook.
_MOST_CONSTRAINTS = 10
_LONGEST_CONSTRAINT = 240
_FINISHED = ("done", "complete", "finished", "closed", "merged", "shipped", "abandoned", "cancel")


class Task(Record):
    task_id: str
    title: str = ""
    status: str = IN_PROGRESS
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

    def belongs_to(self, conversation: str) -> bool:
        return conversation_mark(conversation) in self.conversations


def active_constraints(store: Store, conversation: str = "") -> list[str]:
    """Return the newest constraints of the current task. Hooks call this, so no task file can make it fail."""
    found = constraints_of(current(store, conversation))
    return [clip(constraint, _LONGEST_CONSTRAINT) for constraint in found[-_MOST_CONSTRAINTS:]]


def constraints_of(tasks: list[Task]) -> list[str]:
    """Return each constraint once, with those of the first task last."""
    return list(dict.fromkeys(constraint for task in reversed(tasks) for constraint in task.active_constraints))


def current(store: Store, conversation: str) -> list[Task]:
    """Return the conversation's own task, however old, and then the recent one that names no conversation.

    The second is there because one agent may write through a shell, which knows its conversation, and through MCP.
    """
    tasks = open_tasks(store, conversation)
    own = [task for task in tasks if conversation and task.belongs_to(conversation)]
    common = [task for task in recent_on_branch(store, tasks) if not task.conversations or ANYONE in task.conversations]
    return list(dict.fromkeys(first_trusted(store, own) + first_trusted(store, common)))


def first_trusted(store: Store, tasks: Sequence[Task], limit: int = 1) -> list[Task]:
    """Return the first tasks as far as each is trusted, passing over those of which nothing is."""
    found: list[Task] = []
    for task in tasks:
        if len(found) == limit:
            break
        try:
            kept = trusted(store, task)
        except ExpcapError as error:
            store.warn(f"skipped {error}")
            continue
        if kept == task or kept.active_constraints:
            found.append(kept)
    return found


def trusted(store: Store, task: Task) -> Task:
    """Return the task without the texts that may not be put before an agent."""
    is_trusted = trust_in(store, task.task_id, STATE, lambda text: _texts(parse(task.task_id, text)))
    kept = task.replace(
        title=task.title if is_trusted(task.title) else "",
        active_constraints=tuple(filter(is_trusted, task.active_constraints)),
        open_questions=tuple(filter(is_trusted, task.open_questions)),
    )
    if task.status != IN_PROGRESS and not is_trusted(task.status):
        kept = kept.replace(status=IN_PROGRESS if task.is_open else "done")
    if kept != task and not store.deadline:
        store.warn(WITHHELD)
    return kept


def trust_in(store: Store, task_id: str, file: str, texts_of: Callable[[str], list[str]]) -> Callable[[str], bool]:
    """Return a test of whether a text in a task's file may be put before an agent. `texts_of` parses such a file.

    Any branch can supply a file that git tracks, and can opt the project in to sharing too. So where review is
    required, only what was noted on this machine or merged to the trusted ref counts.
    """
    workspace = store.workspace
    path = os.path.realpath(workspace.path(location(task_id, file)))
    repository = Repository.find(os.path.dirname(path), store.environ, store.deadline)  # Perhaps a submodule.
    if not (repository and repository.tracks(path)):
        return lambda text: True
    merged = []
    if store.delivers_unreviewed and not workspace.trusted_ref and _is_shared(store):
        return lambda text: True
    if store.delivers_unreviewed and workspace.repository and workspace.trusted_commit:
        merged = texts_of(decode(workspace.repository.committed(workspace.trusted_commit, path)))
    digests = {*map(digest, merged), *_noted_here(store, task_id)}
    return lambda text: digest(text) in digests


def note_as_own(store: Store, task_id: str, *texts: str) -> None:
    """Remember that these texts were written on this machine. Hold the `tasks` lock."""
    digests = {*_noted_here(store, task_id), *map(digest, texts)}
    files.write(store.output_path(_NOTED_HERE, task_id), "\n".join(sorted(digests)))


def recent_on_branch(store: Store, tasks: list[Task]) -> list[Task]:
    """Return the recent tasks that are of the current branch, or of none."""
    here = branch(store)
    return [task for task in tasks if task.is_recent and task.branch in ("", here)]


def open_tasks(store: Store, conversation: str = "") -> list[Task]:
    """Return the open tasks, newest first. Of those untouched for days, keep only this conversation's."""
    found = []
    for modified, name in _last_modified(store):
        is_old = time.time() - modified > RECENT_DAYS * _DAY_SECONDS
        try:
            if not is_old or (conversation and conversation_mark(conversation) in read_file(store, name, STATE)):
                found.append(read(store, name))
        except ExpcapError as error:
            store.warn(f"skipped {error}")
    return sorted((task for task in found if task.is_open), key=lambda task: task.updated_at, reverse=True)


def conversation_mark(conversation: str) -> str:
    """Return a task's name for a conversation. A team may commit these files, so the host's own id stays out."""
    return digest(conversation, length=_MARK_LENGTH) if conversation else ANYONE


def branch(store: Store) -> str:
    return store.workspace.repository.branch() if store.workspace.repository else ""


def names(store: Store) -> list[str]:
    return sorted(filter(is_safe_name, files.names(store.workspace.path(TASKS))))


def location(task_id: str, file: str = "") -> str:
    return f"{TASKS}/{task_id}/{file}".rstrip("/")


def read(store: Store, task_id: str) -> Task:
    """Return the task, which is empty if it has no file yet."""
    try:
        task = parse(task_id, read_file(store, task_id, STATE))
    except FormatError as error:
        raise files.located(location(task_id, STATE), error) from None
    if clock.is_time(task.updated_at):
        return task
    modified = _modified_at(store.workspace.path(location(task_id, STATE)))
    return task.replace(updated_at=clock.shifted(clock.now(), seconds=modified - time.time()))


def parse(task_id: str, text: str) -> Task:
    from expcap.text import frontmatter
    from expcap.text.redact import redact

    values: dict[str, object] = {}
    for entry in frontmatter.entries(_lines(printable(text))):
        if entry.key == "format" and entry.values() != [str(FORMAT)]:
            raise FormatError(f"this expcap reads task format {FORMAT} only; upgrade expcap", entry.line)
        if entry.key not in Task.FIELDS:
            continue
        if given := [redact(one_line(value)) for value in entry.values()]:
            values[entry.key] = given[0] if Task.FIELDS[entry.key] == "str" else tuple(given)
    values["task_id"] = task_id
    return Task(task_id=task_id).replace(**values)


def save(store: Store, task: Task) -> None:
    """Write the task, keeping unknown keys and comments as they were typed. Hold the `tasks` lock."""
    from expcap.text import frontmatter

    text = read_file(store, task.task_id, STATE)
    changes = task.replace(updated_at=_next_time(store)).to_json()
    if text:
        old = parse("", text).to_json()
        changes = {key: value for key, value in changes.items() if value != old[key]}
    fenced = "\n".join(["---", *_lines(text.rstrip()), "---"])
    lines = frontmatter.update(fenced, {"format": str(FORMAT), **changes}).split("\n")[1:-1]
    if not text:
        lines.append("open_questions: []")
    write_file(store, task.task_id, STATE, "\n".join(lines).lstrip("\n") + "\n")


def read_file(store: Store, task_id: str, file: str) -> str:
    """Return the text of one of a task's files, or "" if it is missing."""
    relative = location(task_id, file)
    limit = MAX_STATE_BYTES if file == STATE else _MAX_JOURNAL_BYTES
    try:
        return files.read_text(store.workspace.path(relative), limit)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (FormatError, OSError) as error:
        raise files.located(relative, error) from None


def write_file(store: Store, task_id: str, file: str, text: str) -> None:
    if file == STATE and len(text.encode()) > MAX_STATE_BYTES:
        raise ExpcapError(f"{location(task_id, file)} would pass {MAX_STATE_BYTES:,} bytes; start another --task-id")
    ignore = store.workspace.path(_IGNORE_FILE)
    if not os.path.lexists(ignore):
        files.write(ignore, "# To share task journals through git, delete the next line.\n*\n")
    files.write(store.workspace.path(location(task_id, file)), text)


def _next_time(store: Store) -> str:
    """Return a time after every recent task's, so that the last one saved is the newest if the clock goes back."""
    later = [clock.shifted(task.updated_at, seconds=0.001) for task in open_tasks(store) if task.is_recent]
    return max([clock.now(), *later])


def _texts(task: Task) -> list[str]:
    return [task.title, task.status, *task.active_constraints, *task.open_questions]


def _is_shared(store: Store) -> bool:
    """Return whether the project has opted in to sharing its journals."""
    return store.workspace.holds(_IGNORE_FILE) and "*" not in store.workspace.read(_IGNORE_FILE).split()


def _noted_here(store: Store, task_id: str) -> list[str]:
    try:
        return files.read_text(store.output_path(_NOTED_HERE, task_id)).split()
    except (FormatError, OSError):
        return []


def _lines(text: str) -> list[str]:
    """Split YAML into lines, blanking the document markers, which would end it early as front matter."""
    return ["" if line.rstrip() in ("---", "...") else line for line in text.split("\n")]


def _last_modified(store: Store) -> list[tuple[float, str]]:
    """Return the time and id of the tasks whose state was written last, newest first."""
    folder = os.path.join(store.workspace.root, TASKS)
    found = [(_modified_at(os.path.join(folder, name, STATE)), name) for name in files.names(folder)]
    newest = sorted(found, reverse=True)[:_MOST_READ]
    return [(modified, name) for modified, name in newest if modified and is_safe_name(name)]


def _modified_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
