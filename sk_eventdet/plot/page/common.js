// What every part of the page shares. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isFilms = data.kind === "films";
const thresholds = data.labels.map((label) => label.threshold);
const events = data.events.map((number) => data.cards[number]);
const COLORS = ["#2a6fdb", "#e0641b", "#1a9c6b", "#b04fc4", "#c99700", "#d6456f", "#1d9db8", "#8a6a4f"];

const colorOf = (label) => COLORS[label % COLORS.length];
const isKept = (card) => card.score >= thresholds[card.label];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const baseName = (video) => video.name.split(/[\\/]/).pop();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tinted(made, color) {
  made.style.setProperty("--color", color);
  return made;
}

function clock(time, decimals = 1) {
  const seconds = Number(time.toFixed(decimals));
  const hours = Math.floor(seconds / 3600);
  const minutes = String(Math.floor(seconds / 60) % 60);
  const rest = (seconds % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return hours ? `${hours}:${minutes.padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

const clockSpan = (start, end) => `${clock(start)} to ${clock(end)}`;
