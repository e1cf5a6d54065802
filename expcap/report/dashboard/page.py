"""Write the page and its data. The page's script puts stored text only into text nodes."""

from __future__ import annotations

import base64
import hashlib
import json
from string import Template
from typing import TypedDict

from expcap.report.dashboard.data import collect
from expcap.store import files, resources
from expcap.store.store import Store
from expcap.text.strings import printable

_SCRIPTS = ("dom.js", "charts.js", "worth.js", "lessons.js", "agenda.js", "activity.js", "page.js")


class SavedDashboard(TypedDict):
    saved_to: str
    data_saved_to: str


def write(store: Store) -> SavedDashboard:
    data = printable(json.dumps(collect(store), ensure_ascii=False, separators=(",", ":")))
    page_path = store.output_path("reviews", "dashboard.html")
    data_path = store.output_path("reviews", "dashboard.json")
    files.write(data_path, data + "\n", durable=False)
    files.write(page_path, _page(data), durable=False)
    return {"saved_to": page_path, "data_saved_to": data_path}


def _page(data: str) -> str:
    style = _template("style.css")
    script = "\n".join(map(_template, _SCRIPTS))
    return Template(_template("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_hash_source(style)}; script-src {_hash_source(script)}",
        style=style,
        script=script,
        data=data.replace("<", "\\u003c"),  # So that no text can end the element that holds it.
    )


def _template(name: str) -> str:
    return resources.text(f"templates/dashboard/{name}")


def _hash_source(code: str) -> str:
    """Return the term of a Content Security Policy that allows exactly this inline code."""
    digest = hashlib.sha256(code.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
