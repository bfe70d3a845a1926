import aiohttp
import pytest


@pytest.fixture
async def berth(simulated, request):
    options = getattr(request, "param", {})
    async with simulated(queues={"etl": {}}, **options) as client:
        yield client


@pytest.fixture
async def http(berth):
    async with aiohttp.ClientSession(berth.server) as session:
        yield session
