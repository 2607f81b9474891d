"""Gives a real model ten small tasks through `tuppence run`, and prints a Markdown table."""

import argparse
import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.tasks.tasks import TASKS, Project
from tests.e2e.parts.processes import scratch_env

# The same path every time, because a model that is shown another path can give another answer.
SCRATCH = Path(tempfile.gettempdir()) / "tuppence-tasks"
COLUMNS = ("Task", "Solved", "Tool calls", "Rejected", "Failed or refused", "Seconds", "Outcome")


@contextlib.contextmanager
def fresh_project(task):
    try:
        SCRATCH.mkdir(0o700)
    except FileExistsError:
        sys.exit(f"{SCRATCH} exists. Delete it, unless this benchmark is already running.")
    try:
        for name in ("project", "home", "tuppence"):
            (SCRATCH / name).mkdir()
        env = scratch_env(SCRATCH / "home") | {"TUPPENCE_HOME": str(SCRATCH / "tuppence")}
        project = Project(SCRATCH / "project", env)
        project.write(task.files)
        project.run("git", "init", "--initial-branch=main")
        project.run("git", "config", "user.name", "Sam")
        project.run("git", "config", "user.email", "sam@example.com")
        project.run("git", "add", ".")
        project.run("git", "commit", "-m", "Start")
        project.write(task.uncommitted)
        yield project
    finally:
        shutil.rmtree(SCRATCH)


def run_tuppence(task, project, options):
    """The run's events, of which the last is its result."""
    if options.base_url:
        provider = options.model.partition("/")[0]
        config = f"[providers.{provider}]\nbase_url = {json.dumps(options.base_url)}\n"
        (SCRATCH / "tuppence/config.toml").write_text(config, "utf-8")
    command = [options.program, "run", "--json", "--mode", "auto", "--temperature", "0"]
    command += ["--model", options.model, "--max-iterations", str(options.steps), task.prompt]
    keys = {name: value for name, value in os.environ.items() if name.endswith("_API_KEY")}
    run = subprocess.run(command, cwd=project.path, env=project.env | keys, capture_output=True, text=True)
    events = [json.loads(line) for line in run.stdout.splitlines()]
    if not events or events[-1]["type"] != "result":
        sys.exit(f"{task.name} ended without a result:\n{run.stderr}")
    return events


def stored_messages():
    """The events leave out what the tools answered."""
    with contextlib.closing(sqlite3.connect(SCRATCH / "tuppence/tuppence.db")) as database:
        return [json.loads(body) for (body,) in database.execute("SELECT body FROM messages ORDER BY rowid")]


def is_rejected(result):
    """Errors get reworded, so this goes by the label: "Call" for an unknown tool, no subject for bad arguments."""
    label = result["label"]
    return result["status"] == "failed" and (label["verb"] == "Call" or not label.get("subject"))


def is_solved(task, project, answer):
    try:
        return bool(task.check(project, answer))
    except (OSError, ValueError, subprocess.SubprocessError):
        return False


def measure(task, options):
    with fresh_project(task) as project:
        started = time.monotonic()
        events = run_tuppence(task, project, options)
        seconds = round(time.monotonic() - started)
        messages, result = stored_messages(), events[-1]
        solved = is_solved(task, project, result["text"] or "")
        if options.output:
            record = {"solved": solved, "messages": messages, "events": events}
            (options.output / f"{task.name}.json").write_text(json.dumps(record, indent=1), "utf-8")
    answers = [{"status": "done"} | message for message in messages if message["role"] == "tool"]
    rejected = sum(map(is_rejected, answers))
    failed = sum(answer["status"] != "done" for answer in answers) - rejected
    return (int(solved), len(answers), rejected, failed, seconds), result["outcome"]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.tasks", description=__doc__)
    parser.add_argument("--model", required=True, metavar="PROVIDER/MODEL")
    parser.add_argument(
        "--program",
        default=Path(sys.executable).with_name("tuppence"),
        metavar="PATH",
        help="the tuppence to measure (default: this environment's)",
    )
    parser.add_argument("--base-url", metavar="URL", help="the provider's address, if not its usual one")
    parser.add_argument("--steps", type=int, default=8, metavar="N", help="model calls a task (default 8)")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="save each task's transcript here")
    options = parser.parse_args()
    if not (program := shutil.which(options.program)):
        parser.error(f"there is no program {options.program}")
    options.program = os.path.abspath(program)
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)
    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    rows = []
    for task in TASKS:
        figures, outcome = measure(task, options)
        print_row(task.name, *figures, outcome)
        rows.append(figures)
    print_row(f"All {len(TASKS)}", *map(sum, zip(*rows, strict=True)), "")


if __name__ == "__main__":
    main()
