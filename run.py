"""Set up `.venv` beside this file, then open the quick start (`lab`) or run the tests (`test`).

Further arguments go to JupyterLab or to pytest.
"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
CPU_TORCH = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
QUICK_START = "/lab/tree/notebooks/quick_start.ipynb"
TASKS = {"lab": ["jupyterlab", f"--LabApp.default_url={QUICK_START}"], "test": ["pytest"]}


def python(*arguments: str, check: bool = True, quiet: bool = False) -> int:
    command = [str(BIN / "python"), *arguments]
    status = subprocess.run(command, capture_output=quiet).returncode
    if check and status:
        sys.exit(f"This step failed: {' '.join(command)}")
    return status


def install_cpu_torch() -> None:
    """On Linux, PyPI's torch brings gigabytes of CUDA, which are no use without a GPU."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    if python("-m", "pip", "show", "torch", check=False, quiet=True) == 0:
        return
    print("Installing the CPU build of torch...", flush=True)
    # Where pip is set up with a mirror that has this build, PyTorch's index may be out of reach.
    if python("-m", "pip", "install", CPU_TORCH, check=False, quiet=True):
        python("-m", "pip", "install", "torch<3", "--index-url", CPU_INDEX)


def set_up(task: str) -> None:
    stamp, wanted = VENV / f"installed-for-{task}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    install_cpu_torch()
    python("-m", "pip", "install", "--editable", f".[{task}]")
    if task == "test" and not shutil.which(os.environ.get("CHROMIUM", "chromium")):
        python("-m", "playwright", "install", "--only-shell", "chromium", check=False)
    stamp.write_bytes(wanted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("extra", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("kd-widgets needs Python 3.11 or newer.")
    os.chdir(ROOT)
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    set_up(options.task)
    if options.task == "lab" and hasattr(os, "geteuid") and os.geteuid() == 0:
        options.extra.append("--allow-root")  # As in a container.
    command = ["-m", *TASKS[options.task], *options.extra]
    if os.name == "posix":  # So that Ctrl-C goes to the program alone.
        os.execv(BIN / "python", [str(BIN / "python"), *command])
    return python(*command, check=False)


if __name__ == "__main__":
    sys.exit(main())
