"""The tests of runs, again with Redis for a store."""

import pytest

from deltaloom.relay.redis import RedisStore
from tests.test_runs import *  # noqa: F403


@pytest.fixture
async def store(redis_url):
    store = RedisStore(redis_url)
    yield store
    await store.aclose()
