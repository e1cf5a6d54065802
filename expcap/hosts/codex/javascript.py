"""Find the tool calls in a script without running it, by following its literals, constants and loops over lists."""

from __future__ import annotations

import re

from expcap.base.types import Json
from expcap.hosts.base import mapping

GAP = "${…}"  # Stands in a string for what only running the script could tell.
_WORK_PER_CHARACTER = 40  # Loops and constants multiply, so without a limit a short script could take for ever.
_TOKEN = re.compile(
    r"""(?P<space>\s+|//[^\n]*|/\*.*?(?:\*/|\Z))
    |"(?P<double>(?:[^"\\]|\\.)*)"?|'(?P<single>(?:[^'\\]|\\.)*)'?
    |(?P<word>[\w$]+)|(?P<sign>[-+=!<>]=+|=>|.)""",
    re.DOTALL | re.VERBOSE,
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*", re.DOTALL)
_PATTERN_TEXT = re.compile(r"(?:[^/\\\n]|\\.)*/?")
_ESCAPE = re.compile(r"(?s)\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_KEYWORDS = ("const", "let", "var", "await", "async")  # None changes what is called, or with what.


class _Node:
    """A word, a sign or a string, or brackets with the phrases that commas and semicolons part in them."""

    def __init__(self, kind: str, text: str = "", phrases: list[list[_Node]] | None = None) -> None:
        self.kind = kind  # "word", "string", or the sign or opening bracket itself.
        self.text = text
        self.phrases = phrases or []


class _TooIntricate(Exception):
    pass


def tool_calls(source: str) -> tuple[list[tuple[str, Json]], bool]:
    """Return each call's tool and input, and whether the results are printed in that order."""
    walk = _Walk(_WORK_PER_CHARACTER * len(source))
    try:
        walk.through(_Parser(source).phrases())
    except (_TooIntricate, RecursionError):
        return [(tool, {}) for tool in re.findall(r"\btools\.(\w+)\(", source)], False
    return walk.calls, walk.prints_in_order


def unescape(text: str) -> str:
    """Return what the inside of a JavaScript or JSON string stands for, even if part of it was cut out."""
    return _ESCAPE.sub(_character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:].strip("{}"), 16)) if code[1:] else _ESCAPED.get(code, code)


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0

    def phrases(self) -> list[list[_Node]]:
        """Read up to the bracket that closes the current one."""
        phrases: list[list[_Node]] = [[]]
        while (token := self._take(_TOKEN)) and token["sign"] not in (")", "]", "}"):
            if token["sign"] in (",", ";") or self._ends_statement(token, phrases[-1]):
                phrases.append([])
            elif not token["space"] and token["word"] not in _KEYWORDS:
                phrases[-1].append(self._node(token, phrases[-1]))
        return list(filter(None, phrases))

    def _ends_statement(self, token: re.Match[str], phrase: list[_Node]) -> bool:
        is_between_lines = "\n" in (token["space"] or "") and self._source[self._at : self._at + 1].isalpha()
        return is_between_lines and _ends_with_value(phrase) and _shape(phrase[-2:]) != "for ("

    def _node(self, token: re.Match[str], before: list[_Node]) -> _Node:
        sign = token["sign"]
        if token["word"]:
            return _Node("word", token["word"])
        if not sign:
            return _Node("string", unescape(token["double"] or token["single"] or ""))
        if sign == "`":
            return self._template(is_raw=_shape(before[-3:]) == "String . raw")
        if sign == "/" and not _ends_with_value(before):  # A regular expression, whose quotes open no string.
            self._take(_PATTERN_TEXT)
        return _Node(sign, phrases=self.phrases() if sign in ("(", "[", "{") else None)

    def _template(self, *, is_raw: bool) -> _Node:
        pieces = []
        while text := self._take(_TEMPLATE_TEXT):
            pieces.append([_Node("string", text[0] if is_raw else unescape(text[0]))])
            if not self._source.startswith("${", self._at):
                break
            self._at += len("${")
            pieces += self.phrases()
        self._at += len("`")
        return _Node("`", phrases=pieces)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._source, self._at):
            self._at = found.end()
        return found


class _Walk:
    def __init__(self, work: int) -> None:
        self.calls: list[tuple[str, Json]] = []
        self.prints_in_order = True
        self._prints = 0
        self._names: dict[str, object] = {}
        self._work = work

    def through(self, phrases: list[list[_Node]]) -> None:
        for phrase in phrases:
            self._spend(len(phrase))
            at = 0
            while at < len(phrase):
                at += self._visit(phrase, at)
            if len(phrase) > 2 and phrase[1].kind in ("=", "+="):
                self._bind(phrase[0], self._value(phrase[2:]) if phrase[1].kind == "=" else None)

    def _visit(self, phrase: list[_Node], at: int) -> int:
        """Follow what starts at one node, and return how many nodes that took."""
        ahead = phrase[at : at + 4]
        if _shape(ahead[:2]) == "for (":
            body = ahead[2:3] if _shape(ahead[2:3]) == "{" else phrase[at + 2 :]
            head = _first(ahead[1])
            self._repeat(head[:1], self._value(head[2:]) if _shape(head[1:2]) == "of" else None, body)
            return 2 + len(body)
        if _shape(ahead[1:]) in (". map (", ". forEach ("):
            self._map(ahead[0], _first(ahead[3]))
            return len(ahead)
        if _shape(ahead[:2] + ahead[3:]) == "tools . (":
            given = self._value(_first(ahead[3]))
            self.calls.append((ahead[2].text, {"input": given} if isinstance(given, str) else mapping(given)))
        self._prints += _shape(ahead[:2]) == "text ("
        self.through(ahead[0].phrases)
        return 1

    def _map(self, items: _Node, function: list[_Node]) -> None:
        self.through(items.phrases)
        calls, prints = len(self.calls), self._prints
        parameter = _first(function[0]) if _shape(function[:1]) == "(" else function
        self._repeat(parameter[:1], self._value([items]), function)
        if len(self.calls) > calls and self._prints > prints:  # Each prints when it ends, and they run at once.
            self.prints_in_order = False

    def _repeat(self, variable: list[_Node], items: object, body: list[_Node]) -> None:
        for item in items if isinstance(items, list) else [None]:
            self._spend(1)
            for target in variable:
                self._bind(target, item)
            self.through([body])

    def _bind(self, target: _Node, value: object) -> None:
        self._spend(len(target.phrases))
        if target.kind == "word":
            self._names[target.text] = value
        values = dict(enumerate(value[: len(target.phrases)])) if isinstance(value, list) else {}
        for index, part in enumerate(target.phrases):
            self._bind(part[-1], mapping(value).get(part[0].text) if target.kind == "{" else values.get(index))

    def _value(self, phrase: list[_Node]) -> object:
        """Return the string, list or object that a phrase stands for, or None. A number is given as its digits."""
        self._spend(len(phrase))
        terms: list[list[_Node]] = [[]]
        for node in phrase:
            if node.kind == "+":
                terms.append([])
            else:
                terms[-1].append(node)
        value = self._joined(list(map(self._term, terms))) if terms[1:] else self._term(phrase)
        self._spend(len(value) if isinstance(value, str) else 0)
        return value

    def _term(self, term: list[_Node]) -> object:
        if len(term) == 1 or _shape(term) == "String . raw `":
            return self._literal(term[-1])
        if _shape(term[1:]) == ". join (" and isinstance(items := self._literal(term[0]), list):
            return self._joined(items, self._joined([self._value(_first(term[3]))]))
        if _shape(term[1:-1]) == ".":
            return mapping(self._literal(term[0])).get(term[2].text)
        return None

    def _literal(self, node: _Node) -> object:
        if node.kind == "string" or node.text.isdigit() or node.text == "true":
            return node.text
        if node.kind == "{":
            return {part[0].text: self._value(part[2:] or part) for part in node.phrases}
        values = list(map(self._value, node.phrases))
        if node.kind == "`":
            return self._joined(values)
        return values if node.kind == "[" else self._names.get(node.text)

    def _joined(self, values: list[object], separator: str = "") -> str:
        texts = [value if isinstance(value, str) else GAP for value in values]
        self._spend(sum(1 + len(separator) + len(text) for text in texts))
        return separator.join(texts)

    def _spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise _TooIntricate


def _shape(nodes: list[_Node]) -> str:
    return " ".join(node.text if node.kind == "word" else node.kind for node in nodes)


def _first(brackets: _Node) -> list[_Node]:
    return brackets.phrases[0] if brackets.phrases else []


def _ends_with_value(phrase: list[_Node]) -> bool:
    return bool(phrase) and phrase[-1].kind in ("word", "string", "`", "(", "[", "{")
