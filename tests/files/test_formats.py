import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

import kd_engine as kd
from kd_engine.files.reading import formats


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def save_matlab_73(path, arrays):
    """As MATLAB writes them: after a header, column by column, with complex values as records."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for key, array in arrays.items():
            data = np.atleast_2d(array).T
            if data.dtype.kind == "c":
                data = np.rec.fromarrays([data.real, data.imag], names="real,imag")
            file[key] = data
            file[key].attrs["MATLAB_class"] = np.bytes_("double")
        file["title"] = np.arange(65, 73, dtype="u2")[:, None]
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "a.npz": lambda path, arrays: np.savez(path, **arrays),
    "a.mat": savemat,
    "v73.mat": save_matlab_73,
    "a.h5": save_hdf5,
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(**arrays):
        WRITERS[request.param](path := tmp_path / request.param, arrays)
        return path

    return save


def mesh(x, t):
    return dict(zip("XT", np.meshgrid(x, t), strict=True))


LAYOUTS = {
    "x t u": lambda x, t, u: {"x": x, "t": t, "u": u},
    "x t uu": lambda x, t, u: {"tt": t[:, None], "x": x[None], "uu": u.T + 1e-9j},
    "x t U": lambda x, t, u: {"U": u, "U_x": u[1:], "D": 0.1, "x": x, "t": t, "big": np.eye(30)},
    "x t T": lambda x, t, u: {"T": u, "sol": u, "t": t, "x": x, "X": x[:, None] + 0 * u},
    "X T u": lambda x, t, u: mesh(x, t) | {"u": u.T},
    "X T c": lambda x, t, u: {k: a.ravel() for k, a in (mesh(x, t) | {"c": u.T}).items()},
    "x t c": lambda x, t, u: {"x": x, "t": t, "c": u, "A": np.eye(12), "D2": np.tri(12)},
    "s t h": lambda x, t, u: {"s": x, "t": t, "h": u},
}


@pytest.mark.parametrize("names", LAYOUTS)
def test_arrays_load_unaided(field, saved, is_the_field, names):
    assert is_the_field(kd.load(saved(**LAYOUTS[names](*field))), names)


def test_a_square_array_is_ambiguous(field, saved, follow):
    x, t, u = field
    path = saved(x=x[:8], t=t, u=u[:8])
    for choice, expected in enumerate([u[:8], u[:8].T]):
        dataset = follow(path, r"u \(8 × 8\) has dimensions of equal length", choice, lhs="u_t")
        assert dataset.points()[1].ravel().tolist() == expected.ravel().tolist()
        assert dataset.lhs == "u_t"
    with pytest.raises(kd.AmbiguousData):
        kd.load(path, coords=["x", "t"], fields="u")


def test_the_call_that_is_shown_answers_every_question(field, saved, follow):
    x, t, u = field
    dataset = follow(saved(a=x[:8], b=t, u=u[:8], u_exact=u[:8] + 1), r"u_exact \(8 × 8\)")
    assert (dataset.axes, dataset.fields, len(dataset)) == (("a", "b"), ("u",), 64)


def test_three_axes_two_fields_and_a_complex_one(field, saved):
    x, t, u = field
    y = np.arange(5.0)
    u = u[:, None] + y[:, None]
    dataset = kd.load(saved(t=t, y=y, x=x, u=u.T, v=1j * u + 2 * u), lhs=["u_t", "v_t"])
    assert (dataset.axes, dataset.lhs) == (("x", "y", "t"), ("u_t", "v_re_t", "v_im_t"))
    assert dataset.points()[1].tolist() == (u.reshape(-1, 1) * [1, 2, 1]).tolist()


def test_an_unnamed_dimension_may_count_fields_or_runs(field, saved, follow):
    x, t, u = field
    path = saved(x=x, t=t, sol=np.dstack([u.T, u.T**2]))
    system, runs, pooled = (follow(path, "what does it count", choice) for choice in range(3))
    assert system.fields == ("sol_a", "sol_b")
    assert system.points()[1].T.tolist() == [list(u.flat), list((u**2).flat)]
    assert runs.experiments[1].points()[1].ravel().tolist() == list((u**2).flat)
    assert (len(pooled.experiments), len(pooled)) == (1, 2 * u.size)


@pytest.mark.parametrize("scale", [20, 1])
def test_numbered_snapshots_are_in_numerical_order(field, saved, follow, is_the_field, scale):
    x, t, u = field
    snapshots = {f"u_{scale * when:g}": column for when, column in zip(t, u.T, strict=True)}
    assert is_the_field(follow(saved(x=x, t=t, **snapshots), "numbered times"))


@pytest.mark.parametrize("name", ["x", "position"])
@pytest.mark.parametrize(
    "stray", [np.arange(12.0), np.arange(12) * 7 % 12 / 2, np.arange(8.0) ** 2]
)
def test_a_stray_vector_is_not_taken_for_an_axis(field, saved, follow, is_the_field, name, stray):
    x, t, u = field
    path = saved(**{name: x}, t=t, u=u, y=stray)
    assert is_the_field(follow(path, "'y' follows from the other axes"), f"{name} t u")


@pytest.mark.parametrize("choice", [0, 1])
def test_as_many_stations_as_times_keep_their_positions(saved, follow, choice):
    (x, y), t = np.random.default_rng(0).random((2, 30)), np.arange(30.0)
    u = (x + 10 * y)[:, None] + 100 * t
    points, values = follow(saved(x=x, y=y, t=t, u=u.T if choice else u), "order", choice).points()
    assert points @ [1, 10, 100] == pytest.approx(values.ravel())


def test_the_last_time_of_a_loop_is_not_the_only_time(field, saved, follow, is_the_field):
    x, t, u = field
    assert is_the_field(follow(saved(x=x, t=2.0, tsave=t, u=u), "which is time"), "x tsave u")


def test_a_temperature_is_not_taken_for_a_mesh_of_times(field, saved, follow):
    x, t, u = field
    dataset = follow(saved(x=x, tau=t, T=u, c=-u), "which is time")
    assert (dataset.axes, dataset.fields) == (("x", "tau"), ("T", "c"))
    assert dataset.points()[1][:, 0].tolist() == u.ravel().tolist()


def test_two_clocks_are_asked_about(field, saved, follow, is_the_field):
    x, t, u = field
    path = saved(iteration=np.arange(8), sim_time=t, wall_time=3 * t, x=x, u=u)
    assert is_the_field(follow(path, "could be time"), "x sim_time u")


def test_sensors_that_move(field, saved):
    x, t, u = field
    tracks = x + 40 * t[:, None] ** 2
    dataset = kd.load(saved(x=tracks, t=t, u=u.T))
    assert dataset.points()[0].tolist() == np.c_[tracks.ravel(), t.repeat(12)].tolist()


def test_a_mask_is_asked_about(field, saved, follow):
    x, t, u = field
    mask = (x[:, None] + 1000 * t < 3000).astype("u1")
    path = saved(x=x, t=t, u=u, mask=mask)
    assert follow(path, "looks like a mask").points()[1].ravel().tolist() == u[mask == 1].tolist()
    assert len(follow(path, "looks like a mask", choice=2)) == u.size
    with pytest.raises(ValueError, match="values of 'mask' are 1, 0"):
        kd.load(path, where={"mask": 2})


def test_a_field_needs_coordinates(field, saved, is_the_field):
    x, t, u = field
    with pytest.raises(ValueError, match="no coordinates for u"):
        kd.load(saved(u=u, x=x[1:], t=t))
    assert is_the_field(kd.load(saved(u=u.T), coords={"x": x, "t": t}))


def test_a_cut_file_is_refused(field, saved):
    path = saved(**LAYOUTS["x t u"](*field))
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(ValueError, match="cut short"):
        kd.load(path)


def test_a_file_past_the_limit_is_refused(field, saved, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 500)
    with pytest.raises(ValueError, match="the limit is"):
        kd.load(saved(**LAYOUTS["x t u"](*field)))


def test_a_small_file_of_huge_arrays_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("u", (10**6, 10**5), "f8", chunks=True)
    with pytest.raises(ValueError, match=r"800.0 GB, and the limit is 4 GB"):
        kd.load(tmp_path / "a.h5")


def test_one_numpy_array(field, table, tmp_path, is_the_field):
    path = tmp_path / "a.npy"
    np.save(path, table.to_records(index=False))
    assert is_the_field(kd.load(path))
    np.save(path, field[2])
    assert is_the_field(kd.load(path, coords={"x": field[0], "t": field[1]}, fields="c"), "x t c")


def test_no_pickle_is_loaded(field, tmp_path, is_the_field, monkeypatch):
    np.savez(tmp_path / "a.npz", settings={"gain": 2}, **LAYOUTS["x t u"](*field))
    np.save(tmp_path / "a.npy", {"u": field[2]})
    monkeypatch.delattr(pickle, "load")
    assert is_the_field(kd.load(tmp_path / "a.npz"))
    with pytest.raises(ValueError, match="no plain arrays"):
        kd.load(tmp_path / "a.npy")


def test_structs_and_groups(field, tmp_path, follow, is_the_field):
    x, t, u = field
    savemat(tmp_path / "a.mat", {"data": {"grid": {"x": x, "t": t}, "u": u, "by": "Ann"}})
    assert is_the_field(kd.load(tmp_path / "a.mat"))
    runs = np.array([(x, t, -u), (x, t, u)], [(name, object) for name in "xtu"])
    savemat(tmp_path / "a.mat", {"run": runs})
    assert is_the_field(follow(tmp_path / "a.mat", "the groups run1, run2", choice=1))
    path = tmp_path / "a.h5"
    save_hdf5(path, {"grid/x": x, "a/t": t, "a/u": u, "b/t": t[:6], "b/u": u[:, :6]})
    assert is_the_field(follow(path, "the groups a, b"))
    assert [len(part) for part in kd.load(path, group=["a", "b"]).experiments] == [96, 72]


def test_hdf5_names_its_dimensions_and_units(field, tmp_path):
    x, t, u = field
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"x": x[:8], "t": t, "u": u[:8].T})
        file["x"].attrs["units"] = np.bytes_("mm")
        for dim, name in zip(file["u"].dims, "tx", strict=True):
            dim.attach_scale(file[name])
    dataset = kd.load(tmp_path / "a.h5")
    assert (dataset.points()[1].ravel().tolist(), dataset.units) == (list(u[:8].flat), {"x": "mm"})


def test_workbooks(field, table, tmp_path, follow, is_the_field):
    x, t, u = field
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame([["Measured by Ann", 2024]]).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Long", startrow=3, startcol=2)
        book.sheets["Long"]["A1"] = "Run 7"
        pd.DataFrame(u, x, t).rename_axis("x").to_excel(book, sheet_name="Wide")
    assert is_the_field(follow(path, "the sheets Long, Wide"))
    assert is_the_field(kd.load(path, sheet="wide"))
    assert [part.name for part in kd.load(path, sheet=[1, 2]).experiments] == ["Long", "Wide"]
    with pytest.raises(ValueError, match="It has About, Long, Wide"):
        kd.load(path, sheet="Data")


@pytest.mark.parametrize("extension", ["xls", "xlsb", "ods"])
def test_other_workbooks_keep_their_numbers_units_and_dates(is_the_field, extension):
    """The files hold the `table` fixture with `t` as dates, from xlwt, pyxlsbwriter and odfpy."""
    path = Path(__file__).parents[1] / "fixtures" / f"table.{extension}"
    dataset = kd.load(path, units={"when": "day"})
    assert is_the_field(dataset, "x when u")
    assert dataset.units == {"x": "µm", "when": "day"}


def test_merged_cells_hold_for_all_their_rows(table, tmp_path, is_the_field):
    table.set_index(["t", "x"]).sort_index().to_excel(tmp_path / "a.xlsx", merge_cells=True)
    assert is_the_field(kd.load(tmp_path / "a.xlsx"))


@pytest.fixture
def labelled(field):
    x, t, u = field
    dates = pd.Timestamp("2024-03-12") + pd.to_timedelta(t, "D")
    coords = {"time": dates, "eta": ("eta", x, {"units": "m"}), "height": [2.0]}
    return xr.Dataset({"T": (("time", "height", "eta"), u.T[:, None], {"units": "K"})}, coords)


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_keeps_its_units_and_gaps(labelled, field, tmp_path, engine):
    labelled["T"][0, 0, 0] = np.nan
    encoding = {"T": {"_FillValue": -1e30}, "time": {"units": "hours since 2024-03-12"}}
    labelled.to_netcdf(tmp_path / "a.nc", engine=engine, encoding=encoding)
    for dataset in (kd.load(tmp_path / "a.nc"), kd.load(xr.load_dataset(tmp_path / "a.nc"))):
        assert dataset.units == {"eta": "m", "time": "hours", "T": "K"}
        assert dataset.grid[1].tolist() == (24 * field[1]).tolist()
        assert dataset.points()[1].ravel().tolist() == field[2].ravel()[1:].tolist()
    for source in (tmp_path / "a.nc", xr.load_dataset(tmp_path / "a.nc")):
        dataset = kd.load(source, units={"time": "day", "eta": "metre"})
        assert [axis.tolist() for axis in dataset.grid] == [axis.tolist() for axis in field[:2]]


def test_xarray_objects(labelled, table, is_the_field):
    for data in (labelled, labelled["T"]):
        assert is_the_field(kd.PDEDataset.from_xarray(data, units={"time": "d"}), "eta time T")
    assert is_the_field(kd.load(table.to_xarray()))
    square = labelled.isel(eta=slice(8))
    assert kd.load(square).points()[1].ravel().tolist() == square["T"].T.values.ravel().tolist()
    with pytest.raises(ValueError, match="one time only"):
        kd.load(labelled.isel(time=0))
    with pytest.raises(ValueError, match="'eta' has no coordinates"):
        kd.load(labelled.drop_vars("eta"))


def test_xarray_stations_replicates_and_runs(field, is_the_field):
    x, t, u = field
    coords = {"t": t, "station": list("abcdefghijkl"), "x": ("station", x)}
    data = xr.DataArray(u, coords, ("station", "t"))
    assert is_the_field(kd.load(data))
    pooled, runs = (kd.load(xr.concat([data, 2 * data], dim)) for dim in ("replicate", "run"))
    assert [len(part) for part in pooled.experiments + runs.experiments] == [192, 96, 96]
    assert is_the_field(runs.experiments[0])
    species = xr.concat([2 * data, data], pd.Index(["prey", "fox"], name="species"))
    with pytest.raises(ValueError, match=r"where=\{'species': 'prey'\}"):
        kd.load(species)
    assert is_the_field(kd.load(species, where={"species": "fox"}))


def test_a_curvilinear_grid_has_its_positions_beside_its_dimensions(field, follow):
    x, t, _ = field
    lon, lat = np.meshgrid(x, np.arange(5.0))
    coords = {"time": t, "lon": (("y", "x"), lon + lat), "lat": (("y", "x"), lat)}
    sst = lon + lat + 1e4 * t[:, None, None]
    data = xr.Dataset({"sst": (("time", "y", "x"), sst)}, coords)
    dataset = follow(data.assign(sst_error=data.sst / 10), "could be fields")
    points, values = dataset.points()
    assert dataset.axes == ("lon", "lat", "time")
    assert (points @ [1, 0, 1e4]).tolist() == values.ravel().tolist()


def test_the_members_of_an_ensemble_are_not_taken_for_an_axis(field, follow, is_the_field):
    x, t, u = field
    data = xr.DataArray([n * u for n in range(1, 6)], {"member": range(5), "x": x, "t": t})
    assert is_the_field(follow(data, "neither space nor time").experiments[0])
    assert follow(data, "neither", choice=1).axes == ("x", "member", "t")


def test_a_list_is_several_experiments(table, tmp_path, burgers):
    table.to_csv(tmp_path / "first.csv")
    both = kd.load([tmp_path / "first.csv", table[:64], burgers], lhs="u_t", name="all")
    assert (both.name, both.lhs) == ("all", "u_t")
    assert [(p.name, len(p)) for p in both.experiments[:2]] == [("first", 96), ("data", 64)]
    assert kd.load(burgers) is burgers


@pytest.mark.parametrize(
    ("source", "message"),
    [("nowhere.csv", "no file at"), (np.eye(9), "from_arrays"), ([], "data is empty")],
)
def test_other_sources_are_refused(source, message):
    with pytest.raises(ValueError, match=message):
        kd.load(source)


def test_readers_and_plotting_are_not_imported_with_the_engine():
    heavy = {"pandas", "xarray", "h5py", "matplotlib"}
    code = f"import sys, kd_engine; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
