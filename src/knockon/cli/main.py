"""The `knockon` command. Each subcommand imports what is heavy only when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from knockon.cli import decide, demo, evaluate, export, learn
from knockon.cli.options import respell
from knockon.cli.output import tell
from knockon.errors import KnockonError

_COMMANDS = {"demo": demo, "learn": learn, "decide": decide, "evaluate": evaluate, "export": export}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise KnockonError(f"{message}. See {self.prog} --help.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in files, whatever the system's code page
    try:
        _run(sys.argv[1:] if argv is None else list(argv))
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (KnockonError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            tell(f"knockon: {error.filename}: {error.strerror}.")
        else:
            tell(f"knockon: {respell(str(error))}")
        return 2
    return 0


def _run(argv: list[str]) -> None:
    parser = _Parser(
        prog="knockon",
        description="Learn what to do from a log of what was done, with the knock-on effects.",
        epilog="New here? Try: knockon demo",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.PURPOSE, description=module.PURPOSE)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print JSON, for programs")
    if argv and argv[0] in _COMMANDS:
        # Intermixed, so that flags may stand between a command's files.
        _COMMANDS[argv[0]].run(commands.choices[argv[0]].parse_intermixed_args(argv[1:]))
    elif parser.parse_args(argv).version:
        from importlib.metadata import version

        print(f"knockon {version('knockon')}")
    else:
        parser.print_help()
