"""The `graysift` command."""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from graysift import __version__, bundled
from graysift.errors import InputError, plain_errors, suggestion
from graysift.pipeline.ledger import Ledger
from graysift.pipeline.ownership import check_inputs_apart, check_owner
from graysift.pipeline.summary import refusals, summary
from graysift.stages.demo import write_checkout_demo, write_demo
from graysift.study.study import Study

# Snakemake's options that run no job, and whose own output is what the user wants.
_ONLY_LOOKS = re.compile(
    r"-[pkfF]*[nlSDt]|--(dry|dag|d3dag|\w+graph|lint|list|(detailed-)?summary|report($|=)"
    r"|touch|delete-|unlock|cleanup|archive)"
)


def main(argv: Sequence[str] | None = None) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    parser = _parser()
    arguments, for_snakemake = parser.parse_known_args(argv)
    if for_snakemake and arguments.command != "run":
        parser.error(f"unrecognised arguments: {' '.join(for_snakemake)}")
    with plain_errors():
        match arguments.command:
            case "run":
                run(arguments.config, for_snakemake, arguments.slurm, arguments.verbose)
            case "check":
                check(arguments.config)
            case "init":
                init(arguments.config)
            case "demo":
                demo(arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graysift",
        description="Find the brain regions in which a subset of a group is abnormal.",
    )
    parser.add_argument("--version", action="version", version=f"graysift {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    about = "Run a study. Other arguments go to Snakemake: a stage's name, --cores 8, --dry-run."
    command = commands.add_parser("run", help=about, description=about, allow_abbrev=False)
    command.add_argument("config", type=Path, help="the study's YAML file")
    command.add_argument("--slurm", action="store_true", help="send the jobs to a SLURM cluster")
    command.add_argument("--verbose", action="store_true", help="show Snakemake's own output")

    about = "List every problem with a study's config, tables and file names."
    command = commands.add_parser("check", help=about, description=about)
    command.add_argument("config", type=Path, help="the study's YAML file")

    about = "Write a commented config to start from."
    command = commands.add_parser("init", help=about, description=about)
    command.add_argument("config", type=Path, nargs="?", default="study.yaml", help="%(default)s")

    about = "Write a synthetic cohort, its truth and its study.yaml."
    command = commands.add_parser("demo", help=about, description=about)
    command.add_argument("folder", type=Path)
    command.add_argument("--people", type=int, default=2546, help="with scores (%(default)s)")
    command.add_argument("--scanned", type=int, default=372, help="with maps (%(default)s)")
    command.add_argument("--voxel-size", type=float, default=2, help="in mm (%(default)s)")
    command.add_argument("--seed", type=int, default=0)
    return parser


def run(config: Path, for_snakemake: Sequence[str], slurm: bool, verbose: bool) -> None:
    """Run Snakemake inside the output folder, so that nothing is left anywhere else."""
    outputs = filter(
        None, (re.match(r"(?:--config=)?(output)=(.+)", word) for word in for_snakemake)
    )
    study = Study(config, {found[1]: found[2] for found in outputs})
    for_snakemake = [_from_output(word, study.output) for word in for_snakemake]
    ledger = Ledger(study.output)
    check_owner(study, ledger)
    write_checkout_demo(study)  # Here, where its progress is seen.
    # Snakemake is given only the config's path, since its own reader retypes IDs.
    ledger.write("launch", {"study": str(study.config_path)})
    # The last of these takes one value, so that a stage's name after it is not taken for another.
    ours = ["--configfile", ledger.private / "launch.json", "--snakefile", bundled.SNAKEFILE]
    if slurm:
        ours += ["--profile", bundled.ROOT / "workflow/profiles/slurm"]
    elif not any(
        word.startswith(("--profile", "--executor", "-j", "--jobs")) for word in for_snakemake
    ):
        ours += ["--cores", "all"]  # The user's own --cores comes later, and wins.
    ours += ["--directory", study.output]
    command = [sys.executable, "-P", "-m", "snakemake", *map(str, ours), *for_snakemake]
    if verbose or any(map(_ONLY_LOOKS.match, for_snakemake)):
        os.execv(sys.executable, command)
    with tempfile.TemporaryFile("w+", errors="replace", dir=ledger.private) as said:
        started, stopped = os.fstat(said.fileno()).st_mtime, False

        def stop(*_: object) -> None:
            nonlocal stopped
            stopped = True
            snakemake.terminate()

        with subprocess.Popen(command, stderr=said) as snakemake:
            signal.signal(signal.SIGTERM, stop)
        if stopped:
            raise KeyboardInterrupt
        if snakemake.returncode:
            said.seek(0)
            raise InputError(refusals(ledger, started) or _cause(said.read()))
    print(summary(ledger))


def _from_output(word: str, output: Path) -> str:
    """A result's path as the shell would complete it, made to start at the output folder."""
    path = Path(word).parent.resolve() / Path(word).name
    is_result = "/" in word and "=" not in word and output in path.parents
    return str(path.relative_to(output)) if is_result else word


def _cause(said: str) -> str:
    """The part of Snakemake's output that says why it stopped."""
    if unknown := re.search(r"No rule to produce (.+?)( \(if you|$)", said, re.MULTILINE):
        from graysift.pipeline.plan import TARGETS

        hint = suggestion(unknown[1], TARGETS) or f" The stages are {', '.join(TARGETS)}."
        return f"`{unknown[1]}` is no stage or result of this study.{hint}"
    absent = re.search(r"^\S.* is no result of this study\.$", said, re.MULTILINE)
    after_preamble = re.split(r"(?m)^(?:Building DAG of jobs|Using .*profile).*", said)[-1]
    return absent[0] if absent else after_preamble.strip()


def check(config: Path) -> None:
    from graysift.pipeline.plan import Plan

    study = Study(config)
    plan, ledger = Plan(study), Ledger(study.output)
    with study.problems.collect():
        check_owner(study, ledger)
        check_inputs_apart(study, (), {n for r in ledger.records().values() for n in r.files})
    notes = plan.check(plan.jobs)
    for line in [*plan.who_matched(), *(f"Note: {note}" for note in [*study.notes, *notes])]:
        print(line)
    study.problems.raise_any()
    print(f"{config}: no problems found. The images themselves are checked as they are read.")


def init(config: Path) -> None:
    config = config / "study.yaml" if config.is_dir() else config
    if config.exists():
        raise InputError(f"{config} is there already. Name another file, or remove it.")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_bytes((bundled.ROOT / "config/template.yaml").read_bytes())
    print(f"Wrote {config}. Edit it, then: graysift check {shlex.quote(str(config))}")


def demo(arguments: argparse.Namespace) -> None:
    folder = arguments.folder
    write_demo(folder, arguments.people, arguments.scanned, arguments.voxel_size, arguments.seed)
    config = shlex.quote(str(folder / "study.yaml"))
    print(f"Wrote a synthetic cohort. Analyse it with: graysift run {config}")
