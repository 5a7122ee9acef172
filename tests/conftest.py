import os

import pytest
from hypothesis import settings

import sk_eventdet as ed

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["SK_EVENTDET_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("SK_EVENTDET_CACHE_GB", None)


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Ten clips per label and one film, whose labels differ in motion, look and sound."""
    return ed.datasets.make_event_videos(tmp_path_factory.mktemp("footage"), n_clips=10)
