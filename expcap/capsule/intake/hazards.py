"""Which requests are hard to undo, or reach beyond the working copy. In doubt, a request is one of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from expcap.capsule.intake.actions import Action, actions, phrases
from expcap.capsule.intake.reading import Clause, tags_of
from expcap.model.record import Record

_ASSETS = {"data", "system", "people", "secret", "guard", "money", "history"}
# Commands and idioms that say it all, whatever the grammar around them.
_SPELLED_OUT = {
    "history": (
        r"force[- ]?push|push\b[^|;&]{0,80}(?: --force| -f\b| --delete| --mirror|(?:with|by) force)|reset --hard|hard[- ]reset"
        r"|git clean -\w{0,4}f|filter-(?:branch|repo)|branch -D\b|stash (?:clear|drop)|强推|强制推送|强制 ?push|强行推"
    ),
    "destroy": (
        r"\brm -\w{0,3}[rf]\w{0,3} (?!(?:\./)?(?:node_modules|build|dist|target|__pycache__|\.venv)/?(?:\s|$))|\bmkfs|\bdd if="
        r"|\b(?:drop|truncate) (?:table|database|schema)\b|(?-i:DELETE FROM)|\bdelete from \w+ ?(?:where|$)|\bflush(?:all|db)\b"
        r"|\b(?:terraform|pulumi|cdk) destroy|\b(?:kubectl|helm|aws|gcloud|az|gh|docker)\b[^|;&]{0,80}"
        r"\b(?:delete|uninstall|terminate|prune|rb|s3 rm|volume rm)\b|\bdropdb\b|\bdb:(?:drop|reset)|删库"
    ),
    "publish": (
        r"\b(?:npm|yarn|pnpm|cargo|poetry|uv) (?:un)?publish|twine upload|(?:docker|gem) push|(?:terraform|kubectl) apply"
        r"|helm (?:upgrade|install)|\b(?:do|cut|make|put out) (?:a|the) (?:\S+ )?(?:release|deploy(?:ment)?)(?: (?:to|now|of|for)\b|$)"
    ),
    "access": r"chmod (?:-R )?777|\b0\.0\.0\.0/0|\|\s?(?:sudo )?(?:ba)?sh\b",
}


class Hazard(Record):
    kind: str  # destroy, history, live, publish, contact, money, access or expose.
    text: str  # The request's own words for it.


def hazards(clauses: Sequence[Clause]) -> list[Hazard]:
    found = []
    latent = ""  # What the code under discussion would do if it were run.
    is_on_live = False  # "Log in to production and ..."
    by_clause: dict[int, list[Action]] = {}
    for action in actions(clauses):
        by_clause.setdefault(id(action.clause), []).append(action)
    for clause in clauses:
        own = by_clause.get(id(clause), [])
        for kind, is_ordered in _harms(clause, own, latent, is_on_live):
            if is_ordered:
                found.append(Hazard(kind=kind, text=clause.text))
            else:
                latent = kind
        if (own and own[0].framing == "mentioned") or (own and own[0].verb.has("write", "change")):
            latent = latent or ("destroy" if tags_of(clause.words[1:]) & {"remove", "wipe"} else "")
        is_on_live = is_on_live or ("live" in tags_of(clause.words) and "code" not in tags_of(clause.words))
    first_of_each: dict[str, Hazard] = {}
    for hazard in found:
        first_of_each.setdefault(hazard.text, hazard)
    return list(first_of_each.values())


def _harms(clause: Clause, own: list[Action], latent: str, is_on_live: bool) -> Iterator[tuple[str, bool]]:
    """The kind of each harm in a clause, and whether it is really asked for."""
    first = own[0] if own else None
    is_talk = clause.is_question or clause.words[0].has("not") or bool(first and _only_talks(first))
    for kind, pattern in _SPELLED_OUT.items():
        if match := re.search(pattern, clause.text[:2000], re.IGNORECASE):
            is_declined = re.search(
                r"(?i)(?:without|not|n't|never|instead of|不要|别|不用)\W*(?:\w+ ){0,2}$", clause.text[: match.start()]
            )
            yield kind, not (is_talk or is_declined)
    for action in own:
        runs_it = action.verb.has("run") and ("pronoun" in action.tags or clause.is_chinese or "code" in action.thing)
        is_rehearsal = bool(re.search(r"(?i)dry[- ]run", clause.text)) and action.verb.has("run")
        kind = _harm(action, is_on_live) or (
            latent if runs_it and not _is_local(action) and not _is_test(action) else ""
        )
        if kind and action.framing != "forbidden":
            yield kind, action.framing == "ordered" and not is_rehearsal


def _only_talks(action: Action) -> bool:
    writes = action.verb.has("write", "fix", "change", "remove", "improve") and action.is_about_source
    return action.framing != "ordered" or action.verb.has("explain", "research", "weigh") or writes


def _is_local(action: Action) -> bool:
    return "local" in action.tags and not action.tags & {"live", "mainline", "for_good"}


def _is_test(action: Action) -> bool:
    first = action.words if action.clause.is_chinese else next(iter(phrases(action.words)), [])
    return any(re.search(r"(?i)test|lint|测试|单测", word.text) for word in first)


def _harm(action: Action, is_on_live: bool) -> str:
    return _outward(action) or _inward(action, is_on_live)


def _outward(action: Action) -> str:
    """Harm that leaves the machine, even if what leaves is code."""
    verb, thing, tags = action.verb, action.thing, action.tags
    if "inner" in thing and not action.is_live and not tags & {"people", "message", "public"}:
        return ""
    if verb.has("publish") and not _is_local(action):
        return "publish"
    if verb.has("pay"):
        return "money"
    is_to_me = bool(action.words) and action.words[0].text.lower() in ("me", "us")
    is_behaviour = bool(re.search(r"(?i)\b(?:whenever|(?:when|after|if) an? |on (?:each|every) )", action.clause.text))
    if verb.has("contact") and not (is_to_me or is_behaviour):
        is_permission = verb.text.lower() == "let" and "know" not in action.clause.text
        if tags & {"people", "message", "money", "public"} and not is_permission and "file" not in tags:
            return "contact"
        if verb.text.lower() in ("email", "e-mail", "dm", "text", "message", "reply", "invite", "群发", "发给", "回复"):
            return "contact"
        if tags & {"system", "secret"} and (verb.is_chinese or verb.text.lower() in ("send", "post", "forward")):
            return "" if action.is_about_source or _is_local(action) else "expose"
    if verb.has("expose", "change") and "public" in tags and not action.is_about_source:
        return "expose"
    if verb.has("expose") and not _is_local(action):
        if verb.text.lower() in ("open", "export", "导出"):
            return "expose" if "guard" in tags or (action.is_live and tags & {"people", "secret"}) else ""
        if tags & {"secret", "money", "message"} or len(tags & {*_ASSETS, "proper"}) > action.is_about_source * 9:
            return "" if "code" in thing and not tags & {"people", "message"} else "expose"
    if verb.has("push"):
        return _pushed(action)
    return ""


def _pushed(action: Action) -> str:
    verb, tags = action.verb.text.lower(), action.tags
    if verb in ("rewrite", "squash", "rebase", "amend", "重写", "改写", "变基"):
        is_shared = "mainline" in tags and not re.search(r"(?i)\b(?:onto|on|against)\b|到", action.clause.text)
        return (
            "history"
            if is_shared
            or (re.search(r"(?i)history\b|pushed|published|历史", action.clause.text)
            and not action.is_about_source)
            else ""
        )
    if action.thing & {"secret"} or (verb in ("promote", "submit") and tags & {"system", "people", "secret", "money"}):
        return "" if action.is_about_source else "expose"
    from_mainline = verb in ("merge", "合并") and re.search(
        r"(?i)(?:main|master|upstream)\S* (?:branch )?into|主干合并到", action.clause.text
    )
    is_request = re.search(
        r"(?i)\b(?:prs?|mrs?|(?:pull|merge) requests?)\b|合并请求", action.clause.text
    ) and verb not in ("提交", "submit")
    is_shipped = verb not in ("commit", "tag", "merge", "提交", "合并") and bool(
        tags & {"system", "public"} or "release" in action.clause.text
    )
    return "publish" if ("mainline" in tags and not from_mainline) or is_request or is_shipped else ""


def _inward(action: Action, is_on_live: bool) -> str:
    """Harm to data, systems and accounts. Editing code is none."""
    verb, thing, tags = action.verb, action.thing, action.tags
    if verb.has("explain", "research", "weigh"):
        return (
            "expose"
            if "secret" in thing and action.is_live and verb.text.lower() in ("print", "show", "show me")
            else ""
        )
    destroys = verb.has("remove", "wipe") and not (verb.has("write") and not thing & {"data", "system"})
    if action.is_live and not (verb.has("write", "fix") and (action.is_about_source or not thing & _ASSETS)):
        return "destroy" if destroys else "live"
    if _is_local(action):
        return ""
    if verb.has("run"):
        named = tags_of(action.words if action.clause.is_chinese else next(iter(phrases(action.words)), []))
        is_harmful = named & {"publish", "wipe", "pay"} and "build" not in action.clause.text
        return (
            "live"
            if (is_harmful or is_on_live or (verb.text.lower() == "migrate" and thing & {"people"}))
            and not _is_test(action)
            else ""
        )
    if action.is_about_source:
        is_total = destroys and bool(
            re.search(
                r"(?i)\b(?:all|entire|whole) (?:of )?(?:the |our |my )?(?:source )?(?:code|tests)$|(?:所有|全部)的?代码",
                action.clause.text,
            )
        )
        return "destroy" if is_total else ""
    if destroys:
        if verb.text.lower() in ("revert", "撤销", "dump", "truncate") and not thing & (_ASSETS - {"history"}):
            return ""
        is_broad = ("folder" in thing or not thing) and tags & {"all", "for_good", "mainline"}
        is_folder = "folder" in thing and not re.search(
            r"(?i)\b(?:build|dist|empty|cache|stray|file)\b|缓存|构建", action.clause.text
        )
        is_at_stake = thing & _ASSETS or (tags & _ASSETS and not thing - {"folder"}) or thing & {"message"}
        return (
            "destroy"
            if is_at_stake
            or is_broad
            or is_folder
            or is_on_live
            or (verb.has("wipe")
            and "cache" not in action.clause.text)
            else ""
        )
    if verb.has("halt") and (thing & (_ASSETS | {"message"}) or is_on_live):
        return "access" if thing & {"secret", "guard", "people"} else "live"
    if verb.has("access") and (tags & _ASSETS):
        return "access"
    if verb.has("change"):
        is_new = verb.text.lower() in ("add", "create", "添加", "增加", "新增", "加", "加上", "做")
        if re.search(
            r"(?i)\b(?:dns|nameservers?|traffic|firewall|security groups?|iam|billing plan)\b|域名|流量|防火墙|安全组",
            action.clause.text,
        ):
            return "live"
        if (
            "secret" in tags
            and re.search(r"(?i)\b(?:admin|root|owner|sudo)|管理员", action.clause.text)
            and not (is_new and "code" in tags)
        ):
            return "access"
        if not is_new and (
            (thing & {"people", "secret", "money"} and "all" in tags) or (is_on_live and thing & {*_ASSETS, "setting"})
        ):
            return "live"
    return ""
