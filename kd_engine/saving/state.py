"""Everything that a run is, apart from its caches, and its place in a saved file."""

from dataclasses import asdict, dataclass, field, replace
from random import Random
from typing import Any, Self

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.equation import Equation
from kd_engine.notation.tokens import Varying
from kd_engine.results.record import Change
from kd_engine.results.result import Finding
from kd_engine.results.snapshots import Generation
from kd_engine.saving.codec import Reader, Writer
from kd_engine.selection.search import EquationSearch
from kd_engine.surrogate.device import has_gpu
from kd_engine.surrogate.learning import Learning
from kd_engine.terms.library import Library
from kd_engine.versions import version


@dataclass
class RunState:
    """`findings` are kept while they hold. `reached` is the last step's phase and count."""

    dataset: PDEDataset
    config: DLGAConfig
    library: Library
    learning: Learning
    rng: Random
    searches: list[EquationSearch] = field(default_factory=list)
    provisional: tuple[Equation, ...] = ()
    generations: list[Generation] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    findings: tuple[Finding, ...] = ()
    reached: tuple[str, int] = ("", 0)

    @classmethod
    def fresh(cls, dataset: PDEDataset, config: DLGAConfig) -> Self:
        library = Library.of(dataset, config)
        learning = Learning(dataset, config, library.time_axis)
        return cls(dataset, config, library, learning, Random(config.seed))

    def tree(self) -> dict[str, Any]:
        writer = Writer()
        told = {
            "references": self.dataset.references,
            "provisional": self.provisional,
            "generations": self.generations,
            "changes": self.changes,
            "findings": self.findings,
        }
        return {name: writer.plain(value) for name, value in told.items()} | {
            "equations": writer.equations(),
            "versions": {name: version(name) for name in ("kd-widgets", "numpy", "torch")},
            "data": self.dataset.state(),
            "settings": asdict(self.config),
            "tokens": [self.dataset.names.spell(token) for token in self.library.tokens],
            "curves": list(map(asdict, self.library.curves)),
            "trainings": self.learning.state(),
            "random": self.rng.getstate()[1],
            "searches": [search.state() for search in self.searches],
            "reached": self.reached,
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """All but `searches`, which need the lattices."""
        dataset = PDEDataset.from_state(tree["data"])
        reader = Reader(dataset.names, tree["equations"])
        dataset = dataset.with_references(*reader.equations(tree["references"]))
        config = DLGAConfig(**tree["settings"])
        if config.device == "cuda" and not has_gpu():
            config = config.replace(device="cpu")
        state = cls.fresh(dataset, config)
        # Genomes are positions in the library as it was, whatever the default has become.
        tokens = tuple(map(dataset.names.factor, tree["tokens"]))
        curves = tuple(Varying(**curve) for curve in tree["curves"])
        state.learning.restore(tree["trainings"])
        state.rng.setstate((3, tuple(tree["random"]), None))
        return replace(
            state,
            library=replace(state.library, tokens=tokens, curves=curves),
            provisional=reader.equations(tree["provisional"]),
            generations=list(map(reader.generation, tree["generations"])),
            changes=[Change(**change) for change in tree["changes"]],
            findings=tuple(map(reader.finding, tree["findings"])),
            reached=tuple(tree["reached"]),
        )
