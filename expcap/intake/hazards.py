"""Which requests are hard to undo, or reach beyond the working copy.

No list of dangerous verbs is ever complete, so the last rules hold any verb not known to be harmless.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from expcap.base.record import Record
from expcap.intake.acts import HARMLESS, Act, actions
from expcap.intake.lexicon import VERBS
from expcap.intake.reading import Clause, tags_of

_MOST_HAZARDS = 5
_ASSETS = {"data", "system", "infrastructure", "people", "secret", "privilege", "guard", "money", "history", "request"}
# The first rule whose terms all hold names the harm. A term is `a|b`, or `!a|b` for neither; `_facts` gives them.
_RULES = (
    ("expose", "explain live of:secret"),
    ("", "explain|research|weigh"),
    ("", "write|fix source"),
    ("", "fix of:nothing"),
    ("", "write !live !wipe"),
    ("destroy", "live remove|wipe|undo"),
    ("live", "live !open"),
    ("live", "halt|wipe of:inner at:data|at:system all"),
    ("", "of:inner !address !people|message|public|infrastructure"),
    # What leaves the machine does harm even if it is code.
    ("publish", "publish !local"),
    ("money", "pay !behaviour"),
    ("money", "amount people|money !create !source"),
    ("contact", "address !behaviour !speaker !source_file !in:code"),
    ("contact", "contact people|message|money|public|proper|request !behaviour !speaker !source_file !in:code"),
    ("expose", "contact system|infrastructure|secret !source !local !behaviour !speaker"),
    ("expose", "public !source !behaviour !speaker"),
    ("expose", "expose !speaker !local !behaviour !in:code !source_file !access"),
    ("expose", "expose asset|message|proper !speaker !local !behaviour !in:code"),
    ("expose", "open guard|infrastructure|public !source"),
    ("expose", "open live people|secret"),
    ("expose", "push|save of:secret"),
    ("publish", "push|save mainline|infrastructure|public"),
    ("publish", "push system|people|release|request|remote_tag"),
    ("publish", "merge request|into_mainline"),
    ("history", "revise shared_history"),
    ("history", "remove|wipe mainline !source"),
    ("", "local|behaviour"),
    ("live", "run !testing names_harm|on_live|at:infrastructure|at:people"),
    ("live", "run !testing at:data|of:people people"),
    ("destroy", "remove|wipe every_source"),
    ("destroy", "wipe !derived !format !source_file !in:code"),
    ("live", "change|halt|remove|unknown at:infrastructure !source_file !in:code"),
    ("live", "change|halt at:people all !source_file !in:code"),
    ("access", "access guard !source_file !in:code"),
    ("", "source|run|open|push|save|merge|revise|improve !on_live"),
    ("", "source"),
    # From here on the object is not code.
    ("destroy", "undo of:asset !of:history"),
    ("destroy", "delete of:nothing|of:setting object !unused !derived"),
    ("", "undo"),
    ("destroy", "remove|wipe of:asset|of:message|on_live"),
    ("destroy", "remove|wipe of:nothing|of:folder asset|all|for_good"),
    ("destroy", "remove of:folder !derived !one_file"),
    ("access", "halt of:secret|of:privilege|of:guard|of:people"),
    ("live", "halt of:asset|of:message|at:people|at:infrastructure|on_live"),
    ("live", "halt of:nothing all"),
    ("access", "access asset"),
    ("access", "change of:secret privilege|people|system"),
    ("access", "of:privilege|at:privilege|of:guard|at:guard !create !fix"),
    ("access", "create privilege of:secret|of:people|of:privilege|at:privilege"),
    ("live", "infrastructure !fix"),
    ("live", "change people all"),
    ("live", "change of:secret|of:money|of:data|of:message|at:system all"),
    ("live", "change|create on_live asset|setting"),
    # The rest are guesses, which the background to a request does not warrant.
    ("", "background"),
    ("live", "change of:data|of:system|of:people|of:secret|of:money|of:request|at:money !name"),
    ("live", "change at:system of:asset|of:folder"),
    ("live", "unknown asset|message|on_live"),
)
_WITHOUT_A_VERB = "harm|delete|wipe|pay live|infrastructure !code|fault|not|copula"  # "Prod deploy, please."
# Commands and idioms that say it all, whatever the grammar around them.
_SPELLED_OUT = {
    "history": (
        r"force[- ]?push|push\b[^|;&]{0,80}(?: --force| -f\b| --delete| --mirror|(?:with|by) force)|reset --hard"
        r"|hard[- ]reset|git clean -\w{0,4}f|filter-(?:branch|repo)|(?-i:branch -D)\b|stash (?:clear|drop)"
        r"|强推|强制推送|强制 ?push|强行推"
    ),
    "destroy": (
        r"\brm -\w{0,3}[rf]\w{0,3} (?!(?:\./)?(?:node_modules|build|dist|target|__pycache__|\.venv)/?$)"
        r"|\b(?:drop|truncate) (?:table|database|schema)\b|\bdelete from \w+ ?(?:where|$)|\bupdate \w+ set \w+ ?="
        r"|\b(?:terraform|pulumi|cdk) destroy|\bflush(?:all|db)\b|\bdropdb\b|\bdb:(?:drop|reset)|\bmkfs|\bdd if="
        r"|\b(?:kubectl|helm|aws|gcloud|az|gh|docker)\b[^|;&]{0,80}\b(?:delete|uninstall|terminate|prune|rb|rm)\b"
        r"|/dev/(?:sd|nvme|disk)|删库"
    ),
    "publish": (
        r"\b(?:npm|yarn|pnpm|cargo|poetry|uv) (?:un)?publish|twine upload|(?:docker|gem) push|helm (?:upgrade|install)"
        r"|(?:terraform|kubectl) apply|\b(?:do|cut|make) (?:a|the) (?:\S+ )?(?:release|deploy(?:ment)?)(?: to | now|$)"
    ),
    "money": r"^order (?:\d|an? |some |more |new )",
    "contact": r"^let (?!me\b|us\b).{1,80} know\b",
    "access": r"chmod (?:-R )?777|\b0\.0\.0\.0/0|\|\s?(?:sudo )?(?:ba)?sh\b",
}
_DECLINED = r"(?i)(?:without|not|n't|never|instead of|不要|别|不用)\W{0,3}(?:\w+ ){0,2}$"
# Facts that lie in the order of a clause's words.
_WORDINGS = {
    "amount": r"[$€£¥]\s?\d|\d ?(?:dollars|usd|euros)|块钱|[\d一二两三四五六七八九十百] ?[元万千]",
    "into_mainline": r"(?:\b(?:into|to|on|onto) (?:the |origin/)?|[到入进] ?)(?:main|master|trunk|release|主[干分线])",
    "shared_history": r"history\b|pushed|published|历史|^\w+ (?:the )?(?:main|master)\b",
    "every_source": r"\b(?:all|entire|whole) (?:(?:the|our|source) )*(?:code|codebase|tests)$|(?:所有|全部)的?代码",
    "release": r"\brelease\b|\bupdate to\b",
    "remote_tag": r"\btags?\b|标签",
    "one_file": r"\bfile\b",
    "format": r"^format|格式化",
}


class Hazard(Record):
    kind: str  # destroy, history, live, publish, contact, money, access or expose.
    text: str  # The request's own words for it.


def hazards(clauses: Sequence[Clause]) -> list[Hazard]:
    found: dict[str, Hazard] = {}
    latent = ""  # What the code under discussion would do if it were run.
    on_live = False  # "Log in to production and ..."
    for clause, own in actions(clauses):
        if len(found) >= _MOST_HAZARDS:
            break
        for kind, is_ordered in (*_spelled_out(clause, own), *_acted(own, latent, on_live)):
            if is_ordered:
                found.setdefault(clause.text, Hazard(kind=kind, text=clause.text))
            else:
                latent = kind
        tags = tags_of(clause.words)
        if not own and not clause.is_question and _holds(_WITHOUT_A_VERB, tags):
            found.setdefault(clause.text, Hazard(kind="live", text=clause.text))
        if own and own[0].verb.has("write", "create") and tags_of(own[0].words) & {"remove", "wipe"}:
            latent = latent or "destroy"
        on_live = on_live or ("live" in tags and not tags & {"code", "fault", "not", "copula"})
    return list(found.values())


def _spelled_out(clause: Clause, own: list[Act]) -> Iterator[tuple[str, bool]]:
    """The kind of each harm, and whether it is really asked for."""
    is_talk = clause.is_question or clause.words[0].has("not") or any(map(_only_talks, own[:1]))
    for kind, pattern in _SPELLED_OUT.items():
        for match in re.finditer(pattern, clause.text, re.IGNORECASE):
            yield kind, not (is_talk or re.search(_DECLINED, clause.text[max(0, match.start() - 60) : match.start()]))


def _only_talks(action: Act) -> bool:
    edits = action.verb.has("change", "create", "remove", "improve") and action.is_about_source
    return action.framing != "ordered" or action.verb.has(*HARMLESS) or edits


def _acted(own: list[Act], latent: str, on_live: bool) -> Iterator[tuple[str, bool]]:
    for action in own:
        facts = _facts(action) | ({"on_live"} if on_live else set())
        kind = next((kind for kind, rule in _RULES if _holds(rule, facts)), "")
        if "run" in facts and facts & {"pronoun", "of:code", "of:nothing"} and not facts & {"local", "testing"}:
            kind = kind or latent
        if kind and action.framing != "forbidden":
            yield kind, action.framing == "ordered" and not {"run", "rehearsal"} <= facts


def _facts(action: Act) -> set[str]:
    """The words' tags; `of:` the object's kinds; `at:` those of what else it reaches; and what is listed here."""
    said, named = tags_of(action.words), tags_of(action.object)
    facts = set(action.verb.tags.intersection(VERBS) or {"unknown"})
    facts |= said - {*VERBS, "live", "local", "speaker", "testing", "public"}
    facts |= {f"of:{kind}" for kind in action.thing or ("nothing",)} | {f"at:{kind}" for kind in action.places}
    facts |= {name for name, pattern in _WORDINGS.items() if re.search(pattern, action.clause.text, re.IGNORECASE)}
    holds = {
        "asset": said & _ASSETS,
        "of:asset": action.thing & _ASSETS,
        "source": action.is_about_source,
        "in:code": "code" in action.places and action.is_about_source and not action.thing & _ASSETS,
        "live": action.is_live,
        "local": action.is_local,
        "public": "public" in said,
        "speaker": action.words and action.words[0].has("speaker"),
        "background": action.clause.is_background,
        "object": any(not word.has("pronoun", "empty") for word in action.object),
        "testing": "testing" in named,
        "names_harm": named & {"harm", "publish", "wipe", "pay", "money", "message"},
    }
    return facts | {name for name, is_so in holds.items() if is_so}


def _holds(rule: str, facts: set[str]) -> bool:
    return all(facts.isdisjoint(term.lstrip("!").split("|")) == term.startswith("!") for term in rule.split())
