import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of reference files that the project does not ship."""
    folder = os.environ.get("LINEATE_TEST_DATA")
    if not folder:
        pytest.skip("LINEATE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def penguins():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"
