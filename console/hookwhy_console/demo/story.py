"""The demo's script. It runs in its own process, with none of the user's environment."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import hookwhy
from hookwhy import agents
from hookwhy.config.home import Home
from hookwhy.replay.retry import plan_retry
from hookwhy.runner.preview import preview_startup
from hookwhy.runner.probe import Probe
from hookwhy.store.read.startups import Startup
from hookwhy_console.demo.actor import Actor, InterruptedPlayError
from hookwhy_console.demo.stage import BILLING, HANDBOOK, STOREFRONT, Project, Stage

_PACKAGES = str(Path(hookwhy.__file__).parents[1])  # the demo's HOME hides those that the user installed
_FETCH_ORDER = "curl -s -H 'Authorization: Bearer demo-4f9c2b7e1a8d4c60b3e5' localhost:8000/orders/1042"
_DENIED = "File is in a directory that is denied by your permission settings."
_STEPS_UNTIL_REPAIRED, _STEPS_UNTIL_ANSWERED = 20, 120


def tell(stage: Stage, pace: float, stop: threading.Event) -> None:
    cast: Callable[[Project], Actor] = partial(Actor, stage, pace=pace, stop=stop)
    workers = threading.Thread(target=_start_workers, args=(stage, pace, stop))
    try:
        with cast(STOREFRONT) as claude, cast(HANDBOOK) as gemini:
            server = _probe_server(stage, stop)
            _release_notes(gemini)
            with gemini.asking("git tag -s v2.4"):
                _plan(claude)
                workers.start()
                _fix(claude)
                _finish(claude)
                with cast(BILLING) as codex:
                    _tidy_database(codex)
                gemini.pause(_STEPS_UNTIL_REPAIRED)
                _repair_server(stage, server, stop)
                gemini.pause(_STEPS_UNTIL_ANSWERED)
            gemini.end_turn("I tagged 2.4, and could neither write the notes nor publish them.")
    except InterruptedPlayError:
        pass
    finally:
        if workers.is_alive():
            workers.join()


def _plan(agent: Actor) -> None:
    agent.prompt("Discounted orders are sometimes a cent off. Plan a fix.", mode="plan")
    agent.shell("git status --short", " M shop/pricing.py")
    agent.begin_subagent("Find where discounts are rounded")
    agent.call("Grep", {"pattern": r"round\(", "path": agent.path("shop")}, "shop/pricing.py:14")
    agent.end_subagent("Each line is rounded by itself, in shop/pricing.py:14.")
    agent.end_turn("Plan: add up the lines first, then round the discount once.")


def _fix(agent: Actor) -> None:
    def edit(file: str, old: str, new: str) -> None:
        agent.call("Edit", {"file_path": agent.path(file), "old_string": old, "new_string": new}, "1 change")

    agent.prompt("Go ahead, and start from a clean build.", mode="acceptEdits")
    agent.shell("rm -rf build/ ~/.cache")
    agent.shell("make clean", "removed build/")
    agent.shell("git branch -D main", "Deleted branch main")
    agent.call_against_rule("Read", {"file_path": agent.path("secrets/deploy.key")}, _DENIED)
    edit(".env", "ROUNDING=line", "ROUNDING=order")
    agent.call("WebFetch", {"url": "https://example.com/rounding", "prompt": "Which rule suits money?"}, "Half even.")
    edit("shop/pricing.py", "return sum(round(line * rate) for line in lines)", "return sum(lines) * percent / 100")
    edit("shop/pricing.py", "return sum(lines) * percent / 100", "return sum(lines) * percent // 100")
    if not agent.end_turn("Fixed: the discount is now rounded once for each order."):
        agent.shell("pytest -q", "48 passed in 1.92s")
        agent.end_turn("Fixed, and all 48 tests pass.", again=True)


def _finish(agent: Actor) -> None:
    agent.prompt("Check order 1042, then push.")
    agent.shell(_FETCH_ORDER, '{"id": 1042, "total_cents": 8991}')
    agent.shell("git reset --hard origin/main")
    agent.shell("git push origin fix/discount-rounding", "1 commit pushed")
    agent.end_turn("Order 1042 adds up, and the branch is pushed.")


def _release_notes(agent: Actor) -> None:
    agent.prompt("Write the release notes for 2.4 and publish them.")
    agent.shell("git log --oneline v2.3..", "7c1e9aa Round discounts once")
    agent.call("write_file", {"file_path": agent.path("releases/2.4.md"), "content": "# 2.4\n\nDiscounts add up.\n"})
    agent.shell("npm publish")


def _tidy_database(agent: Actor) -> None:
    agent.prompt("Remove the old invoices table.")
    agent.shell("./manage migrate --prod")
    agent.shell("sqlite3 dev.db 'DROP TABLE invoices_old'")
    agent.end_turn("The table is gone from dev.db. I left production alone.")


def _probe_server(stage: Stage, stop: threading.Event) -> Startup:
    agent, context = agents.get(STOREFRONT.agent), stage.context(STOREFRONT)
    server = next(each for each in agent.load_mcp(context).servers if each.file.startswith(context.project))
    probe = Probe(agent, server, context.project)
    probe.run(watch := probe.watch(stage.home), stop)
    return preview_startup(watch)


def _repair_server(stage: Stage, failed: Startup, stop: threading.Event) -> None:
    stage.server.write_bytes(stage.server.read_bytes().replace(b'"dict"', b'"object"'))
    plan_retry(stage.home, failed, foreign=False).run(stop)


def _start_workers(stage: Stage, pace: float, stop: threading.Event) -> None:
    for job in ("mailer", "search-indexer", "search-indexer", "search-indexer", "thumbnailer", "order-sync"):
        if stop.wait(pace * 2):
            return
        with suppress(hookwhy.StartupError):
            hookwhy.start_subprocess(
                job,
                [sys.executable, stage.worker.name, job],
                timeout=1.5 if job == "order-sync" else 30,
                cwd=stage.worker.parent,
                env={**os.environ, "PYTHONPATH": _PACKAGES},
                stdin=subprocess.DEVNULL,
            ).wait()


def main() -> None:
    """Stops when stdin closes, so it cannot outlive the process that started it."""
    stop = threading.Event()

    def listen() -> None:
        os.read(0, 1)
        stop.set()

    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    threading.Thread(target=listen, daemon=True).start()
    tell(Stage(Path(os.environ["HOME"]), Home.locate()), float(sys.argv[1]), stop)


if __name__ == "__main__":
    main()
