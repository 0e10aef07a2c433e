"""The launcher: the folder of small shell scripts that an agent's settings name, and the text that names them."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from shlex import quote, split

from hookwhy.capture.prefix import SCRIPT_NAME, prefix_script, prefix_value
from hookwhy.capture.scripts import CHAIN_COMMENT, EXACT_HEADER, UNWRAPPED, LauncherScripts
from hookwhy.capture.spec import TapSpec
from hookwhy.config.home import Home
from hookwhy.util.classes import dataclass
from hookwhy.util.files import make_private_folder, write_private
from hookwhy.util.text import make_id

_PRELUDE = re.compile(r"\[ -r ([^\n]*/hookwhy-prelude'?) \] && \. \1\r?\n")
QUOTED_START = "_hookwhy='"
_QUOTED = re.compile(
    rf"""{QUOTED_START}((?:[^']++|'\\'')*+)'; \{{ \[ -r ([^\n]*/hookwhy-prelude-quoted'?) \] && \. \2; """
    r"""eval "\$_hookwhy"; \} 9<&0"""
)
# For a witness's entry. It keeps bash silent on starting, where an agent would take text on stderr for a reply.
WITNESS_ENV = {"LC_ALL": "C", "BASH_ENV": "", "SHELLOPTS": "", "SHLVL": "1"}
_SECTION = "# hookwhy project "
_SUBSTITUTED = re.compile(r"\$\{[\w.]+\}")  # the agent may expand these before the prefix gets a command
_WITNESS = re.compile(r"\[ -r (.*/hookwhy-witness'?) \] && \. \1; exit 0|.*/hookwhy-witness'?", re.DOTALL)


@dataclass(frozen=True)
class Launcher:
    folder: Path

    @property
    def prefix(self) -> Path:
        return self.folder / SCRIPT_NAME

    @property
    def prelude(self) -> Path:
        return self.folder / "hookwhy-prelude"

    @property
    def quoted_prelude(self) -> Path:
        return self.folder / "hookwhy-prelude-quoted"

    @property
    def direct(self) -> Path:
        return self.folder / "hookwhy-direct"

    @property
    def witness(self) -> Path:
        return self.folder / "hookwhy-witness"

    @property
    def stopped(self) -> Path:
        """The marker left when a hook first runs unrecorded. It holds the cause."""
        return self.folder / "not-recording"

    def leave_unwrapped(self, project: str, commands: Collection[str]) -> None:
        """Make the prefix run these hooks unrecorded, in place of those named for this project before."""
        key, before = make_id(project), self._unwrapped()
        sections = [each for each in before.split(_SECTION)[1:] if not each.startswith(key)]
        sections += [f"{key}\n" + "".join(map(_test_for, sorted(commands)))] * bool(commands)
        if (text := "".join(_SECTION + section for section in sections)) != before:
            write_private(self.folder / UNWRAPPED, os.fsencode(text))

    def leaves_unwrapped(self, command: str) -> bool:
        return _test_for(command) in self._unwrapped()

    def _unwrapped(self) -> str:
        file = self.folder / UNWRAPPED
        return os.fsdecode(file.read_bytes()) if file.exists() else ""


def _test_for(command: str) -> str:
    pattern = "*".join(map(quote, _SUBSTITUTED.split(command)))
    return f"case $1 in ({pattern}) return 0 ;; *) false ;; esac\n"


def launchers_folder(user_home: Path) -> Path:
    """Return a folder outside hookwhy's data and package, so that deleting either breaks no agent."""
    return Path(os.path.abspath(user_home), ".hookwhy-launchers")


def launcher_scripts(
    folder: Path,
    home: Home,
    spec: TapSpec,
    chain: str | None = None,
    recording: bool = True,
    marker: Path | None = None,
) -> dict[Path, bytes]:
    """Return the files that `write_launcher` would write.

    `chain` is a shell prefix that the user already had. `marker` replaces the launcher's own `stopped` file.
    """
    launcher = Launcher(folder)
    scripts = LauncherScripts(home, spec, folder, marker or launcher.stopped, recording)
    stub = f"{EXACT_HEADER}. {quote(str(launcher.prefix))}\n"
    return {
        Path(prefix_value(launcher.prefix, spec, chain)): os.fsencode(stub),  # replaced below if it is the same path
        launcher.prefix: os.fsencode(scripts.prefix(chain, launcher.witness, witness_command(launcher))),
        launcher.prelude: os.fsencode(scripts.prelude(prelude_line(launcher))),
        launcher.direct: os.fsencode(scripts.direct()),
        launcher.witness: os.fsencode(scripts.witness()),
    }


def write_launcher(
    folder: Path, home: Home, spec: TapSpec, chain: str | None = None, recording: bool = True
) -> Launcher:
    """Write the scripts. With `recording` off they only pass commands through. Raises OSError."""
    make_private_folder(folder)
    for path, text in launcher_scripts(folder, home, spec, chain, recording).items():
        make_private_folder(path.parent)
        write_private(path, text, 0o700)
    launcher = Launcher(folder)
    launcher.stopped.unlink(missing_ok=True)
    return launcher


def prelude_line(launcher: Launcher) -> str:
    """Return the line that goes in front of a hook's command."""
    path = quote(str(launcher.prelude))
    return f"[ -r {path} ] && . {path}"


def quoted_prelude(launcher: Launcher) -> str:
    """Return what follows `QUOTED_START` and a hook's command, for an agent that may append a here-document."""
    path = quote(str(launcher.quoted_prelude))
    return f"""'; {{ [ -r {path} ] && . {path}; eval "$_hookwhy"; }} 9<&0"""


def quoted_prelude_script(launcher: Launcher, home: Home, spec: TapSpec) -> dict[Path, bytes]:
    scripts = LauncherScripts(home, spec, launcher.folder, launcher.stopped, recording=True)
    return {launcher.quoted_prelude: os.fsencode(scripts.quoted_prelude())}


def strip_prelude(command: str) -> str:
    if quoted := _QUOTED.fullmatch(command):
        return quoted[1].replace("'\\''", "'")
    prelude = _PRELUDE.match(command)
    return command[prelude.end() :] if prelude else command


def witness_command(launcher: Launcher) -> str:
    """Return the witness as shell text, the only form that is harmless in settings shared with other programs."""
    path = quote(str(launcher.witness))
    return f"[ -r {path} ] && . {path}; exit 0"


def witness_program(launcher: Launcher) -> str:
    """Return the witness as one command, which is what a here-document after it would be given to."""
    return quote(str(launcher.witness))


def witness_argv(launcher: Launcher) -> tuple[str, ...]:
    return (str(launcher.witness),)


def is_witness(command: str, args: Sequence[str] | None = None) -> bool:
    return not args and _WITNESS.fullmatch(command) is not None


def witness_records_into(command: str, home: Home) -> bool:
    """Return whether the witness that this command names exists and writes to this home."""
    try:
        named = _WITNESS.fullmatch(command)
        script = Path(split(named[1] or command)[0]).read_bytes() if named else b""
    except (OSError, ValueError):
        return False
    return os.fsencode(f"={quote(str(home.spool))}/") in script


def chained_prefix(value: str) -> str | None:
    """Return the user's own prefix that a hookwhy prefix passes commands on to."""
    try:
        lines = (prefix_script(value) or Path(value)).read_bytes().split(b"\n", 3)[:3]
    except OSError:
        return None
    comment = CHAIN_COMMENT.encode()
    return next((line[len(comment) :].decode("unicode_escape") for line in lines if line.startswith(comment)), None)
