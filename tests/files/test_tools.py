"""Files as particular programs and loggers export them."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import kd_engine as kd


@pytest.fixture
def saved(tmp_path):
    def save(head, frame, **options):
        body = frame.to_csv(header=False, index=False, **options)
        (path := tmp_path / "export.dat").write_text(f"{head}\n{body}")
        return path

    return save


def stamps(t, unit="s"):
    return pd.Timestamp("2024-03-13 23:59:59") + pd.to_timedelta(t, unit)


@pytest.fixture
def campbell(field, saved):
    def save(names):
        _, t, u = field
        head = ["TOA5,Site,CR1000,1234", ",".join(["TIMESTAMP,RECORD", *names])]
        head += ["TS,RN" + ",Deg C" * 12, "," + ",Avg" * 12]
        return saved(
            "\n".join(head), pd.DataFrame(u.T, [stamps(t), 500 + np.arange(8)]).reset_index()
        )

    return save


def test_a_campbell_table_has_names_units_and_statistics(field, campbell, is_the_field):
    dataset = kd.load(campbell([f"T_{x}cm_Avg" for x in field[0]]))
    assert is_the_field(dataset, "x TIMESTAMP T_Avg")
    assert dataset.units == {"x": "cm", "TIMESTAMP": "s", "T_Avg": "Deg C"}


def test_an_index_in_brackets_numbers_the_sensors(field, campbell, is_the_field):
    path = campbell([f"Temp({n + 1})" for n in range(12)])
    with pytest.raises(kd.AmbiguousData, match=r"If they are sensors.* fields=\{'u': 'Temp'\}"):
        kd.load(path)
    assert is_the_field(
        kd.load(path, coords={"x": field[0], "t": "TIMESTAMP"}, fields={"u": "Temp"})
    )


@pytest.mark.parametrize(("first", "axis"), [("X_Value", "'X_Value'"), ("", r"\[0, ...\]")])
def test_channels_beside_no_named_time_ask_for_positions(field, saved, first, axis):
    frame = pd.DataFrame(field[2].T, field[1] if first else range(1, 9)).reset_index()
    with pytest.raises(kd.AmbiguousData, match=rf"{axis}, 'x': \[0, ...\]"):
        kd.load(saved(",".join([first, *(f"Mean{n}" for n in range(12))]), frame))


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_of_probes_are_not_taken_for_positions(field, saved, follow, is_the_field, first):
    x, t, u = field
    numbers = list(range(first, first + 12))
    path = saved(" ".join(map(str, ["# Time", *numbers])), pd.DataFrame(np.c_[t, u.T]), sep=" ")
    assert follow(path, "may only number the sensors").grid[0].tolist() == numbers
    assert is_the_field(kd.load(path, coords={"x": x, "Time": "Time"}), "x Time u")


@pytest.mark.parametrize("heading", ["Time (UTC)", "Time, GMT-05:00", "Time [dd.mm.yyyy hh:mm:ss]"])
@pytest.mark.parametrize("form", ["%F %T.%f", "%d.%m.%Y %T,%f"])
def test_a_zone_or_a_format_is_no_unit(table, saved, is_the_field, heading, form):
    path = saved(f"x;{heading};u", table.assign(t=stamps(table.t).dt.strftime(form)), sep=";")
    assert is_the_field(kd.load(path), "x Time u")


def test_a_short_year_is_not_taken_for_the_day(table, saved):
    dates = stamps(4 * table.t, "D").dt
    with pytest.raises(ValueError, match="may begin with the year"):
        kd.load(saved("x,t,u", table.assign(t=dates.strftime("%y-%m-%d"))))
    dataset = kd.load(saved("x,t,u", table.assign(t=dates.strftime("%d-%m-%y"))))
    assert dataset.bounds[1][1] == 7 * 86400


def test_comsol_may_name_parameters_after_the_time(field, saved, is_the_field):
    x, t, u = field
    head = "% x  " + "  ".join(f"T (K) @ t={when:g}, k=0.5" for when in t)
    assert is_the_field(kd.load(saved(head, pd.DataFrame(np.c_[x, u]), sep=" ")), "x t T")


def test_the_points_of_paraview_are_space(table):
    frame = pd.concat(table.assign(y=y, z=0, u=table.u + y) for y in range(4))
    dataset = kd.load(frame.rename(columns={name: f"Points:{n}" for n, name in enumerate("xyz")}))
    assert dataset.axes + dataset.fields == ("Points_0", "Points_1", "t", "u")


@pytest.mark.parametrize("west", [355, 175])
def test_longitudes_run_on_across_their_seam(field, west):
    _, t, u = field
    lon, seam = west + np.arange(12), west + 5
    data = xr.DataArray(u, {"lon": np.where(lon < seam, lon, lon - 360), "t": t}, name="u")
    for source in (data, data.sortby("lon").to_dataframe()):
        dataset = kd.load(source)
        assert dataset.grid[0].tolist() == lon.tolist()
        assert dataset.points()[1].ravel().tolist() == u.ravel().tolist()


def test_hdf5_may_be_packed_and_big_endian(field, tmp_path):
    x, t, u = field
    packed = np.round((u - 7) * 1e4).astype(">i4")
    packed[0, 0] = -1
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.update({"x": x.astype(">f8"), "t": t.astype(">f4"), "u": packed})
        file["u"].attrs.update(scale_factor=[1e-4], add_offset=7.0, _FillValue=-1, units=[])
    np.testing.assert_allclose(kd.load(path).points()[1].ravel(), u.ravel()[1:])


def with_attributes(path, field, values, **attributes):
    """As NetCDF, plain HDF5 and an xarray object."""
    x, t, _ = field
    data = xr.Dataset({"u": (("x", "t"), values, attributes)}, {"x": x, "t": t})
    data.to_netcdf(path / "a.nc", engine="scipy")
    with h5py.File(path / "a.h5", "w") as file:
        file.update({"x": x, "t": t, "u": values})
        file["u"].attrs.update(attributes)
    return [kd.load(source) for source in (path / "a.nc", path / "a.h5", xr.decode_cf(data))]


@pytest.mark.parametrize(
    "valid",
    [
        {"valid_range": np.int32([-30_000, 30_000])},
        {"valid_max": np.int32(30_000)},
        {"valid_range": [4.0, 10.0]},
    ],
    ids=["packed", "one end", "unpacked"],
)
def test_flags_outside_the_valid_range_are_gaps(field, tmp_path, valid):
    u = 7 + np.sin(field[2])
    packed = np.round((u - 7) * 1e4).astype("i4")
    packed[:2], packed[2] = 30_001, 30_002  # Land and coast.
    for dataset in with_attributes(
        tmp_path, field, packed, scale_factor=1e-4, add_offset=7.0, **valid
    ):
        np.testing.assert_allclose(dataset.points()[1].ravel(), u[3:].ravel(), atol=1e-4)
        assert f"Left out {u[:3].size} values of u outside its valid range." in dataset.notes


def test_the_ends_of_a_valid_range_are_valid(field, tmp_path):
    u = np.clip(np.sin(field[2]), -0.1, 0.1).astype("f4")
    for dataset in with_attributes(tmp_path, field, u, valid_range=[-0.1, 0.1]):
        assert len(dataset) == u.size


def test_a_valid_range_in_a_former_unit_loses_nothing(field, tmp_path):
    u = field[2]
    for dataset in with_attributes(tmp_path, field, u, valid_range=[np.median(u), 350.0]):
        assert dataset.points()[1].ravel().tolist() == u.ravel().tolist()
        assert any(note.startswith("Kept") for note in dataset.notes)
