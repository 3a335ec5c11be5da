"""Files as loggers and instruments write them: clocks, units, marks for gaps, and extra columns."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import kd_engine as kd

X, STEPS = 2.5 * np.arange(8), np.arange(40)
U = np.round(300 + 20 * np.cos(X / 6) * np.exp(-STEPS[:, None] / 25), 3)
HEADINGS = [f"T_{x:g}cm" for x in X]


def wide(times=STEPS, headings=HEADINGS, values=U):
    return pd.DataFrame(values, pd.Index(times, name="Time"), headings).reset_index()


def long(times=STEPS):
    columns = {"x (cm)": X.repeat(len(STEPS)), "Time": np.tile(times, len(X))}
    return pd.DataFrame(columns | {"T (K)": U.T.ravel()})


def clock(start, step, form="%H:%M:%S"):
    return (pd.Timestamp(f"2026-03-12 {start}") + pd.to_timedelta(step * STEPS, "s")).strftime(form)


def is_the_rod(dataset, step=1, x=X):
    np.testing.assert_allclose(dataset.grid[0], x)
    np.testing.assert_allclose(dataset.grid[1] - dataset.grid[1][0], step * STEPS)
    np.testing.assert_allclose(dataset.points()[1].ravel(), U.T.ravel())
    return True


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(path := tmp_path / "log.csv", index=False)
        return path

    return save


LAYOUTS = {
    "wide": wide,
    "newest first": lambda t: wide(t)[::-1],
    "matrix": lambda t: wide(t, X),
    "times across": lambda t: pd.DataFrame(U.T, pd.Index(X, name="x"), t).reset_index(),
    "by position": long,
    "by time": lambda t: long(t).iloc[np.arange(U.size).reshape(8, -1).T.ravel()],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("start", "step", "form"),
    [
        ("23:59", 3, "%H:%M:%S"),
        ("10:00", 3, "%H:%M:%S"),
        ("18:00", 1800, "%H:%M:%S"),
        ("00:00", 3 * 3600, "%H:%M:%S"),
        ("12:59", 3, "%I:%M:%S"),
        ("09:00", 3600, "%I:%M:%S"),
        ("23:50", 60, "%I:%M %p"),
        ("12:59", 3, "%Y-%m-%d %I:%M:%S"),
        ("00:00", 3, "%M:%S.0"),
        ("10:59", 3, "%M:%S.0"),
    ],
)
def test_a_clock_runs_on(saved, layout, start, step, form):
    assert is_the_rod(kd.load(saved(LAYOUTS[layout](clock(start, step, form)))), step)


def test_a_sensor_may_join_after_midnight(saved):
    dataset = kd.load(saved(long(clock("23:59", 3)).iloc[25:]))
    assert np.ptp(dataset.points()[0][:, 1]) == 117


def test_dates_that_come_round_again_are_replicates(saved):
    twice = pd.concat([wide(clock("00:00", 2160, "%F %T"))] * 2)
    assert kd.load(saved(twice)).bounds[1][1] == 39 * 2160


def test_each_experiment_has_its_own_clock(saved):
    runs = [long(clock(start, 3)).assign(run=n) for n, start in enumerate(["23:59", "15:00"])]
    assert all(is_the_rod(part, 3) for part in kd.load(saved(pd.concat(runs))).experiments)


@pytest.mark.parametrize(("start", "step"), [("10:00", 3), ("00:00", 2000), ("01:00", 1000)])
def test_shuffled_times_of_day_are_left_alone(saved, start, step):
    for seed in range(5):
        for frame in (wide(clock(start, step)), long(clock(start, step))):
            assert is_the_rod(kd.load(saved(frame.sample(frac=1, random_state=seed))), step)


@pytest.mark.parametrize(
    "frame",
    [
        wide(clock("23:59", 3)).sample(frac=1, random_state=0),
        wide(clock("23:59", 3)).sort_values("Time"),
        wide([*clock("16:00", 60)[:20], *clock("08:00", 60)[:20]]),
        wide([*clock("09:00", 600)[:20]] * 2),
    ],
)
def test_a_clock_in_doubt_is_refused(saved, frame):
    with pytest.raises(ValueError, match=r"may pass midnight.* Add a column of dates"):
        kd.load(saved(frame))


@pytest.mark.parametrize("headings", [HEADINGS, X])
@pytest.mark.parametrize("times", [STEPS, clock("00:00", 90)])
def test_a_reset_counter_is_told_from_replicates(saved, times, headings):
    reset = wide(np.array(times)[STEPS % 25], headings)
    with pytest.raises(ValueError, match="counter is reset"):
        kd.load(saved(reset))
    assert len(kd.load(saved(reset), experiment=False)) == U.size
    twice = kd.load(saved(pd.concat([wide(times, headings), wide(times, headings, U + 0.1)])))
    assert len(np.unique(twice.points()[0][:, 1])) == len(STEPS)


def test_the_parts_of_a_reset_counter_may_be_numbered(saved):
    assert len(kd.load(saved(wide(STEPS % 20).assign(run=STEPS // 20))).experiments) == 2


@pytest.mark.parametrize(
    ("stated", "given", "factor"),
    [
        ("cm", "m", 0.01),
        ("µm", "um", 1),
        ("mol/L", "mmol/l", 1000),
        ("cm/min", "m s-1", 0.01 / 60),
        ("cells/mm²", "cells/cm^2", 100),
        ("1/ms", "s⁻¹", 1000),
        ("millimetres", "m", 0.001),
        ("°C", "degC", 1),
        ("in", ("m", 0.0254), 0.0254),
        ("a.u.", ("counts", 1), 1),
    ],
)
def test_a_stated_unit_is_converted(stated, given, factor):
    frame = long().set_axis([f"x [{stated}]", "t", f"u [{stated}]"], axis=1)
    dataset = kd.load(frame, units={"x": given, "u": given}, errors=0.5)
    np.testing.assert_allclose(dataset.grid[0], factor * X)
    np.testing.assert_allclose(dataset.points()[1].ravel(), factor * U.T.ravel())
    np.testing.assert_allclose(dataset.errors, factor * 0.5)


@pytest.mark.parametrize(
    ("stated", "given"),
    [("°C", "K"), ("in", "m"), ("m", "min"), ("mm", "mM"), ("m2", "cm"), ("10^3 m", "m")],
)
def test_an_uncertain_conversion_is_refused(stated, given):
    with pytest.raises(ValueError, match=rf"units=\{{'x': \('{given}', 1\)\}}"):
        kd.load(long().rename(columns={"x (cm)": f"x ({stated})"}), units={"x": given})


def test_other_keywords_use_the_numbers_in_the_file():
    frame = long().assign(**{"sd (mK)": 50.0})
    frame.loc[0, "T (K)"] = -999
    words = {"fields": "T", "errors": "sd", "missing": -999, "where": {"x": slice(0, 10)}}
    dataset = kd.load(frame, units={"x": "m", "T": "kK"}, **words)
    assert (dataset.bounds[1][0], dataset.dropped) == (0.1, 1)
    np.testing.assert_allclose(dataset.errors, 5e-5)


@pytest.mark.parametrize("origin", [pd.Timestamp("2026-01-01"), pd.Timedelta(0)])
@pytest.mark.parametrize(
    ("step", "engine"), [(0.001, "scipy"), (0.001, "h5netcdf"), (0.1234567, "h5netcdf")]
)
def test_netcdf_dates_finer_than_a_second_are_seconds(tmp_path, origin, step, engine):
    if isinstance(origin, pd.Timedelta):
        pytest.importorskip("xarray", "2025.7", "Earlier ones do not mark durations in a file.")
    times = origin + pd.to_timedelta(round(step * 1e9) * STEPS, "ns")
    xr.DataArray(U, {"time": times, "x": X}, name="T").to_netcdf(
        path := tmp_path / "a.nc", engine=engine
    )
    for dataset in (kd.load(path), kd.load(xr.load_dataset(path, decode_timedelta=True))):
        assert is_the_rod(dataset, step)
        assert dataset.units == {"time": "s"}


@pytest.mark.parametrize(("unit", "step"), [("ms", 1), ("ms since 1970-01-01", 0.001)])
def test_a_fine_unit_that_encodes_no_dates_is_kept(tmp_path, unit, step):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.update({"x": X, "t": 1_770_000_000_000 + STEPS, "u": U})
        file["t"].attrs["units"] = unit
    assert is_the_rod(kd.load(path), step)


@pytest.mark.parametrize("headings", [HEADINGS, X])
@pytest.mark.parametrize("rows", [slice(0, 2), slice(10, 14), slice(0, 40)])
def test_a_text_may_mark_gaps(saved, headings, rows):
    values = U.astype(object)
    values[rows, 3], values[20, 0] = "OPEN", -1
    dataset = kd.load(saved(wide(STEPS, headings, values)), missing=["open", -1])
    assert len(dataset) == U.size - len(STEPS[rows]) - 1


def test_a_text_among_numbers_names_its_remedy(saved):
    with pytest.raises(ValueError, match="missing='OPEN'"):
        kd.load(saved(wide().replace(U[9, 3], "OPEN")))


@pytest.mark.parametrize(
    "marks",
    [
        [9.9e37],
        [-9.9e37],
        [9.91e37],
        [9.9e37, -9.9e37, -999],
        [9.96921e36],
        [1e20],
        [9999],
        [-7999],
    ],
)
def test_overload_codes_are_asked_about(saved, follow, marks):
    values = U.copy()
    values[5, : len(marks)] = marks
    for source in (saved(wide(values=values)), wide(values=values.astype("f4"))):
        assert follow(source, "far from").dropped == len(marks)
        assert follow(source, "far from", missing="OPEN").dropped == len(marks)


@pytest.mark.parametrize(
    "headings",
    [
        [key.replace(".", "p") for key in HEADINGS],
        [key.upper() for key in HEADINGS],
        [key.replace("_", " ").title() for key in HEADINGS],
        [f"{key} (K)" for key in HEADINGS],
        [*HEADINGS[:4], *(f"T_{10 * x:g}mm" for x in X[4:])],
        ["0 cm", *(f"{x / 100:g} m" for x in X[1:])],
    ],
)
def test_positions_in_headings(saved, headings):
    assert is_the_rod(kd.load(saved(wide(headings=headings))))


def test_a_sensor_with_an_unreadable_position_is_not_dropped():
    with pytest.raises(ValueError, match="'T_2_5cm' cannot be read"):
        kd.load(wide(headings=[key.replace(".", "_") for key in HEADINGS]), fields="T")


@pytest.mark.parametrize("place", [1, 9])
def test_a_column_beside_a_matrix_is_left_out(saved, place):
    frame = wide(headings=[f"{x} cm" for x in X])
    frame.insert(place, "Ambient", 295 + STEPS / 100)
    dataset = kd.load(saved(frame), fields="T")
    assert is_the_rod(dataset)
    assert "Not used: Ambient." in dataset.notes
    with pytest.raises(ValueError, match="'Ambient' is not a position"):
        kd.load(saved(pd.concat([frame, frame])))


@pytest.mark.parametrize(
    ("times", "wanted"),
    [
        (3 * STEPS, slice(30, 90)),
        (clock("23:59", 3, "%F %T"), slice(30, 90)),
        (clock("23:59", 3, "%F %T"), list(range(30, 91, 3))),
        (clock("23:59", 3, "%F %T"), slice("2026-03-12 23:59:30", "2026-03-13 00:00:30")),
        (clock("23:59", 3), slice("23:59:30", "00:00:30")),
    ],
)
def test_where_takes_a_range(saved, times, wanted):
    path = saved(wide(times))
    assert kd.load(path, where={"Time": wanted}).points()[1].ravel().tolist() == [*U[10:31].T.flat]
    with pytest.raises(ValueError, match=r"slice\(lowest, highest\)"):
        kd.load(path, where={"Time": slice("noon", None)})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("times", "step"),
    [
        (clock("10:00:00", 10, "%F %H:%M"), 10),
        (clock("23:57:40", 20, "%d.%m.%Y %H:%M"), 20),
        (clock("23:57:00", 30, "%H:%M:00"), 30),
        (np.floor(STEPS / 4), 0.25),
        (np.round(0.02 * STEPS, 1), 0.02),
        (1_770_000_000 + 100 * (STEPS // 5), 20),
    ],
)
def test_times_that_were_cut_short_are_no_replicates(saved, follow, layout, times, step):
    path = saved(LAYOUTS[layout](times))
    dataset = follow(path, f"cut to the minute.* even steps of {step}")
    points, values = dataset.points()
    order = np.lexsort(points.T[::-1])
    np.testing.assert_allclose(points[order, 1] - points[:, 1].min(), np.tile(step * STEPS, 8))
    assert values[order, 0].tolist() == U.T.ravel().tolist()
    assert "spaced evenly" in str(dataset.notes)
    assert len(np.unique(follow(path, "even steps", 1).points()[0][:, 1])) == len(set(times))


@pytest.mark.parametrize("by", ["x", "t"])
def test_rounded_positions_are_no_replicates(follow, by):
    x, t = (mesh.ravel() for mesh in np.meshgrid(0.025 * STEPS, np.arange(8), indexing="ij"))
    frame = pd.DataFrame({"x": np.floor(10 * x + 0.01) / 10, "t": t, "u": np.sin(4 * x - t / 3)})
    dataset = follow(frame.sort_values(by, kind="stable"), "each value of 'x'")
    np.testing.assert_allclose(dataset.points()[0], np.c_[x, t], atol=1e-12)


def test_rounding_shows_through_noise_gaps_and_other_repeats(follow):
    frame = long(STEPS // 5)
    frame["T (K)"] += np.random.default_rng(0).normal(0, 0.2, len(frame))
    frame.loc[::17, "T (K)"] = np.nan
    for source, words in [
        (frame, {}),
        (frame.assign(T1=frame["T (K)"], T2=frame["T (K)"] + 1), {"fields": {"u": ["T1", "T2"]}}),
        (pd.concat(frame.assign(run=n) for n in (1, 2)), {}),
        (pd.concat(frame.assign(replicate=n) for n in (1, 2)), {}),
        (xr.DataArray(U, {"t": STEPS // 5, "x": X}), {}),
    ]:
        times = follow(source, "steps of 0.2", **words).points()[0][:, 1]
        np.testing.assert_allclose(np.unique(times.round(9)), STEPS / 5)


def test_rounded_times_with_a_pause_are_not_spaced_evenly():
    frame = wide(STEPS // 4 + 5 * (STEPS >= 24))
    with pytest.raises(ValueError, match=r"not at even steps.* rounded=False"):
        kd.load(frame, rounded=True)
    before = kd.load(frame, rounded=True, where={"Time": slice(0, 5)})
    np.testing.assert_allclose(before.grid[1], STEPS[:24] / 4)


@pytest.mark.parametrize("count", [2, 3, 10])
@pytest.mark.parametrize(("noise", "bias"), [(0, 0), (0.01, 0), (0.5, 0), (10, 0), (0.1, 3)])
def test_replicates_that_follow_one_another_load(count, noise, bias):
    for seed in range(5):
        values = U.repeat(count, axis=0) + bias * np.tile(np.arange(count), 40)[:, None]
        values += np.random.default_rng(seed).normal(0, noise, values.shape)
        assert len(kd.load(wide(STEPS.repeat(count), values=values))) == count * U.size


def test_a_quick_oscillation_shows_rounding_too(follow):
    frame = wide(STEPS // 5, values=np.sin(X / 5 - 0.4 * STEPS[:, None]))
    np.testing.assert_allclose(follow(frame, "cut to the minute").grid[1], STEPS / 5)


def test_one_row_measured_twice_is_a_replicate():
    steps = np.sort([*STEPS, 20])
    assert len(kd.load(wide(steps, values=U[steps] - 0.1 * np.arange(41)[:, None]))) == U.size + 8


def test_rounding_is_seen_in_counts_and_in_days(follow):
    counts = xr.DataArray((5 * U - 1400).astype("u1"), {"t": STEPS // 4, "x": X})
    np.testing.assert_allclose(follow(counts, "even steps").grid[1], STEPS / 4)
    days = (pd.Timestamp("2026-03-12") + pd.to_timedelta(6 * STEPS, "h")).date
    assert is_the_rod(follow(long(days), "even steps"), 6 * 3600)


def test_two_rounded_axes_of_a_table_are_refused():
    with pytest.raises(ValueError, match="Save the file again"):
        kd.load(long(STEPS // 4).assign(**{"x (cm)": X.repeat(40) // 5}))
