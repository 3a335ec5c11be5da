"""The token grammar: from any spelling of a derivative to one token, and back to the plainest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

MAX_ORDER = 8
CONSTANT = "1"
_OPEN_SPELLING = re.compile(r"diff(\d{0,3})_([^()]+)\((.+)\)")


class Token(NamedTuple):
    """A field, differentiated `orders[i]` times along axis `i`."""

    field: int
    orders: tuple[int, ...]

    @property
    def order(self) -> int:
        return sum(self.orders)

    @property
    def base(self) -> "Token":
        """The field itself."""
        return Token(self.field, (0,) * len(self.orders))

    def derivative(self, axis: int, times: int = 1) -> "Token":
        orders = tuple(n + times * (i == axis) for i, n in enumerate(self.orders))
        return Token(self.field, orders)


Product = tuple[Token, ...]
"""The tokens of a term. The constant term has none."""


def ordered(tokens: Iterable[Token]) -> Product:
    """A product in the order in which it is written: `u*v*u_x*u_y*u_xx`."""
    return tuple(sorted(tokens, key=lambda t: (t.order, t.field, [-n for n in t.orders])))


@dataclass(frozen=True)
class Names:
    """The names of a dataset's axes and fields, which tokens are spelled with."""

    axes: tuple[str, ...]
    fields: tuple[str, ...]

    def __post_init__(self) -> None:
        names = self.axes + self.fields
        for name in names:
            if not _is_name(name):
                raise ValueError(
                    f"{name!r} cannot name an axis or a field. Use text of up to 64 characters "
                    "that is not a number and has no '*', ',' or surrounding space."
                )
            if names.count(name) > 1:
                raise ValueError(f"The name {name!r} is used twice. Rename one of the two.")
        for name in self.fields:
            self.token(name)

    def field(self, index: int) -> Token:
        """The token of a field itself."""
        return Token(index, (0,) * len(self.axes))

    def token(self, text: str) -> Token:
        """Read `u_xx`, `u_x_t`, `diff2_x(u)` or any other spelling of a derivative."""
        readings = set(self._readings(text.strip())) if len(text) <= 600 else set()
        if not readings:
            field, axis = self.fields[0], self.axes[0]
            raise ValueError(
                f"Cannot read the token {text!r:.80}. The dataset's fields are {list(self.fields)} "
                f"and its axes are {list(self.axes)}: write a field or a derivative of one, up to "
                f"order {MAX_ORDER}, such as '{field}_{axis}' or 'diff2_{axis}({field})'."
            )
        if len(readings) > 1:
            raise ValueError(
                f"{text!r} can be read in more than one way with the fields {list(self.fields)} "
                f"and the axes {list(self.axes)}. Rename the field or axis that spells another."
            )
        return readings.pop()

    def product(self, text: str) -> Product:
        """Read a term: tokens joined by `*`, or `1`."""
        if text.strip() == CONSTANT:
            return ()
        return ordered(self.token(factor) for factor in text.split("*"))

    def spell(self, *tokens: Token) -> str:
        """The plainest spelling of a token, or of a product of tokens."""
        return "*".join(self._spell(token) for token in ordered(tokens)) or CONSTANT

    def _spell(self, token: Token) -> str:
        parts = [self.fields[token.field]]
        for axis, order in zip(self.axes, token.orders, strict=True):
            parts += [axis * order] if len(axis) == 1 and order else [axis] * order
        return "_".join(parts)

    def _readings(self, text: str) -> Iterator[Token]:
        for index, field in enumerate(self.fields):
            if text == field or text.startswith(field + "_"):
                yield from self._subscripted(self.field(index), text.removeprefix(field))
        if (match := _OPEN_SPELLING.fullmatch(text)) and match[2] in self.axes:
            times = int(match[1] or 1)
            for inner in self._readings(match[3].strip()):
                if 0 < times <= MAX_ORDER - inner.order:
                    yield inner.derivative(self.axes.index(match[2]), times)

    def _subscripted(self, token: Token, subscripts: str) -> Iterator[Token]:
        if not subscripts:
            yield token
        elif token.order < MAX_ORDER:
            rest = subscripts.removeprefix("_")
            for index, axis in enumerate(self.axes):
                if rest.startswith(axis):
                    yield from self._subscripted(token.derivative(index), rest.removeprefix(axis))


def _is_name(name: object) -> bool:
    return (
        isinstance(name, str)
        and 0 < len(name) <= 64
        and name == name.strip()
        and name.isprintable()
        and not re.search(r"[*,]|^[\d.]+$", name)
    )
