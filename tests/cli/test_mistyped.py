import pytest
from click.testing import CliRunner

from hookwhy_console.cli.main import cli


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("docter", "Did you mean 'doctor'?"),
        ("version", "Did you mean '--version'?"),
        ("help why", "Did you mean '--help'?"),
        ("log --since 2h", "a filter term, such as since:2h."),
        ("why --agent=codex", "a filter term, such as agent:claude."),
        ("log --jsn", "--json"),
        ("install claud", "Invalid value for 'AGENT'"),
    ],
)
def test_the_error_names_what_to_type(typed, advice):
    result = CliRunner().invoke(cli, typed.split())
    assert result.exit_code == 2 and advice in result.stderr
