"""One moment's spectra against the healthy ones, or its frame."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gearwatch_calibration.chronicle.moments import Moment
from gearwatch_calibration.pages.drawing import BLUE, GREEN, GREY, ORANGE, RED, plain_log, svg
from gearwatch_calibration.tally import evidence_of
from gearwatch_models.manifest import Channel
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.verdict import ChangedBand, Verdict
from gearwatch_models.vibration.physics.comparison import Comparison, Usual
from gearwatch_models.vibration.physics.normals import OCTAVE_EDGES_HZ
from gearwatch_models.vibration.physics.plots import Mark, Plot

_POINTS, _LOWEST_HZ, _DEPTH, _HARMONICS_SHOWN = 1200, 4, 2e-4, 6.5
_ABOUT_THE_MESH = np.array([0.4, 1.6])
_MOST_PARTS, _WIDEST_FRAME_PX = 12, 320
_PART_COLOURS = ("#7b3fa0", "#008b8b", "#8a6d00", "#d0569b", "#555", "#6b8e23")


def moment_svg(moment: Moment, channels: tuple[Channel, ...]) -> str:
    if isinstance(view := moment.view, Frame):
        return svg(partial(_frame, view), 5, 3.4)
    height_in = 10.5 if _first_mesh(view, moment.verdict) else 8
    return svg(partial(_spectra, view, moment.verdict, channels[view.channel]), 11.5, height_in)


def _first_mesh(view: Comparison, verdict: Verdict) -> Mark | None:
    """Of the stage that the evidence names, or else of the first."""
    meshes = [each for each in view.spectra.spectrum.marks if each.indicator.endswith("_mesh")]
    named = (
        mesh
        for change in evidence_of(verdict)
        for mesh in meshes
        if change.indicator.startswith(mesh.indicator.removesuffix("mesh"))
    )
    return next(named, next(iter(meshes), None))


def _frame(frame: Frame, figure: Figure) -> None:
    axes, step = figure.subplots(), 1 + (max(frame.pixels.shape) - 1) // _WIDEST_FRAME_PX
    image = axes.imshow(frame.pixels[::step, ::step], cmap="inferno")
    axes.set_axis_off()
    if frame.kind == "celsius":
        figure.colorbar(image, label="°C")


def _spectra(view: Comparison, verdict: Verdict, channel: Channel, figure: Figure) -> None:
    spectra, evidence = view.spectra, evidence_of(verdict)
    named = [each.indicator for each in evidence]
    mesh = _first_mesh(view, verdict)
    rows = figure.subplot_mosaic("SSSS;MMMM;EEEO" if mesh else "SSSS;EEEO")
    speed = f" at {spectra.rpm:.0f} rpm" if spectra.rpm else ""

    axes = rows["S"]
    tallest = _curves(axes, spectra.spectrum, view.channel, view.usual_spectrum, _LOWEST_HZ)
    _shade(axes, verdict.changed_bands, channel)
    axes.set(xlim=(_LOWEST_HZ, spectra.spectrum.hz[-1]), ylim=(_DEPTH * tallest, 3 * tallest))
    plain_log(axes.xaxis)
    plain_log(axes.yaxis)
    _finish(axes, f"Spectrum of channel {channel}, over {spectra.seconds} s{speed}", spectra.unit)
    _mark(axes, spectra.spectrum.marks, named)

    if mesh:
        axes, ends_hz = rows["M"], mesh.hz * _ABOUT_THE_MESH
        tallest = _curves(axes, spectra.spectrum, view.channel, view.usual_spectrum, *ends_hz)
        axes.axvline(mesh.hz, color=GREY, lw=0.7, ls=":")
        axes.set(xlim=ends_hz, ylim=(10 * _DEPTH * tallest, 3 * tallest))
        plain_log(axes.yaxis)
        _finish(axes, f"Sidebands about the {mesh.label} at {mesh.hz:.1f} Hz", spectra.unit)

    axes = rows["E"]
    if spectra.envelope and spectra.envelope_band_hz:
        marks, top_hz = spectra.envelope.marks, spectra.envelope.hz[-1]
        found = [each for each in evidence if each.indicator in {m.indicator for m in marks}]
        top_hz = min(top_hz, max((_HARMONICS_SHOWN * (e.hz or 0) for e in found), default=top_hz))
        tallest = _curves(axes, spectra.envelope, view.channel, view.usual_envelope, 2, top_hz)
        _shade(axes, verdict.changed_envelope_bands, channel)
        axes.set(xlim=(0, top_hz), ylim=(0, 1.2 * tallest))
        title = "Envelope spectrum of {:.0f} to {:.0f} Hz".format(*spectra.envelope_band_hz)
        _finish(axes, title, spectra.unit)
        for each in found:  # where the blows really are, with a bearing's slip
            harmonics_hz = (each.hz or 0) * np.arange(1, _HARMONICS_SHOWN)
            heights = np.full(len(harmonics_hz), 1.1 * tallest)
            axes.plot(harmonics_hz, heights, "v", color=RED, label=f"found at {each.hz:.1f} Hz")
        _mark(axes, tuple(each for each in marks if each.hz < top_hz), named)
    else:
        axes.set_axis_off()
    _octaves(rows["O"], view)


def _curves(
    axes: Axes, plot: Plot, channel: int, usual: Usual | None, low_hz: float, top_hz: float = np.inf
) -> float:
    """Gives the height of the tallest."""
    shown = (plot.hz >= low_hz) & (plot.hz <= top_hz)
    plot = replace(plot, hz=plot.hz[shown], amplitudes=plot.amplitudes[:, shown])
    plot = plot.compact(_POINTS) if len(plot.hz) > 2 * _POINTS else plot
    amplitudes = plot.amplitudes[channel]
    axes.plot(plot.hz, amplitudes, color=BLUE, lw=0.7, label="measured", zorder=3)
    if usual and np.isfinite(usual.means).any():
        axes.fill_between(
            usual.hz, usual.means, step="mid", color=GREEN, alpha=0.25, lw=0, label="healthy"
        )
        axes.step(usual.hz, usual.limits, where="mid", color=GREEN, lw=0.8, label="limit")
        in_view = (usual.hz >= low_hz) & (usual.hz <= top_hz)
        amplitudes = np.append(amplitudes, np.nan_to_num(usual.means[in_view]))
    return float(amplitudes.max(initial=0)) or 1.0


def _shade(axes: Axes, bands: tuple[ChangedBand, ...] | None, channel: Channel) -> None:
    for band in bands or ():
        if band.channel == channel:
            axes.axvspan(
                band.low_hz, band.high_hz, color=ORANGE, alpha=0.15, lw=0, label="changed band"
            )


def _mark(axes: Axes, marks: tuple[Mark, ...], named: list[str]) -> None:
    """The parts that the evidence names come first, and in red."""
    keys = sorted(dict.fromkeys(each.indicator for each in marks), key=lambda k: k not in named)
    for index, key in enumerate(keys[:_MOST_PARTS]):
        own = [each for each in marks if each.indicator == key]
        is_leading = index == 0 and key in named
        axes.vlines(
            [each.hz for each in own],
            0,
            1,
            transform=axes.get_xaxis_transform(),
            color=RED if is_leading else _PART_COLOURS[index % len(_PART_COLOURS)],
            lw=1.1 if key in named else 0.7,
            linestyles="--" if key in named else ":",
            label=f"{own[0].label}, {own[0].hz:.1f} Hz",
        )
    handles, labels = axes.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    axes.legend(
        once.values(), once, loc="upper left", bbox_to_anchor=(0, -0.2), ncols=3, fontsize=8.5
    )


def _octaves(axes: Axes, view: Comparison) -> None:
    if usual := view.usual_octaves:
        axes.stairs(usual.means, usual.hz, fill=True, color=GREEN, alpha=0.25, lw=0)
        axes.stairs(usual.limits, usual.hz, baseline=None, color=GREEN, lw=0.8)
    axes.stairs(view.octaves, OCTAVE_EDGES_HZ, baseline=None, color=BLUE, lw=1.4)
    plain_log(axes.xaxis)
    plain_log(axes.yaxis)
    axes.set_xlim(OCTAVE_EDGES_HZ[0], OCTAVE_EDGES_HZ[max(1, int(np.isfinite(view.octaves).sum()))])
    _finish(axes, "Octave bands", f"{view.spectra.unit} RMS")


def _finish(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title, loc="left", fontsize=10.5, color=GREY)
    axes.set(xlabel="Hz", ylabel=unit)
