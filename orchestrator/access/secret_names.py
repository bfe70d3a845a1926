"""Tells from the name of a variable, a conf key, a flag or an option whether it holds a secret."""

from __future__ import annotations

import functools
import re
from enum import IntEnum


class Secrecy(IntEnum):
    """How sure Berth is that a value is a secret. A config shows only what has `NONE`."""

    NONE = 0
    UNLIKELY = 1  # It is only about secrets or tokens: TOKEN_FILE, spark.app.tokenizer.
    POSSIBLE = 2  # Its value decides: PSEUDONYM_KEY, MAX_TOKENS.
    LIKELY = 3  # DB_PASS, --api-key.


_LONGEST_NAME = 200  # Of a longer one, the end counts.
_BETWEEN_WORDS = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]|\d)")
# Kubernetes's own fields that name a Secret or a label.
_REFERENCE = re.compile(r"(secretName|PullSecrets|topologyKey|LabelKeys)$")
# A name with one of these anywhere is hidden in a config, even if it only describes a secret.
_ABOUT_SECRETS = re.compile(
    r"secret|passw|token|signature|webhook|(access|account|api|private)[._-]?key", re.IGNORECASE
)

# The patterns below match a name's words, in lower case and joined by spaces.
_LIKELY = re.compile(
    r"pass ?(word|wd|phrase|code)|pwd\b|\b(db|pg|sql|user)?(pass|pw)\b"
    r"|(secret|token|credentials?|authorization)$"
    r"|(access|account|api|private|secret) ?key\b"
)
_POSSIBLE = re.compile(
    r"(secret|token|credential)s?\b"
    r"|\b(keys?|creds?|o?auth|bearer|cookies?|hmac|jwt|pat|pepper|salt|sas|sig|signature)\b"
    r"|(api|app|auth|enc|encryption|license|master|signing|ssh)keys?\b"
)
# The last word of a name whose value says where a secret is or how it is used.
_DESCRIBES = re.compile(
    r"\b(algorithm|alias|arn|bits|bucket|budget|class|cols?|columns?|count|dir|directory|enabled"
    r"|endpoint|env|environment|expiry|fields?|file|filename|format|host|impl|interval|len|length"
    r"|level|limit|location|mechanism|method|mode|model|name|namespace|path|pattern|policy|port"
    r"|prefix|protocol|providers?|regex|region|scopes?|seconds|serializer|size|stage|suffix|table"
    r"|timeout|ttl|type|uri|url|user|username|version|zone)$"
)
# The other meanings of "key", "token" and "pass".
_OTHER_MEANING = re.compile(
    r"\b(cache|dedup|foreign|group|idempotency|input|join|map|merge|object|output|partition|public"
    r"|record|row|s 3|shard|sort|unique) keys?$"
    r"|\b(bos|cls|eos|mask|max|min|num|pad|sep|stop|unk) tokens?$"
    r"|\b(first|multi|second|single) pass$"
    r"|^(no|skip|without) \w+$"  # A switch, such as --no-password: what follows is not its value.
)
_MAY_BE_A_SWITCH = re.compile(r"(ask|prompt|require|use) \w+$")
_MOUNTS_A_SECRET = re.compile(r"\bkubernetes (driver|executor) (secrets|secret key ref) ")


def secrecy_of(name: str, *, at_least: Secrecy = Secrecy.NONE) -> Secrecy:
    """Judge a name. `at_least` is for a value that is suspect whatever it is called."""
    return _judge(name[-_LONGEST_NAME:], at_least)


@functools.lru_cache(maxsize=4096)
def _judge(name: str, at_least: Secrecy) -> Secrecy:
    if _REFERENCE.search(name):
        return at_least
    if _ABOUT_SECRETS.search(name):
        at_least = max(at_least, Secrecy.UNLIKELY)
    words = _BETWEEN_WORDS.sub(" ", name).strip().lower()
    if any(each.search(words) for each in (_DESCRIBES, _OTHER_MEANING, _MOUNTS_A_SECRET)):
        return min(at_least, Secrecy.UNLIKELY)
    if _LIKELY.search(words):
        return Secrecy.POSSIBLE if _MAY_BE_A_SWITCH.match(words) else Secrecy.LIKELY
    return Secrecy.POSSIBLE if _POSSIBLE.search(words) else at_least
