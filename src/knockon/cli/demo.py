"""`knockon demo`: a case study from start to finish, on a simulator whose truth is known."""

import argparse
import os
import shlex
import time
from importlib import import_module
from itertools import chain, count
from pathlib import Path

from knockon.cli import learn, options, output
from knockon.errors import KnockonError
from knockon.files import write_text

PURPOSE = "run a simulated case study from start to finish"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", default="hotel", help="default: hotel")
    parser.add_argument("--list", action="store_true", help="name the case studies")
    parser.add_argument("--folder", metavar="DIR", default=".", help="where its files go")
    parser.add_argument("--report", metavar="PAGE.html", help="default: NAME.html in the folder")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="simulate another log")


def run(args: argparse.Namespace) -> None:
    from knockon.examples import CASES

    if args.list and args.json:
        output.print_json(CASES)
    elif args.list:
        print("\n".join(f"{name:<12}{description}" for name, description in CASES.items()))
    elif args.name not in CASES:
        raise KnockonError(f'There is no demo "{args.name}". Choose from: {", ".join(CASES)}.')
    elif args.seed < 0:
        raise KnockonError("`seed` must be 0 or more.")
    else:
        _demonstrate(args)


def _demonstrate(args: argparse.Namespace) -> None:
    case = import_module(f"knockon.examples.{args.name}")
    say = output.tell if args.json else print
    folder = Path(args.folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    rows = case.simulate(args.seed)
    text = rows.write_csv()
    log, saved, page = _free_names(folder, args.name, text)
    page = args.report or page
    output.check_outputs([log, saved, page], [])

    say(f"SIMULATED DATA\n\n{case.STORY.strip()}\n")
    write_text(log, text)
    words = options.learn_arguments(log, case.OPTIONS, saved, page)
    command = shlex.join(["knockon", "learn", *words])
    say(f"Wrote the simulated log, {rows.height:,} rows, to {log}. Now running:\n\n  {command}\n")
    parser = argparse.ArgumentParser()
    learn.add_arguments(parser)
    result, remarks = learn.carry_out(parser.parse_args(words), about=case.STORY)
    _stamp([log, saved, page])

    truth, gain = case.true_gain(result.policy), result.gain
    files = {"log": log, "policy": saved, "report": page}
    answer = {"simulated": True, "true_gain": truth, "command": command, "files": files}
    output.show(result, remarks, output.as_json(result) | answer if args.json else None)
    where = "inside" if gain.low <= truth <= gain.high else "outside"
    say(
        f"\nBecause the data is simulated, the answer can be checked.\n"
        f"  Estimated gain: {gain}\n  True gain:      {gain.show(truth)}, {where} the interval"
    )


def _free_names(folder: Path, name: str, log_text: str) -> list[str]:
    """Names for the log, the policy and the report that replace only the demo's own files."""
    stems = chain([name], (f"{name}-{number}" for number in count(2)))
    trios = ([folder / f"{stem}.{end}" for end in ("csv", "knockon", "html")] for stem in stems)
    return [str(path) for path in next(trio for trio in trios if _is_free(trio, log_text))]


def _is_free(trio: list[Path], log_text: str) -> bool:
    """The demo knows its log by the content, and its other files by `_stamp`."""
    log, present = trio[0], [path for path in trio if os.path.lexists(path)]
    if not log.is_file() or log.read_bytes() != log_text.encode():
        return not present
    return len({path.lstat().st_mtime_ns for path in present}) == 1


def _stamp(paths: list[str]) -> None:
    """Give the files one time of change, which any that the user writes again will lose."""
    now = time.time_ns()
    for path in paths:
        os.utime(path, ns=(now, now))
