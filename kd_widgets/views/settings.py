"""The config panel, derived from the declarations of the settings."""

from typing import Any

import ipywidgets as w
import traitlets as t

import kd_engine as kd
from kd_widgets.runner import Runner
from kd_widgets.views.layout import box, show, text

_MAIN = ("epsilon", "pop_size", "mutation_rate", "library")
_GROUPS = {"search": "Search", "equation": "Form of the equation", "surrogate": "Surrogate"}
_LOCKED = "Locked: this run's work depends on it. Reset to change it."


class SettingRow(w.VBox):
    """One setting's control and help. Typed text goes to the engine as it is, to be checked."""

    def __init__(self, setting: kd.Setting) -> None:
        self.setting = setting
        self._schema, *null = setting.schema.get("anyOf", [setting.schema])
        self._optional = bool(null)
        self.control = self._make_control()
        self.control.description = setting.name
        self.note = w.HTML()
        super().__init__([self.control, self.note])
        self.add_class("kd-setting").add_class(f"kd-setting-{setting.name}")

    def _make_control(self) -> w.DOMWidget:
        schema = self._schema
        if "enum" in schema:
            unset = [("unset", "")] * self._optional
            return w.Dropdown(options=unset + [(str(option), option) for option in schema["enum"]])
        if schema["type"] == "boolean":
            return w.Checkbox(indent=False)
        if (schema.get("minimum"), schema.get("maximum")) == (0, 1):
            return w.FloatSlider(max=1, step=0.01, continuous_update=False)
        return w.Text(placeholder="unset" * self._optional, continuous_update=False)

    def read(self) -> Any:
        value = self.control.value
        if not isinstance(value, str):
            return value
        if self._optional and not value.strip():
            return None
        if self._schema["type"] == "array":
            return [item.strip() for item in value.split(",") if item.strip()]
        return value.strip()

    def write(self, value: Any) -> None:
        if isinstance(self.control, w.Text) and value is not None:
            value = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        self.control.value = "" if value is None else value

    def lock(self, started: bool) -> None:
        self.control.disabled = started and not self.setting.resume_safe
        reason = " " + text(_LOCKED, "kd-lock") if self.control.disabled else ""
        self.note.value = text(self.setting.help, "kd-help") + reason


class SettingsPanel(w.VBox):
    """An entry that the engine refuses stays in its control, under the reason, until mended."""

    valid = t.Bool(True)

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.rows = {name: SettingRow(s) for name, s in kd.DLGAConfig.settings().items()}
        self.problem = w.HTML(layout={"display": "none"}).add_class("kd-error")
        folded = [row for name, row in self.rows.items() if name not in _MAIN]
        groups = [
            box("kd-settings", *(row for row in folded if row.setting.group == group))
            for group in _GROUPS
        ]
        main = box("kd-settings", *(self.rows[name] for name in _MAIN))
        super().__init__([self.problem, main, w.Accordion(groups, titles=tuple(_GROUPS.values()))])
        self._writing = False
        self._show_config()
        self._lock()
        for row in self.rows.values():
            row.control.observe(self._apply, "value")
        runner.observe(self._show_config, "config")
        runner.observe(self._lock, "status")

    def _show_config(self, change: object = None) -> None:
        self._writing = True
        for name, row in self.rows.items():
            row.write(getattr(self.runner.config, name))
        self._writing = False
        self.rows["library"].control.placeholder = ", ".join(self.runner.search.library)
        self._report(None)

    def _lock(self, change: object = None) -> None:
        for row in self.rows.values():
            row.lock(self.runner.status != "ready")
        if not self.valid and self.runner.status == "running":
            self._show_config()  # A program started the run: show the settings that it has.

    def _apply(self, change: object) -> None:
        if self._writing:
            return
        try:
            self.runner.update(**{name: row.read() for name, row in self.rows.items()})
        except ValueError as error:
            self._report(error)
        else:
            self._report(None)

    def _report(self, error: ValueError | None) -> None:
        self.valid = error is None
        self.problem.value = text(error) if error else ""
        show(self.problem, error)
