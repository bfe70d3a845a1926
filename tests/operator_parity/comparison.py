"""Compares Berth's outcomes with the operator's, but for the allowed differences."""

import json
from collections import defaultdict

import pytest

from tests.operator_parity.allowed import ALLOWED, Refusal
from tests.operator_parity.manifests import ROLES
from tests.operator_parity.meaning import differences, meaning
from tests.operator_parity.pairs import Pair


def assert_alike(manifests, expected, found, *where):
    """Fail on a difference that is not allowed in any of `where`.

    Fail too on one that is allowed in the last of them, and does not occur.
    """
    allowed = _parts(where)
    _fail_on(_unexplained(manifests, expected, found, allowed))

    def is_needed(part):
        others = [each for each in allowed if each != part]
        return any(_compare(it, expected[n], found[n], others) for n, it in manifests.items())

    never_seen = [part for part in _parts(where[-1:]) if not is_needed(part)]
    assert not never_seen, f"These are allowed, and don't occur: {never_seen}"


def assert_equal(expected, found):
    _fail_on({n: list(differences(meaning(it), meaning(found[n]))) for n, it in expected.items()})


def _parts(where):
    rows = [each for each in ALLOWED if set(each.where) & set(where)]
    return list(dict.fromkeys(part for each in rows for part in each.parts))


def _fail_on(differences_by_name):
    if report := _describe(differences_by_name):
        pytest.fail(report, pytrace=False)


def _describe(differences_by_name):
    """Return one paragraph for each path, with the values in the first manifest that differs."""
    names, examples = defaultdict(list), {}
    for name, found in differences_by_name.items():
        for path, *values in found:
            general = " > ".join(path).replace(name, "NAME")
            key = general, name if general == "refused" else ""
            names[key].append(name)
            examples.setdefault(key, [json.dumps(each, ensure_ascii=False) for each in values])
    return "\n".join(
        f"{key[0]}  ({', '.join(names[key][:4])}; {len(names[key])} in all)\n"
        f"    expected: {examples[key][0]}\n    found:    {examples[key][1]}"
        for key in sorted(names)
    )


def _unexplained(manifests, expected, found, allowed):
    return {
        name: _compare(manifest, expected[name], found[name], allowed)
        for name, manifest in manifests.items()
    }


def _compare(manifest, expected, found, allowed):
    refusals = {each.manifest: each.words for each in allowed if isinstance(each, Refusal)}
    if (words := refusals.get(manifest["metadata"]["name"])) and words in found.get("refused", ""):
        return []
    if "refused" in expected or "refused" in found:
        return [(("refused",), expected.get("refused"), found.get("refused"))]
    if "objects" not in found:
        expected = {role: expected[role] for role in ROLES}
    attempt = found["driver"]["metadata"]["name"].removesuffix("-driver")
    pair = Pair(manifest, attempt, meaning(expected), meaning(found))
    for undo in filter(callable, allowed):
        undo(pair)
    return list(differences(pair.operators, pair.berths))
