import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["SK_EVENTDET_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("SK_EVENTDET_CACHE_GB", None)
