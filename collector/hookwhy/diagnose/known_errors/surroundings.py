"""Errors caused by a program's environment: its terminal, system, arguments, files and network."""

from hookwhy.diagnose.known_errors import (
    ARGUMENTS,
    BAD_SETTING,
    BASH_ERROR,
    NO_TERMINAL,
    OTHER_SYSTEM,
    UNAVAILABLE,
    KnownError,
)

_NOT_SPAWNED = r"in _execute_child\n(?:.*\n){1,2}FileNotFoundError: .*: '([^'/\s]+)'|\bspawn(?:Sync)? ([^/\s]+) ENOENT"
_NO_FILE = r"(?:^FileNotFoundError: .*directory: |ENOENT: no such file .*, open )'"
# What a program's exit status means, where it prints nothing.
STATUSES = {
    ("curl", status): KnownError(
        UNAVAILABLE,
        "",
        f"that is the status of its `curl` when {cause}",
        "Check that service and its address. If the hook only reports to it, end the call with `|| true`.",
    )
    for status, cause in {
        6: "the host's name cannot be resolved",
        7: "nothing accepts the connection",
        22: "the service responds with an HTTP error",
        28: "the service does not respond in time",
    }.items()
} | {
    ("timeout", 124): KnownError(
        UNAVAILABLE,
        "",
        "that is the status of its `timeout` when the time has run out",
        "Give that program more time, or less to do.",
    )
}
ROWS = (
    # Terminals
    KnownError(
        NO_TERMINAL,
        r"(/dev/std(?:err|out|in))'?: No such device or address|No such device or address: '(/dev/std\w+)"
        r"|ENXIO: .*(/dev/std\w+)",
        "`{name}` cannot be opened by name, because the stream is a socket",
        "Use the descriptor: `>&2` for stderr, plain output for stdout, and `cat` or descriptor 0 for stdin.",
    ),
    KnownError(
        NO_TERMINAL,
        r"the input device is not a TTY|cannot attach stdin to a TTY-enabled container",
        "it asks for a container with a terminal, and was started without one",
        "Write `-i` in place of `-it`, or add `-T` to `docker compose run` or `exec`.",
    ),
    KnownError(
        NO_TERMINAL,
        r"/dev/tty\b.*(?:No such device or address|Device not configured)|(?:No such device or address|ENXIO"
        r"|Device not configured).*/dev/tty\b|(?:stdin|stdout) is not a (?:TTY|tty|terminal)"
        r"|a terminal is required|no tty present|Raw mode is not supported|setRawMode is not a function|setupterm: "
        r"|^(?:tput: No value for \$TERM.*|TERM environment variable not set\.)\s*\Z|in fallback_getpass$"
        r"|^(?:stty|termios\.error|OSError): .*Inappropriate ioctl|^open terminal failed",
        "it needs a terminal, and was started without one",
        "Avoid the terminal: remove the prompt or the option that needs one. To notify, use a desktop notifier.",
    ),
    KnownError(
        NO_TERMINAL,
        r"^EOFError: EOF when reading a line",
        "it calls `input()` with no terminal, and its stdin has no more to read",
        "Drop the prompt, since nobody can answer it. If the call is for data on stdin, read that once and keep it.",
    ),
    # Systems
    KnownError(
        OTHER_SYSTEM,
        r"^(?:(grep)(?=.*P'?$)|(stat|date|sed|readlink|base64|xargs)): (?:invalid|illegal) option -- '?[cdefjmrvwzDJP]"
        r"|^(sed): can't read (?:s/|: )|^(mktemp): too few X's"
        r"|^(stat): cannot read file system information for '%",
        "it gives `{name}` an option of another system's version (GNU and BSD differ)",
        "Use options of `{name}` that both have, or choose by `uname`.",
    ),
    KnownError(
        OTHER_SYSTEM,
        r"Exec format error|cannot execute binary file|Bad CPU type|version `GLIBC\w*_[\d.]+' not found"
        r"|invalid ELF header|incompatible architecture",
        "a program or a library was built for another system",
        "Use a build made for this system, or build it here.",
    ),
    KnownError(
        OTHER_SYSTEM,
        r"error while loading shared libraries: ([^\s:]+)|: (lib[\w.+-]+): cannot open shared object file: No such",
        "the shared library `{name}` is not installed",
        "Install the system package that provides `{name}`.",
    ),
    KnownError(
        OTHER_SYSTEM,
        r"^Unicode(?:En|De)codeError: '(ascii|charmap|latin-1|cp\d+|gbk)' codec",
        "Python reads or writes text as `{name}` here, and the text does not fit",
        "Put `PYTHONUTF8=1` in front of the command.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^(?i:(?:fatal|error): not (?:in |inside )?a git repo)|^usage: git diff --no-index",
        "it runs git outside a repository",
        "Change to the project's folder first, and skip the git step where there is no repository.",
    ),
    KnownError(
        ARGUMENTS,
        r"(?:NotCapable|PermissionDenied): Requires .* the (--allow-\w+) flag",
        "Deno denies it a permission, and cannot ask for one",
        "Add `{name}` to `deno run`, with the names or paths that it needs after `=`.",
    ),
    KnownError(
        ARGUMENTS,
        r"sys\.argv\[(\d)\].*\n(?: *[~^]+\n)?IndexError",
        "it reads the argument `sys.argv[{name}]`, and was given none",
        "Add it to the command. A hook's payload is on stdin, never in an argument.",
    ),
    KnownError(
        ARGUMENTS,
        r"(?i:error): (?:argument \S+: invalid choice:|unrecognized (?:arguments:|subcommand)|unexpected argument"
        r"""|[Uu]nknown (?:command|option|flag):?|[Nn]o such (?:command|option|flag):?) ["'`]?([\w:-]+)"""
        r"|^(?:flag provided but not defined:|│ No such (?:command|option):?) '?([\w:-]+)",
        "a program that it runs does not accept `{name}`",
        "Compare the command with that program's `--help`. It may be written for another version.",
    ),
    KnownError(
        ARGUMENTS,
        r"^(grep): (?:invalid|illegal|unrecognized) option",
        "`{name}` takes one of its arguments for an option that it does not have",
        "If that is a pattern that starts with `-`, put `-e` before it. Otherwise correct the option.",
    ),
    KnownError(
        ARGUMENTS,
        r"error: the following arguments are required: (.+)",
        "it needs the argument `{name}`, and was started without it",
        "Add it to the command. A hook's payload is on stdin, never in an argument.",
    ),
    KnownError(
        ARGUMENTS,
        r"^\S[^\n]*(?::|\[Errno 7\]) Argument list too long|\bspawn(?:Sync)? (?:\S+ )?E2BIG"
        r"|^xargs: (?:argument line too long|command line cannot be assembled)",
        "a program could not be started, because an argument or an exported variable is too long",
        "Pass long text, such as the payload, on stdin or in a file, and do not export it.",
    ),
    KnownError(
        ARGUMENTS,
        r"\bspawnSync \S+ ENOBUFS|maxBuffer length exceeded|^  code: 'ENOBUFS'",
        "a program that it runs printed more than Node's `maxBuffer`, which is 1 MB by default",
        "Raise `maxBuffer` in that call, or have the program print less.",
    ),
    KnownError(
        ARGUMENTS,
        r"^xargs: (?:unmatched (?:single|double)|unterminated) quote",
        "xargs takes a quote in its input for its own syntax",
        "Keep the text in a quoted variable, or give it to `xargs -0`.",
    ),
    KnownError(
        ARGUMENTS,
        r"^\[error\] No parser could be inferred",
        "it gives Prettier a kind of file that Prettier cannot format",
        "Add `--ignore-unknown` to that command.",
    ),
    KnownError(
        ARGUMENTS,
        r'No files matching the pattern (?:were found: )?"(?!null")([^"\n]+)"',
        "it gives Prettier or ESLint `{name}`, which names no file",
        "Check where the path comes from, and that it is quoted.",
    ),
    KnownError(
        BAD_SETTING,
        r"^ESLint couldn't find (?:an eslint\.config|a configuration file)",
        "ESLint finds no configuration for the folder where it ran",
        "Run it in the package's folder. From version 9 on it needs `eslint.config.js`, and ignores `.eslintrc`.",
    ),
    KnownError(
        BAD_SETTING,
        r"^ruff failed\n(?:.*\n)?  Cause: Failed to parse (.+)",
        "Ruff cannot read its settings in `{name}`",
        "Correct that file. It may be written for another version of Ruff.",
    ),
    # Resources
    KnownError(
        UNAVAILABLE,
        r"(?:^|[:(] ?)database is locked|\bSQLITE_BUSY\b",
        "another process or connection has locked its SQLite database",
        "Give the connection a busy timeout, and keep transactions short. Hooks and servers run at the same time.",
    ),
    KnownError(
        UNAVAILABLE,
        r"Could not set lock on file|Conflicting lock is held|already accessed by another instance"
        r"|IO error: (?:While )?lock .*: (?:Resource temporarily unavailable|already held)",
        "another process has locked its database, as a copy does that another session has started or left behind",
        "End the other copy, or give each one a database of its own. Leave the lock's file where it is.",
    ),
    KnownError(
        UNAVAILABLE,
        _NOT_SPAWNED,
        "it could not start a program: `{name}` was not found, or the folder that it gives as `cwd` does not exist",
        "Check that folder first. If it is there, install the program, or give its full path.",
        given=r"\bcwd *[=:]",
    ),
    KnownError(
        ARGUMENTS,
        r"in _execute_child\n(?:.*\n){1,2}FileNotFoundError: .*: '([\w.-]+ [^'\n]+)'|\bspawn(?:Sync)? (\w+ .+) ENOENT",
        "all of `{name}` is taken as the name of one program",
        "Give the program and each argument separately, as a list.",
    ),
    KnownError(
        UNAVAILABLE,
        _NOT_SPAWNED,
        "the program `{name}`, which it starts, is not on its PATH",
        "Install `{name}`, or give its full path.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^(?:pyenv|rbenv|nodenv): (\S+): command not found",
        "`{name}` is installed only for another version than the one that the version manager picks in this folder",
        "Install `{name}` for that version, or give its full path.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^mise ERROR Config files? (?:in )?(.+) (?:is|are) not trusted",
        "mise does not trust `{name}`, so it starts none of its tools there",
        "Read that file, and then run `mise trust` in its folder.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^error: Failed to spawn: `?([^`/\n]+)`?\n.*No such file",
        "uv finds no program `{name}` in its environment or on PATH",
        "Install the package that provides `{name}` there, or give uv that package's folder with `--directory`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^PermissionError: \[Errno 13\] Permission denied: '([^'\n]+)'|EACCES: permission denied, \w+ '([^'\n]+)'"
        r"|`([^`\n]+)`: Permission denied \(os error 13\)",
        "its user may not use `{name}`",
        "Check the owner and mode of that path and of its folder: an earlier run with sudo may have made them.",
    ),
    KnownError(
        UNAVAILABLE,
        r"EPERM: operation not permitted, (?:open|mkdir) '([^'\n]+)'|\[Errno 1\] Operation not permitted: '([^'\n]+)'",
        "the system does not let it use `{name}`, as in a sandbox",
        "Have it use a folder that it may write to, or allow that one in the sandbox.",
    ),
    KnownError(
        UNAVAILABLE,
        r""": '?null'?: No such file|(?:No such file or directory:|No files matching the pattern.*) ["']null["']""",
        "it uses `null` as a path, which is what `jq -r` prints for a field that is not there",
        "Compare the field's name with the payload. Where it may be absent, add `// empty` and skip the step.",
        given=r"\bjq\b",
    ),
    KnownError(
        UNAVAILABLE,
        _NO_FILE + r"((?:~|\$\{?\w+\}?)/[^'\n]*)'",
        "the path `{name}` is used as it is written, since only a shell expands its start",
        "Expand it in the script, as with `os.path.expanduser`, `os.path.expandvars` or `os.homedir()`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"\d: (?:cannot create |cd: )?(~/[^\n:]*): (?:No such file|Directory nonexistent)",
        "the `~` of `{name}` is in quotes, where it is not your home",
        "Write `$HOME`.",
    ),
    KnownError(
        UNAVAILABLE,
        _NO_FILE + r"((?!/)[^'\n]*\.\w+)'|^\S[^\n]*: line \d+: (?:cd: (?=\w)|(?=[\w.]+/))(\S+): No such file",
        "the relative path `{name}` does not exist in the folder where it ran",
        "Build the path from the script's own folder or the project's. Before writing there, make its folder.",
    ),
    KnownError(
        UNAVAILABLE,
        rf"{BASH_ERROR}cd: (/[^\n:]*): No such file|^\S+: \d+: cd: can't cd to (/.*)",
        "it cannot change to the folder `{name}`",
        "Correct the path. If a variable starts it, check that the variable has a value.",
    ),
    KnownError(
        UNAVAILABLE,
        rf"(?:{BASH_ERROR}|{_NO_FILE})(/[^\n:']+\.(?:log|jsonl?|txt|md|env|conf|ya?ml|toml))(?:'|: No such file)"
        r"|: cannot create (\S+): Directory nonexistent",
        "`{name}`, or its folder, does not exist",
        "Correct the path. Before writing there, make the folder with `mkdir -p`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^\S[^\n]*:\d+: no matches found: (.+)",
        "no file matches `{name}`, which zsh treats as an error",
        "Quote it if it is no file pattern. If it may match nothing, end it with `(N)`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^fatal: (?:(?:ambiguous argument|bad revision) '(HEAD[~^\d]*|[\w/-]*(?:main|master))['.]"
        r"|no (upstream) configured|your current branch '(.*)' does not have any commits)",
        "git has no `{name}` in this repository, as in a new or shallow one",
        "Skip the git step where `git rev-parse --verify` does not find it.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^fatal: Unable to create '.*\.git/(?:.*/)?(\w+\.lock)': File exists",
        "another git process holds `{name}`, as when hooks run at the same time, or one that was killed has left it",
        "Do all of the git steps in one hook. Delete that file only when no git is running.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^fatal: detected dubious ownership",
        "git refuses a repository that belongs to another user",
        "Run it as that user. If you trust the repository, add it to git's `safe.directory`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^\*\*\* Please tell me who you are",
        "git has no name and address to commit with",
        "Set `user.name` and `user.email` with `git config`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"\bEAGAIN: resource temporarily unavailable, read\b",
        "a synchronous read found no data yet, as `readFileSync(0)` does once `process.stdin` has been touched",
        "Read stdin as a stream: `for await (const chunk of process.stdin)`. Do not take this error for empty input.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^Error: write EPIPE|^BrokenPipeError",
        "it wrote to a pipe whose reader had gone, such as a child that exited without reading its stdin",
        "Have the child read all of its input, or handle that error where the program writes.",
    ),
    KnownError(
        UNAVAILABLE,
        r"(No space left on device|Disk quota exceeded|Read-only file system)",
        "it could not write a file (`{name}`)",
        "Free some space there, or have it write to another folder.",
    ),
    KnownError(
        UNAVAILABLE,
        r"CERTIFICATE_VERIFY_FAILED|SELF_SIGNED_CERT_IN_CHAIN|unable to get local issuer certificate",
        "it does not trust a server's certificate, as happens behind a proxy",
        "Give it your organisation's certificates, in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS. Keep verification on.",
    ),
    KnownError(
        UNAVAILABLE,
        r"(?:Cannot|failed to) connect to the [Dd]ocker (?:daemon|API)",
        "the Docker daemon is not running, or is at another address",
        "Start Docker, and check that `docker info` works for the same user.",
    ),
    KnownError(
        UNAVAILABLE,
        r"permission denied while trying to connect to the [Dd]ocker (?:daemon|API)",
        "its user may not use the Docker daemon",
        "Run it as a user for whom `docker info` works. A new group applies only after the next login.",
    ),
    KnownError(
        UNAVAILABLE,
        r"pull access denied for ([^\s,]+),|manifest for (\S+) not found",
        "the image `{name}` is not on this machine, and could not be pulled",
        "Check its name and tag. Build it if it is your own, or run `docker login` if it is private.",
    ),
    KnownError(
        UNAVAILABLE,
        r'[Tt]he container name "/?([^"\n]+)" is already in use',
        "a container named `{name}` exists, as one that another session has started or left behind",
        "Remove `--name` from the command, and add `--rm`.",
    ),
    KnownError(
        UNAVAILABLE,
        r"Connection refused|connect: connection refused|ECONNREFUSED|^curl: \(7\)",
        "a service that it calls refused the connection",
        "Start that service, or correct its address.",
    ),
    KnownError(
        UNAVAILABLE,
        r"Could not resolve host|ENOTFOUND|EAI_AGAIN|Name or service not known|Temporary failure in name resolution",
        "the name of a host that it calls could not be resolved",
        "Check the address, the network and any proxy.",
    ),
    KnownError(
        UNAVAILABLE,
        r"Unable to connect\. Is the computer able to access the url"
        r"|(?:TypeError|[Hh]ook error): fetch failed$(?!(?s:.*)\[cause\])",
        "its `fetch` got no response from the service that it calls",
        "Check that the service is running, and its address.",
    ),
)
