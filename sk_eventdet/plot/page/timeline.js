// The scores of the film in the player, above lanes of shots, detections and true events.

const canvas = byId("timeline");
const view = { film: null, start: 0, end: 1, scores: [] };
const LEFT = 62, TOP = 6, PLOT = 92, LANE = 18, AXIS = 20;
const TOP_SCORE = 254, NO_SCORE = 255;
const MIN_VIEW_SECONDS = 4;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

const plotWidth = () => canvas.clientWidth - LEFT;
const xOf = (time) => LEFT + (plotWidth() * (time - view.start)) / (view.end - view.start);
const timeAt = (x) => view.start + ((view.end - view.start) * (x - LEFT)) / plotWidth();
const yOf = (score) => TOP + PLOT * (1 - score);

function setView(start, seconds) {
  const [first, last] = data.videos[view.film].span;
  const length = Math.min(Math.max(seconds, MIN_VIEW_SECONDS), last - first);
  view.start = clamp(start, first, last - length);
  view.end = view.start + length;
}

function zoom(factor, around = clamp(player.time, view.start, view.end)) {
  const seconds = Math.max((view.end - view.start) * factor, MIN_VIEW_SECONDS);
  setView(around - (seconds * (around - view.start)) / (view.end - view.start), seconds);
  drawTimeline();
}

function reveal(time) {
  const seconds = view.end - view.start;
  if (view.film === player.film && (time < view.start || time > view.end)) setView(time - seconds / 2, seconds);
}

function drawTimeline() {
  if (!canvas) return;
  const film = data.videos[player.film];
  if (view.film !== player.film) {
    view.film = byId("film").selectedIndex = player.film;
    view.scores = film.scores.map((text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0)));
    setView(0, Infinity);
  }
  const kept = events.filter((card) => card.film === view.film && isKept(card));
  const detected = data.labels.map((_, label) =>
    kept.filter((card) => card.label === label).map((card) => [card.start, card.end]));
  const lanes = [["Shots", film.cuts.length], ["Detected", detected], ["True", film.truth]].filter((lane) => lane[1]);
  const bottom = TOP + PLOT + 6 + LANE * lanes.length;

  canvas.style.height = `${bottom + AXIS}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = (bottom + AXIS) * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const theme = (name) => getComputedStyle(canvas).getPropertyValue(name);
  pen.scale(devicePixelRatio, devicePixelRatio);
  const laneTop = (index) => TOP + PLOT + 8 + LANE * index;
  drawAxes(pen, theme, lanes.map(([name], index) => [name, laneTop(index) + LANE / 2 - 2]), bottom);

  pen.beginPath();
  pen.rect(LEFT, 0, plotWidth(), bottom);
  pen.clip();
  view.scores.forEach((scores, label) => drawScores(pen, scores, label));
  fillSpans(pen, film.unscored, TOP, PLOT, hatching(pen, theme("--quiet")));
  lanes.forEach(([name, spans], index) => {
    if (name === "Shots") return drawShots(pen, film, laneTop(index), theme);
    if (name === "True") fillSpans(pen, film.uncounted, laneTop(index), LANE - 4, theme("--line"));
    const height = (LANE - 4) / spans.length;
    spans.forEach((own, label) => fillSpans(pen, own, laneTop(index) + label * height, height, colorOf(label)));
  });
  fillSpans(pen, [[player.time, player.time]], 0, bottom, theme("--ink"));
}

function drawAxes(pen, theme, laneNames, bottom) {
  const levels = [0, 0.5, 1].map((score) => [score, yOf(score)]);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "right" });
  pen.fillStyle = theme("--line");
  for (const [, y] of levels) pen.fillRect(LEFT, y, plotWidth(), 1);
  pen.fillStyle = theme("--quiet");
  for (const [text, y] of [...levels, ...laneNames]) pen.fillText(text, LEFT - 8, y);
  const wanted = (80 * (view.end - view.start)) / plotWidth();
  const step = TICK_SECONDS.find((seconds) => seconds >= wanted) ?? wanted;
  pen.textAlign = "center";
  for (let time = step * Math.ceil(view.start / step); xOf(time) < canvas.clientWidth - 22; time += step) {
    pen.fillRect(xOf(time), bottom, 1, 4);
    pen.fillText(clock(time, 0), xOf(time), bottom + 13);
  }
}

// Each column of pixels shows its highest score, so that no short event hides in a long film.
function drawScores(pen, scores, label) {
  const [line, area] = [new Path2D(), new Path2D()];
  let isBroken = true;
  for (let x = LEFT; x < canvas.clientWidth; x++) {
    let best = -1;
    for (let step = Math.floor(timeAt(x) / data.step); step < timeAt(x + 1) / data.step; step++) {
      if (scores[step] < NO_SCORE) best = Math.max(best, scores[step]);
    }
    const y = yOf(best / TOP_SCORE);
    if (best >= 0) {
      line[isBroken ? "moveTo" : "lineTo"](x + 0.5, y);
      area.rect(x, y, 1, yOf(0) - y);
    }
    isBroken = best < 0;
  }
  pen.save();
  pen.strokeStyle = pen.fillStyle = colorOf(label);
  Object.assign(pen, { lineWidth: 1.25, lineJoin: "round" });
  pen.stroke(line);
  pen.setLineDash([5, 4]);
  pen.stroke(new Path2D(`M ${LEFT} ${yOf(thresholds[label])} h ${plotWidth()}`));
  pen.globalAlpha = 0.14;
  pen.fill(area);
  pen.restore();
}

function drawShots(pen, film, top, theme) {
  const edges = [film.span[0], ...film.cuts, film.span[1]];
  const everyOther = film.cuts.flatMap((cut, index) => (index % 2 ? [] : [[cut, edges[index + 2]]]));
  fillSpans(pen, [film.span], top, LANE - 4, theme("--line"));
  pen.globalAlpha = 0.4;
  fillSpans(pen, everyOther, top, LANE - 4, theme("--quiet"));
  pen.globalAlpha = 1;
}

function fillSpans(pen, spans, top, height, style) {
  pen.fillStyle = style;
  for (const [start, end] of spans) pen.fillRect(xOf(start), top, Math.max(1, xOf(end) - xOf(start)), height);
}

function hatching(pen, color) {
  const tile = element("canvas", { width: 6, height: 6 });
  Object.assign(tile.getContext("2d"), { strokeStyle: color }).stroke(new Path2D("M 0 6 L 6 0"));
  return pen.createPattern(tile, "repeat");
}

function setUpTimeline() {
  byId("film").append(...data.videos.map((film) => element("option", {}, film.name)));
  byId("film").hidden = data.videos.length === 1;
  byId("film").onchange = ({ target }) => {
    seek(target.selectedIndex, data.videos[target.selectedIndex].span[0]);
    drawTimeline();
  };
  const keys = data.labels.map((label, index) => [label.name, colorOf(index)]);
  if (data.videos.some((film) => film.unscored.length)) {
    keys.push(["unscored", "repeating-linear-gradient(135deg, var(--quiet) 0 1px, transparent 0 4px)"]);
  }
  if (data.videos.some((film) => film.uncounted?.length)) keys.push(["not reviewed", "var(--line)"]);
  byId("legend").append(...keys.map(([name, color]) => tinted(element("span", { className: "key" }, name), color)));

  byId("zoom-in").onclick = () => zoom(1 / 3);
  byId("zoom-out").onclick = () => zoom(3);
  byId("zoom-all").onclick = () => zoom(1e9);
  canvas.onwheel = (wheel) => {
    if (!wheel.ctrlKey) return; // A plain wheel scrolls the page.
    wheel.preventDefault();
    zoom(Math.exp(clamp(wheel.deltaY, -50, 50) / 100), timeAt(wheel.offsetX));
  };
  let press = null;
  canvas.onpointerdown = ({ offsetX, pointerId }) => {
    press = { x: offsetX, time: timeAt(offsetX), moved: false };
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = ({ offsetX, buttons }) => {
    if (!press || !buttons || !(press.moved ||= Math.abs(offsetX - press.x) > 4)) return;
    setView(view.start + press.time - timeAt(offsetX), view.end - view.start);
    drawTimeline();
  };
  canvas.onpointerup = () => {
    if (press && !press.moved) seek(view.film, clamp(press.time, view.start, view.end));
    press = null;
    drawTimeline();
  };
  window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = drawTimeline;
}
