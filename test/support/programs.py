"""The package's installed programs, run as a user runs them."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(sys.executable).parent


def run(*command, status=0, timeout=600, cwd=None, **environment):
    """None takes a variable away."""
    variables = {
        name: str(value) for name, value in (os.environ | environment).items() if value is not None
    }
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=cwd,
        env=variables,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def gpu_infer(*arguments, **options):
    return run(PROGRAMS / "gpu_infer", *arguments, **options)
