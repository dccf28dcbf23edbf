// One channel's waveform, spectrum and envelope spectrum, live or from a capture.

import { unpacked } from "./api.js";
import { caption, Chart } from "./chart.js";
import { choices, colour, make } from "./dom.js";
import { drawMarks, markNear, rankedMarks } from "./marks.js";
import { joined, number } from "./words.js";

const SHOWN_DB = 80;

export function channelChoices({ channel, channel_count: count = 0 }, choose) {
  return choices(
    Array.from({ length: count }, (_, n) => [n, `Ch ${n + 1}`]),
    channel,
    choose,
  );
}

export class SignalView {
  #shown = { spectrum: [], envelope: [], span: null };
  #waveform = new Chart("waveform", {
    height: 120,
    readout: (s, value) => `${number(s, 4)} s · ${number(value)}`,
    draw: (plot) => this.#shade(plot),
  });
  #spectrum = this.#spectrumChart(
    "spectrum",
    (db) => `${number(db)} dB`,
    (_, _low, high) => {
      const top = 10 * Math.ceil((high ?? 0) / 10) + 20; // room for the names
      return [top - 20 - SHOWN_DB, top];
    },
  );
  #envelope = this.#spectrumChart("envelope", number, (_, _low, high) =>
    uPlot.rangeNum(0, 1.5 * (high || 1), 0, true),
  );
  node = make("div.signal", this.#waveform.node, this.#spectrum.node, this.#envelope.node);

  show({ waveform, spectra, event_span_s: span, verdict }, isNew) {
    const [spectrum, envelope] = [spectra?.spectrum, spectra?.envelope].map(unpackedPlot);
    const marks = (plot) => rankedMarks(plot, verdict?.evidence ?? []);
    this.#shown = { spectrum: marks(spectrum), envelope: marks(envelope), span };
    const axes = waveform ? `${waveform.unit} over seconds` : "no data";
    this.#waveform.show(
      caption("Waveform", joined(axes, span && "the alarm's condition held in the shaded part")),
      [unpacked(waveform?.s ?? ""), unpacked(waveform?.values ?? "")],
      { isNew },
    );
    const decibels = spectrum.amplitudes.map((each) => 20 * Math.log10(each + 1e-12));
    this.#spectrum.show(
      caption(
        "Spectrum",
        spectra && joined(`dB re 1 ${spectra.unit} over Hz`, whyUnmarked(spectra)),
      ),
      [spectrum.hz, decibels],
      { isNew },
    );
    const { hz } = envelope,
      band = spectra?.envelope_band_hz;
    const lastMarkHz = Math.max(0, ...envelope.marks.map((each) => each.hz));
    this.#envelope.show(
      caption(
        "Envelope spectrum",
        band && `${spectra.unit}, of ${band.map(Math.round).join(" to ")} Hz`,
      ),
      [hz, envelope.amplitudes],
      { isNew, range: lastMarkHz ? [0, Math.min(1.1 * lastMarkHz, hz.at(-1))] : null },
    );
  }

  #spectrumChart(name, words, range) {
    return new Chart(name, {
      height: 210,
      y: { range },
      readout: (hz, value) =>
        joined(markNear(this.#shown[name], hz), `${number(hz, 4)} Hz`, words(value)),
      draw: (plot) => drawMarks(plot, this.#shown[name]),
    });
  }

  #shade(plot) {
    if (!this.#shown.span) return;
    const { left, top, width, height } = plot.bbox;
    const [from, to] = this.#shown.span.map((s) =>
      Math.min(Math.max(plot.valToPos(s, "x", true), left), left + width),
    );
    plot.ctx.fillStyle = colour("shade");
    plot.ctx.fillRect(from, top, to - from, height);
  }
}

function unpackedPlot(plot) {
  const [hz, amplitudes] = [plot?.hz ?? "", plot?.amplitudes ?? ""].map(unpacked);
  return { hz, amplitudes, marks: plot?.marks ?? [] };
}

function whyUnmarked({ has_drivetrain: hasDrivetrain, rpm }) {
  if (!hasDrivetrain) return "no lines without a drivetrain";
  return !rpm && "no lines without a speed";
}
