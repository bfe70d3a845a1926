"""Finds secrets within a value, such as Java options, JSON, a URL, a JDBC string or a header.

The cost is linear in the text: no pattern here reads a character more than a fixed number of times.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote, quote_plus, unquote

from orchestrator.access.secret_names import Secrecy, secrecy_of

SHORTEST = 6  # Hiding every `1` or `true` would ruin a log, and protect nothing.
_DEEPEST = 3  # Options within JSON within an option.
_LONGEST_ENCODED = 4096

_ONE_WORD = re.compile(r"[\w./-]*+")
# A name, and what joins it to its value.
_NAME = re.compile(
    r"""(?<![\w.-])(?:
        (?P<name>[\w.-]++) (?P<joint> \\*+["']\s*+[:=]\s*+ | [ ]*+=[ ]*+ | :[ ]*+ | >)
        | (?P<flag>-[\w.-]++) \s++ (?!-)
        | (?P<scheme>Bearer) [ ]++
        | (?P<keyword>[\w.]++) [ ]++ (?=["'])  # As in SQL.
    )""",
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""  "((?:\\.|[^"\\])*+)  |  '((?:\\.|[^'\\])*+)  |  \\"((?:(?!\\").)*+)
        | (?<==)\{([^}]*+)  |  \[([^]]*+)""",
    re.VERBOSE | re.DOTALL,
)
_AFTER_QUOTED = re.compile(r"""\Z|\\?.(?:[\s&;,)}\]"'\\]|\Z)""")
# Where a value without quotes ends. A password may hold any of these characters, so each counts
# only if what follows it looks like the next setting.
_CLOSING = r"""\n|\\?["'](?=[\s,;}\]]|\Z)|</|\s(?=-|[\w.-]{1,64}+=)|\Z"""
_SEPARATOR = r"[&;,](?=[\w. -]{1,64}+=|\s|\Z)"
_END_OF_OPTION = re.compile(_CLOSING)
_END_OF_PARAMETER = re.compile(f"{_SEPARATOR}|{_CLOSING}")
_END_OF_WORD = re.compile(rf"{_SEPARATOR}|\s|\Z")
_END_OF_LITERAL = re.compile(r"[\s,{}]|\Z")

_AFTER_SCHEME = re.compile(r'://((?:(?!://|"[,:}\]])\S)*+)')
_USER = re.compile(r"[^:/]*+:(?!\d{1,5}+[/;?,][^@=]*+=)")  # And not a host, a port and parameters.
_PORT_AND_PATH = re.compile(r"\d{1,5}+/")
_BEFORE_HOST = re.compile(r"@(?=[\w.-]++(?:[:/?;,]|\Z))")
_WORD = re.compile(r'(?:/"[^\s"]*+"@|[^\s"])++')  # Oracle allows quotes around a password.
_ORACLE_USER = re.compile(r"(?<![^=:'])[A-Za-z][\w$#]*+/")
_DIGEST_OR_PRINCIPAL = re.compile(r"[^@]*+@sha256:|(?:_HOST|[a-z0-9-]++\.[a-z0-9.-]++)@[A-Z]")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:(?!-----).)*+", re.DOTALL
)

_HTTP_SCHEME = re.compile(r"(?:basic|bearer|token) ++", re.IGNORECASE)
_LINE_BREAK = re.compile(r"[\r\n]|\\n")
_NEVER_SECRET = re.compile(
    r"(?i:default|disabled|enabled|optional|password|required|secret|\[redacted])"
    r"|--[a-z-]++"  # The flag after one that takes no value.
    r"|\$\{[\w.:]++}|\$\(\w++\)|\$[A-Z_]++"  # A variable.
    r"|/[a-z]++|(?:~|\.\.?|(?!http)[a-z0-9]{2,5}:/?/?)?(?:/[a-z0-9_.-]++){2,}+/?"  # A path.
    r"|[\w~./:-]{1,300}\.(?:conf|crt|jceks|jks|json|key|keytab|p8|p12|pem|pfx|properties|txt|ya?ml)"
)
_ORDINARY = re.compile(
    r"[\d.,_]{1,12}+[a-z]{0,3}|\d{4}-\d\d-\d\d"  # A number, a size, a duration or a date.
    r"|https?://[\w.-]++(?::\d++)?/?"  # A server.
    r"|alias/[\w/-]++"  # The name of a key in KMS.
    r"|(?:(?:[A-Z]{1,15}|[A-Za-z][a-z]{0,14}(?:[A-Z][a-z]{1,14})?)(?:[_.,]|\Z)){1,8}+"  # Columns.
)


@dataclass(frozen=True)
class Span:
    """The place of a suspected secret within a text."""

    start: int
    end: int
    secrecy: Secrecy


def find_secrets(text: str) -> Iterator[Span]:
    """Yield the secrets within a text. Where one's end is in doubt, each reading is yielded."""
    if _ONE_WORD.fullmatch(text):  # As most values are. A secret in a text has something before it.
        return
    yield from _in_settings(text, _DEEPEST)
    if "@" in text:
        yield from _in_urls(text)
        yield from _in_oracle_logins(text)
    if "@tcp(" in text:
        yield from _in_mysql_addresses(text)
    yield from (Span(*key.span(), Secrecy.LIKELY) for key in _PRIVATE_KEY.finditer(text))


def printed_forms(value: str, secrecy: Secrecy) -> set[str]:
    """Return the texts to hide in a job's output for a value. An ordinary value has none."""
    if not _is_secret(value := value.strip(), secrecy):
        return set()
    forms = {value, value.strip('"'), unquote(value), _unescaped(value)}
    if scheme := _HTTP_SCHEME.match(value):
        forms.add(value[scheme.end() :])
    if len(value) <= _LONGEST_ENCODED:
        forms |= {escape(value)[1:-1] for escape in (json.dumps, repr, ascii)}
        data = value.encode(errors="replace")
        forms |= {quote(data), quote(data, safe=""), quote_plus(data)}
    # A logger may put a prefix before each line. In JSON, the fields have names of their own.
    lines = () if value.startswith("{") else map(str.strip, _LINE_BREAK.split(value))
    forms.update(line for line in lines if _is_secret(line, Secrecy.POSSIBLE))
    return {form for form in forms if len(form) >= SHORTEST}


def _is_secret(value: str, secrecy: Secrecy) -> bool:
    if secrecy < Secrecy.POSSIBLE or len(value) < SHORTEST or _NEVER_SECRET.fullmatch(value):
        return False
    return secrecy is Secrecy.LIKELY or not _ORDINARY.fullmatch(value)


def _unescaped(value: str) -> str:
    with contextlib.suppress(ValueError):
        return str(json.loads(f'"{value}"'))
    return value


def _in_settings(text: str, depth: int) -> Iterator[Span]:
    position = 0
    while setting := _NAME.search(text, position):
        position = setting.end()
        if not (secrecy := _secrecy_of_setting(setting)):
            continue
        start, end = _value_of(setting)
        position, value = end, text[start:end]
        if not value:
            continue
        yield Span(start, end, secrecy)
        if start == setting.end():  # It has no quotes, so it may have ended sooner.
            first_word = _end(_END_OF_WORD, value, 0)
            yield Span(start, start + first_word, _secrecy_of_word(setting, secrecy))
        for inner in _in_settings(value, depth - 1) if depth else ():
            yield replace(inner, start=start + inner.start, end=start + inner.end)


def _secrecy_of_setting(setting: re.Match[str]) -> Secrecy:
    if setting["scheme"]:
        return Secrecy.POSSIBLE
    if keyword := setting["keyword"]:
        return Secrecy.LIKELY if secrecy_of(keyword) is Secrecy.LIKELY else Secrecy.NONE
    secrecy = secrecy_of((setting["name"] or setting["flag"]).removeprefix("-D"))
    if setting["joint"] == ":":  # More often a host and its port, or a part of an ARN.
        is_header = secrecy is Secrecy.LIKELY and _before(setting) not in (":", "/", "@")
        return secrecy if is_header else Secrecy.NONE
    return Secrecy.NONE if setting["joint"] == ">" and _before(setting) != "<" else secrecy


def _secrecy_of_word(setting: re.Match[str], secrecy: Secrecy) -> Secrecy:
    """Judge a value's first word. In a header it is a scheme, and in `--flag=a b` only a part."""
    is_argument = setting.start() == 0 and setting[0].startswith("--") and setting[0].endswith("=")
    is_header = (setting["joint"] or "").startswith(":")
    return min(secrecy, Secrecy.POSSIBLE) if is_argument or is_header else secrecy


def _value_of(setting: re.Match[str]) -> tuple[int, int]:
    text, start = setting.string, setting.end()
    if quoted := _QUOTED.match(text, start):
        if _AFTER_QUOTED.match(text, quoted.end()):
            return quoted.span(quoted.lastindex or 0)
        return start, _end(_END_OF_OPTION, text, quoted.end())  # It only begins like one.
    if (setting["joint"] or "").startswith(("'", '"', "\\")):
        return start, _end(_END_OF_LITERAL, text, start)
    is_parameter = _before(setting) in ("?", "&", ";")
    return start, _end(_END_OF_PARAMETER if is_parameter else _END_OF_OPTION, text, start)


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 1) : found.start()]


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.search(text, start)
    return found.start() if found else len(text)


def _in_urls(text: str) -> Iterator[Span]:
    """Yield each URL's password, which may hold `@` and `/`, or a token in its user's place."""
    for url in _AFTER_SCHEME.finditer(text):
        start, last_at = url.start(1), text.rfind("@", *url.span(1))
        if last_at < 0:
            continue
        if user := _USER.match(text, start, last_at):
            secrecy = Secrecy.UNLIKELY if _PORT_AND_PATH.match(text, user.end()) else Secrecy.LIKELY
            yield Span(user.end(), last_at, secrecy)
            if first_at := _BEFORE_HOST.search(text, user.end(), url.end()):
                yield Span(user.end(), first_at.start(), secrecy)
        elif text[max(0, url.start() - 5) : url.start()].lower().endswith(("http", "https")):
            token = url[1].partition("@")[0]
            if "/" not in token:
                yield Span(start, start + len(token), Secrecy.POSSIBLE)


def _in_oracle_logins(text: str) -> Iterator[Span]:
    """Yield the password of each `user/password@database`."""
    for word in _WORD.finditer(text):
        login = word[0].rpartition("@")[0]
        user = _ORACLE_USER.search(login)
        if not user or "://" in login[: user.start()]:
            continue
        if not _DIGEST_OR_PRINCIPAL.match(word[0], user.end()):
            secrecy = Secrecy.LIKELY if "oracle:" in login else Secrecy.POSSIBLE
            yield Span(word.start() + user.end(), word.start() + len(login), secrecy)


def _in_mysql_addresses(text: str) -> Iterator[Span]:
    """Yield the password of each `user:password@tcp(host)`, as Go's driver takes it."""
    for word in _WORD.finditer(text):
        login = word[0].rpartition("@tcp(")[0]
        if "://" not in login and (password := login.partition(":")[2]):
            end = word.start() + len(login)
            yield Span(end - len(password), end, Secrecy.LIKELY)
