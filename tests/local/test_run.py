"""What run.py decides before it installs anything."""

import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

import run

DECLARED = SpecifierSet(
    tomllib.loads((run.ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
)


@pytest.mark.parametrize("minor", range(9, 17))
def test_it_takes_the_pythons_that_the_package_declares(monkeypatch, minor):
    monkeypatch.setattr(run, "set_up", lambda *_: run.sys.exit("installing"))
    with monkeypatch.context() as patch:
        patch.setattr(run.sys, "version_info", (3, minor, 2))
        with pytest.raises(SystemExit) as stop:
            run.main([])
    assert ("installing" if f"3.{minor}.2" in DECLARED else f"this is 3.{minor}.") in str(stop.value)


@pytest.mark.parametrize(
    ("present", "takes_cpu_build"),
    [("/proc/driver/nvidia", False), ("/usr/lib/wsl/lib/libcuda.so.1", False), ("/dev/dxg", True)],
)
def test_the_cpu_build_is_for_machines_with_no_nvidia_driver(monkeypatch, present, takes_cpu_build):
    commands = []
    with monkeypatch.context() as patch:
        patch.setattr(Path, "exists", lambda path: str(path) == present)
        patch.setattr(run.subprocess, "run", lambda command, **_: commands.append(command))
        run.install_torch_for_cpu()
    assert any(run.TORCH_CPU_INDEX in command for command in commands) == takes_cpu_build
