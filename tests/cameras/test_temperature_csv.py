import time
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch_calibration.recordings.temperature_csv import parse_table
from gearwatch_models.errors import InputError
from tests.support.video import warm_scene_c

SCENE_C = warm_scene_c(6, 8)
ROWS = [",".join(f"{value:.2f}" for value in row) for row in SCENE_C]
IN_UNIT = {"C": lambda c: c, "F": lambda c: c * 1.8 + 32, "K": lambda c: c + 273.15}
TITLES = [[], ["File:", r"F:\IR\IR000123.IS2"], ["Emissivity:", "0.95"], ['Rig 1, 6" gear; run 2']]


def parsed(*lines, **options):
    return parse_table("\n".join(lines).encode(), **options)


@st.composite
def exports(draw):
    """A scene, and one of the many ways to save it."""
    scene_c = warm_scene_c(
        draw(st.integers(5, 14)), draw(st.integers(5, 14)), draw(st.integers(0, 99))
    )
    scene_c += draw(st.sampled_from([-30, -21, 0, 60]))
    delimiter, mark = draw(st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " ."]))
    unit = draw(st.sampled_from("CFK"))
    style = draw(st.sampled_from(["{:.2f}", "{:.3f}", "{:.5e}", "{:g}", '"{:.2f}"', " {:7.2f}"]))
    rows = [[style.format(x).replace(".", mark) for x in row] for row in IN_UNIT[unit](scene_c)]
    first = draw(st.integers(0, 1))
    corner = {
        "numbers": lambda index: [str(first + index)],
        "names": lambda index: [f"Y{index}"],
        "frame": lambda index: ["" if index else '"Frame 1"'],
        "none": lambda index: [],
    }[draw(st.sampled_from(["numbers", "names", "none"] + ["frame"] * (delimiter != " ")))]
    rows = [corner(index) + row for index, row in enumerate(rows)]
    if name := draw(st.sampled_from(["", "{}", "V{}"])):
        blank = [draw(st.sampled_from(["", "y/x"]))] * len(corner(0))
        rows.insert(0, blank + [name.format(first + n) for n in range(scene_c.shape[1])])
    wordings = ["All temperatures in °{}", "Units = Temperature ({})", "Unit: {}", "T [°{}]"]
    if unit != "C" or draw(st.booleans()):
        rows.insert(0, [draw(st.sampled_from(wordings)).format(unit)])
    rows = draw(st.lists(st.sampled_from(TITLES), max_size=3)) + rows
    rows += draw(st.lists(st.sampled_from(TITLES), max_size=2))
    end = draw(st.sampled_from(["", delimiter])) + draw(
        st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"])
    )
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    return scene_c, "".join(delimiter.join(row) + end for row in rows).encode(encoding)


@settings(max_examples=300)
@given(exports())
def test_any_export_gives_the_scene(export):
    scene_c, content = export
    np.testing.assert_allclose(parse_table(content), scene_c, atol=0.006)


@settings(max_examples=150)
@given(exports(), st.integers(0, 10**4), st.integers(0, 50), st.binary(max_size=9))
def test_a_damaged_export_gives_a_table_or_a_message(export, place, lost, gained):
    content = export[1]
    place %= len(content)
    with suppress(InputError):
        assert min(parse_table(content[:place] + gained + content[place + lost :]).shape) >= 4


@given(st.integers(0, 5), st.integers(0, 7), st.sampled_from(["", "n/a", ">150.0", "#REF!", None]))
def test_a_bad_or_missing_cell_is_never_passed_over(row, column, cell):
    cells = ROWS[row].split(",")
    cells[column : column + 1] = [] if cell is None else [cell]
    with pytest.raises(InputError, match=f"line {row + 1}:"):
        parsed(*ROWS[:row], ",".join(cells), *ROWS[row + 1 :])


def test_a_titles_readings_give_the_unit_unless_one_is_named():
    in_f = [",".join(f"{1.8 * value + 32:.3f}" for value in row) for row in SCENE_C]
    title = ["Parameters:,Emissivity:,0.95", ",Refl. temp.:,68.0 °F", ",NETD:,0.05 kelvin"]
    np.testing.assert_allclose(parsed(*title, *in_f), SCENE_C, atol=0.001)
    np.testing.assert_allclose(parsed("Unit: C", *title, *ROWS), SCENE_C)
    with pytest.raises(InputError, match="looks like °C"):
        parsed(*title, *ROWS)
    np.testing.assert_allclose(parsed(*(row + ",°F" for row in in_f)), SCENE_C, atol=0.001)
    with_units = [row.replace(",", " °F,") + " °F" for row in in_f]
    np.testing.assert_allclose(parsed(*with_units), SCENE_C, atol=0.001)


def test_numbers_on_all_four_sides_of_a_cut_out():
    header = "," + ",".join(map(str, range(40, 48)))
    rows = [f"{number},{row},{number}" for number, row in enumerate(ROWS, 17)]
    np.testing.assert_allclose(parsed(header, *rows, header), SCENE_C)


def test_an_even_slope_in_whole_degrees_is_no_numbering():
    slope_c = 20 + np.add.outer(range(6), range(8))
    np.testing.assert_array_equal(parsed(*(",".join(map(str, row)) for row in slope_c)), slope_c)


def test_nan_is_kept_for_the_analyser_to_report():
    assert np.isnan(parsed(*ROWS, "NaN" + ROWS[0][5:])).sum() == 1


NUMBERED = [f"{number},{row}" for number, row in enumerate(ROWS * 2)]
THOUSANDS = [",".join(f'"{round(100 * value + 27315):,}"' for value in row) for row in SCENE_C]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([row.replace(".", ",") for row in ROWS], "both its cells and its decimals"),
        (THOUSANDS, "line 1: .*thousands mark"),
        ([row.replace(",", ";") for row in ROWS] + ["21,5;" * 8], "line 7: .*also has points"),
        (["Unit: °C", "Scale (F)", *ROWS], "units C and F"),
        (["Units = Radiance", *ROWS], "`Radiance`, is not"),
        (["Units = Counts", *ROWS], "not whole counts"),
        (["Frame 1", *ROWS, "Frame 2", *ROWS], "line 8: .*one frame a file"),
        (
            [
                f"Frame {n // 6 + 1}," * (n % 6 == 0) + "," * (n % 6 > 0) + ROWS[0]
                for n in range(12)
            ],
            "line 7",
        ),
        ([f"Y{n},{row}" for n, row in enumerate(ROWS)] + ["Max," + ROWS[0]], "line 7: `Max`"),
        (NUMBERED[:4] + NUMBERED[5:], "line 5: the row numbers skip"),
        (NUMBERED[6:] + NUMBERED[:6], "line 7: the row numbers .* out of order"),
        (["x0,x1,x3,x2,x4,x5,x6,x7", *ROWS], "line 1: the column numbers .* out of order"),
        (["x7,x6,x5,x4,x3,x2,x1,x0", *ROWS], "line 1: the column numbers .* out of order"),
        (["5,1,3,2,4,8,6,7", *ROWS], "line 1: the column numbers .* out of order"),
        (["x0,x1,x2,x3,x4,x5,x6,mean", *ROWS], "numbers 7 columns, but the table has 8"),
        ([*ROWS, "21.0"], "line 7: the table is cut short"),
        (["file,label", "a.png,healthy"], "no table of temperatures"),
        (["x,y,t"] + [f"{n % 8},{n // 8},21.5" for n in range(64)], "no table of temperatures"),
        (ROWS * 100, "600 rows of 8 numbers"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(lines, cause):
    with pytest.raises(InputError, match=cause):
        parsed(*lines)


@pytest.mark.parametrize("piece", [b"1.5\n", b"1.5,", b"1", b" 1", b'"'])
def test_a_huge_file_that_is_no_frame_is_refused_quickly(piece):
    started = time.process_time()
    with pytest.raises(InputError):
        parse_table(piece * (30 * 2**20 // len(piece)))
    assert time.process_time() - started < 3


@pytest.mark.parametrize("cell", ["21,", "2-1", "2,1,5", "-", ""])
def test_a_bad_cell_of_digits_and_marks_is_named(cell):
    lines = ["21,5;22,5;23,5;24,5;25,5"] * 5
    lines[3] = f"21,5;22,5;{cell};24,5;25,5"
    with pytest.raises(InputError, match=r"line 4: .*(not a temperature|is empty)"):
        parse_table("\n".join(lines).encode())
