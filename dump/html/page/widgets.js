// Small parts of the page. Text only ever enters it as text nodes, so no name can become markup.

/** @typedef {Node | string} Content */
/** @typedef {{color: string, name: string}} Category */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} tag @param {string} className @param {Content[]} contents */
function element(tag, className, ...contents) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...contents);
  return made;
}

/** @param {string} className @param {() => void} act @param {Content[]} contents */
function button(className, act, ...contents) {
  const made = element("button", className, ...contents);
  made.addEventListener("click", act);
  return made;
}

const strong = (/** @type {string} */ text) => element("strong", "", text);
const quiet = (/** @type {string} */ text) => element("span", "quiet", text);

// Figures are worded as in dump/analysis/words.c.

/**
 * As printf does, this rounds an exact half to the even digit.
 * @param {number} figure
 * @param {number} decimals
 */
function formatFigure(figure, decimals) {
  const isHalf = Math.abs(figure * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isHalf ? (2 * Math.round((figure * scale) / 2)) / scale : figure).toFixed(decimals);
}

/** @param {number} mean */
const formatMean = (mean) => formatFigure(mean, Number(mean < 99.95) + Number(mean < 9.995));

/** @param {number} ns */
function formatTime(ns) {
  if (ns < 0.5) return "0";
  const units = ["ns", "µs", "ms", "s"];
  let [amount, unit] = [ns, 0];
  for (; amount >= 999.5 && unit + 1 < units.length; unit++) amount /= 1000;
  return `${unit === 0 ? formatFigure(amount, 0) : formatMean(amount)} ${units[unit]}`;
}

const formatSeconds = (/** @type {number} */ seconds) => formatTime(Math.round(seconds * NS_PER_S));

/**
 * Seconds, with the digits that tell moments `resolution` apart.
 * @param {number} ns
 * @param {number} resolution
 */
function formatMoment(ns, resolution) {
  const digits = Math.ceil(-Math.log10(resolution / NS_PER_S) - 1e-9);
  return (ns / NS_PER_S).toFixed(Math.max(0, Math.min(9, digits)));
}

/** @param {number} share */
function formatShare(share) {
  return `${formatFigure(100 * share, Number(share >= 0.0005 && share < 0.0095))}%`;
}

/** @param {number} number */
function formatNumber(number) {
  return formatFigure(number, Number(Math.abs(number - Math.round(number)) >= 0.05));
}

/** @param {number} factor */
function formatSpeedup(factor) {
  return `${formatFigure(factor, Number(factor < 9.95) + Number(factor < 1.195))}×`;
}

/** @param {string} name @returns {string[]} its letters, with "<…>" for template arguments */
function foldTemplates(name) {
  let depth = 0;
  return [...name].flatMap((letter, index, letters) => {
    if (letter === ">" && depth > 0) depth--;
    const kept = depth === 0 ? [letter] : [];
    const opens = letter === "<" && letters.includes(">", index) && depth++ === 0;
    return opens ? [...kept, "…"] : kept;
  });
}

/**
 * As in the text, template arguments go first, and then the middle.
 * @param {string} name
 * @param {number} width in characters
 */
function within(name, width) {
  if (name.length <= width) return name;
  const letters = foldTemplates(name);
  if (letters.length > width) letters.splice(width >> 1, letters.length - width + 1, "…");
  return letters.join("");
}

const formatCount = (/** @type {number} */ count) => Math.round(count).toLocaleString("en-US");

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} color @param {string} className */
function painted(color, className) {
  const made = element("span", className);
  made.style.background = `var(--${color})`;
  return made;
}

/** @param {Category} category @param {string} [text] */
function legendKey({ color, name }, text = name) {
  return element("span", "key", painted(color, "swatch"), text);
}

/** @param {Category[]} categories @param {number[]} times */
function breakdown(categories, times) {
  const total = sum(times);
  return categories.flatMap((category, index) => (times[index] > 0
    ? [element("div", "", painted(category.color, "swatch"), category.name, " ",
      quiet(`${formatTime(times[index])}, ${formatShare(times[index] / total)}`))]
    : []));
}

/** @param {Category[]} categories @param {number[]} times @param {number} [whole] */
function stackedBar(categories, times, whole = sum(times)) {
  const bar = element("div", "bar", ...categories.map(({ color }, index) => {
    const part = painted(color, "");
    part.style.width = `${whole > 0 ? (100 * times[index]) / whole : 0}%`;
    return part;
  }));
  return withTooltip(bar, () => breakdown(categories, times));
}

/** @param {MouseEvent} event @param {Content[]} lines */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - width - 8);
  const fitsBelow = event.clientY + height + 24 < innerHeight;
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${Math.max(0, event.clientY + (fitsBelow ? 18 : -height - 10))}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** @type {WeakMap<EventTarget, (event: MouseEvent) => Content[]>} */
const describers = new WeakMap();

/**
 * @template {Element} Target
 * @param {Target} target
 * @param {(event: MouseEvent) => Content[]} describe
 */
function withTooltip(target, describe) {
  describers.set(target, describe);
  return target;
}

/** A finger cannot hover, so a tap shows the same, until the next touch. */
function setUpTooltips() {
  /** @param {PointerEvent} event */
  const show = (event) => showTooltip(event,
    event.composedPath().map((target) => describers.get(target)).find(Boolean)?.(event) ?? []);
  addEventListener("pointermove", (event) => event.pointerType === "touch" || show(event));
  // Before the tap changes what is under it.
  addEventListener("pointerup", show, true);
  document.documentElement.addEventListener("pointerleave",
    (event) => event.pointerType === "touch" || hideTooltip());
  for (const type of ["pointerdown", "wheel", "keydown"]) addEventListener(type, hideTooltip);
}

/**
 * The current theme's value.
 * @param {string} name
 */
function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Sizes and clears a canvas, to be drawn on in CSS pixels.
 * @param {string} id
 * @param {number} height
 */
function prepareCanvas(id, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  // Browsers refuse a canvas over 32,000 pixels tall.
  const scale = Math.min(devicePixelRatio, Math.max(1, 16000 / height));
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(scale, scale);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Cuts out the middle, since threads' names often differ only at their ends.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
function shorten(pen, text, width) {
  if (pen.measureText(text).width <= width) return text;
  /** @param {number} kept */
  const ends = (kept) => `${text.slice(0, kept)}…${text.slice(text.length - kept)}`;
  const tooLong = firstWhere(text.length, (kept) => pen.measureText(ends(kept)).width > width);
  return tooLong > 1 ? ends(tooLong - 1) : "";
}

/**
 * A round step that divides a length in about `parts`.
 * @param {number} length
 * @param {number} parts
 */
function roundStep(length, parts) {
  const power = 10 ** Math.floor(Math.log10(length / parts));
  return power * ([1, 2, 5].find((factor) => factor * power >= length / parts) ?? 10);
}
