"""Find a widget's parts as a user would: by their labels and their words."""

import re

import ipywidgets as w


def parts(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from parts(child)


def control(widget, label):
    def words(part):
        return re.sub("<[^>]*>", "", getattr(part, "description", ""))

    return next(part for part in parts(widget) if words(part) == label)


def shown(widget, kind=w.HTML | w.HTMLMath):
    return " ".join(part.value for part in parts(widget) if isinstance(part, kind))
