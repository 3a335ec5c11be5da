"""Opens each format with its own library. A workbook or a file of groups may have several parts."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kd_engine.files.keywords import Keywords
from kd_engine.files.questions import chosen
from kd_engine.files.reading.arrays import grouped, read_xarray, valid_values, walk, with_unit
from kd_engine.files.reading.tables import read_frame, read_sheet
from kd_engine.files.reading.text import read_text
from kd_engine.files.variables import Contents, Variable

Parts = dict[str, Contents]
MAX_BYTES = 4 * 10**9
MAX_TABLE_BYTES = 10**9
_CODING = (
    "scale_factor",
    "add_offset",
    "_FillValue",
    "missing_value",
    "valid_min",
    "valid_max",
    "valid_range",
)


def read(source: Any, words: Keywords) -> Parts:
    if isinstance(source, pd.DataFrame | pd.Series):
        return {"": read_frame(source, words)}
    if hasattr(source, "coords") and hasattr(source, "dims"):
        return {"": _xarray(source)}
    if not isinstance(source, Path):
        raise ValueError(
            f"Cannot load a {type(source).__name__}. Give a path, a DataFrame, an xarray "
            "object or a PDEDataset. For arrays, use PDEDataset.from_arrays or from_scatter."
        )
    path = source.expanduser()
    if not path.is_file():
        raise ValueError(f"There is no file at {path.resolve()}. Check the path.")
    if path.suffix.lower() == ".kd":
        raise ValueError("It is a saved run. Open it with kd.DLGA.load, which has its dataset.")
    reader = _READERS.get(path.suffix.lower())
    _check_bytes(path.stat().st_size, MAX_TABLE_BYTES if reader in (None, _excel) else MAX_BYTES)
    return reader(path, words) if reader else {"": read_text(path, words)}


class TooLarge(ValueError):
    """Unlike the libraries' errors, this one is no sign of damage."""


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    """Checks the unpacked size, and explains the many errors that libraries have for damage."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_bytes(sum(member.file_size for member in archive.infolist()))
        yield
    except TooLarge:
        raise
    except Exception as error:
        cause = "It holds no plain arrays" if "pickle" in str(error) else str(error).split("\n")[0]
        raise ValueError(
            f"It cannot be read as a {path.suffix} file ({cause:.200}). If it is cut short, copy "
            "it again. If it is in another format, give it that format's extension."
        ) from None


def _check_bytes(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise TooLarge(
            f"It holds {size / 1e9:.1f} GB, and the limit is {limit / 1e9:.0f} GB. Open it with "
            "xarray or pandas, select the variables and the region that matter, and load that."
        )


def _excel(path: Path, words: Keywords) -> Parts:
    with _opening(path):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, engine="calamine")
    tables = [name for name, cells in sheets.items() if cells.count().nlargest(2).min() > 10]
    names = tables if words.sheet is None and tables else list(sheets)
    return {name: read_sheet(sheets[name], words) for name in chosen("sheet", words.sheet, names)}


def _numpy(path: Path, words: Keywords) -> Parts:
    with _opening(path), path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        arrays = {"u": loaded} if isinstance(loaded, np.ndarray) else dict.fromkeys(loaded)
        for key in getattr(loaded, "files", ()):
            with suppress(ValueError):  # Python objects, which are never unpickled.
                arrays[key] = loaded[key]
    return grouped(list(walk(arrays)), words)


def _matlab(path: Path, words: Keywords) -> Parts:
    import h5py
    from scipy.io import loadmat, whosmat

    if h5py.is_hdf5(path):
        return _hdf5(path, words, matlab=True)
    with _opening(path):
        _check_bytes(sum(8 * np.prod(size) for _, size, kind in whosmat(path) if kind != "sparse"))
        saved = loadmat(path, simplify_cells=True)
    return grouped(list(walk({k: v for k, v in saved.items() if k[:2] != "__"})), words)


def _hdf5(path: Path, words: Keywords, matlab: bool = False) -> Parts:
    import h5py

    with _opening(path), h5py.File(path, "r") as file:
        is_netcdf = "_NCProperties" in file.attrs
        keys: list[str] = []
        file.visit(keys.append)
        arrays = [file[key] for key in keys if key[0] != "#" and hasattr(file[key], "shape")]
        arrays = [array for array in arrays if array.shape]
        _check_bytes(sum(array.nbytes for array in arrays))
        notes: list[str] = []
        variables = [v for a in arrays if not is_netcdf for v in _hdf5_variables(a, matlab, notes)]
    if is_netcdf:
        return _netcdf(path, words)
    parts = grouped(variables, words).items()
    return {name: replace(part, notes=notes + part.notes) for name, part in parts}


def _hdf5_variables(array: Any, matlab: bool, notes: list[str]) -> Iterator[Variable]:
    data = np.array("") if _attribute(array, "MATLAB_class") == "char" else array[()]
    if data.dtype.names == ("real", "imag"):
        data = data["real"] + 1j * data["imag"]
    if coding := {key: np.squeeze(array.attrs[key])[()] for key in _CODING if key in array.attrs}:
        from xarray import Dataset, decode_cf

        unpacked = decode_cf(Dataset({array.name[1:]: ("row", data.ravel(), coding)}))
        data = valid_values(unpacked[array.name[1:]], notes).reshape(data.shape)
    labels = [dim.label or (dim[0].name.split("/")[-1] if len(dim) else "") for dim in array.dims]
    dims = tuple(label for label, length in zip(labels, array.shape, strict=True) if length > 1)
    unit = _attribute(array, "units") or _attribute(array, "unit")
    # MATLAB stores its arrays column by column.
    for found in walk({array.name[1:]: data.T if matlab else data}):
        yield replace(with_unit(found, {"units": unit}), dims=dims if dims and all(dims) else None)


def _attribute(array: Any, key: str) -> str:
    value = next(iter(np.ravel(array.attrs.get(key, ""))), "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _netcdf(path: Path, words: Keywords) -> Parts:
    import h5py
    import xarray as xr

    # Times stay the numbers that the file has, in its own unit and whatever its calendar.
    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False}
    if not h5py.is_hdf5(path):
        with _opening(path), xr.open_dataset(path, engine="scipy", **options) as dataset:
            return {"": _xarray(dataset)}
    with _opening(path):
        tree = xr.open_datatree(path, engine="h5netcdf", **options)
    with tree:
        groups = {node.path: node for node in tree.subtree if node.data_vars}
        names = chosen("group", words.group, list(groups))
        return {name.strip("/"): _xarray(groups[name].to_dataset()) for name in names}


def _xarray(data: Any) -> Contents:
    _check_bytes(data.nbytes)
    return read_xarray(data)


_READERS: dict[str, Callable[[Path, Keywords], Parts]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _excel),
    **dict.fromkeys([".npz", ".npy"], _numpy),
    **dict.fromkeys([".h5", ".hdf5", ".hdf", ".he5"], _hdf5),
    **dict.fromkeys([".nc", ".nc4", ".cdf", ".netcdf"], _netcdf),
    ".mat": _matlab,
}
