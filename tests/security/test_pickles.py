"""Loading a pickle runs whatever it names, so no file, message or session may be one."""

import ast
import pickle
from pathlib import Path

import msgpack
import numpy as np
import pytest
from channels.layers import get_channel_layer
from django.contrib.sessions.backends.db import SessionStore
from django.core.cache import cache

from clustering.engine.model import load_model
from clustering.errors import InputError
from tests.waiting import wait_for
from trajsite.celery import app

ROOT = Path(__file__).parents[2]
UNPICKLERS = {"pickle", "cloudpickle", "dill", "shelve", "joblib", "marshal"}


class Marker:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def unpickles(node):
    match node:
        case ast.Import(names=names):
            return any(each.name.split(".")[0] in UNPICKLERS for each in names)
        case ast.ImportFrom(module=module, names=names):
            is_loader = module in ("torch", "numpy") and "load" in [each.name for each in names]
            return is_loader or module in UNPICKLERS
        case ast.Call(func=function, keywords=keywords):
            name = ast.unparse(function)
            if name in ("np.load", "numpy.load"):
                return "allow_pickle=False" not in map(ast.unparse, keywords)
            return name in ("torch.load", "torch.jit.load") or name.endswith("read_pickle")
    return False


def unpickling_in(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if unpickles(node)]


def test_the_source_calls_nothing_that_unpickles():
    assert len(unpickling_in("import pickle; from joblib import load; torch.load(f); np.load(f)")) == 4
    files = [file for package in ("clustering", "trajsite") for file in (ROOT / package).rglob("*.py")]
    assert files
    assert [(file.name, found) for file in files for found in unpickling_in(file.read_text())] == []


def test_a_model_file_with_a_pickle_is_refused_unread(tmp_path):
    marker = Marker(tmp_path / "unpickled")
    (tmp_path / "bare.npz").write_bytes(pickle.dumps(marker))
    np.savez(tmp_path / "inside.npz", version=1, settings=np.array(marker))
    for name in ("bare.npz", "inside.npz"):
        with pytest.raises(InputError, match="is not a Trajsite model"):
            load_model(tmp_path / name)
    assert not marker.path.exists()
    np.load(tmp_path / "inside.npz", allow_pickle=True)["settings"]
    assert marker.path.exists()


def test_a_worker_refuses_a_pickled_message(live_site, settings, tmp_path):
    marker, log = Marker(tmp_path / "unpickled"), settings.HOME.folder("logs") / "quick-worker.log"
    app.send_task("clustering.sweep", [marker], serializer="pickle")
    wait_for(lambda: marker.path.exists() or "Refusing to deserialize" in log.read_text())
    assert not marker.path.exists()


def test_sessions_socket_events_and_the_cache_hold_no_pickles():
    assert SessionStore().serializer().dumps({"a": 1}) == b'{"a":1}'
    assert msgpack.unpackb(get_channel_layer().serialize({"a": 1})) == {"a": 1}
    cache.set("key", "value")
    assert cache.get("key") is None
