import pytest

from hookwhy.runner.naming import name_of, words_of


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/usr/bin/redis-server --port 1", "redis-server"),
        ("python3.12 -u jobs/indexer.py --fast", "indexer.py"),
        ("python -m shop.worker", "shop.worker"),
        ("python -c 'print(1)'", "python"),
        ("bash -lc 'make serve'", "bash"),
        ("node -e 'process.exit(1)'", "node"),
        ("env A=1 node build/server.js", "server.js"),
        ("npx -y @scope/server-files /data", "@scope/server-files"),
        ("uvx --from ./pkg mcp-server-git", "mcp-server-git"),
        ("uv run python serve.py", "serve.py"),
        ("npm start", "npm"),
        ("it's unbalanced", "it's unbalanced"),
    ],
)
def test_a_command_is_named_after_what_it_runs(command, name):
    assert name_of(words_of(command)) == name
