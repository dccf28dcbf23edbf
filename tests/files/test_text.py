from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.recordings.summary import summarise
from gearwatch_models.errors import InputError
from tests.support.recordings import read, vibrations

VALUES = vibrations()
RATE_HZ = 5120
BEFORE_MIDNIGHT = datetime(2027, 1, 2, 23, 59, 59, 950_000, timezone.utc)
READER = "gearwatch_calibration.recordings.text.table"


@pytest.fixture(autouse=True, scope="module", params=["numpy", "arrow"])
def parser(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "arrow":
            pytest.importorskip("pyarrow")
            patch.setattr(f"{READER}.ARROW_BYTES", 0)
        yield


def rows(template, values=VALUES, rate_hz=RATE_HZ):
    lines = []
    for index, (a, b) in enumerate(values):
        t = index / rate_hz
        at = BEFORE_MIDNIGHT + timedelta(seconds=t)
        lines.append(
            template.format(
                i=index,
                t=t,
                ms=1000 * t,
                us=1e6 * t,
                single=np.float32(2000 + t),
                epoch=at.timestamp(),
                at=at,
                a=a,
                b=b,
            )
        )
    return "\n".join(lines) + "\n"


def saved(folder, content, name="a.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def with_line(content, number, line):
    lines = content.split("\n")
    lines[number - 1 : number] = [] if line is None else [line]
    return "\n".join(lines)


def german(content):
    return content.replace(",", ";").replace(".", ",")


TIMED = "time,a,b\n" + rows("{t:.9f},{a},{b}")
PLAIN = rows("{a},{b}")

TIMED_FORMS = {
    "clean": TIMED,
    "excel in German": german("Zeit [s],a,b\n" + rows("{t:.6f},{a},{b}")).encode("cp1252"),
    "unicode text": TIMED.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "pandas index": ",time,a,b\n" + rows("{i},{t},{a},{b}"),
    "pandas numbers": ",0,1,2\n" + rows("{i},{t},{a},{b}"),
    "pandas stamps": ",a,b\n" + rows("{at},{a},{b}"),
    "savetxt": "# time a b\n" + rows("{t:.18e} {a:.18e} {b:.18e}"),
    "csvwrite": rows("{t:.5g},{a},{b}"),
    "aligned": "  Time (s)   a (V)   b (V)\n" + rows("{t:12.6f}{a:12.5f}{b:12.5f}"),
    "milliseconds": "t_ms,a,b\n" + rows("{ms:.3f},{a},{b}"),
    "whole milliseconds": "Time (ms),a,b\n" + rows("{ms:.0f},{a},{b}"),
    "units row": "Time,a,b\nms,V,V\n" + rows("{ms:.4f},{a},{b}"),
    "time last": "a,b,time\n" + rows("{a},{b},{t:.7f}"),
    "a time for each": "time,a,time,b\n" + rows("{t:.7f},{a},{t:.7f},{b}"),
    "epoch": "timestamp,a,b\n" + rows("{epoch:.6f},{a},{b}"),
    "iso": "stamp,a,b\n" + rows("{at:%Y-%m-%dT%H:%M:%S.%f}Z,{a},{b}"),
    "date and time": german("Datum,Uhrzeit,a,b\n" + rows("D,{at:%H:%M:%S.%f},{a},{b}")).replace(
        "D;", "02.01.2027;"
    ),
    "twelve hours": rows("{at:%m/%d/%Y %I:%M:%S.%f %p}\t{a}\t{b}"),
    "clock columns": rows("{at.hour},{at.minute},{at.second},{at.microsecond},{a},{b}"),
    "named clock": "Hour,Minute,Second,Microsecond,a,b\n"
    + rows("{at.hour},{at.minute},{at.second},{at.microsecond},{a},{b}"),
    "labels and speed": "time,a,rpm,b,label\n" + rows("{t:.7f},{a},1797,{b},healthy"),
    "micros": "a,b,micros,Shaft speed\n" + rows("{a},{b},{us:.0f},30"),
    "float32": "time,a,b\n" + rows("{single!s},{a},{b}"),
    "counter": "time,packet,a,b\n" + rows("{t:.7f},{i},{a},{b}"),
    "quoted commas": '"time","a","b"\n'
    + rows('"{t:.7f}";"{a}";"{b}"').replace(".", ",").replace(";", ","),
    "footer": TIMED + "\nEnd of data\nMean,0.01,0.02\n",
    "title rate": "Rig 1, run 12\nSample rate: 5,120 Hz\n\na,b\n" + PLAIN,
    "title rate in kHz": german("Abtastrate,5.12,kHz\na,b\n" + PLAIN),
    "rate for each": "Sample Rate,5120,5120\nx,a,b\n" + rows("{i},{a},{b}"),
    "comment rate": "# fs=5120\n" + PLAIN,
    "title step": "delta t\t0.000195\na\tb\n" + PLAIN.replace(",", "\t"),
    "rate column": "a,b,sample_rate\n" + rows("{a},{b},5120"),
    "dewesoft": "Data info\nFile name: C:\\Data\\Test.dxd\nStart time: 1/2/2027 09:30:01.400\n"
    "Number of channels: 2\nSample rate: 5120\nStore type: always fast\n\nEvents\n"
    "Event Type\tEvent\tTime\tComment\n1\tstoring started\t0\t\n2\tstoring stopped\t0.12\t\n\n"
    "Data1\nTime (s)\tAI 1 (V)\tAI 2 (V)\n" + rows("{t:.8g}\t{a}\t{b}"),
    "rigol": "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-6.0e-03,1.953125e-04\n"
    + rows("{i},{a:e},{b:e},"),
    "keysight": "x-axis,1,2\nsecond,Volt,Volt\n" + rows("{t:+.6E},{a:+.5E},{b:+.5E}"),
    "tektronix": rows(",,,{t:.9f},{a},{b},")
    .replace(",,,", "Record Length,600,,", 1)
    .replace(",,,", "Sample Interval,1.953125e-04,,", 1)
    .replace(",,,", "Source,CH1,,", 1),
}


@pytest.mark.parametrize("form", TIMED_FORMS)
def test_a_table_as_programs_write_it_reads_like_a_clean_one(tmp_path, form):
    recording, samples = read(saved(tmp_path, TIMED_FORMS[form]))
    assert recording.signal.rate_hz == RATE_HZ
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)


@settings(max_examples=120)
@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    has_commas=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Gearbox 3, 30 Hz\n", '"Run\n\n', "2027\nOperator: Ann\n", "# x\n"]),
    quote=st.sampled_from(["", '"']),
    has_trailing=st.booleans(),
    empty_rows=st.lists(st.integers(1, 100), max_size=3),
    axis=st.sampled_from([None, "index", "time"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    style=st.sampled_from(["{:.5f}", "{:g}", "{:+.6E}"]),
    shape=st.tuples(st.integers(100, 300), st.integers(1, 5)),
)
def test_the_way_that_a_table_is_saved_changes_nothing(
    tmp_path, delimiter, has_commas, newline, title, quote, has_trailing, empty_rows, axis,
    encoding, style, shape,
):  # fmt: skip
    values = vibrations(*shape, seed=shape[0])
    names = [f"ch{number}" for number in range(shape[1])]
    table = [names, *([style.format(value) for value in row] for row in values)]
    if axis:
        firsts = [str(i) if axis == "index" else f"{i / 1000:.3f}" for i in range(len(values))]
        table = [[first, *row] for first, row in zip([axis, *firsts], table, strict=True)]
    if has_commas and (quote or "," not in delimiter):
        table = [[cell.replace(".", ",") for cell in row] for row in table]
    lines = [
        delimiter.join(quote + cell + quote for cell in row) + delimiter * has_trailing
        for row in table
    ]
    for place in empty_rows:
        lines.insert(place, delimiter * (place % 2) * (len(table[0]) - 1))
    title = title if len(table[0]) > 1 else title.removeprefix("2027")
    content = (title + "\n".join(lines)).replace("\n", newline).encode(encoding)
    recording, samples = read(
        saved(tmp_path, content, "A.TXT"), rate_hz=None if axis == "time" else 1000
    )
    assert (recording.names, recording.signal.rate_hz) == (names, 1000)
    np.testing.assert_allclose(samples, values, atol=1e-6)


@given(st.text('0123456789.,;:\t -+e\n"#aT', max_size=120))
def test_any_text_is_read_or_refused(tmp_path, content):
    try:
        summary = summarise(saved(tmp_path, content), ReadOptions())
    except InputError as error:
        assert "a.csv" in str(error)  # noqa: PT017 (either outcome is right)
    else:
        assert summary["channels"][0]["samples"] <= content.count("\n") + 1


AT_1_KHZ = "time,a,b\n" + rows("{t:.3f},{a},{b}", rate_hz=1000)
THOUSANDS = "a;b\n" + rows("{a:,.0f};{b:,.0f}", 2000 * VALUES + 5000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN, "does not state its sample rate. Give the rate with --rate"),
        ("time,a,b\n" + rows("{ms:.4f},{a},{b}"), "in what unit. Give the rate with --rate"),
        ("Shaft 30 Hz, baud rate 9600\n" + PLAIN, "--rate"),
        ("Sample rate: 12000 Hz\n" + TIMED.replace("time", "time [s]"), "12000 Hz, but .* 5120"),
        (with_line(TIMED, 300, None), "line 300: there is a gap.*--rate"),
        (with_line(AT_1_KHZ, 300, None), "line 300: there is a gap"),
        (TIMED + TIMED, "line 603: there is a gap"),
        (
            "t,a,b\n" + rows("{t:.6f},{a},{b}").replace("\n0.1", "\n60.1"),
            "line 514: there is a gap",
        ),
        (with_line("n,a,b\n" + rows("{i},{a},{b}"), 9, None), "line 9: there is a gap"),
        (with_line(TIMED, 2, "0,,0.5"), r"line 2, column 2 \(a\): a value is missing.*--channels"),
        (with_line(TIMED, 601, "0.116992188,0.5"), "line 601, column 3"),
        (with_line(TIMED, 3, "0.000195313,0.5,NaN"), "line 3, column 3.*`NaN`"),
        ("# fs=100\na,b\nNaN,NaN\nNaN,NaN\n" + PLAIN, "line 3, column 1"),
        ("# fs=100\nnan\n" + rows("{a}"), "line 2, column 1"),
        (with_line("# fs=100\n" + rows("{a}"), 9, '""'), "line 9, column 1: a value is missing"),
        ("# fs=100\n" + "0;0\n" * 4000 + german(PLAIN), "line 4002, .*--decimal comma"),
        (with_line(TIMED, 3, "0.000195313,0.5,over"), "line 3, column 3.*`over`"),
        (with_line(TIMED, 3, "0.000195313,0.5,0,7"), "line 3 has 4 cells"),
        (with_line(TIMED, 90, "Sensor changed"), "line 90: `Sensor changed` interrupts"),
        (with_line(TIMED.replace(",", " "), 3, "0.000195313 0.5"), "line 3 has 2 cells"),
        (with_line(TIMED, 2, "about 0,0.5,0.1"), "line 2, column 1"),
        (with_line(TIMED, 2, "#DIV/0!,0.5,0.1"), "line 2, column 1"),
        ("time,a,b,c\n" + rows("{t},{a},,{b}"), r"line 2, column 3 \(b\).*--channels"),
        (THOUSANDS, "line 2: the comma in `5,126`.*--decimal comma"),
        (rows("{a:.0f},{b:.0f}", 99 * VALUES + 500), "line 1: .* two channels, or one"),
        ("a,b\n" + PLAIN.replace(".", ","), "line 2: commas mark both"),
        ("time,a,b\n" + rows("{t},{a} g,{b}"), "line 2: `0.06287 g` is not a plain number"),
        ("Frequency (Hz),a,b\n" + rows("{i},{a},{b}"), "spectrum"),
        (",".join(map(str, VALUES[:, 0])), "transpose"),
        ("time,rpm\n" + rows("{t},1800"), "no signal"),
        ("Dear colleague\n", "no table"),
        (b"PK\3\4\0\0\0 12", "no format"),
    ],
    ids=lambda each: each[:40] if len(each) < 80 else "",
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, content))


def test_what_a_message_advises_settles_it(tmp_path):
    assert len(read(saved(tmp_path, with_line(TIMED, 300, None)), rate_hz=5120)[1]) == 599
    path = saved(tmp_path, with_line(TIMED, 2, "0,,0.5"))
    assert read(path, channels=("b",))[1][0] == 0.5
    for mark, first in (("comma", 5.126), ("point", 5126)):
        path = saved(tmp_path, f"Decimal: {mark}\n{THOUSANDS}")
        assert read(path, rate_hz=100)[1][0, 0] == pytest.approx(first)
        samples = read(saved(tmp_path, THOUSANDS), rate_hz=100, decimal=mark)[1]
        assert samples[0, 0] == pytest.approx(first)
        clean = read(saved(tmp_path, TIMED), decimal=mark)[1]
        np.testing.assert_allclose(clean, VALUES, atol=1e-6)
    path = saved(tmp_path, rows("{a:.0f},{b:.0f}", 99 * VALUES + 500))
    for mark, first_row in (("comma", [506.493]), ("point", [506, 493])):
        assert read(path, rate_hz=100, decimal=mark)[1][0] == pytest.approx(first_row)


SINE = np.sin(np.arange(600) * np.pi / 4)[:, None].repeat(2, axis=1)


@pytest.mark.parametrize(
    "content",
    [
        "0\n" + rows("{a}"),
        "0\n" + rows("{a}", SINE),
        "0\n" + rows("{a:.0f}", 999 * VALUES),
        "0,1,2\n" + rows("{a:.0f},{b:.0f},{a:.0f}", 999 * VALUES),
        "0,1,label\n" + rows("{a},{b},healthy"),
        "101,102,103\n" + rows("{a},{b},{a}"),
        "a\n0\n" + rows("{a}", VALUES[1:]),
        rows("{a:g}", SINE),
        rows("{t:g},{a:g}", 1 + SINE),
        rows("{i},1,2"),
    ],
    ids=range(10),
)
def test_a_header_of_numbers_is_told_from_a_first_sample(tmp_path, content):
    assert len(read(saved(tmp_path, content), rate_hz=RATE_HZ)[1]) == 600


@pytest.mark.parametrize(
    "header", ["H,V", "V,H", "MS,NS", "Tag,count", "at 1200 rpm,at 1800 rpm", "low speed shaft,b"]
)
def test_a_name_alone_does_not_drop_a_signal(tmp_path, header):
    offset = 9 * ("shaft" in header)
    content = f"{header},label\n" + rows("{a},{b},1", VALUES + offset)
    recording, samples = read(saved(tmp_path, content), rate_hz=100)
    assert (recording.names, recording.rpm) == (header.split(","), None)
    np.testing.assert_allclose(samples, VALUES + offset, atol=1e-6)


def test_pulses_or_a_sawtooth_in_the_first_column_are_no_time(tmp_path):
    turns = np.arange(3000) / 170 % 1
    for first in (5.0 * (turns < 0.1), turns - 0.5):
        values = np.c_[first, vibrations(3000, 1)]
        samples = read(saved(tmp_path, "time,a,b\n" + rows("{t},{a},{b}", values)))[1]
        np.testing.assert_allclose(samples, values, atol=1e-6)


def test_a_rate_meant_for_other_files_does_not_hide_a_gap(tmp_path):
    with pytest.raises(InputError, match="gap"):
        read(saved(tmp_path, with_line(TIMED, 300, None)), rate_hz=12000)
    assert read(saved(tmp_path, TIMED), rate_hz=12000)[0].signal.rate_hz == RATE_HZ


@pytest.mark.parametrize(
    "content",
    [
        rows("{a:,.2f}\t{b:,.2f}", 9000 * VALUES),
        rows("{a:,.2f};{b:,.2f}", 9000 * VALUES).translate({44: 46, 46: 44}),
        rows("{a:,.2f};{b:,.2f}", 9000 * VALUES).translate({44: 0xA0, 46: 44}),
    ],
    ids=["English", "German", "French"],
)
def test_thousands_marks_beside_decimals_are_understood(tmp_path, content):
    samples = read(saved(tmp_path, content), rate_hz=100)[1]
    np.testing.assert_allclose(samples, 9000 * VALUES, atol=0.006)


@pytest.mark.parametrize(
    ("style", "rate_hz"),
    [("{:.3f}", 1024), ("{:.3f}", 25600), ("{:.0f}", 2560), ("{:.5g}", 5120), ("{:.6f}", 4321.5)],
)
def test_rounded_times_give_the_true_rate(tmp_path, style, rate_hz):
    lines = (f"{style.format(i / rate_hz)},{i % 7 - 3.5}" for i in range(60_000))
    recording, samples = read(saved(tmp_path, "time [s],a\n" + "\n".join(lines)))
    assert (recording.signal.rate_hz, len(samples)) == (pytest.approx(rate_hz, rel=1e-6), 60_000)


@pytest.mark.parametrize(("later_s", "later_hz"), [(1 / 1000, 1000), (0, 1200)])
def test_a_gap_or_a_new_rate_far_into_a_file_is_found(tmp_path, later_s, later_hz):
    times = np.append(np.arange(200_000) / 1000, 200 + later_s + np.arange(5000) / later_hz)
    path = saved(tmp_path, "time,a\n" + "\n".join(f"{t:.6f},{i % 7}" for i, t in enumerate(times)))
    with pytest.raises(InputError, match=r"line 20000[23]: there is a gap"):
        read(path)


def test_a_row_is_found_by_its_line_in_any_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(f"{READER}.CHUNK_CHARACTERS", 3000)
    spaced = TIMED.replace("\n", "\n\n")
    np.testing.assert_allclose(read(saved(tmp_path, spaced))[1], VALUES, atol=1e-6)
    with pytest.raises(InputError, match="line 1002: there is a gap"):
        read(saved(tmp_path, with_line(spaced, 1001, None)))


def test_stated_units_give_the_scale_and_a_title_the_speed(tmp_path):
    header = "Speed: 1,797 rpm\nt [s],a [m/s²],b (g)\n"
    recording, samples = read(saved(tmp_path, (header + TIMED[9:]).encode("cp1252")))
    assert (recording.names, recording.rpm) == (["a", "b"], 1797)
    np.testing.assert_allclose(samples * recording.signal.scale_g, VALUES / [9.80665, 1], atol=1e-6)


def test_dead_channels_keep_their_numbers(tmp_path):
    samples = read(saved(tmp_path, rows("0,0,0,{a},{b}")), rate_hz=100, channels=(4,))[1]
    np.testing.assert_allclose(samples, VALUES[:, :1], atol=1e-6)


def test_one_column_with_decimal_commas_is_one_channel(tmp_path):
    samples = read(saved(tmp_path, german(rows("{a}"))), rate_hz=100)[1]
    np.testing.assert_allclose(samples, VALUES[:, :1], atol=1e-6)


@pytest.mark.parametrize("cell", ["oops1", "\ufeff1"])
def test_the_first_bad_line_is_named_wherever_a_chunk_starts(tmp_path, monkeypatch, cell):
    lines = [f"{each:+.6f},{each:+.6f}" for each in VALUES[:400, 0]]
    monkeypatch.setattr(f"{READER}.CHUNK_CHARACTERS", 100 * (len(lines[0]) + 1) - 2)
    lines[200], lines[350] = f"1,{cell}" if cell.isascii() else f"{cell},1", "1," * 2**16
    with pytest.raises(InputError, match="line 201"):
        read(saved(tmp_path, "\n".join(lines)), rate_hz=RATE_HZ)
