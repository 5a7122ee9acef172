// The sliders and the lists of events, which tie the page together.

const PAGE_SIZE = data.curves ? 24 : 60;
let page = 0;

function verdict(card) {
  if (card.missed || (card.hit && !isKept(card))) return element("span", { className: "bad" }, "missed");
  if (typeof card.hit !== "boolean") return "";
  return element("span", { className: card.hit ? "good" : "bad" }, card.hit ? "hit" : "false");
}

function makeCard(card) {
  const film = data.videos[card.film];
  const picture = element("span", { className: "picture quiet" });
  picture.append(card.picture ? element("img", { src: card.picture, alt: "" }) : "No picture");
  if (card.overlay) picture.append(element("img", { src: card.overlay, alt: "", className: "overlay" }));
  const row = (className, ...cells) => element("span", { className: `row ${className}` }, ...cells);
  const place = isFilms ? `${clock(card.start)} · ${(card.end - card.start).toFixed(1)} s` : baseName(film);
  const button = element(
    "button",
    { className: "card", title: `${film.name}, ${clockSpan(card.start, card.end)}`, card },
    picture,
    row("", element("span", { className: "key" }, data.labels[card.label].name), element("b", {}, card.score?.toFixed(2) ?? "")),
    row("quiet", element("span", {}, place), verdict(card)),
  );
  if (isFilms && data.videos.length > 1) button.append(row("quiet", element("span", {}, baseName(film))));
  button.onclick = () => select(card);
  return tinted(button, colorOf(card.label));
}

function select(card) {
  choose(card);
  reveal(card.start);
  drawTimeline();
  markChosen();
}

function markChosen() {
  for (const button of document.querySelectorAll(".card")) button.ariaCurrent = button.card === player.card;
}

function showEvents() {
  const kept = events.filter(isKept);
  if (byId("order").value === "time") kept.sort((a, b) => a.film - b.film || a.start - b.start);
  const nPages = Math.max(1, Math.ceil(kept.length / PAGE_SIZE));
  page = clamp(page, 0, nPages - 1);
  byId("count").textContent = count(kept.length, isFilms ? "event" : "detection");
  byId("events").replaceChildren(...kept.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map(makeCard));
  byId("pager").hidden = nPages === 1;
  byId("page").textContent = `Page ${page + 1} of ${nPages}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === nPages - 1;
  markChosen();
}

function turnPage(steps) {
  page += steps;
  showEvents();
  byId("count").scrollIntoView({ block: "center" });
}

function makeSlider({ name, threshold }, label) {
  const [min, max] = data.range;
  const input = element("input", { type: "range", min, max, step: "any", ariaLabel: `Threshold for ${name}` });
  const [shown, outcome] = [element("output", {}), element("p", { className: "quiet" })];
  const reset = element("button", {}, "Reset");
  function set(value) {
    input.value = thresholds[label] = value;
    shown.value = value.toFixed(3);
    reset.disabled = value === threshold;
    if (curves) outcome.textContent = describeOutcome(label);
  }
  // Rounded as it is shown, so that the number gives the same events in the library.
  input.oninput = () => (set(Number(input.valueAsNumber.toFixed(3))), refresh());
  reset.onclick = () => (set(threshold), refresh());
  set(threshold);
  const title = element("span", { className: "key" }, `Threshold for ${name}`);
  return tinted(element("div", { className: "slider" }, title, input, shown, reset, outcome), colorOf(label));
}

function refresh() {
  showEvents();
  drawTimeline();
  if (curves) drawCurves();
}

function summarise() {
  const total = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);
  const length = clock(total(data.videos.map((film) => film.span)), 0);
  const facts = [count(data.videos.length, isFilms ? "film" : "clip"), `${length} of footage`];
  if (!isFilms) return [...facts, `accuracy ${(100 * data.accuracy).toFixed(1)}%`];
  const unscored = total(data.videos.flatMap((film) => film.unscored));
  if (unscored) facts.push(`${unscored.toFixed(2)} s could not be scored`);
  if (curves) {
    facts.push(count(data.videos.flatMap((film) => film.truth.flat()).length, "true event"));
    facts.push(`a hit needs an overlap (IoU) of ${data.iou}`);
  }
  return facts;
}

byId("summary").textContent = summarise().join(" · ");
byId("sliders").append(...data.labels.map(makeSlider));
byId("order").onchange = () => ((page = 0), showEvents());
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
if (isFilms) setUpTimeline();
if (curves) {
  for (const name of ["misses", "alarms"]) byId(name).append(...data[name].map((n) => makeCard(data.cards[n])));
}
const best = events.find(isKept);
if (best) {
  choose(best);
  seek(best.film, best.time);
} else {
  seek(0, data.videos[0].span[0]);
}
refresh();
