import runpy
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def test_the_settings_page_is_current(capsys):
    runpy.run_path(str(DOCS / "settings_page.py"))
    assert capsys.readouterr().out == (DOCS / "settings.md").read_text(encoding="utf-8")
