"""A real JupyterLab on this machine's loopback, and headless Chromium to drive it."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
PATIENCE = 120  # Seconds, after which a wait counts as a hang.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def launch(playwright):
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    return playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("Needs Chromium: install it, or name it in the CHROMIUM variable.")
        yield chromium
        chromium.close()


@pytest.fixture
def lab(browser, tmp_path):
    with jupyterlab(browser, tmp_path) as page:
        yield page


def listening(server, folder):
    """The server's own account of its address, which it writes before it listens there."""
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(StopIteration, json.JSONDecodeError, ConnectionError):
            address = json.loads(next(folder.glob("jpserver-*.json")).read_text())
            socket.create_connection(("127.0.0.1", address["port"])).close()
            return address
        time.sleep(0.1)
    pytest.fail("JupyterLab did not start.")


@contextmanager
def jupyterlab(browser, tmp_path):
    """A page with the quick start open in a new JupyterLab, and its kernel idle."""
    shutil.copytree(NOTEBOOKS, tmp_path / "root")
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    overrides = tmp_path / "JUPYTER_CONFIG_DIR" / "labconfig" / "default_setting_overrides.json"
    overrides.parent.mkdir(parents=True)
    no_news = {"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}
    overrides.write_text(json.dumps(no_news))
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--IdentityProvider.token={secrets.token_hex()}",
        "--LabApp.news_url=None",
        "--ServerApp.log_level=WARN",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(command, cwd=tmp_path / "root", env=environment)
    page = browser.new_page(viewport={"width": 1280, "height": 1300})
    try:
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        address = listening(server, tmp_path / folders[0])
        page.goto(f"{address['url']}lab/tree/quick_start.ipynb?token={address['token']}")
        expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
        yield page
    finally:
        try:
            page.screenshot(path=tmp_path / "last.png")
            page.close()
        finally:
            server.terminate()
            server.wait(PATIENCE)
