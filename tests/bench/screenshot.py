"""Remake docs/images/dashboard.png from the example project. Needs Chromium.

PYTHONPATH=.:tests python tests/bench/screenshot.py
"""

import tempfile
from pathlib import Path

from support import example
from support.browser import Browser
from support.harness import ROOT, Machine

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, Browser(Path(scratch, "profile")) as browser:
    repo = Machine(scratch).repo("projects/shop")
    example.build(repo)
    browser.open(repo.json("dashboard")["saved_to"])
    height = browser.js("Math.round(document.getElementById('conflicts').getBoundingClientRect().bottom) + 24")
    (ROOT / "docs/images/dashboard.png").write_bytes(browser.screenshot(height))
