import contextlib
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.backends.kubernetes.pod_logs import read_log


def stamp(tenths):
    return f"2026-01-31T12:00:{tenths // 10:02}.{tenths % 10}00000000Z"


class StandInKubelet:
    """Serves a runtime's records, each a time and some text, as the kubelet does.

    A record that does not end its line is followed by one with no stamp. `sinceTime` drops records,
    and not lines. The response comes in pieces of a given size, and may be cut off.
    """

    def __init__(self, records, piece=2**16, cut_at=None):
        self._records, self._piece, self._cut_at = records, piece, cut_at

    @contextlib.asynccontextmanager
    async def stream(self, path, query, **_):
        yield self._pieces(query.get("sinceTime", "")[:19])

    async def _pieces(self, since):
        is_new_line, left = True, self._cut_at
        for tenths, text in self._records:
            data = f"{stamp(tenths)} ".encode() + text if is_new_line else text
            is_new_line = text.endswith(b"\n")
            if stamp(tenths) >= since:
                data = data[:left]
                left = left and left - len(data)
                for start in range(0, len(data), self._piece):
                    yield data[start : start + self._piece]


async def read(kubelet, cursor=""):
    pieces = [piece async for piece in read_log(kubelet, "/pod", "driver", cursor)]
    return b"".join(data for data, _ in pieces), pieces[-1][1] if pieces else cursor


async def test_a_progress_bar_shows_before_its_line_ends():
    pieces = read_log(StandInKubelet([(0, b"\r10%"), (1, b"\r20%")]), "/pod", "driver", "")
    assert [data async for data, _ in pieces] == [b"\r10%", b"\r20%"]


async def test_a_line_of_100_mib_takes_little_memory_and_comes_in_small_pieces():
    records = [(0, bytes(2**20))] * 100 + [(0, b"\n")]
    tracemalloc.start()
    try:
        pieces = read_log(StandInKubelet(records, piece=2**20), "/pod", "driver", "")
        sizes = [len(data) async for data, _ in pieces]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(sizes) == 100 * 2**20 + 1
    assert max(sizes) <= 256 * 1024
    assert peak < 8 * 2**20


TEXTS = st.sampled_from([b"a\n", b"\n", b"\r5%", b"2027 is no stamp ", b"9999 nor this\n"])


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 1, 7]), TEXTS), max_size=12),
    st.lists(st.integers(0, 200), max_size=4),
    st.integers(1, 50),
)
async def test_a_log_that_is_cut_anywhere_resumes_with_no_gap_and_no_repeat(steps, cuts, piece):
    records, time = [], 0
    for later, text in steps:
        records.append((time := time + later, text))
    output, cursor = b"", ""
    for cut_at in [*cuts, None]:
        more, cursor = await read(StandInKubelet(records, piece, cut_at), cursor)
        output += more
    assert output == b"".join(text for _, text in records)


async def test_a_line_of_stdout_after_a_later_one_of_stderr_is_read_once():
    records = [(5, b"err\n"), (4, b"out\n"), (3, b"more\n"), (6, b"end\n")]
    first, cursor = await read(StandInKubelet(records[:2]))
    rest, _ = await read(StandInKubelet(records), cursor)
    assert (first, rest) == (b"err\nout\n", b"more\nend\n")


async def test_a_cursor_of_the_first_release_resumes_after_its_line():
    records = [(1, b"a\n"), (2, b"b"), (3, b"c\n"), (4, b"d\n")]
    assert (await read(StandInKubelet(records), stamp(2)))[0] == b"d\n"


async def test_after_a_rotation_all_of_the_new_file_is_read():
    _, cursor = await read(StandInKubelet([(1, b"a long line that goes")]))
    assert (await read(StandInKubelet([(2, b" on\n")]), cursor))[0] == b" on\n"
