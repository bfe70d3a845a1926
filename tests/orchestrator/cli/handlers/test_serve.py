from tests.support.commands import berth


async def test_with_no_tokens_serve_refuses_any_address_but_loopback():
    result = await berth("serve", "--host", "0.0.0.0", "--port", "0")
    assert (result.status, "berth token create" in result.err) == (2, True)
