import csv
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from django.core.management import call_command

from tests.routes import as_csv, same_groups, traffic


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "tracks.csv"
    path.write_bytes(as_csv(traffic([12, 10, 8])[0]))
    return path


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_command_needs_no_services_and_shows_progress_on_a_terminal(file):
    screen, terminal = pty.openpty()
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DATABASE", "REDIS", "DJANGO"))
    }
    command = [sys.executable, "-m", "trajsite", "cluster", file, "--score", "route"]
    shown = b""
    with subprocess.Popen(
        command,
        env=environment | {"TQDM_NCOLS": "99", "TQDM_NROWS": "30"},
        stdout=subprocess.PIPE,
        stderr=terminal,
        text=True,
    ) as process:
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        rows = list(csv.DictReader(process.stdout))
    os.close(screen)
    assert process.returncode == 0
    assert [row["cluster"] for row in sorted(rows, key=lambda row: int(row["object_id"][5:]))] == list(
        "1" * 12 + "2" * 10 + "3" * 8
    )
    assert sum(row["representative"] == "true" for row in rows) == 3
    assert b"SURF matching      100%" in shown
    assert b"Against route: purity 1.000, KL 0.000, ARI 1.000" in shown


def test_a_saved_model_places_new_tracks(file, tmp_path):
    call_command("cluster", file, k=3, save_model=tmp_path / "model.npz", output=tmp_path / "old.csv")
    (tmp_path / "new.csv").write_bytes(as_csv(traffic([1, 1, 1, 0, 0, 1], seed=3)[0]))
    call_command(
        "cluster", tmp_path / "new.csv", model=tmp_path / "model.npz", output=tmp_path / "placed.csv"
    )
    placed = rows_of(tmp_path / "placed.csv")
    assert [row["cluster"] for row in placed[:3]] == ["1", "2", "3"]
    assert [row["outlier"] for row in placed] == ["false", "false", "false", "true"]


def test_a_label_column_never_changes_the_clusters(file, tmp_path):
    tracks, routes = traffic([12, 10, 8])
    for index, values in enumerate(tracks.attributes):
        values["route"] = f"r{index % 2}"
    (tmp_path / "other.csv").write_bytes(as_csv(tracks))
    for source in (file, tmp_path / "other.csv"):
        call_command("cluster", source, k=3, output=source.with_suffix(".out.csv"))
    rows = rows_of(file.with_suffix(".out.csv"))
    assert rows == rows_of(tmp_path / "other.out.csv")
    assert same_groups([row["cluster"] for row in rows], routes)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["-k", "0"], "k should be greater than or equal to 1"),
        (["-k", "31"], "there are only 30 tracks"),
        (["--mirror"], "only be alike when clustering by shape"),
        (["--score", "kind"], "The spare columns are: route"),
        (["-o", "FILE"], "one of the files being read"),
        (["--model", "FILE"], "is not a Trajsite model"),
    ],
)
def test_a_mistake_gets_a_sentence(file, capsys, options, reason):
    with pytest.raises(SystemExit, match="1"):
        call_command("cluster", file, *(str(file) if option == "FILE" else option for option in options))
    assert reason in capsys.readouterr().err
