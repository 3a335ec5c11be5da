import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kd_engine as kd


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "run.csv").write_bytes(text.encode(encoding))
        return path

    return save


def csv(table, **options):
    return table.to_csv(**{"index": False} | options)


def grouped(table, marks):
    cells = table.map(lambda value: f"{value:,.4f}".translate(str.maketrans(",.", marks)))
    return csv(cells, sep=";")


SAVED_AS = {
    "clean": csv,
    "tabs": lambda d: csv(d, sep="\t"),
    "aligned spaces": lambda d: d.to_string(index=False),
    "numpy header": lambda d: "# my run\n# x t u\n" + csv(d, sep=" ", header=False),
    "numpy header over commas": lambda d: "# x t u\n" + csv(d, header=False),
    "positions written once": lambda d: csv(d.assign(x=d.x.mask(d.t > 0))),
    "decimal commas": lambda d: csv(d, sep=";", decimal=","),
    "quoted decimal commas": lambda d: csv(d, decimal=","),
    "decimal commas and spaces": lambda d: csv(d, sep=" ", decimal=","),
    "thousands points": lambda d: grouped(d, ".,"),
    "thousands commas": lambda d: grouped(d, ",."),
    "thousands spaces": lambda d: grouped(d, "\xa0,"),
    "title": lambda d: "Run 7, by Ann, second try\nGain,2.5\n\n" + csv(d),
    "padded title": lambda d: "sep=;\nRun 7;;\n;;\n" + csv(d, sep=";"),
    "empty rows": lambda d: csv(d).replace("\n250.5", "\n\n,,\n250.5"),
    "index": lambda d: d.to_csv(),
    "named index": lambda d: d.rename_axis("N").to_csv(),
    "row names of R": lambda d: d.to_csv(sep=" ", index_label=False),
    "trailing separator": lambda d: csv(d).replace("\n", ",\n"),
    "old line ends": lambda d: csv(d, lineterminator="\r"),
    "shuffled": lambda d: csv(d.sample(frac=1, random_state=0)[["u", "t", "x"]]),
    "repeated header": lambda d: csv(d[:40]) + "# restart, at noon, in, short\n" + csv(d[40:]),
    "total": lambda d: csv(d) + "Total,,5\nMeasured by Ann\n",
    "remarks": lambda d: csv(d.assign(remark=["bubble"] + [""] * 95)),
    "constant columns": lambda d: csv(d.assign(z=0, gain=2.5, empty=np.nan)),
    "typeset minus": lambda d: csv(d).replace("-", "−"),
    "fortran exponents": lambda d: csv(d, float_format="%.8E").replace("E", "D"),
    "full width": lambda d: csv(d).replace(".5", "\uff0e\uff15"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_is_the_clean_one(form, table, saved, is_the_field):
    assert is_the_field(kd.load(saved(SAVED_AS[form](table))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("header", "separator"),
    [
        ("Position (µm),Time [h],cell density / mm²", ","),
        ("Position\tTime\tcell density\nµm\th\tmm²", "\t"),
        ("Position [µm]  Time (h)  cell_density(mm²)", " "),
    ],
)
def test_units_come_from_the_header(table, saved, is_the_field, header, separator, encoding):
    path = saved(f"{header}\n{csv(table, header=False, sep=separator)}", encoding)
    dataset = kd.load(path, lhs="cell density_time")
    assert is_the_field(dataset, "Position Time cell_density")
    assert dataset.units == {"Position": "µm", "Time": "h", "cell_density": "mm²"}
    assert (dataset.lhs, dataset.name) == ("cell_density_Time", "run")


@pytest.mark.parametrize(
    "names",
    ["X T U", "x t T", "z time θ", "s t conc", "depth day T", "x t y", "position time y", "r t z"],
)
def test_names_are_kept_and_time_is_found(table, is_the_field, names):
    dataset = kd.PDEDataset.from_pandas(table.set_axis(names.split(), axis=1).iloc[:, ::-1])
    assert is_the_field(dataset, names)
    assert dataset.time_axis == names.split()[1]


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", "."), (" ", ".")]),
)
def test_every_number_comes_back(tmp_path_factory, numbers, dialect):
    u = [*numbers, *np.linspace(0, 1, 61)]
    table = pd.DataFrame({"x": np.arange(64) // 8, "t": np.arange(64) % 8, "u": u})
    path = tmp_path_factory.getbasetemp() / "numbers.txt"
    path.write_text(csv(table, sep=dialect[0], decimal=dialect[1]))
    assert kd.load(path, missing=()).points()[1].ravel() == pytest.approx(u, rel=1e-14, abs=1e-300)


@pytest.mark.parametrize("mark", ["", "NaN", "n/a", "-", "#DIV/0!"])
def test_missing_cells_are_gaps(table, saved, mark):
    table.loc[[0, 50], "u"] = np.nan
    dataset = kd.load(saved(csv(table, na_rep=mark)))
    assert dataset.dropped == 2
    assert dataset.points()[1].ravel().tolist() == table.u.dropna().tolist()


def test_a_number_that_may_mark_gaps_is_asked_about(table, follow):
    table["u"] = table.u.abs().mask(table.index < 3, -9999)
    assert follow(table, "-9999").dropped == 3
    assert follow(table, "-9999", choice=1).points()[1].min() == -9999


@pytest.mark.parametrize(("mark", "choice"), [(".", 1), (",", 0)])
def test_a_mark_that_may_group_thousands_is_asked_about(table, saved, follow, mark, choice):
    whole = table.assign(x=table.x - 0.5, t=4 * table.t).astype(int)
    path = saved(csv(whole.map(lambda n: f"{n:,}".replace(",", mark)), sep=";"))
    assert follow(path, f"'1{mark}000' under 'x'", choice).bounds[1].tolist() == [2750, 7]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda s: s.replace("\n250.5,0.0,", "\n250.5,soon,"), "Row 10 has 'soon' under 't'"),
        (lambda s: s.replace("\n0.5,0.0,", "\nabout 0.5,0,"), "Row 2 has 'about 0.5' under 'x'"),
        (lambda s: s.replace("\n250.5,0.0,", "\n25 cm,0.0,"), "Row 10 .* in the unit of"),
        (lambda s: re.sub(r"(?<=\n0.5,0.0,).*", "(0.8)", s), r"Row 2 has '\(0.8\)' under 'u',"),
        (lambda s: s.replace(".", ","), "decimal commas"),
        (lambda s: s + "0.5,9,inf\n", "'u' has 1 infinite"),
        (lambda s: re.sub(r"(?m),[-\d.]+$", ",", s), "'u' is empty"),
        (lambda s: re.sub(r"(?m),[^,]+$", "", s), "no numbers to be a field. It holds x, t"),
        (lambda s: re.sub(r",(?=\d\.\d+,)", ",day ", s), "'t' holds text, such as 'day 0.0'"),
        (lambda s: re.sub(r",(\d)\.(\d)\d?,", r",\1:0\2,", s), "'0:00' .* hours or minutes"),
        (lambda s: re.sub(r"(?m)^(?!x|0)[\d.]+", "", s), "Most rows have no x"),
        (lambda s: s[:6], "no table of numbers"),
        (lambda s: "", "no table of numbers"),
        (lambda s: "\0\1\2\3\0\0\0" * 9, "not text"),
    ],
)
def test_a_bad_table_names_its_fault(table, saved, damage, message):
    with pytest.raises(ValueError, match=f"^run.csv: .*{message}"):
        kd.load(saved(damage(csv(table))))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S+02:00", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]
)
def test_dates_are_counted_from_the_first(table, saved, is_the_field, form):
    dates = pd.Timestamp("2024-03-12") + pd.to_timedelta(table.t, "D")
    path = saved(csv(table.assign(t=dates.dt.strftime(form)).rename(columns={"t": "when"})))
    assert is_the_field(kd.load(path, units={"when": "day"}), "x when u")
    in_seconds = kd.load(path)
    assert (in_seconds.units, in_seconds.bounds[1][1]) == ({"when": "s"}, 1.75 * 86400)


def test_dates_and_times_of_day_are_one_axis(table, saved, is_the_field):
    moments = (pd.Timestamp("2024-03-12") + pd.to_timedelta(table.pop("t"), "D")).dt
    path = saved(csv(table.assign(Date=moments.date, Time=moments.time)))
    assert is_the_field(kd.load(path, units={"time": "d"}), "x Time u")


@pytest.mark.parametrize(
    "forms",
    [
        {"date": "%Y%m%d"},
        {"Year": "%Y", "Month": "%m", "Day": "%d"},
        {"Date": "%Y-%m-%d", "Time": "%H:%M"},
    ],
)
def test_dates_in_digits_or_in_parts_run_over_the_end_of_a_month(table, saved, forms):
    dates = (pd.Timestamp("2024-01-28 09:30") + pd.to_timedelta(4 * table.pop("t"), "D")).dt
    dataset = kd.load(saved(csv(table.assign(**{k: dates.strftime(f) for k, f in forms.items()}))))
    assert (dataset.grid[1] / 86400).tolist() == list(range(8))


def test_a_doubtful_date_is_not_dropped_for_the_time_of_day(table, saved, follow):
    hours = 48 * table.pop("t")
    moments = (pd.Timestamp("2024-02-01") + pd.to_timedelta(hours + hours / 12, "h")).dt
    path = saved(csv(table.assign(Date=moments.strftime("%d/%m/%Y"), Time=moments.time)))
    assert (follow(path, "two ways").grid[1] / 3600).tolist() == list(range(0, 104, 13))


def test_dates_that_read_both_ways_are_asked_about(table, saved, follow):
    path = saved(csv(table.assign(t=[f"{1 + 4 * t:02.0f}/02/2023" for t in table.t])))
    days = [follow(path, "01/02/2023", choice).bounds[1][1] / 86400 for choice in (0, 1)]
    assert days == [7, 212]


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
@pytest.mark.parametrize("corner", ["x\\t", "x/t", "x", "t", "", "0"])
def test_a_matrix_has_coordinates_on_its_edges(field, saved, follow, is_the_field, corner, options):
    x, t, u = field
    matrix = pd.DataFrame(u.T, t, x) if corner == "t" else pd.DataFrame(u, x, t)
    text = matrix.rename_axis(corner).to_csv(**options)
    path = saved("Run 7\n" + text.removeprefix('""'))
    assert is_the_field(follow(path, "time run") if corner in "0" else kd.load(path))


def test_a_matrix_may_have_positions_in_the_names_of_its_columns(field, is_the_field):
    x, t, u = field
    assert is_the_field(kd.load(pd.DataFrame(u.T, t, x).add_prefix("x_").reset_index(names="t")))


def test_a_matrix_may_name_its_axis_in_each_heading(field, saved, is_the_field):
    x, t, u = field
    matrix = pd.DataFrame(u, pd.Index(x, name="z (mm)"), [f"time = {value} s" for value in t])
    dataset = kd.load(saved(matrix.to_csv()), fields="conc")
    assert is_the_field(dataset, "z time conc")
    assert dataset.units == {"z": "mm", "time": "s"}


@pytest.mark.parametrize("separator", [",", "   "])
def test_a_comsol_export_has_a_column_for_each_field_and_time(field, saved, separator):
    x, t, u = field
    rows = [["% x", "y", *(f"{name} @ t={when:g}" for when in t for name in ("T (K)", "c"))]]
    for y in range(4):
        values = np.dstack([u + y, 2 * u]).reshape(len(x), -1)
        rows += np.c_[x, np.full(len(x), y), values].astype(str).tolist()
    dataset = kd.load(saved("% Nodes: 48\n" + "\n".join(map(separator.join, rows))))
    assert (dataset.axes, dataset.fields, dataset.units) == (tuple("xyt"), ("T", "c"), {"T": "K"})
    values = dataset.points()[1].reshape(12, 4, 8, 2)
    np.testing.assert_allclose(values[:, 3], np.dstack([u + 3, 2 * u]))


def test_wide_tables_may_have_several_leading_columns_or_fields(table, saved):
    long = pd.concat(table.assign(y=y, u=table.u + y) for y in range(4)).set_index(["x", "y", "t"])
    for wide in (long.u.unstack(), long.unstack(), saved(long.u.unstack().to_csv())):
        assert kd.load(wide).points()[1].tolist() == long.sort_index().to_numpy().tolist()
    system = kd.load(table.assign(v=-table.u).set_index(["x", "t"]).unstack())
    assert system.points()[1].T.tolist() == [table.u.tolist(), (-table.u).tolist()]


@pytest.mark.parametrize(
    ("heading", "names"),
    [("Day {}", "x Day u"), ("{}", "x t u"), ("t_{}", "x t u")]
    + [
        (form, "x t c")
        for form in ("c(t={})", "c_{:g}", "c {} (K)", "c{}", "c_t={}", "c_t{}", "c_{}s")
    ],
)
def test_headings_may_be_times(field, saved, is_the_field, heading, names):
    x, t, u = field
    wide = pd.DataFrame(u, x, [heading.format(when) for when in t]).reset_index(names="x")
    assert is_the_field(kd.load(saved(wide.to_csv(index=heading == "{}"))), names)


def test_numbered_headings_are_the_axis_that_the_table_lacks(
    field, table, saved, follow, is_the_field
):
    x, t, u = field
    probes = pd.DataFrame(u.T, t, [f"u_{place}".replace(".", ",") for place in x])
    assert is_the_field(kd.load(saved(probes.rename_axis("t").to_csv(sep=";", decimal=","))))
    unknown = pd.DataFrame(u, x, t).add_prefix("u_").reset_index(names="s")
    assert is_the_field(follow(unknown, "which are time"), "s heading u")
    doses = table.drop(columns="u").assign(**{f"u_{c}": c * table.u for c in (1.0, 0.5, 0.2, 0.1)})
    assert is_the_field(follow(doses, "could be fields"), "x t u_1_0")
    counted = table.rename(columns={"t": "y"}).assign(u_1=table.u, u_2=-table.u).drop(columns="u")
    with pytest.raises(kd.AmbiguousData, match=r"coords=\{'x': 'x', 'y': 'y', 't': \[0"):
        kd.load(counted)


@pytest.mark.parametrize("name", ["T", "temps"])
def test_a_temperature_is_not_taken_for_time(table, follow, is_the_field, name):
    frame = table.set_axis(["x", "step", name], axis=1)
    assert is_the_field(follow(frame, "which are time"), f"x step {name}")


@pytest.mark.parametrize("heading", ["{}", "t={}"])
@pytest.mark.parametrize("place", [3, 8])
@pytest.mark.parametrize("index", [False, True])
def test_a_matrix_has_its_axis_in_any_column(field, is_the_field, saved, heading, place, index):
    x, t, u = field
    matrix = pd.DataFrame(u, columns=map(heading.format, t))
    matrix.insert(place, "x", x)
    assert is_the_field(kd.load(saved(csv(matrix, index=index))))
    assert is_the_field(kd.load(matrix))


@pytest.mark.parametrize("heading", ["{}", "t={}"])
@pytest.mark.parametrize(
    ("corner", "across", "units"),
    [("-", "-", {}), ("mm", "K", {"x": "mm"}), ("[mm]", "[min]", {"x": "mm", "t": "min"})],
)
def test_a_matrix_with_a_row_of_units(field, is_the_field, saved, heading, corner, across, units):
    x, t, u = field
    lines = pd.DataFrame(u, x, [*map(heading.format, t)]).to_csv(index_label="x").splitlines()
    lines.insert(1, corner + f",{across}" * len(t))
    assert is_the_field(dataset := kd.load(saved("\n".join(lines))))
    assert dataset.units == units


@pytest.mark.parametrize("across", ["", "°C", "T"])
def test_a_matrix_with_each_axis_named_in_a_row_of_its_own(field, is_the_field, saved, across):
    x, t, u = field
    lines = pd.DataFrame(u.T, t, x).to_csv(index_label="Depth (cm)").splitlines()
    lines.insert(1, "Time (h)" + f",{across}" * len(x))
    assert is_the_field(dataset := kd.load(saved("\n".join(lines))), "Depth Time u")
    assert dataset.units == {"Depth": "cm", "Time": "h"}


@pytest.mark.parametrize("corner", ["x", "x\\t", ""])
@pytest.mark.parametrize(("row", "column"), [(1, 0), (1, 4), (2, 0), (2, 8)])
def test_a_bad_cell_near_the_top_of_a_matrix_is_no_heading(field, saved, corner, row, column):
    x, t, u = field
    cells = [[corner, *t], *np.column_stack([x, u]).tolist()]
    cells[row][column] = "about 3"
    path = saved(csv(pd.DataFrame(cells), header=False))
    with pytest.raises(ValueError, match=f"Row {row + 1} has 'about 3'"):
        kd.load(path, dims=("x", "t"))


def test_a_matrix_leaves_out_a_column_of_means_but_no_mistyped_position(field, is_the_field):
    matrix = pd.DataFrame(field[2], *field[:2]).rename_axis("x")
    assert is_the_field(kd.load(matrix.assign(Mean=matrix.mean(axis=1))))
    with pytest.raises(ValueError, match=r"The heading 'O\.5' is not a position"):
        kd.load(matrix.rename(columns={0.5: "O.5"}))


def test_an_empty_heading_leaves_its_column_of_a_matrix_out(field, saved):
    x, t, u = field
    text = pd.DataFrame(u, pd.Index(x, name="x"), t).to_csv().replace("x,0.0,", "x,,")
    assert kd.load(saved(text)).points()[1].ravel().tolist() == u[:, 1:].ravel().tolist()


def test_a_column_that_may_be_an_axis_or_a_field_is_asked_about(table):
    for frame, keywords in [
        (table.assign(z=table.u**2), {"coords": ["x", "t"], "fields": "u"}),
        (table.rename(columns={"t": "day"}).assign(**{"age (s)": table.u}), {"time": "day"}),
    ]:
        with pytest.raises(kd.AmbiguousData):
            kd.load(frame)
        assert kd.load(frame, **keywords).points()[1].ravel().tolist() == table.u.tolist()


PROFILES = {
    "smooth": lambda d: d.assign(z=np.sin(d.x / 500)),
    "rough": lambda d: d.assign(z=(d.x // 250 * 7) % 12 / 2),
    "a step": lambda d: d.assign(z=(d.x > 1000) / 2),
    "in time": lambda d: d.assign(z=d.t**2),
}


@pytest.mark.parametrize("form", PROFILES)
def test_a_profile_is_not_taken_for_an_axis(table, follow, is_the_field, form):
    frame = PROFILES[form](table)
    assert is_the_field(follow(frame, "'z' follows from the other axes"))
    assert is_the_field(follow(frame.rename(columns={"z": "b"}), "could be fields"))
    assert is_the_field(follow(frame, "could be fields", coords=["x", "t"]))


@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize(
    ("names", "ordered"), [("xz", True), ("xz", False), ("xy", True), ("xyz", False)]
)
def test_rough_terrain_beside_uneven_positions_is_asked_about(follow, names, ordered, jitter):
    random = np.random.default_rng(0)
    sites = pd.DataFrame(random.random((60, len(names))), columns=list(names))
    frame = (sites.sort_values("x") if ordered else sites).merge(
        pd.Series(range(8), name="t"), how="cross"
    )
    frame = frame.assign(t=frame.t + jitter * random.random(480)).eval("u = x * t")
    for choice, axes in enumerate([names[:-1], names]):
        dataset = follow(frame, f"'{names[-1]}' follows", choice)
        assert (dataset.axes, dataset.fields) == ((*axes, "t"), ("u",))


def test_scattered_points_tell_a_bed_from_a_third_axis(follow):
    points = pd.DataFrame(np.random.default_rng(0).random((300, 5)), columns=list("xyztu"))
    assert kd.load(points).axes == tuple("xyzt")
    bed = points.assign(z=np.sin(3 * points.x) * points.y)
    assert follow(bed, "'z' follows").points()[0].tolist() == points[list("xyt")].values.tolist()
    assert kd.load(bed, coords=list("xyzt")).axes == tuple("xyzt")


@pytest.mark.parametrize("speed", [0, 0.1])
def test_stations_in_a_plane_have_two_axes_of_space(speed):
    x, y = np.random.default_rng(0).random((2, 40))
    rows = [pd.DataFrame({"x": x + speed * t, "y": y - speed * t, "t": t}) for t in range(8)]
    assert kd.load(pd.concat(rows).eval("u = x * y + t")).axes == ("x", "y", "t")


def test_serial_dates_are_days(table, saved):
    dataset = kd.load(saved(csv(table.assign(date=45363 + table.t).drop(columns="t"))))
    assert np.diff(dataset.grid[1]).tolist() == [0.25] * 7
    assert "date in [45363, 45364.75]" in repr(dataset)


def test_the_example_does_not_take_a_second_clock_for_the_field(table, follow, is_the_field):
    table.insert(2, "Time (min)", table.t / 60)
    assert is_the_field(follow(table.rename(columns={"t": "Time (s)"}), "be time"), "x Time u")


def test_probes_may_have_their_depths_in_their_headings(field, is_the_field):
    x, t, u = field
    probes = {f"T_{depth}cm": row for depth, row in zip(x, u, strict=True)}
    dataset = kd.load(pd.DataFrame({"t": t} | probes))
    assert is_the_field(dataset, "x t T")
    assert dataset.units == {"x": "cm"}


def test_tables_one_under_another_are_not_taken_for_replicates(table, field, saved, follow):
    dataset = follow(saved(csv(table) + "\n" + csv(table.assign(u=-table.u))), "separate")
    assert dataset.experiments[1].points()[1].ravel().tolist() == (-table.u).tolist()
    matrix = pd.DataFrame(field[2], *field[:2])
    with pytest.raises(ValueError, match="Row 15 starts another matrix"):
        kd.load(saved(f"{matrix.to_csv()}\n{(-matrix).to_csv()}"), dims=("x", "t"))


def test_indices_and_counts_are_not_taken_for_fields(table, follow, is_the_field):
    assert is_the_field(follow(table.assign(i=table.x // 250, j=4 * table.t), "could be fields"))
    assert kd.load(table.assign(v=table.u**2)).fields == ("u", "v")


def test_scattered_points_do_not_tell_a_position_from_a_field_named_y():
    points = np.random.default_rng(0).random((60, 3))
    frame = pd.DataFrame(points, columns=["position", "time", "y"])
    with pytest.raises(kd.AmbiguousData, match="which are the axes"):
        kd.load(frame)
    assert kd.load(frame, fields="y").points()[0].tolist() == points[:, :2].tolist()


def test_a_second_axis_of_space_completes_a_grid(table):
    frame = pd.concat(table.assign(depth=depth, u=table.u + depth) for depth in range(4))
    dataset = kd.load(frame)
    assert dataset.axes == ("x", "depth", "t")
    assert dataset.points()[1].reshape(12, 4, 8)[:, 2].ravel().tolist() == (table.u + 2).tolist()


def test_a_table_without_a_header_is_asked_about(table, saved, follow, is_the_field):
    path = saved(csv(table, header=False))
    assert is_the_field(follow(path, "It holds column_1, column_2"), "column_1 column_2 column_3")
    named = kd.load(path, coords={"x": "column_1", "t": "column_2"}, fields={"u": "column_3"})
    assert is_the_field(named)


def test_frames_may_be_indexed_or_pivoted(table, is_the_field):
    indexed = table.set_index(["t", "x"])
    for frame in (indexed, indexed.u, indexed.unstack(), indexed.u.unstack(0), table[::-1]):
        assert is_the_field(kd.load(frame))
    assert is_the_field(kd.load(table.convert_dtypes()))
    assert is_the_field(kd.load(indexed.unstack(0).rename_axis(columns=[None, None])))


def test_one_column_for_each_sensor(field, is_the_field):
    x, t, u = field
    frame = pd.DataFrame({"t": t} | {f"probe{n}": row for n, row in enumerate(u)})
    with pytest.raises(kd.AmbiguousData, match="If they are sensors"):
        kd.load(frame)
    assert is_the_field(kd.load(frame, coords={"x": x, "t": "t"}, fields={"u": "probe"}))


def test_replicate_columns_are_one_field(table, follow):
    u = table.pop("u")
    assay = table.assign(Cells1=u // 1, Dens1=u, Cells2=u // 2, Dens2=u + 1, AvgDens=u + 0.5)
    dataset = follow(assay, "It holds x, t, Cells1, Dens1")
    assert dataset.fields == ("Dens",)
    assert dataset.points()[1].reshape(-1, 2).T.tolist() == [u.tolist(), (u + 1).tolist()]
    short = kd.load(assay, fields={"c": ["Dens1", "Dens2"]}, errors=0.5, lhs="c_t")
    np.testing.assert_equal(short.points(), dataset.points())
    assert (short.errors == 0.5).all()


def test_error_bars_come_from_a_column(table, is_the_field):
    dataset = kd.load(table.assign(sigma=1 + table.t), errors="sigma")
    assert is_the_field(dataset)
    assert dataset.errors[:, 0].tolist() == (1 + table.t).tolist()


def test_a_column_names_the_experiment(table, follow):
    def stacked(key, labels=("A", "B")):
        parts = [table, table[:64].assign(u=2 * table.u)]
        return pd.concat([p.assign(**{key: n}) for p, n in zip(parts, labels, strict=True)])

    for dataset in (kd.load(stacked("Run", (1, 2))), follow(stacked("dish"), "separate")):
        assert [len(part) for part in dataset.experiments] == [96, 64]
        assert dataset.experiments[1].points()[1].ravel().tolist() == (2 * table.u[:64]).tolist()
    assert follow(stacked("D", (0.1, 0.5)), "separate").fields == ("u",)
    assert len(kd.load(stacked("dish"), where={"dish": "B"})) == 64
    assert kd.load(table, where={"t": [0, 0.25, 0.5, 1, 1.5]}).grid[1].size == 5
    for pooled in (kd.load(stacked("replicate", (1, 2))), follow(stacked("dish"), "dish", 1)):
        assert (len(pooled.experiments), len(pooled)) == (1, 160)


def test_questions_lead_a_form_to_the_dataset(table, is_the_field):
    frame = table.set_axis(["a", "b", "c"], axis=1).assign(d=table.u**2)
    wanted, answers, asked = {"coords": ["a", "b"], "fields": ["c"], "time": ["b"]}, {}, []
    while len(asked) < 3:
        with pytest.raises(kd.AmbiguousData) as caught:
            kd.load(frame, **answers)
        for question in caught.value.questions:
            values = [question.choices[label] for label in wanted[question.keyword]]
            answers[question.keyword] = values if question.several else values[0]
            asked.append(question.keyword)
    dataset = kd.load(frame, **answers)
    assert is_the_field(dataset, "a b c")
    assert kd.PDEDataset.from_state(dataset.state()).time_axis == "b"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"field": "u"}, "Did you mean 'fields'"),
        ({"fields": "v"}, "'v' does not name one column or variable. It holds x, t, u"),
        ({"fields": "x", "coords": ["x", "t"]}, "used twice"),
        ({"units": "mm"}, "as in units="),
        ({"units": {"y": "mm"}}, r"units names \['y'\]"),
        ({"decimal": ";"}, "give '.' or ','"),
        ({"missing": {"u": -1}}, "as in missing="),
        ({"time": "x", "lhs": "u_t"}, "time='x'"),
    ],
)
def test_a_bad_keyword_is_refused(table, keywords, message):
    with pytest.raises(ValueError, match=message):
        kd.load(table, **keywords)
