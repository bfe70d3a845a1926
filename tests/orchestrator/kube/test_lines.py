from orchestrator.kube.lines import line_batches


async def batches(*pieces):
    async def stream():
        for piece in pieces:
            yield piece

    return [batch async for batch in line_batches(stream())]


async def test_lines_are_joined_across_pieces():
    assert await batches(b"a", b"b\nc\n", b"\nd", b"e") == [[b"ab", b"c"], [b""], [b"de"]]


async def test_a_line_in_very_many_pieces_is_joined_once():
    """To join it again at each piece would copy a terabyte."""
    assert await batches(*[bytes(200)] * 100_000, b"\n") == [[bytes(20_000_000)]]
