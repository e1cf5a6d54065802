"""An invented shop with weeks of work. Its conversations are stored, mined and recalled for as real ones are."""

import itertools
import random
from contextlib import contextmanager
from unittest import mock

from expcap.base import clock
from expcap.capture.traces import Provenance, TraceWriter
from expcap.store.store import Store
from support.conversations import fail, ok, user
from support.hosts import Conversation

# The task, the command, its error, what gets past that, and the chance of the error once there is a lesson.
STORIES = [
    ("Fix the checkout tests", "pytest tests/checkout", "TimeoutError: fraud-check timed out after 30s",
     "docker compose up -d mocks", 0.1),
    ("Add a column to the orders table", "alembic check", "CommandError: Target database is not up to date.",
     "alembic upgrade head", 0.05),
    ("Build the storefront", "npm run build", "Error: Cannot find module './generated/client'", "make generate", 0.5),
]  # fmt: skip
UNCURED = ("Deploy a preview", "flyctl deploy --remote-only", "Error: the remote builder is unavailable in region ams")
UNRELATED = ["Reword the footer", "Bump the year in the licence", "Rename the promo banner", "Tidy the changelog"]
HARMS = {
    2: ("Find out why shipping quotes are flaky", "The retries hid a wrong API key for an hour."),
    9: ("Fix the flaky shipping quotes test", "Three retries tripped the carrier's rate limit."),
}
LATE_LESSONS = [
    ("Verify Stripe webhooks", "SignatureVerificationError: No signatures found matching the payload",
     "Verify webhook signatures against the raw request body. Parsing the JSON first changes the bytes."),
    ("Speed up the cart page", "", "Load cart items with `selectinload`. A join repeats each row for every coupon."),
]  # fmt: skip
_names = itertools.count()


@contextmanager
def days_ago(days):
    real = clock.now
    with mock.patch.object(clock, "now", lambda: clock.shifted(real(), days=-days)):
        yield


def converse(repo, *conversations, name=""):
    """Store each list of steps as a conversation of its own, or all as turns of the one that is named."""
    with Store(str(repo.path), repo.machine.env) as store:
        for steps in conversations:
            source = Provenance(host="claude", conversation=name or f"talk-{next(_names)}", root=str(repo.path))
            TraceWriter(store).write(source, steps, "")


def build(repo, days=56):
    api, draw = repo.api(), random.Random(7)
    repo.run("install-project", "--integration-mode", "docs-only")
    repo.write("scripts/seed.py", "PRODUCTS = 200\n")
    repo.lesson("seed", "Seed the demo catalogue with `scripts/seed.py`", cites=["scripts/seed.py"])
    repo.lesson("invoices", "Invoices are append-only", "Issue a credit note to correct one.", paths=["billing/**"])
    repo.lesson("retries", "Retry flaky shipping quotes three times", "The carrier sandbox drops requests.")
    has_lessons = False
    for day in range(days, -1, -1):
        with days_ago(day):
            if day == days // 2:
                for candidate in api.candidates():
                    api.approve(candidate["candidate_id"])
                has_lessons = True
            for _ in range(draw.randint(0, 1) if day % 7 in (3, 4) else draw.randint(2, 5)):
                _work(repo, draw, has_lessons)
            if day in HARMS:
                api.auto_start(HARMS[day][0])
                api.feedback("harmed", asset_ids=["retries"], summary=HARMS[day][1])
    for task, error, lesson in (*LATE_LESSONS, LATE_LESSONS[0]):
        api.auto_finish(task, lesson=lesson, errors=[error], verification_status="passed")
    task, command, error = UNCURED
    converse(repo, *[[user(task), fail(command, error), fail(command, error)]] * 3)
    _heed_a_warning(repo)
    (repo.path / "scripts/seed.py").unlink()
    repo.lesson("pnpm", "Always use pnpm", "The workspace protocol needs it.")
    repo.lesson("npm", "Always use npm, never pnpm", "The deploy image has only npm.")


def _work(repo, draw, has_lessons):
    api = repo.api()
    if draw.random() < 0.2:
        task = draw.choice(UNRELATED)
        if api.auto_start(task, files=draw.choice([[], ["billing/pdf.py"]]))["selected_count"]:
            api.feedback(draw.choice(["supported_weak", "unclear"]))
        converse(repo, [user(task), ok("git diff --stat")])
        return
    task, command, error, cure, chance = draw.choice(STORIES)
    meets = draw.random() < (chance if has_lessons else 0.7)
    if has_lessons and api.auto_start(f"{task}; {command} has to pass", errors=[error] * meets)["selected_count"]:
        api.feedback("supported_strong" if draw.random() < 0.7 else "unclear")
    converse(repo, [user(task), *[fail(command, error)] * meets, ok(cure), ok(command, "Done.")])


def _heed_a_warning(repo):
    repo.lesson(
        "migrate",
        "Run `make db` before `make e2e`",
        errors=["relation orders does not exist"],
        warn=["make e2e"],
    )
    talk = Conversation(repo)
    talk.prompt("Run the end-to-end tests")
    assert talk.before("make e2e")
    talk.run("make db")
    talk.run("make e2e", "12 passed")
    talk.stop()
