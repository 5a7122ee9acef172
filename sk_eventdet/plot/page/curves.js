// Precision-recall and DET curves, with a dot at each label's threshold.

const CHART = { width: 340, height: 230, left: 50, right: 318, top: 12, bottom: 190 };
const SHARE_AXIS = { ticks: [0, 0.25, 0.5, 0.75, 1], place: (share) => share, text: percent };

const readPoint = ([threshold, precision, recall, alarms]) => ({ threshold, precision, recall, alarms });
const curves = data.curves?.map((curve) => curve.map(readPoint));
const operatingPoint = (label) => curves[label].findLast((point) => point.threshold >= thresholds[label]);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Logarithmic, but with room for zero a decade below the lowest rate.
function alarmAxis() {
  const rates = curves.flat().map((point) => point.alarms).filter((rate) => rate > 0).sort((a, b) => a - b);
  const low = Math.floor(Math.log10(rates[0] ?? 1)) - 1;
  const high = Math.max(Math.ceil(Math.log10(rates.at(-1) ?? 1)), low + 1);
  const decades = Array.from({ length: high - low }, (_, index) => 10 ** (low + 1 + index));
  return {
    ticks: [0, ...decades],
    place: (rate) => (rate > 0 ? (Math.log10(rate) - low) / (high - low) : 0),
    text: (rate) => (isFilms ? rate.toLocaleString("en") : `${(100 * rate).toLocaleString("en")}%`),
    name: isFilms ? "False alarms per hour" : "False alarms among the other clips",
  };
}

function drawChart(svg, across, up, coordinates) {
  const { width, height, left, right, top, bottom } = CHART;
  const x = (value) => left + (right - left) * across.place(value);
  const y = (value) => bottom - (bottom - top) * up.place(value);
  const place = (point) => [x(coordinates(point)[0]), y(coordinates(point)[1])];
  const middle = { "text-anchor": "middle" };
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.replaceChildren(
    ...across.ticks.flatMap((tick) => [
      shape("line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      shape("text", { x: x(tick), y: bottom + 16, ...middle }, across.text(tick)),
    ]),
    ...up.ticks.flatMap((tick) => [
      shape("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      shape("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.text(tick)),
    ]),
    shape("text", { x: (left + right) / 2, y: height - 6, ...middle }, across.name),
    shape("text", { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)`, ...middle }, up.name),
  );
  curves.forEach((curve, label) => {
    const start = curve.slice(0, 1).map((point) => ({ ...point, recall: 0, alarms: 0 }));
    svg.append(shape("polyline", { points: [...start, ...curve].map(place).join(" "), stroke: colorOf(label) }));
    if (!operatingPoint(label)) return;
    const [cx, cy] = place(operatingPoint(label));
    svg.append(shape("circle", { cx, cy, r: 5.5, fill: colorOf(label) }));
  });
}

function drawCurves() {
  const named = (name) => ({ ...SHARE_AXIS, name });
  drawChart(byId("precision-recall"), named("Recall"), named("Precision"), (p) => [p.recall, p.precision]);
  drawChart(byId("det"), alarmAxis(), named("Missed"), (p) => [p.alarms, 1 - p.recall]);
}

function describeOutcome(label) {
  const point = operatingPoint(label);
  if (!point) return "Nothing is detected at this threshold.";
  const alarms = isFilms ? `${point.alarms.toFixed(1)} per hour` : `${percent(point.alarms)} of the other clips`;
  return `Precision ${percent(point.precision)}, recall ${percent(point.recall)}, false alarms ${alarms}`;
}
