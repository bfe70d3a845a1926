import asyncio

from orchestrator.access.identity import Grant


async def test_wrong_guesses_share_one_query(store, monkeypatch):
    token, secret = await store.tokens.create(Grant(user="etl", role="viewer"))
    rows, queries = store._database.rows, []
    monkeypatch.setattr(store._database, "rows", lambda query: queries.append(query) or rows(query))
    found = await asyncio.gather(*map(store.tokens.find, [secret, *map(str, range(50))]))
    assert (found, len(queries)) == ([token] + [None] * 50, 1)
