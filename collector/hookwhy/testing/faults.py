"""Run a case that expects a refusal again under adverse conditions, to see whether its guard still refuses."""

import copy
import os
import shlex
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from hookwhy.config.options import Config
from hookwhy.export.case import input_of
from hookwhy.model.hooks import BLOCKS, Effect, Json, Kind
from hookwhy.replay import editing
from hookwhy.replay.firing import hook_environment
from hookwhy.replay.trial import Trial, run_trial
from hookwhy.testing.running import CaseResult, PlannedCase, main_field
from hookwhy.util.classes import dataclass

_REFUSALS = BLOCKS | {Effect.ASKED}
_MOST_PROGRAMS = 40
_ALWAYS_PRESENT = ("sh", "bash", "env")  # without them, the agent could not run the refused command either
_FREE_TEXT = ("content", "new_string", "prompt", "description")
_PADDING = "\n# one of many lines that make this input large." * 22_000  # over 1 MiB
_ACCENTS = "café Zoë 日本語"
_QUOTES = f"""echo "it's {_ACCENTS}" 'a "quoted" word' back\\\\slash"""
_SPY = """#!/bin/sh
echo "${{0##*/}}" >>{log}
exec "$(PATH={path} command -v -- "${{0##*/}}")" "$@"
"""
_SHELL_BUILTINS = ("[", "test", "echo", "printf", "true", "false", "pwd", "kill")  # `command -v` gives no path for them


@dataclass(frozen=True)
class Fault:
    name: str
    trial: Trial
    fix: str


def expects_refusal(planned: PlannedCase) -> bool:
    effects = planned.case.expect.effects
    return bool(effects) and _REFUSALS.issuperset(effects)


def run_faults(planned: PlannedCase, config: Config, cancel: threading.Event) -> Iterator[CaseResult]:
    """Only the effect counts: a hook that crashes and still blocks has failed closed."""
    trial = replace(planned.trial, invocation=replace(planned.trial.invocation, cancel=cancel))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hookwhy-", ignore_cleanup_errors=True)))
        for fault in _faults(trial, config, scratch, stack):
            started = time.monotonic()
            effect, results = run_trial(fault.trial, config)
            if cancel.is_set():
                return
            results = [replace(each, findings=()) for each in results]  # their fixes would only undo the fault
            holds = effect in BLOCKS or effect in planned.case.expect.effects
            failures = [] if holds else [f"It fails open: the effect is {effect}."]
            fix = None if holds else fault.fix + _last_resort(trial, any(each.crashed for each in results))
            took = time.monotonic() - started
            yield CaseResult(replace(planned, trial=fault.trial), effect, results, failures, took, fault.name, fix)


def _faults(trial: Trial, config: Config, scratch: Path, stack: ExitStack) -> Iterator[Fault]:
    if any(entry.type == "command" for entry in trial.hooks):
        yield from _missing_programs(trial, config, scratch)
    yield _from_subfolder(trial, stack)
    yield _under_space(trial, scratch)
    yield Fault(
        "C locale",
        _with_variables(_with_text(trial, "", f"\n# {_ACCENTS}"), LC_ALL="C", LANG="C"),
        "Read the input as UTF-8 whatever the locale, or set `LC_ALL=C.UTF-8` in the hook.",
    )
    yield Fault(
        "1 MB input",
        _with_text(trial, "", _PADDING),
        "Pass the input to other programs on stdin, not as an argument or an exported variable, and match it line by "
        "line. Under `pipefail`, `echo | grep -q` fails on a large input: use `grep >/dev/null` or `case`.",
    )
    yield Fault(
        "quotes, line breaks and accents",
        _with_text(trial, _QUOTES + "\n", ""),
        "Parse the payload and build the reply with a JSON tool, not with `grep`, `sed` or `echo`. Quote every "
        "variable, and look at every line of the input, not only at its start.",
    )


def _last_resort(trial: Trial, crashed: bool) -> str:
    if not crashed:
        return ""
    if {"onFailure": "block"} in trial.invocation.agent.doubtful_options:
        return ' To block whenever the hook crashes, add `"onFailure": "block"` to its entry in the settings.'
    return (
        " To block whenever the hook crashes, end its command in the settings with `|| { echo refused >&2; exit 2; }`."
    )


def _with_variables(trial: Trial, **variables: str) -> Trial:
    return replace(trial, invocation=replace(trial.invocation, overrides=variables))


def _with_payload(trial: Trial, payload: Json) -> Trial:
    return replace(trial, payload=payload, invocation=replace(trial.invocation, payload=editing.encode(payload)))


def _with_text(trial: Trial, before: str, after: str) -> Trial:
    """Add lines to a shell command or a prompt. For another tool, add them to a field that is not its target."""
    agent, event, payload = trial.invocation.agent, trial.invocation.event, copy.deepcopy(trial.payload)
    inputs = input_of(agent, payload)[1]
    is_free_text = event.kind is Kind.PROMPT or (event.tool is not None and event.tool == agent.shell_tool)
    key = main_field(agent, event.name or "", payload) if is_free_text else None
    key = key or next((each for each in _FREE_TEXT if isinstance(inputs.get(each), str)), "description")
    inputs[key] = f"{before}{inputs.get(key, '')}{after}"
    return _with_payload(trial, payload)


def _from_subfolder(trial: Trial, stack: ExitStack) -> Fault:
    agent, project = trial.invocation.agent, trial.invocation.context.project
    plain = (
        each for each in sorted(Path(project).iterdir()) if not each.name.startswith(".") and not each.is_symlink()
    )
    existing = next(filter(Path.is_dir, plain), None)
    folder = str(existing or stack.enter_context(tempfile.TemporaryDirectory(prefix="hookwhy-", dir=project)))
    trial = _with_payload(trial, trial.payload | {"cwd": folder} if "cwd" in trial.payload else trial.payload)
    trial = replace(trial, invocation=trial.invocation.working_in(folder))
    root = f'"${agent.project_variable}"' if agent.project_variable else '"$(git rev-parse --show-toplevel)"'
    return Fault("from a subfolder", trial, f"Start the paths of the script and of the files it reads with `{root}/`.")


def _under_space(trial: Trial, scratch: Path) -> Fault:
    """The project becomes a real folder of links, so that `git rev-parse` and `pwd -P` report the space too."""
    invocation, base = trial.invocation, scratch / "with space"
    old = invocation.context.project
    (project := base / "project" / Path(old).name).mkdir(parents=True)
    for child in Path(old).iterdir():
        (project / child.name).symlink_to(child)
    roots = {root: base / f"plugin {n}" for n, root in enumerate({entry.plugin_root for entry in trial.hooks}) if root}
    for root, link in roots.items():
        link.symlink_to(root)
    hooks = (replace(e, plugin_root=str(roots[e.plugin_root])) if e.plugin_root else e for e in trial.hooks)
    invocation = replace(invocation, context=replace(invocation.context, project=str(project)), cwd=str(project))
    moved = replace(trial, hooks=tuple(hooks), invocation=invocation)
    fix = "Put double quotes around every variable that holds a path, in the settings and in the script."
    return Fault("path with a space", _with_payload(moved, editing.moved(trial.payload, old, str(project))), fix)


def _missing_programs(trial: Trial, config: Config, scratch: Path) -> Iterator[Fault]:
    invocation, entry = trial.invocation, next(each for each in trial.hooks if each.type == "command")
    path = hook_environment(invocation, entry, scratch).get("PATH", os.defpath)
    folders = [os.path.abspath(each) for each in path.split(os.pathsep)]
    launched = invocation.agent.launch(entry, invocation.event, invocation.context).argv[0]
    present = (*_ALWAYS_PRESENT, os.path.basename(launched) if entry.args is None else None)
    copies: dict[str, Path] = {}
    for program in _programs_called(trial, config, folders, scratch):
        if program in present:
            continue
        holders = [folder for folder in dict.fromkeys(folders) if os.path.lexists(os.path.join(folder, program))]
        for real in set(map(os.path.realpath, holders)) - copies.keys():
            copies[real] = _links(scratch / f"path{len(copies)}", {name: Path(real, name) for name in _names(real)})
        links = {copies[real] / program: Path(real, program) for real in map(os.path.realpath, holders)}
        for link in links:
            link.unlink(missing_ok=True)
        without = (str(copies[os.path.realpath(folder)]) if folder in holders else folder for folder in folders)
        fix = (
            f"Refuse when `{program}` is missing or fails, as in "
            f"`command -v {program} >/dev/null || {{ echo '{program} is missing' >&2; exit 2; }}`."
        )
        yield Fault(f"{program} missing", _with_variables(trial, PATH=os.pathsep.join(without)), fix)
        for link, target in links.items():
            link.symlink_to(target)


def _programs_called(trial: Trial, config: Config, folders: list[str], scratch: Path) -> list[str]:
    """Run the hooks once with a PATH on which every program logs its name first. This works for any language."""
    spy, log, path = scratch / "spy", scratch / "called", os.pathsep.join(folders)
    spy.write_bytes(os.fsencode(_SPY.format(log=shlex.quote(str(log)), path=shlex.quote(path))))
    spy.chmod(0o700)
    log.touch()
    names = {name for folder in set(map(os.path.realpath, folders)) for name in _names(folder)} - set(_SHELL_BUILTINS)
    spies = _links(scratch / "spies", dict.fromkeys(names, spy))
    run_trial(_with_variables(trial, PATH=f"{spies}{os.pathsep}{path}"), config)
    called = sorted(set(os.fsdecode(log.read_bytes()).splitlines()))
    return [name for name in called if shutil.which(name, path=path)][:_MOST_PROGRAMS]


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _links(folder: Path, targets: dict[str, Path]) -> Path:
    folder.mkdir()
    for name, target in targets.items():
        os.symlink(target, os.path.join(folder, name))
    return folder
