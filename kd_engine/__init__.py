"""Find the partial differential equation behind measurements of a field, with DLGA-PDE."""

from kd_engine.batch.sweeps import Sweep, sweep
from kd_engine.batch.tables import EquationCount, Run, TermCount
from kd_engine.config import DLGAConfig, Setting
from kd_engine.data.dataset import PDEDataset
from kd_engine.data.examples import (
    EXAMPLES,
    load_allen_cahn,
    load_burgers,
    load_convection_diffusion,
    load_fisher_kpp,
    load_kdv,
    load_klein_gordon,
    load_kuramoto_sivashinsky,
    load_plume_2d,
    load_plume_3d,
    load_predator_prey,
    load_sine_gordon,
    load_varying_speed,
    load_vorticity,
    load_wave,
)
from kd_engine.data.raster import Raster
from kd_engine.dlga import DLGA
from kd_engine.files.loading import load
from kd_engine.files.questions import AmbiguousData, Question
from kd_engine.forward.simulation import Simulation
from kd_engine.model import Model
from kd_engine.notation.curves import Curve
from kd_engine.notation.equation import Equation
from kd_engine.notation.typeset import format_number
from kd_engine.report import plots
from kd_engine.report.code import sympy_code
from kd_engine.report.notebook import export_notebook
from kd_engine.report.plots import plot
from kd_engine.report.viz import VizEngine
from kd_engine.results.record import Change, Record
from kd_engine.results.result import NMSE_CAVEAT, Finding, Result
from kd_engine.results.snapshots import Generation, Leader, Snapshot
from kd_engine.results.tables import FrontRow, Rival, Table, TermEvidence
from kd_engine.versions import version

__version__ = version("kd-widgets")

__all__ = [
    "DLGA",
    "EXAMPLES",
    "NMSE_CAVEAT",
    "AmbiguousData",
    "Change",
    "Curve",
    "DLGAConfig",
    "Equation",
    "EquationCount",
    "Finding",
    "FrontRow",
    "Generation",
    "Leader",
    "Model",
    "PDEDataset",
    "Question",
    "Raster",
    "Record",
    "Result",
    "Rival",
    "Run",
    "Setting",
    "Simulation",
    "Snapshot",
    "Sweep",
    "Table",
    "TermCount",
    "TermEvidence",
    "VizEngine",
    "export_notebook",
    "format_number",
    "load",
    "load_allen_cahn",
    "load_burgers",
    "load_convection_diffusion",
    "load_fisher_kpp",
    "load_kdv",
    "load_klein_gordon",
    "load_kuramoto_sivashinsky",
    "load_plume_2d",
    "load_plume_3d",
    "load_predator_prey",
    "load_sine_gordon",
    "load_varying_speed",
    "load_vorticity",
    "load_wave",
    "plot",
    "plots",
    "sweep",
    "sympy_code",
]
