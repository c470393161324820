import functools
import hashlib
import http.server
import sys
import threading

import pytest

from gpu_infer_node import GpuInferError, zoo
from gpu_infer_node.zoo.sources import Url
from support.programs import gpu_infer, run

CONTENT = bytes(range(256)) * 400


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A named model on a server on loopback. Gives the file that is served."""
    (folder := tmp_path / "www").mkdir()
    (folder / "net.onnx").write_bytes(CONTENT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    source = Url(
        f"http://127.0.0.1:{server.server_port}/net.onnx", hashlib.sha256(CONTENT).hexdigest()
    )
    monkeypatch.setitem(zoo.MODELS, "net", zoo.NamedModel("net", "detector", "", source))
    monkeypatch.setenv("GPU_INFER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GPU_INFER_MODELS", raising=False)
    yield folder / "net.onnx"
    server.shutdown()
    server.server_close()


def test_a_download_shows_progress_and_is_kept(served, tmp_path, capsys):
    path = zoo.locate("net")
    assert (path, path.read_bytes()) == (tmp_path / "cache/models/net.onnx", CONTENT)
    assert "100%" in capsys.readouterr().err
    served.unlink()
    assert zoo.locate("net") == path


def test_a_wrong_download_leaves_nothing_behind(served, tmp_path):
    served.write_bytes(CONTENT[:-1])
    with pytest.raises(GpuInferError, match="SHA-256 differs"):
        zoo.locate("net")
    assert list((tmp_path / "cache/models").iterdir()) == []


def test_a_damaged_cache_is_fetched_again(served):
    zoo.locate("net").write_bytes(CONTENT[:100])
    assert zoo.locate("net").read_bytes() == CONTENT


def test_offline_the_error_says_which_file_goes_where(served, tmp_path, monkeypatch):
    served.unlink()
    with pytest.raises(
        GpuInferError, match=r"download http://.*as net\.onnx .* set GPU_INFER_MODELS"
    ):
        zoo.locate("net")
    monkeypatch.setenv("GPU_INFER_MODELS", str(tmp_path))
    with pytest.raises(GpuInferError, match=f"to {tmp_path}/net.onnx"):
        zoo.locate("net")


def test_offline_a_built_model_points_to_fetch(tmp_path):
    done = gpu_infer(
        "models", "fetch", "resnet18", status=1, HF_HUB_OFFLINE=1, GPU_INFER_CACHE=tmp_path
    )
    assert "run 'gpu_infer models fetch resnet18' and copy the file" in done.stderr


@pytest.mark.parametrize("opening", ["pass", "from huggingface_hub import constants"])
def test_the_hub_gets_no_token_and_no_telemetry(tmp_path, opening):
    """Also from a program that has already imported the hub's library for itself."""
    requests = []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, str(self.headers).lower()))
            self.send_error(404)

        do_HEAD = do_POST = do_GET

    # The library reports PyTorch's version wherever it finds that package's metadata.
    (torch := tmp_path / "torch-2.0.dist-info").mkdir()
    (torch / "METADATA").write_text("Name: torch\nVersion: 2.0\n")
    script = (
        f"{opening}; import pytest; from gpu_infer_node import zoo, GpuInferError\n"
        "pytest.raises(GpuInferError, zoo.locate, 'resnet18')"
    )
    opt_outs = "HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK", "HF_HUB_OFFLINE"
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        hub = dict(HF_ENDPOINT=f"http://127.0.0.1:{server.server_port}", HF_TOKEN="hf_secret")
        folders = dict(HF_HOME=tmp_path, GPU_INFER_CACHE=tmp_path, GPU_INFER_MODELS=None)
        run(sys.executable, "-c", script, cwd=tmp_path, **hub, **folders, **dict.fromkeys(opt_outs))
        server.shutdown()
    assert requests
    for path, headers in requests:
        assert path.endswith("/model.safetensors")
        assert not any(word in headers for word in ("hf_secret", "torch", "agent/"))


def test_the_users_own_file_comes_first_and_is_not_checksummed(served, tmp_path, monkeypatch):
    zoo.locate("net")
    (tmp_path / "net.onnx").write_bytes(b"their own")
    monkeypatch.setenv("GPU_INFER_MODELS", str(tmp_path))
    assert zoo.locate("net").read_bytes() == b"their own"


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(GpuInferError, match="Did you mean 'yolox-nano'"):
        zoo.locate("yolox_nano")
