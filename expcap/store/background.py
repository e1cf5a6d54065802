"""Work that must not hold up the caller."""

from __future__ import annotations

from expcap.store import resources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store


def start(store: Store, *arguments: str) -> None:
    """Run an expcap command on this project, detached. It holds none of the host's pipes, or the host would wait."""
    import subprocess

    try:
        subprocess.Popen(
            resources.command(*arguments),
            cwd=store.workspace.root,
            env=store.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        ).returncode = 0  # Nobody waits for it.
    except OSError as error:
        store.warn(f"could not start `expcap {arguments[0]}` in the background: {error}")


def sync_soon(store: Store) -> None:
    """Share what just happened, if there is a team to share it with."""
    from expcap.store import team

    if store.writable and team.is_configured(store):
        start(store, "sync", "--quiet")
