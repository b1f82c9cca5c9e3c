"""The `trajsite` command: Django's management commands, with a quick path for those that need no site."""

import os
import sys
from contextlib import nullcontext
from importlib.metadata import version

from trajsite.brief import tuned_for_one_run
from trajsite.local.compiled import choose_compiled_folder

HELP = """\
usage: trajsite COMMAND [options]

The site:
  up           start the database, broker, workers and web server
  token        print a new API token for an account
  resetlink    print a link that sets an account's password
  doctor       check each part of the site
  backup       write everything to one file
  restore      fill an empty installation from a backup

Its parts, one at a time:
  prepare      migrate the database
  web          run the web server
  worker       run a worker
  beat         run the clock

Files, with no site:
  cluster      cluster the tracks in files
  inspect      show how a file is read
  experiments  compare our method with the published one and its rivals

`trajsite COMMAND --help` lists a command's options; `trajsite help` lists Django's own commands too."""

# These set Django up themselves, if they need it at all.
STANDALONE = {"up", "backup", "restore", "web", "worker", "beat", "cluster", "inspect", "experiments"}
BRIEF = {"cluster", "inspect"}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("--help", "-h"):
        print(HELP)
    elif name == "--version":
        print(version("trajsite"))
    else:
        from django.db import OperationalError

        try:
            _run(name)
        except OperationalError as error:
            reason = f" {error}" if "DATABASE_URL" in os.environ else ""
            sys.exit(
                f"The database does not answer. Start `trajsite up` first, or check DATABASE_URL.{reason}"
            )


def _run(name: str) -> None:
    from django.core.management import execute_from_command_line, load_command_class

    if name in STANDALONE:
        # Django would load any settings that the shell names, on its way out of the command.
        os.environ.pop("DJANGO_SETTINGS_MODULE", None)
        choose_compiled_folder()
        with tuned_for_one_run() if name in BRIEF else nullcontext():
            load_command_class("clustering", name).run_from_argv(sys.argv)
    else:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "trajsite.settings")
        execute_from_command_line(sys.argv)
