"""What a warm start reads, and what it can do without."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest

from gpu_infer_node import Engine, serialisation
from gpu_infer_node import cache as store
from support.graphs import Net
from support.programs import run

START = """
import sys, numpy, gpu_infer_node
with gpu_infer_node.Detector(sys.argv[1], backend=sys.argv[2], allow_fallback=False) as detector:
    detector(numpy.zeros((48, 64, 3), "uint8"))
print(*sorted({"onnx", "onnxruntime"} & sys.modules.keys()))
"""


def test_a_warm_start_imports_neither_onnx_nor_its_runtime_and_compiles_nothing(
    toys, backend, cache, monkeypatch
):
    monkeypatch.delenv("POCL_WORK_GROUP_SPECIALIZATION")  # as users have it
    run(sys.executable, "-c", START, toys["deep"], backend)
    (entry,) = cache.glob("compiled/model-*")
    written = entry.stat().st_ino
    assert run(sys.executable, "-c", START, toys["deep"], backend).stdout == "\n"
    assert entry.stat().st_ino == written


def test_a_model_that_is_overwritten_is_compiled_again(tmp_path):
    for gain in (2.0, 3.0):
        net = Net()
        net.output(net.op("Mul", net.input(1, 4), gain, name="y")).save(tmp_path / "net.onnx")
        os.utime(tmp_path / "net.onnx", (0, 0))
        with Engine(tmp_path / "net.onnx", backend="gles") as engine:
            np.testing.assert_allclose(engine.run(net.feed)["y"], gain * net.feed["in0"])


def test_the_least_recently_used_entries_go_at_the_size_limit(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 3500)
    for age, name in enumerate("abc"):
        store.store(name, bytes(1000))
        os.utime(cache / "compiled" / name, (age, age))
    assert store.recall("a") == bytes(1000)
    store.store("d", bytes(1000))
    assert sorted(store.names("*")) == ["a", "c", "d"]
    assert store.store("huge", bytes(9000)).read() == bytes(9000)
    assert sorted(store.names("*")) == ["a", "c", "d"]


def test_any_changed_byte_makes_an_entry_missing(cache):
    store.store("entry", {"numbers": np.arange(9), "name": ("a", 1.5)})
    good = (file := cache / "compiled/entry").read_bytes()
    for place in range(len(good)):
        file.write_bytes(good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :])
        assert store.recall("entry") is None
    file.write_bytes(good)
    assert store.recall("entry")["name"] == ("a", 1.5)


def test_only_the_listed_classes_are_stored():
    with pytest.raises(KeyError, match="Net"):
        serialisation.dumps(Net())


def test_a_start_needs_no_writable_disk(toys, backend, tmp_path):
    """Mesa's cache is optional. PoCL itself cannot do without one."""
    (nowhere := tmp_path / "file").touch()
    no_temporary_files = "import tempfile; tempfile.tempdir = sys.argv[3]\n"
    script = START.replace("with ", no_temporary_files + "with ", 1)
    places = dict.fromkeys(["GPU_INFER_CACHE", "TMPDIR", "MESA_SHADER_CACHE_DIR"], nowhere)
    run(sys.executable, "-c", script, toys["deep"], backend, nowhere, **places)


def test_a_list_of_devices_from_before_a_driver_update_costs_only_time(toys, backend):
    run(sys.executable, "-c", START, toys["deep"], backend)
    names = store.names("devices-*")
    assert names
    for name in names:
        found = store.recall(name)
        store.store(name, replace(found, devices=[replace(d, driver="old") for d in found.devices]))
    run(sys.executable, "-c", START, toys["deep"], backend)
