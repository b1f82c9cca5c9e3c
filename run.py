#!/usr/bin/env python3
"""Sets Trajsite up in .venv, then runs it.

python3 run.py               start the site
python3 run.py test [ARGS]   run the tests; ARGS go to pytest
python3 run.py ARGS          run `trajsite ARGS`
"""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
# Most installed modules are never imported, and compiling them all would take longer than the download.
PIP = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# WSL 2 has no driver of its own, only a library that Windows lends it.
NVIDIA_DRIVERS = [Path("/proc/driver/nvidia"), Path("/usr/lib/wsl/lib/libcuda.so.1")]
# The pinned packages have wheels for these, which pyproject.toml declares too.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: "list[str]", failure: str) -> None:
    # Set-up talks on stderr, which leaves stdout to the command that the user asked for.
    if subprocess.run(command, stdout=sys.stderr, cwd=ROOT).returncode:
        sys.exit(failure)


def install_torch_for_cpu() -> None:
    """PyPI's torch brings gigabytes of CUDA libraries, which a machine with no NVIDIA driver cannot use."""
    if not any(driver.exists() for driver in NVIDIA_DRIVERS):
        pin = next(
            line for line in (ROOT / "requirements.txt").read_text().split() if line.startswith("torch==")
        )
        # If this index is out of reach, the next step installs the ordinary build.
        options = ["--no-deps", "--retries", "1", "--index-url", TORCH_CPU_INDEX]
        subprocess.run([*PIP, *options, pin], stdout=sys.stderr, stderr=subprocess.DEVNULL)


def once(name: str, requirements: "tuple[str, ...]", step: "Callable[[], None]") -> None:
    """Takes a step again only when the requirements, or the checkout's place, have changed."""
    inputs = b"".join((ROOT / each).read_bytes() for each in ("pyproject.toml", *requirements))
    digest = hashlib.sha256(inputs + bytes(ROOT)).hexdigest()
    stamp = VENV / f".{name}-{requirements[-1]}"
    if not (stamp.exists() and stamp.read_text() == digest):
        step()
        stamp.write_text(digest)


def install(*requirements: str) -> None:
    def step() -> None:
        if not (VENV / "bin" / "pip").exists():
            say("Creating .venv ...")
            run(
                [sys.executable, "-m", "venv", str(VENV)], "On Debian and Ubuntu, install python3-venv first."
            )
        say("Installing Python packages; the first time takes a few minutes ...")
        install_torch_for_cpu()
        run(
            [*PIP, *(f"--requirement={name}" for name in requirements), "--editable", "."],
            "The packages could not be installed.",
        )

    once("installed", requirements, step)


def set_up(*requirements: str) -> None:
    install(*requirements)
    warm_up = [PYTHON, "-m", "clustering.management.warm_up"]
    once("compiled", requirements, lambda: run(warm_up, "The numeric code could not be compiled."))


def main(arguments: "list[str]") -> None:
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        oldest, newest, this = (
            "{}.{}".format(*each) for each in (OLDEST_PYTHON, NEWEST_PYTHON, sys.version_info)
        )
        sys.exit(
            f"Trajsite needs Python {oldest} to {newest}, and this is {this}. Try: python{newest} run.py"
        )
    if sys.platform != "linux":
        sys.exit("run.py needs Linux. Elsewhere, use WSL or Docker; see docs/deployment.md.")
    if not arguments or arguments[0].startswith("--port"):
        arguments = ["up", *arguments]
    set_up("requirements.txt", *["requirements-dev.txt"] * (arguments[0] == "test"))
    if arguments[0] == "test":
        os.chdir(ROOT)
        os.execv(PYTHON, [PYTHON, "-m", "pytest", *arguments[1:]])
    command = str(VENV / "bin" / "trajsite")
    os.execv(command, [command, *arguments])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
