// The video, with the chosen event's evidence over and under it.

const player = { film: null, card: null, time: 0, failed: false };
const video = byId("video");
const OVERLAY_SECONDS = 0.5; // An overlay holds the evidence of this long either side of its time.

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

function seek(film, time) {
  const source = data.videos[film];
  player.time = time;
  if (film !== player.film) {
    Object.assign(player, { film, failed: !source.link });
    byId("stage").style.setProperty("--aspect", source.aspect);
    const [left, top, width, height] = source.box.map((share) => `${100 * share}%`);
    for (const id of ["poster", "overlay"]) Object.assign(byId(id).style, { left, top, width, height });
    if (source.link) video.src = source.link;
    else video.pause();
  }
  // Until the video has loaded, this sets where it will start.
  if (!player.failed) video.currentTime = time;
  showStage();
}

function choose(card) {
  player.card = card;
  seek(card.film, card.start);
  const score = card.score === null ? "" : `, score ${card.score.toFixed(2)}`;
  const place = isFilms ? clockSpan(card.start, card.end) : baseName(data.videos[card.film]);
  byId("chosen").textContent = `${data.labels[card.label].name}, ${place}${score}`;
  showShares(card);
}

function showStage() {
  const { failed, film, time } = player;
  const card = player.card?.film === film ? player.card : null;
  const source = data.videos[film];
  const isExplained = card?.overlay && Math.abs(time - card.time) <= OVERLAY_SECONDS;
  showImage(byId("poster"), failed && card?.picture);
  showImage(byId("overlay"), (failed || isExplained) && card?.overlay);
  video.hidden = failed;
  byId("problem").hidden = !failed;
  byId("problem").textContent = source.link
    ? `The browser cannot find or play ${source.name}. Keep this page and the video where they ` +
      "were relative to each other. MP4 with H.264 plays in most browsers."
    : `${source.name} was not read from a file, so it cannot be played here.`;
}

function showImage(image, url) {
  image.hidden = !url;
  if (url && image.src !== url) image.src = url;
}

function showShares(card) {
  const shares = card.shares ?? [];
  const largest = Math.max(...shares.map(([, share]) => Math.abs(share)), 1e-9);
  const rows = shares.flatMap(([name, share]) => {
    const bar = element("div", {});
    const width = (50 * Math.abs(share)) / largest;
    bar.style.cssText = `width: ${width}%; margin-left: ${share < 0 ? 50 - width : 50}%`;
    bar.style.background = share < 0 ? "var(--against)" : "var(--for)";
    return [element("span", {}, name), element("div", { className: "track" }, bar), element("span", {}, signed(share))];
  });
  byId("shares").replaceChildren(...rows);
  if (!card.shares) {
    byId("note").textContent = card.note ?? "Evidence is worked out only for the first few events.";
    return;
  }
  const jump = element("button", { id: "jump" }, `Go to ${clock(card.time)}`);
  jump.onclick = () => seek(card.film, card.time);
  const total = shares.reduce((sum, [, share]) => sum + share, 0);
  const words = `From ${clockSpan(...card.explained)} the classifier gives ${signed(total)}. ` +
    "Orange speaks for the event, blue against. ";
  byId("note").replaceChildren(words, card.overlay ? jump : "None of it has a place in the picture.");
}

function fail() {
  player.failed = true;
  video.pause();
  showStage();
}

video.onerror = fail;
// A browser that lacks the picture's codec may still play the sound.
video.onloadedmetadata = () => data.videos[player.film].pictures && !video.videoWidth && fail();
video.ontimeupdate = () => {
  if (player.failed || !video.readyState) return;
  player.time = video.currentTime;
  showStage();
  drawTimeline();
};
byId("show-evidence").onchange = ({ target }) => document.body.classList.toggle("no-evidence", !target.checked);
