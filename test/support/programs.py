"""The package's installed programs, run as a user runs them."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(sys.executable).parent


def start(*command, cwd=None, **environment):
    """None takes a variable away."""
    variables = {
        name: str(value) for name, value in (os.environ | environment).items() if value is not None
    }
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return subprocess.Popen(list(map(str, command)), cwd=cwd, env=variables, **pipes)


def finish(process, status=0, timeout=600):
    try:
        output = process.communicate(timeout=timeout)
    finally:
        process.kill()
    done = subprocess.CompletedProcess(process.args, process.returncode, *output)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run(*command, status=0, timeout=600, **options):
    return finish(start(*command, **options), status, timeout)


def gpu_infer(*arguments, **options):
    return run(PROGRAMS / "gpu_infer", *arguments, **options)
