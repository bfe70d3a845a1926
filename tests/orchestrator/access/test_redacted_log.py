import hashlib
import itertools

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.access.matching import PIECE_BYTES
from orchestrator.access.redacted_log import RedactedLog
from orchestrator.access.redaction import Redactor
from tests.support.specs import plan_of

LONG = "\n".join(hashlib.sha256(bytes([n])).hexdigest()[:47] for n in range(4))
SECRETS = {"A_PASS": "hunter2", "B_PASS": "hunter2-again", "C_PASS": "hunter", "D_PASS": LONG}
REDACTOR = Redactor.for_plan(plan_of(env=SECRETS))
WORDS = [*SECRETS.values(), "hunt", "hunters", "ok\n", "50%\r", "x" * 70]


def read(data, cuts, cursor=""):
    """Yield each piece of output with its cursor. The source's own cursor is an offset."""
    log = RedactedLog(REDACTOR, cursor)
    start = int(log.source_cursor or 0)
    ends = sorted({start, len(data), *(cut for cut in cuts if start < cut < len(data))})
    for first, last in itertools.pairwise(ends):
        yield log.feed(data[first:last], str(last)), log.cursor
    yield log.finish(), log.cursor


@given(st.lists(st.sampled_from(WORDS), max_size=8), st.data())
def test_it_does_not_matter_where_a_log_is_cut_or_resumed(words, choices):
    data = " ".join(words).encode()
    expected = " ".join("[redacted]" if word in SECRETS.values() else word for word in words)
    cuts = st.sets(st.integers(0, len(data))) | st.just(range(len(data)))
    pieces = list(read(data, choices.draw(cuts)))
    saved = pieces[: choices.draw(st.integers(1, len(pieces)))]
    resumed = [*saved, *read(data, choices.draw(cuts), saved[-1][1])]
    assert b"".join(output for output, _ in pieces).decode() == expected
    assert b"".join(output for output, _ in resumed).decode() == expected


def test_only_what_could_begin_a_secret_is_held_back():
    log = RedactedLog(REDACTOR, "")
    assert log.feed(b"50%\r", "a") == b"50%\r"
    assert log.feed(b"60%\rhunt", "b") == b"60%\r"
    assert (log.feed(b"ing\n", "c"), log.cursor) == (b"hunting\n", "c")


def test_a_huge_secret_costs_each_piece_of_a_log_little():
    """Comparing each line's end with each of the secret's prefixes would take hours."""
    secret = "".join(hashlib.sha256(b"%d" % n).hexdigest() for n in range(11_000))
    log = RedactedLog(Redactor.for_plan(plan_of(sparkConf={"spark.app.token": secret})), "")
    lines = [b"row %d\n" % n for n in range(2000)]
    assert [log.feed(line, "") for line in lines] == lines
    parts = (secret[start : start + 10_000].encode() for start in range(0, len(secret), 10_000))
    assert b"".join(log.feed(part, "") for part in parts) + log.finish() == b"[redacted]"


def test_thousands_of_secrets_cost_each_byte_a_fixed_number_of_lookups():
    class Counted(bytes):
        lookups = 0

        def __getitem__(self, index):
            Counted.lookups += 1
            return super().__getitem__(index)

    secrets = [f"secret-{n:05}" for n in range(5000)]
    options = " ".join(f"-Da.password={each}" for each in secrets)
    redactor = Redactor.for_plan(plan_of(driver={"javaOptions": options}))
    output = Counted(" ".join(secrets).encode())
    assert redactor.hide(output) == b" ".join([b"[redacted]"] * len(secrets))
    assert 0 < Counted.lookups <= len(output)
    assert len(output) - redactor.matcher.undecided_from(output) <= PIECE_BYTES
