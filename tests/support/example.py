"""An invented shop with six weeks of work, made through the public API with only the clock turned back."""

import random
from contextlib import contextmanager
from unittest import mock

from expcap.base import clock

# The task, its error, the lesson, and the chance that the lesson helps.
STORIES = [
    ("Fix the checkout tests", "TimeoutError: fraud-check timed out after 30s",
     "Run `make mocks` before the checkout tests. A bigger connection pool does not help.", 0.9),
    ("Add a column to the orders table", "alembic.util.CommandError: Multiple head revisions are present",
     "Run `alembic merge heads` before adding a migration to the orders table.", 0.8),
    ("Regenerate the storefront API client", "",
     "Regenerate the storefront API client with `make client`. Edits under `web/generated` are overwritten.", 0.7),
    ("Round the tax on refunds", "",
     "Round tax on refunds per line, in integer cents. Rounding the total drifts from the invoice.", 0.6),
    ("Rebuild the search index", "ClusterBlockException: index is read-only",
     "Rebuild the search index under a new alias with `make reindex`, then swap the alias.", 0.7),
]  # fmt: skip
UNRELATED = ["Reword the footer", "Bump the year in the licence", "Rename the promo banner", "Tidy the changelog"]
LATE_LESSONS = [
    ("Verify Stripe webhooks", "SignatureVerificationError: No signatures found matching the payload",
     "Verify webhook signatures against the raw request body. Parsing the JSON first changes the bytes."),
    ("Build the image on ARM", "ImportError: libvips.so.42: cannot open shared object file",
     "Install `libvips` in the runtime stage of the Dockerfile, not only in the build stage."),
    ("Speed up the cart page", "", "Load cart items with `selectinload`. A join repeats each row for every coupon."),
]  # fmt: skip


@contextmanager
def days_ago(days):
    real = clock.now
    with mock.patch.object(clock, "now", lambda: clock.shifted(real(), days=-days)):
        yield


def build(repo, days=42):
    api, draw = repo.api(), random.Random(7)
    repo.run("install-project", "--integration-mode", "docs-only")
    repo.write("scripts/seed.py", "PRODUCTS = 200\n")
    repo.lesson("seed", "Seed the demo catalogue with `scripts/seed.py`", cites=["scripts/seed.py"])
    repo.lesson("invoices", "Invoices are append-only", "Issue a credit note to correct one.", paths=["billing/**"])
    repo.lesson("retries", "Retry flaky shipping quotes three times", "The carrier sandbox drops requests.")
    known = []
    for day in range(days, -1, -1):
        with days_ago(day):
            if len(known) < len(STORIES) and days - day >= 4 * len(known):
                known.append(story := STORIES[len(known)])
                api.approve(_finish(api, *story[:3])["candidates"][0]["candidate_id"])
            for _ in range(draw.randint(0, 2) if day % 7 in (3, 4) else draw.randint(3, 5 + len(known))):
                _work(api, draw, known, answered=day > 0)
            if day in (2, 9):
                api.auto_start("Retry the flaky shipping quotes")
                api.feedback("harmed", summary="The retries hid a wrong API key for an hour.")
    for story in (*LATE_LESSONS, LATE_LESSONS[0]):
        _finish(api, *story)
    (repo.path / "scripts/seed.py").unlink()
    repo.lesson("pnpm", "Always use pnpm", "The workspace protocol needs it.")
    repo.lesson("npm", "Always use npm, never pnpm", "The deploy image has only npm.")


def _finish(api, task, error="", lesson=""):
    return api.auto_finish(task, lesson=lesson, errors=[error], verification_status="passed")


def _work(api, draw, known, answered):
    story, files = draw.choice(STORIES), []
    if draw.random() < 0.25:
        story, files = (draw.choice(UNRELATED), "", "", 0.6), draw.choice([[], [], ["billing/pdf.py"]])
    task, error, _, helps = story
    error = error if draw.random() < (0.2 if story in known else 0.9) else ""
    if api.auto_start(task, errors=[error], files=files)["selected_count"] and (answered or draw.random() < 0.5):
        api.feedback("supported_strong" if draw.random() < helps else "unclear")
    _finish(api, task, error)
