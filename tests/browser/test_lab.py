import re
import shutil
import unicodedata

import pytest
from playwright.sync_api import expect
from scipy.io import savemat


def run_cell(page, index, source=None):
    editor = page.locator(".jp-CodeCell .cm-content").nth(index)
    editor.click()
    if source:
        editor.fill(source)
    page.keyboard.press("Control+Enter")


def press(page, name):
    page.locator(".kd-widget button:visible", has_text=name).first.click()


def open_tab(page, name):
    page.locator(".kd-widget .lm-TabBar-tab", has_text=name).click()


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        press(page, "Upload")
    chooser.value.set_files(path)


def enter(page, setting, value):
    control = page.locator(f".kd-setting-{setting} input")
    control.fill(value)
    control.press("Enter")


def generation(page):
    return int(re.search(r"Generation (\d+)", page.locator(".kd-status").inner_text())[1])


GLYPHS = """selector => [...document.querySelectorAll(selector)]
  .filter(glyph => glyph.checkVisibility()).map(glyph => glyph.className).join(" ")"""


def typeset(page, card):
    """The glyphs that MathJax drew, as plain letters."""
    # In one look, since a live table may be replaced between two.
    classes = page.wait_for_function(GLYPHS, arg=f".{card} mjx-container mjx-c").json_value()
    drawn = "".join(chr(int(code, 16)) for code in re.findall(r"mjx-c([0-9A-F]+)", classes))
    return unicodedata.normalize("NFKC", drawn)


def test_run_pause_steer_step_resume(lab, tmp_path):
    status = lab.locator(".kd-status")
    run_cell(lab, 0)
    expect(status).to_contain_text("Ready")
    expect(lab.locator(".kd-figure image")).to_be_visible()
    lab.screenshot(path=tmp_path / "ready.png")
    lab.get_by_label("Pace", exact=True).select_option("2 a second")

    press(lab, "Run")
    expect(status).to_contain_text(re.compile(r"Generation ([3-9]|\d\d) of 40"))
    press(lab, "Pause")
    expect(status).to_contain_text("Paused")
    paused_at = generation(lab)
    press(lab, "Settings")
    expect(lab.locator(".kd-setting-library input")).to_be_disabled()
    expect(lab.locator(".kd-setting-library")).to_contain_text("Reset to change it")
    expect(lab.locator(".kd-fittest")).to_be_hidden()

    enter(lab, "epsilon", "1")
    press(lab, "Step")
    expect(status).to_contain_text(f"Paused · Generation {paused_at + 1} of 40")
    expect(lab.locator(".kd-fittest")).to_contain_text("Fittest at epsilon = 1")
    assert re.fullmatch(r"ut=−?[\d.×−]*u?x*", typeset(lab, "kd-fittest"))
    expect(lab.locator(".kd-key").nth(2)).to_contain_text(f"after {paused_at}: epsilon = 1")
    lab.screenshot(path=tmp_path / "steered.png")

    enter(lab, "epsilon", "0.001")
    lab.get_by_label("Pace", exact=True).select_option("full speed")
    press(lab, "Resume")
    expect(status).to_contain_text("Finished")
    expect(lab.locator(".kd-fittest")).to_be_hidden()
    expect(lab.locator(".kd-verdict")).to_have_text("supported")
    answer = typeset(lab, "kd-recommended")
    advection, viscosity = re.fullmatch(r"ut=−([\d.]*)uux\+([\d.]+)uxx", answer).groups()
    assert float(advection or 1) == pytest.approx(1, rel=1e-3)
    assert float(viscosity) == pytest.approx(0.1, rel=1e-3)
    lab.screenshot(path=tmp_path / "finished.png")


def test_kernel_stays_free_and_a_rerun_leaves_no_worker(lab):
    count = "import threading; [t.name for t in threading.enumerate()].count('kd-widgets') + 700"
    output = lab.locator(".jp-CodeCell").nth(1).locator(".jp-OutputArea-output")
    run_cell(lab, 0)
    for _ in range(3):
        lab.get_by_label("Pace", exact=True).press("ArrowUp")
    expect(lab.get_by_label("Pace", exact=True)).to_have_value(re.compile(r"1\sa\ssecond"))
    press(lab, "Run")
    expect(lab.locator(".kd-status")).to_contain_text("Running")
    run_cell(lab, 1, count)
    expect(output).to_have_text("701")

    run_cell(lab, 0)
    expect(lab.locator(".kd-status")).to_contain_text("Ready")
    run_cell(lab, 1)
    expect(output).to_have_text("700")


def test_from_a_file_to_a_report_through_every_tab(lab, heat, tmp_path):
    x, t, u = heat
    savemat(tmp_path / "rod.mat", {"x": x[:40], "t": t, "u": u[:40]})
    status, widget = lab.locator(".kd-status"), lab.locator(".kd-widget")
    options = "generations=5, pace=None, surrogate_max_epochs=400"
    run_cell(lab, 0, f"from kd_widgets import KDWidget; KDWidget({options})")

    (tmp_path / "huge.csv").write_bytes(bytes(11_000_000))
    upload(lab, tmp_path / "huge.csv")
    expect(widget).to_contain_text("Too large to upload: huge.csv")
    upload(lab, tmp_path / "rod.mat")
    lab.locator(".kd-questions select").select_option("x × t")
    picture = widget.locator("image").first
    before = picture.get_attribute("href")
    lab.locator(".noUi-handle:visible").first.press("ArrowRight")
    expect(widget).to_contain_text("rod with 1% noise")
    expect(picture).not_to_have_attribute("href", before)
    lab.locator(".noUi-handle:visible").last.press("ArrowUp")
    expect(widget).to_contain_text("u at t = 0.05")

    open_tab(lab, "Search")
    library = lab.locator(".kd-setting-library input:visible")
    library.press_sequentially("u, u_x, u_q")
    expect(widget).to_contain_text("Cannot read the token 'u_q'")
    library.press("Backspace")
    library.press_sequentially("xx")
    expect(widget).to_contain_text(re.compile("In use: u, u_x, u_xx(?!,)"))
    press(lab, "Run")
    expect(status).to_contain_text("Finished")
    lab.locator(".noUi-handle:visible").press("ArrowLeft")
    expect(widget).to_contain_text("in generation 4")
    assert typeset(lab, "kd-table").startswith("ut=")

    open_tab(lab, "Choose")
    lab.get_by_label("Or your own").fill("u_t = u")
    lab.get_by_label("Or your own").press("Enter")
    expect(lab.locator(".kd-selected .kd-verdict")).to_have_text("poor fit")
    lab.locator(".kd-choice .dot").last.click(force=True)
    expect(lab.locator(".kd-terms")).to_contain_text("u_xx")
    lab.get_by_title("Require u_xx", exact=True).click()
    expect(widget).to_contain_text("required: u_xx")

    open_tab(lab, "Check")
    expect(widget).to_contain_text(re.compile(r"differs from the measurements by [\d.]{1,4}%"))
    expect(widget.locator("image:visible")).to_have_count(3)

    open_tab(lab, "Many runs")
    lab.get_by_label("Seeds").fill("99")
    press(lab, "Start")
    expect(lab.locator(".kd-tally")).to_contain_text(re.compile(r"Your answer\D*([1-9]) of \1"))
    assert re.match(r"ut=[\d.]+uxx", typeset(lab, "kd-tally"))
    press(lab, "Cancel")
    expect(widget).to_contain_text(re.compile(r"Cancelled · \d+ of 99 runs"))
    expect(lab.get_by_role("link", name="runs.csv")).to_be_visible()

    open_tab(lab, "Keep")
    lab.context.grant_permissions(["clipboard-read"])
    press(lab, "Copy")
    assert re.fullmatch(r"u_{t} = 0\.\d+\\,u_{xx}", lab.evaluate("navigator.clipboard.readText()"))
    press(lab, "Report")
    with lab.expect_download() as download:
        lab.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "report.html")
    report = lab.context.browser.new_page(offline=True)
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.locator("figure")).to_have_count(11)
    assert report.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    report.close()


LONG_NAMES = """
import numpy as np, kd_engine as kd; from kd_widgets import KDWidget
x, t, name = np.linspace(0, 3, 30), np.linspace(0, 2, 20), "temperature"
u = np.sin(x[:, None] ** 2 - t)
data = kd.PDEDataset.from_arrays({"x": x, "t": t}, {name: u}, units={"t": "$a$"})
answer = "u_t = u*u_x + u*u_xx + u_x*u_xx + u_xxx".replace("u", name)
KDWidget(data, generations=1, surrogate_max_epochs=100, answer=answer)"""
LINE_STARTS = """parts => parts.filter((part, i) =>
  i && part.getBoundingClientRect().left < parts[i - 1].getBoundingClientRect().left
).map(part => part.dataset.latex)"""


def test_names_stay_text_and_an_equation_wraps_between_its_terms(lab):
    run_cell(lab, 0, LONG_NAMES)
    press(lab, "Run")
    expect(lab.locator(".kd-recommended")).to_contain_text("Your equation")
    open_tab(lab, "Data")
    expect(lab.locator(".kd-slider label").last).to_have_text("t ($a$)")
    assert "temperature" in typeset(lab, "kd-recommended")
    if not lab.locator(".kd-recommended mjx-break").count():
        pytest.skip("This JupyterLab's MathJax breaks no lines.")
    for width in (1000, 1100, 1200):
        lab.set_viewport_size({"width": width, "height": 1300})
        expect(lab.locator("#jp-top-panel")).to_have_css("width", f"{width}px")  # It lags.
        parts = lab.locator(".kd-recommended mjx-math > :not(mjx-break, mjx-mstyle)")
        starts = set(parts.evaluate_all(LINE_STARTS))
        assert starts
        assert starts <= {"+", "-"}


def test_a_reload_keeps_the_run_and_a_saved_notebook_keeps_the_answer(lab, tmp_path):
    status, root = lab.locator(".kd-status"), tmp_path / "root"
    made = "KDWidget(kd.load_burgers(), generations=3, surrogate_max_epochs=400)"
    run_cell(lab, 0, f"import kd_engine as kd; from kd_widgets import KDWidget; {made}")
    press(lab, "Run")
    expect(status).to_contain_text("Finished")
    expect(lab.locator(".kd-still")).to_contain_text("95% interval")
    expect(lab.locator(".kd-still img")).to_be_attached()
    expect(lab.locator(".kd-still")).to_be_hidden()
    expect(lab.locator(".kd-behind")).to_have_css("display", "none")
    lab.get_by_label("Generations").fill("9999")
    press(lab, "Continue")
    expect(status).to_contain_text("Running")
    with lab.expect_response(lambda reply: reply.request.method == "PUT" and ".ipynb" in reply.url):
        lab.keyboard.press("Control+s")

    lab.reload()
    press(lab, "Pause")
    expect(status).to_contain_text("Paused")
    expect(lab.locator(".kd-figure image")).to_be_visible()

    expect(lab.locator(".kd-behind")).to_be_visible()
    run_cell(lab, 1, re.search(r"display\(\w+\)", lab.locator(".kd-behind").inner_text())[0])
    expect(lab.locator(".kd-still").last).to_contain_text("not yet judged")
    expect(lab.locator(".kd-behind").first).to_have_css("display", "none")

    shutil.copy(root / "quick_start.ipynb", root / "copy.ipynb")
    lab.goto(lab.url.replace("quick_start", "copy") + "?reset")
    expect(lab.locator(".kd-still:visible img")).to_be_visible()
    assert re.match(r"ut=−[\d.]*uux\+", typeset(lab, "kd-still"))
