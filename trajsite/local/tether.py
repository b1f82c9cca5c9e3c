"""Ties a program to its parent, so that killing the parent outright leaves no orphan.

supervisord starts each program as `python -m trajsite.local.tether LOCK SIGNAL USER COMMAND...`.
"""

import ctypes
import fcntl
import os
import pwd
import signal
import sys

PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def end_with(parent: int, stop: signal.Signals) -> None:
    """Has the kernel send `stop` to this process when `parent` dies."""
    _prctl(PR_SET_PDEATHSIG, stop)
    if os.getppid() != parent:
        os._exit(1)


def main(lock_file: str, signal_name: str, user_name: str, *command: str) -> None:
    # The program and its children inherit this lock, so it is free only when all of them are gone.
    lock = os.open(lock_file, os.O_RDONLY)
    os.set_inheritable(lock, True)
    fcntl.flock(lock, fcntl.LOCK_SH)
    # Change user before `end_with`, because doing so clears the parent-death signal.
    if user_name:
        user = pwd.getpwnam(user_name)
        os.setgroups([])
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
    # supervisord leads this session, so the session id is its PID even if it has died already.
    end_with(os.getsid(0), signal.Signals[signal_name])
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
