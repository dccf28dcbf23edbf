"""A diagnosis as one HTML page."""

from pathlib import Path

from gearwatch_calibration.chronicle.chronicle import Chronicle
from gearwatch_calibration.chronicle.trends import trends_svg
from gearwatch_calibration.chronicle.views import moment_svg
from gearwatch_calibration.pages.page import write_page
from gearwatch_calibration.tally import bands_in_words, evidence_of


def write_report(chronicle: Chronicle, model_name: str, path: Path) -> None:
    channels, files = chronicle.channels, [file for _, file in chronicle.starts]
    numbers = {file: number for number, file in enumerate(files, 1) if len(files) > 1}
    is_one_folder = len({file.parent for file in files}) == 1

    def name(file: Path) -> str:
        return file.name if is_one_folder else f"{file.parent.name}/{file.name}"

    def place(file: Path, offset_s: float) -> str:
        if channels and len(files) == 1:
            return f"{offset_s:.1f} s"
        number = f" (file {numbers[file]})" if file in numbers else ""
        return f"{name(file)}{number} at {offset_s:.1f} s"

    more = f" to {name(files[-1])}" if len(files) > 1 else ""
    write_page(
        path,
        "chronicle/report.html",
        title=f"{model_name} on {name(files[0])}{more}",
        chronicle=chronicle,
        is_vibration=bool(channels),
        place=place,
        trends=trends_svg(chronicle),
        moments=[(each, moment_svg(each, channels)) for each in chronicle.moments.chosen()],
        evidence_of=evidence_of,
        bands_in_words=bands_in_words,
    )
