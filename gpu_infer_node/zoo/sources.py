"""The two ways to get a model. Each makes an ONNX file in a scratch folder.

Their libraries are imported on use: a node whose model is at hand needs none of them.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT_SECONDS = 30


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _checked(path: Path, expected: str) -> Path:
    if sha256(path) != expected:
        raise ValueError("what arrived is not the published file: its SHA-256 differs")
    return path


@dataclass(frozen=True)
class Url:
    url: str
    sha256: str

    def __str__(self) -> str:
        return self.url

    def by_hand(self, name: str) -> str:
        return f"download {self.url}"

    def make(self, name: str, scratch: Path) -> Path:
        import pooch

        path = scratch / "model.onnx"
        pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)(self.url, str(path), None)
        return _checked(path, self.sha256)


@dataclass(frozen=True)
class Safetensors:
    repository: str
    revision: str
    sha256: str
    architecture: str  # a function in architectures/

    def __str__(self) -> str:
        return f"https://huggingface.co/{self.repository}"

    def by_hand(self, name: str) -> str:
        return f"run 'gpu_infer models fetch {name}'"

    def make(self, name: str, scratch: Path) -> Path:
        import onnx
        from huggingface_hub import constants, hf_hub_download
        from safetensors.numpy import load_file

        from . import architectures

        # Not through the environment, which is read too early if the program has imported it.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        weights = hf_hub_download(
            self.repository,
            "model.safetensors",
            revision=self.revision,
            cache_dir=scratch,
            etag_timeout=_TIMEOUT_SECONDS,
            token=False,
        )
        network = architectures.Network(load_file(_checked(Path(weights), self.sha256)))
        getattr(architectures, self.architecture)(network)
        path = scratch / "model.onnx"
        onnx.save(network.to_onnx(name), path)
        return path
