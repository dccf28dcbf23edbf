"""Universal File Format, data set 58, as text or binary."""

from pathlib import Path

from gearwatch_calibration.recordings import words
from gearwatch_calibration.recordings.timing import rate_of_step
from gearwatch_calibration.recordings.variables import Variables, in_memory, library
from gearwatch_calibration.recordings.whole_files import loaded_whole, require_at_most
from gearwatch_models.errors import InputError

MAX_MB = 256
_FUNCTION_SET = 58
_GENERAL, _TIME_RESPONSE = 0, 1
_SPECTRA = (2, 3, 4, 5, 6, 9, 10, 12, 24)
_FREQUENCY_AXIS = 18
_STEP_ROUNDING = 5e-6  # it is written with six digits


@loaded_whole
def open_uff(path: Path) -> Variables:
    require_at_most(MAX_MB, path.stat().st_size, "Export it as WAV, CSV or TDMS")
    file, found = library("pyuff").UFF(str(path)), Variables()
    places = [n for n, kind in enumerate(file.get_set_types()) if kind == _FUNCTION_SET]
    if not places:
        raise InputError("it is damaged, or is a UFF file without a whole data set 58")
    sets = [file.read_sets(place) for place in places]
    titles = [each["id1"] for each in sets]
    for each in sets:
        name, kind = each["id1"], each["func_type"]
        if titles.count(name) > 1 or name in ("", "NONE"):
            name = f"{each['rsp_ent_name']} {each['rsp_node']}:{each['rsp_dir']}".removeprefix(
                "NONE "
            )
        values, step_unit = each["data"][: each["num_pts"]], each["abscissa_axis_units_lab"]
        is_spectrum = kind in _SPECTRA or each["abscissa_spec_data_type"] == _FREQUENCY_AXIS
        if is_spectrum or words.is_frequency(each["abscissa_axis_lab"], step_unit):
            found.left_out.append(f"`{name}` is a spectrum, not a recording")
        elif kind not in (_GENERAL, _TIME_RESPONSE) or values.dtype.kind == "c":
            found.left_out.append(f"`{name}` is a function of type {kind}, not a recording")
        elif len(values) < each["num_pts"]:
            raise InputError(f"`{name}` is cut short: {len(values)} of {each['num_pts']} samples")
        else:
            factor, rate = words.seconds_per(step_unit) or 1, None
            if not each["abscissa_spacing"]:
                found.series.append(in_memory("time", each["x"][: len(values)] * factor, "s"))
            elif (step_s := each["abscissa_inc"] * factor) > 0:
                rate = rate_of_step(step_s, step_s * _STEP_ROUNDING)
            unit = each["ordinate_axis_units_lab"].replace("NONE", "")
            found.series.append(in_memory(name, values, unit, rate))
    return found
