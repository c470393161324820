"""Runs the product, unchanged, on drivers that misbehave. The faults are listed in driver/."""

import json
import os
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

from .programs import finish, run, start

SCORE_KERNEL = "conv_blocked;v = 1.0f / (1.0f + "  # ends in a sigmoid
HERE = Path(__file__).parent
SYSTEM = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))


def build(folder):
    def library(name, source, *links):
        options = (
            "-shared",
            "-fPIC",
            "-Wall",
            "-Werror",
            "-Wl,--no-as-needed,-Bsymbolic,-rpath,$ORIGIN",
        )
        run("cc", *options, f"-L{folder}", "-o", folder / name, source, *links)

    wrappers = [
        ("egl", "libEGL.so.1", ["-lm"]),
        ("gles", "libGLESv2.so.2", ["-l:libEGL.so.1"]),
        ("gbm", "libgbm.so.1", []),
    ]
    for short, name, links in wrappers:
        # Linked against an empty stand-in, since the real library has the wrapper's own name.
        real = folder / f"real_{short}.so"
        library(real.name, "-xc", os.devnull)
        library(name, HERE / f"driver/{short}.c", f"-l:{real.name}", *links)
    for short, name, _ in wrappers:
        (folder / f"real_{short}.so").unlink()
        (folder / f"real_{short}.so").symlink_to(SYSTEM / name)
    pocl = Path("/etc/OpenCL/vendors/pocl.icd").read_text().strip()
    library("bad_opencl.so", HERE / "driver/opencl.c", f'-DPOCL="{pocl}"')
    (folder / "bad.icd").write_text(str(folder / "bad_opencl.so"))
    return folder


class BadDrivers:
    def __init__(self, drivers, folder, toys):
        self._drivers, self._toys = drivers, toys
        self.trigger, self._log = folder / "trigger", folder / "calls.log"

    def environment(self, fault="", kernel=None, gpu=None, later=False, **more):
        """With `later`, the fault waits for the `trigger` file."""
        steering = dict(FAULT=fault, FAULT_KERNEL=kernel, FAULT_GPU=gpu, FAULT_LOG=self._log)
        return {
            "LD_LIBRARY_PATH": f"{self._drivers}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(
                ":"
            ),
            "OCL_ICD_VENDORS": self._drivers,
            "__EGL_VENDOR_LIBRARY_FILENAMES": "/usr/share/glvnd/egl_vendor.d/50_mesa.json",
            "LIBGL_ALWAYS_SOFTWARE": 1,
            "PYTHONPATH": os.pathsep.join(
                filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")])
            ),
            **{name: value for name, value in steering.items() if value},
            **({"FAULT_TRIGGER": self.trigger} if later else {}),
            **more,
        }

    def with_render_nodes(self, folder):
        """For `environment`. The first node is a display controller's, and the second a GPU's."""
        folder.mkdir()
        (folder / "renderD128").touch()
        (folder / "renderD129").write_text("GPU")
        return {"FAULT_DRI": folder, "LD_PRELOAD": "libgbm.so.1"}

    def check(self, function, environment, *arguments):
        """Runs a function of device_checks.py in a new process."""
        self._log.write_text("")
        run(sys.executable, "-m", "support.device_checks", function, *arguments, **environment)

    def play(self, scenario, environment, status=0, **settings):
        """Runs a function of scenarios.py in a new process, and gives its report."""
        return self.report(self.start(scenario, environment, **settings), status)

    def start(self, scenario, environment, **settings):
        self._log.write_text("")
        settings = {"model": self._toys["deep"], "board": "none", **settings}
        arguments = "-m", "support.scenarios", scenario, json.dumps(settings, default=str)
        return start(sys.executable, *arguments, **environment)

    def report(self, process, status=0):
        done = finish(process, status)
        report = json.loads(done.stdout or "{}")
        account = " ".join(
            f"{step['failed']} {step['action']}" for step in report.get("fallbacks", [])
        )
        return SimpleNamespace(**report, account=account, log=done.stderr, status=done.returncode)

    def order_of(self, *kinds):
        """The calls of these kinds in the last play, in order."""
        names = (line.split()[0] for line in self._log.read_text().splitlines())
        return [name for name in names if name in kinds]

    def calls(self, kind):
        """The numbers recorded for each call of this kind in the last play."""
        lines = [line.split() for line in self._log.read_text().splitlines()]
        return [list(map(int, numbers)) for name, *numbers in lines if name == kind]
