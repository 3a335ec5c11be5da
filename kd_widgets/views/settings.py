"""The config panel, derived from the declarations of the settings."""

import re
from functools import partial
from typing import Any

import ipywidgets as w

import kd_engine as kd
from kd_widgets.runner import Runner
from kd_widgets.views.markup import text
from kd_widgets.views.parts import Edits, box, heading, show

_GROUPS = {"search": "Search", "equation": "Form of the equation", "surrogate": "Surrogate"}
_LOCKED = "Locked: this run's work depends on it. Reset to change it."


class SettingRow(w.VBox):
    """One setting's control and help. Typed text goes to the engine as it is, to be checked."""

    def __init__(self, setting: kd.Setting, layout: w.Layout) -> None:
        self.setting = setting
        self._schema, *null = setting.schema.get("anyOf", [setting.schema])
        self._optional = bool(null)
        self.control = self._make_control(layout=layout)
        self.control.description = setting.name
        self.note, self._problem = w.HTML(layout=layout), ""
        super().__init__([self.control, self.note], layout=layout)
        self.add_class("kd-setting").add_class(f"kd-setting-{setting.name}")

    def _make_control(self, **shared: Any) -> w.DOMWidget:
        schema = self._schema
        if "enum" in schema:
            unset = [("unset", "")] * self._optional
            return w.Dropdown(options=unset + [(str(o), o) for o in schema["enum"]], **shared)
        if schema.get("type") == "boolean":
            return w.Checkbox(indent=False, **shared)
        if (schema.get("minimum"), schema.get("maximum")) == (0, 1):
            return w.FloatSlider(max=1, step=0.01, continuous_update=False, **shared)
        as_typed = self.setting.name == "library"
        return w.Text(placeholder="unset" * self._optional, continuous_update=as_typed, **shared)

    def read(self) -> Any:
        value = self.control.value
        return self._parse(value) if isinstance(value, str) else value

    def several(self, typed: str) -> list[Any]:
        """Values with semicolons between them, or commas unless each is itself a list."""
        parts = re.split(";" if self._schema.get("type") == "array" else "[;,]", typed)
        if not (values := [self._parse(part) for part in parts if part.strip()]):
            raise ValueError(f"Give the values of {self.setting.name} to try, with ; between them.")
        return values

    def suggestions(self) -> str:
        """For `several`: every value if they are few, or else the present one."""
        if isinstance(self.control, w.Checkbox):
            return "True; False"
        return "; ".join(map(str, self._schema.get("enum", [self.control.value])))

    def _parse(self, value: str) -> Any:
        if self._optional and not value.strip():
            return None
        if self._schema.get("type") == "array":
            return [item.strip() for item in value.split(",") if item.strip()]
        choices = {str(choice): choice for choice in self._schema.get("enum", ())}
        return choices.get(value.strip(), value.strip())

    def write(self, value: Any) -> None:
        if isinstance(self.control, w.Text) and value is not None:
            value = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        self.control.value = "" if value is None else value

    def lock(self, started: bool) -> None:
        self.control.disabled = started and not self.setting.resume_safe
        self._explain()

    def refuse(self, error: ValueError | None) -> None:
        self._problem = f'<div class="kd-error">{text(error)}</div>' if error else ""
        self._explain()

    def _explain(self) -> None:
        reason = " " + text(_LOCKED, "kd-lock") if self.control.disabled else ""
        self.note.value = self._problem + text(self.setting.help, "kd-help") + reason


class SettingsPanel(w.VBox):
    """An entry that the engine refuses stays in its control, over the reason, until mended."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._edits, self._body = Edits(), w.VBox()
        # An Accordion would not open from the keyboard.
        toggle = w.ToggleButton(description="Settings", icon="sliders").add_class("kd-unfold")
        toggle.observe(lambda change: show(self._body, change.new and self.rows), "value")
        show(self._body, False)
        super().__init__([toggle, self._body])

    @property
    def rows(self) -> dict[str, SettingRow]:
        """Made when first needed: they are most of the widget's parts, and would delay it."""
        with self.runner.lock:
            if not self._body.children:
                self._build()
        return self._rows

    def _build(self) -> None:
        shared = w.Layout()
        self._rows = {name: SettingRow(s, shared) for name, s in kd.DLGAConfig.settings().items()}
        sections = []
        for group, title in _GROUPS.items():
            rows = [row for row in self._rows.values() if row.setting.group == group]
            sections += [heading(title), box("kd-settings", *rows)]
        self._body.children = sections
        self._show_config()
        self._lock()
        for name, row in self._rows.items():
            self._edits.watch(row.control, partial(self._apply, name))
        self.runner.observe(self._show_config, ["config", "dataset"])
        self.runner.observe(self._lock, "status")

    def _show_config(self, change: object = None) -> None:
        if not self._edits.depth:  # Or it would rewrite what the user is typing.
            with self._edits:
                for name, row in self.rows.items():
                    row.write(getattr(self.runner.config, name))
            self._report("", None)
        if self.runner.dataset is not None and self.runner.config.library is None:
            self.rows["library"].control.placeholder = ", ".join(self.runner.search.library)

    def _lock(self, change: object = None) -> None:
        for row in self.rows.values():
            row.lock(self.runner.status != "ready")
        if self.runner.refusal and self.runner.status == "running":
            self._show_config()  # A program started the run: show the settings that it has.

    def _apply(self, edited: str) -> None:
        with self.runner.lock, self._edits:
            try:
                self.runner.update(**{name: row.read() for name, row in self.rows.items()})
            except ValueError as error:
                # An entry that was refused before may be the one that is refused again.
                self._report(self.runner.refusal if str(error) == self._reason else edited, error)
            else:
                self._report("", None)

    def _report(self, refused: str, error: ValueError | None) -> None:
        self.runner.refusal, self._reason = refused, str(error)
        for name, row in self.rows.items():
            row.refuse(error if name == refused else None)
