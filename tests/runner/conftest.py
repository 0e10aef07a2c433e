import pytest

from tests.support.startups import no_collector  # noqa: F401


@pytest.fixture(autouse=True)
def _without_a_collector(no_collector):  # noqa: F811
    """It would only cost time here."""
