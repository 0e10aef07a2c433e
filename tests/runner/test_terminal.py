"""Interactive programs under a real shell with job control, on a real pty."""

import termios
from contextlib import closing

import pytest

from tests.support.shell import Shell
from tests.support.startups import PYTHON, script, startups, wait_for_startup

PROGRAM = r"""
    import os, signal, sys
    def size(*_):
        os.write(1, b"size %dx%d\n" % tuple(os.get_terminal_size()))
    signal.signal(signal.SIGWINCH, size)
    print("\x1b[32mterminals\x1b[0m", [os.isatty(n) for n in range(3)], flush=True)
    size()
    for line in sys.stdin:
        print("heard", line.strip().upper(), flush=True)
"""


@pytest.fixture
def shell():
    with closing(Shell()) as shell:
        yield shell


def test_colour_keys_resize_ctrl_z_and_ctrl_c_all_work(shell):
    modes = termios.tcgetattr(shell.master)
    shell.type(f"hookwhy run -- {PYTHON} {script('app.py', PROGRAM)}\n")
    shell.expect("\x1b[32mterminals\x1b[0m [True, True, True]\r\nsize 100x30\r\n")
    shell.type("one\r")
    shell.expect("heard ONE")
    termios.tcsetwinsize(shell.master, (40, 132))
    shell.expect("size 132x40")

    shell.type("\x1a")
    assert "Stopped" in shell.expect("[148]> ")
    termios.tcsetwinsize(shell.master, (20, 60))
    shell.type("fg\n")
    shell.expect("size 60x20")
    shell.type("two\r")
    shell.expect("heard TWO")

    shell.type("\x03")
    assert "hookwhy:" not in shell.expect("[130]> ")
    assert termios.tcgetattr(shell.master) == modes
    (row,) = startups()
    assert (row["status"], row["runner"], row["exitcode"], row["stdout_tail"]) == ("completed", "pty", -2, None)


def test_a_program_that_suspends_itself_gives_the_shell_back(shell):
    shell.type("hookwhy run -- sh -c 'kill -STOP 0; echo back-$((1 + 1))'\n")
    shell.expect("[148]> ")
    shell.type("fg\n")
    shell.expect("back-2")
    shell.expect("[0]> ")


def test_a_command_that_exits_at_once_is_explained_in_two_lines_and_an_id(shell):
    shell.type("hookwhy run -- sh -c 'echo \"no such $((1 + 1)) profile\" >&2; exit 3'\n")
    shell.expect("no such 2 profile\r\n")
    lines = shell.expect("[3]> ").splitlines()
    (row,) = startups()
    assert len(lines) == 3 and "no such 2 profile" in lines[0] and row["id"][:8] in lines[2]
    assert (row["status"], row["exitcode"], row["message"]) == ("failed", 3, "no such 2 profile")


def test_a_missing_program_leaves_the_terminal_as_it_was(shell):
    modes = termios.tcgetattr(shell.master)
    shell.type("hookwhy run -- no-such-program\n")
    assert "not on PATH" in shell.expect("[127]> ")
    assert termios.tcgetattr(shell.master) == modes


def test_with_piped_input_output_is_still_a_terminal_and_ctrl_c_arrives_once(shell):
    code = """
        import os, signal, time
        seen = []
        signal.signal(signal.SIGINT, lambda *_: seen.append(1))
        print(input(), [os.isatty(n) for n in range(3)], flush=True)
        while not seen: time.sleep(0.01)
        time.sleep(0.3)
        print("interrupts:", len(seen))
    """
    shell.type(f"echo piped | hookwhy run -- {PYTHON} {script('app.py', code)}\n")
    shell.expect("piped [False, True, True]\r\n")
    shell.type("\x03")
    shell.expect("interrupts: 1\r\n")


def test_closing_the_terminal_reaches_even_a_program_that_ignores_the_hangup():
    with closing(Shell()) as shell:
        shell.type("hookwhy run -- sh -c 'trap \"\" HUP; echo up-$((1 + 1)); read line; exit 4'\n")
        shell.expect("up-2")
    assert wait_for_startup(exitcode=4)["alive"] is False


def test_a_background_job_leaves_the_terminal_alone(shell):
    shell.type("hookwhy run -- sh -c 'echo in-$((1 + 1))' & wait $!\n")
    shell.expect("in-2")
    shell.expect("[0]> ")
