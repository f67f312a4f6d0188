// A lane for each thread and each CPU, over the selected range.

const LANE = { tallest: 24, labelled: 12, room: 520, tallestCanvas: 30000 };

/** @typedef {{name: string, spans: Span[], thread?: Thread}} Lane */

/** @returns {Lane[]} */
function makeCpuLanes() {
  const spansOfCpus = new Map(data.run.cpus.map((cpu) => [cpu, /** @type {Span[]} */ ([])]));
  for (const span of shownThreads.flatMap(({ spans }) => spans)) {
    if (span.cpu < 0) continue;
    if (!spansOfCpus.has(span.cpu)) spansOfCpus.set(span.cpu, []);
    spansOfCpus.get(span.cpu)?.push(span);
  }
  return [...spansOfCpus].sort(([a], [b]) => a - b).map(([cpu, spans]) =>
    ({ name: `CPU ${cpu}`, spans: spans.sort((a, b) => a.first - b.first) }));
}

/** @type {Record<string, Lane[]>} */
const laneSets = {
  "thread-lanes": shownThreads.map((thread) => ({ ...thread, thread })),
  "cpu-lanes": makeCpuLanes(),
};

/** Lanes shrink to fit, unless the reader would rather scroll and have every name. */
let nameEveryLane = false;

/** @param {Lane[]} lanes */
function laneHeight(lanes) {
  const room = lanes[0]?.thread ? LANE.room : LANE.room / 2;
  const least = nameEveryLane ? Math.min(LANE.labelled, LANE.tallestCanvas / lanes.length) : 1;
  return Math.floor(Math.max(1, least, Math.min(LANE.tallest, room / lanes.length)));
}

/** @param {string} name @returns {number[]} red, green and blue */
function themeChannels(name) {
  return [1, 3, 5].map((at) => parseInt(themeColor(name).slice(at, at + 2), 16));
}

/**
 * Paints a lane. Within a column, the looks are stacked from the bottom by their shares of its
 * time, so that brief states are neither lost nor made to look long.
 * @param {ImageData} image
 * @param {Float32Array} shares
 * @param {number[][]} palette the looks, then the background
 */
function paintShares({ data: pixels, width, height }, shares, palette) {
  for (let column = 0; column < width; column++) {
    // Offsetting the rows by the golden ratio spreads rounding errors evenly over the columns.
    const offset = 0.01 + 0.98 * ((column * 0.618) % 1);
    let look = 0;
    let reached = shares[column * LOOKS.length];
    for (let row = 0; row < height; row++) {
      while (look < LOOKS.length && reached < (row + offset) / height) {
        look++;
        reached += shares[column * LOOKS.length + look];
      }
      const pixel = 4 * ((height - 1 - row) * width + column);
      pixels[pixel] = palette[look][0];
      pixels[pixel + 1] = palette[look][1];
      pixels[pixel + 2] = palette[look][2];
      pixels[pixel + 3] = 255;
    }
  }
}

/**
 * Thin lanes share the room for a label.
 * @param {CanvasRenderingContext2D} pen
 * @param {Lane[]} lanes
 */
function drawLaneLabels(pen, lanes) {
  const height = laneHeight(lanes);
  const every = height >= LANE.labelled ? 1 : Math.ceil((2 * LANE.labelled) / height);
  const colors = { chosen: themeColor("accent"), other: themeColor("text") };
  pen.textAlign = "right";
  for (let index = 0; index < lanes.length; index += every) {
    const { name, thread } = lanes[index];
    pen.fillStyle = thread && chosen.threads.has(thread.index) ? colors.chosen : colors.other;
    pen.fillText(shorten(pen, name, GUTTER - 10), GUTTER - 8, Math.max(6, (index + 0.5) * height));
  }
}

/** @param {string} id @param {Scale} scale */
function drawLanes(id, scale) {
  const lanes = laneSets[id];
  const height = laneHeight(lanes);
  const gap = Math.min(2, Math.floor(height / 5));
  const pen = prepareCanvas(id, Math.max(1, lanes.length * height));
  const palette = [...LOOKS.map(({ color }) => color), "track"].map(themeChannels);
  const faded = palette.map((color) =>
    color.map((channel, index) => 0.25 * channel + 0.75 * palette[LOOKS.length][index]));
  const image = new ImageData(scale.columns, height - gap);
  const shares = new Float32Array(scale.columns * LOOKS.length);
  const sheet = document.createElement("canvas");
  [sheet.width, sheet.height] = [scale.columns, Math.max(1, lanes.length * height)];
  const sheetPen = sheet.getContext("2d");

  lanes.forEach(({ spans, thread }, index) => {
    shares.fill(0);
    addShares(shares, spans.filter((span) => thread || isChosen(chosen, span.thread)), scale);
    paintShares(image, shares, !thread || isChosen(chosen, thread.index) ? palette : faded);
    sheetPen?.putImageData(image, 0, index * height);
  });
  pen.imageSmoothingEnabled = false;
  pen.drawImage(sheet, GUTTER, 0);
  drawLaneLabels(pen, lanes);
}

function drawAllLanes() {
  // A scroll bar changes the width, so the heights come first.
  for (const [id, lanes] of Object.entries(laneSets)) {
    byId(id).style.height = `${lanes.length * laneHeight(lanes)}px`;
  }
  const scale = chosenScale();
  for (const id of Object.keys(laneSets)) drawLanes(id, scale);
  for (const id of ["thread-axis", "cpu-axis"]) {
    drawTimeAxis(prepareCanvas(id, CHART.axis), scale, 0);
  }
}

/** @param {string} id @param {MouseEvent} event */
function pointedAt(id, event) {
  const lanes = laneSets[id];
  const y = event.clientY - byId(id).getBoundingClientRect().top;
  /** @type {Lane | undefined} */
  const lane = lanes[Math.floor(y / laneHeight(lanes))];
  const moment = chosenScale().momentOf(event);
  const inRange = moment >= chosen.from && moment < chosen.to;
  const step = stepAt(moment);
  return { lane, step, span: lane && inRange ? spanAt(lane.spans, step) : undefined };
}

/** @param {string} id @param {MouseEvent} event @returns {Content[]} */
function describeLane(id, event) {
  const { lane, step, span } = pointedAt(id, event);
  if (!lane) return [];
  if (!span) return [strong(lane.name), lane.thread ? `tid ${lane.thread.tid}` : "not in use here"];
  return describeSpan(span, step);
}

function setUpLanes() {
  byId("lane-legend").append(...looksSeen.map((look) => legendKey(look)));
  const taller = byId("taller");
  taller.hidden = Object.values(laneSets).every((lanes) => laneHeight(lanes) >= LANE.labelled);
  taller.addEventListener("click", () => {
    nameEveryLane = !nameEveryLane;
    taller.textContent = nameEveryLane ? "Fit all" : "Name every lane";
    drawTimeline();
  });
  for (const id of Object.keys(laneSets)) {
    withTooltip(byId(id), (event) => describeLane(id, event));
    selectByDragging(byId(id), chosenScale, (event) => {
      const { lane, span } = pointedAt(id, event);
      const thread = lane?.thread?.index ?? span?.thread;
      if (thread !== undefined) toggleThreads([thread]);
    });
  }
}
