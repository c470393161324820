"""The emulated boards: Mesa's real drivers, on stand-ins for their kernel drivers."""

from dataclasses import dataclass
from pathlib import Path

IMAGE = Path(__file__).parents[2] / ".emulated/arm64"
PYTHON = IMAGE / "run", IMAGE / "venv/bin/python"


@dataclass(frozen=True)
class Board:
    gpu: str
    driver: str
    choice: dict[str, str]  # variables that tell the stand-in which GPU it is
    compiler: str
    listing: dict[str, str]  # variables that make the compiler print its code

    def environment(self, *preloads: object) -> dict[str, str]:
        libraries = f"lib{self.driver}_noop_drm_shim.so", *map(str, preloads)
        return {"GUEST_PRELOAD": ":".join(libraries), **self.choice}


_MIDGARD, _BIFROST = ({f"{name}_MESA_DEBUG": "shaders,shaderdb"} for name in ("MIDGARD", "BIFROST"))
# By the name of the board file.
BOARDS = {
    "rpi4": Board("V3D 4.2", "v3d", {}, "v3d", {"V3D_DEBUG": "qpu,shaderdb"}),
    "rk3399": Board("Mali-T860", "panfrost", {"PAN_GPU_ID": "860"}, "midgard", _MIDGARD),
    "rk3566": Board("Mali-G52", "panfrost", {"PAN_GPU_ID": "7212"}, "bifrost", _BIFROST),
    "rk3588": Board("Mali-G610", "panfrost", {"PAN_GPU_ID": "a867"}, "valhall", _BIFROST),
    "adreno506": Board(
        "FD510", "freedreno", {"FD_GPU_ID": "510"}, "ir3", {"IR3_SHADER_DEBUG": "cs"}
    ),
}
