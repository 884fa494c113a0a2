import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PUSHLAB_DATA"):
        pytest.skip("PUSHLAB_DATA is not set, so there is no real data")
    return Path(os.environ["PUSHLAB_DATA"])
