import pytest

from tests.support.recording import collector_held
from tests.support.stage import Stage


@pytest.fixture
def stage(home):
    """`stage("claude")`. No collector starts, so records are stored by whatever reads them."""
    with collector_held(home):
        yield lambda name="claude", project=None: Stage(name, home, project)
