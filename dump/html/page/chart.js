// The time axis that the canvases share, and parallelism over the whole run.

const GUTTER = 120;
const CHART = { top: 18, height: 96, axis: 22 };
/** Hundreds of ready threads would otherwise flatten the busy ones to nothing. */
const MOST_THREADS_PER_CPU = 4;
const CHART_LAYERS = LOOKS.slice(0, READY + 1).filter((look) => looksSeen.includes(look))
  .map(({ color, name }) => ({ color, name: color === "busy" ? "busy (effective)" : name }));

/** Maps moments to the columns of pixels right of the gutter. */
class Scale {
  /** @param {number} from @param {number} to */
  constructor(from, to) {
    this.from = from;
    this.to = to;
    // One width for all, which leaves room for the lanes' scroll bars.
    const widths = ["thread-lanes", "cpu-lanes"].map((id) => byId(id).clientWidth);
    this.columns = Math.max(1, Math.min(...widths) - GUTTER);
    this.resolution = (to - from) / this.columns;
  }

  /** @param {number} moment */
  column(moment) {
    return Math.max(0, Math.min(this.columns, (moment - this.from) / this.resolution));
  }

  /** @param {MouseEvent} event */
  momentOf(event) {
    const left = byId("chart").getBoundingClientRect().left + GUTTER;
    return this.from + (event.clientX - left) * this.resolution;
  }
}

const wholeScale = () => new Scale(runStart, runEnd);
const chosenScale = () => new Scale(chosen.from, chosen.to);

/** For each step, the one after its unbroken stretch of one stage. */
const stretchEnds = new Int32Array(steps.length);
for (let step = steps.length - 1; step >= 0; step--) {
  const next = steps[step + 1];
  const goesOn = next?.start === steps[step].end && next.stage === steps[step].stage;
  stretchEnds[step] = goesOn ? stretchEnds[step + 1] : step + 1;
}

/**
 * Adds to `shares` how much of each column the spans spend in each look, in the chosen stage.
 * @param {Float32Array} shares LOOKS.length for each column
 * @param {Span[]} spans
 * @param {Scale} scale
 */
function addShares(shares, spans, scale) {
  for (const span of spans) {
    const { look } = activities[span.activity];
    for (let step = span.first; step < span.after; step = stretchEnds[step]) {
      if (chosen.stage >= 0 && steps[step].stage !== chosen.stage) continue;
      const left = scale.column(steps[step].start);
      const right = scale.column(steps[Math.min(span.after, stretchEnds[step]) - 1].end);
      for (let column = Math.floor(left); column < right; column++) {
        shares[column * LOOKS.length + look] +=
          Math.min(right, column + 1) - Math.max(left, column);
      }
    }
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Scale} scale @param {number} top */
function drawTimeAxis(pen, scale, top) {
  const step = roundStep(scale.to - scale.from, Math.max(2, scale.columns / 110));
  pen.fillStyle = themeColor("quiet");
  for (let tick = Math.ceil(scale.from / step); tick * step <= scale.to; tick++) {
    const column = scale.column(tick * step);
    pen.textAlign = column > scale.columns - 24 ? "right" : "center";
    pen.fillRect(GUTTER + Math.min(Math.round(column), scale.columns - 1), top, 1, 4);
    pen.fillText(`${formatMoment(tick * step, step)} s`, GUTTER + column, top + 13);
  }
}

/**
 * Names the stages and marks the triggers.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 */
function drawMarks(pen, scale) {
  pen.fillStyle = themeColor("quiet");
  pen.textAlign = "left";
  for (let step = 0; step < steps.length; step = stretchEnds[step]) {
    const left = scale.column(steps[step].start);
    const width = scale.column(steps[stretchEnds[step] - 1].end) - left;
    const name = data.run.stages[steps[step].stage];
    if (!name || width < 4) continue;
    pen.fillRect(GUTTER + Math.round(left), 0, 1, CHART.top - 3);
    pen.fillText(shorten(pen, name, width - 8), GUTTER + left + 5, 7);
  }
  pen.fillStyle = themeColor("text");
  pen.textAlign = "center";
  for (const moment of data.run.triggers) {
    if (moment < scale.from || moment > scale.to) continue;
    pen.fillText("▼", GUTTER + scale.column(moment), CHART.top - 5);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Scale} scale @param {number} ceiling */
function drawLevels(pen, scale, ceiling) {
  /** @param {number} level */
  const yOf = (level) => Math.round(CHART.top + CHART.height * (1 - level / ceiling));
  const step = Math.max(1, roundStep(ceiling, 5));
  pen.textAlign = "right";
  pen.fillStyle = themeColor("quiet");
  for (let level = 0; level <= ceiling; level += step) {
    if (Math.abs(yOf(level) - yOf(summary.cpus)) > 11) {
      pen.fillText(String(level), GUTTER - 8, yOf(level));
    }
  }
  pen.fillStyle = themeColor("text");
  pen.fillText(describeCpus(), GUTTER - 8, yOf(summary.cpus));
  for (let column = 0; column < scale.columns; column += 8) {
    pen.fillRect(GUTTER + column, yOf(summary.cpus), Math.min(4, scale.columns - column), 1);
  }
}

/** The mean number of threads in each look, for each column of the chart. */
let chartShares = new Float32Array();

function drawChart() {
  const scale = wholeScale();
  const pen = prepareCanvas("chart", CHART.top + CHART.height + CHART.axis);
  chartShares = new Float32Array(scale.columns * LOOKS.length);
  for (const { spans } of chosenThreads(chosen)) addShares(chartShares, spans, scale);
  /** @param {number} column @param {number} lastLook */
  const upTo = (column, lastLook) =>
    sum(chartShares.subarray(column * LOOKS.length, column * LOOKS.length + lastLook + 1));
  const columns = Array.from({ length: scale.columns }, (_, column) => column);
  /** @param {number} look */
  const peak = (look) => Math.max(summary.cpus, 1, ...columns.map((each) => upTo(each, look)));
  const ceiling = 1.08 * Math.min(peak(READY), MOST_THREADS_PER_CPU * peak(SPINNING));
  byId("chart-note").textContent =
    peak(READY) > ceiling ? `Cut off: the nominal peak is ${Math.round(peak(READY))}.` : "";

  pen.fillStyle = themeColor("track");
  pen.fillRect(GUTTER, CHART.top, scale.columns, CHART.height);
  for (const look of [READY, SPINNING, WASTING, OVERHEAD, BUSY]) {
    pen.fillStyle = themeColor(LOOKS[look].color);
    pen.beginPath();
    for (const column of columns) {
      const height = Math.round(CHART.height * Math.min(1, upTo(column, look) / ceiling));
      pen.rect(GUTTER + column, CHART.top + CHART.height - height, 1, height);
    }
    pen.fill();
  }
  drawLevels(pen, scale, ceiling);
  drawMarks(pen, scale);
  drawTimeAxis(pen, scale, CHART.top + CHART.height);

  const [left, right] = [scale.column(chosen.from), scale.column(chosen.to)];
  pen.globalAlpha = 0.7;
  pen.fillStyle = themeColor("card");
  pen.fillRect(GUTTER, CHART.top, left, CHART.height);
  pen.fillRect(GUTTER + right, CHART.top, scale.columns - right, CHART.height);
}

/** @param {MouseEvent} event @returns {Content[]} */
function describeChart(event) {
  const scale = wholeScale();
  const moment = scale.momentOf(event);
  if (moment < scale.from || moment >= scale.to) return [];
  const heading = strong(`${formatMoment(moment, scale.resolution)} s`);
  if (stepAt(moment) < 0) return [heading, "not recorded, or not selected"];
  const shares = chartShares.subarray(Math.floor(scale.column(moment)) * LOOKS.length);
  return [heading, ...LOOKS.flatMap(({ color, name }, look) => (shares[look] > 0.005
    ? [element("div", "", painted(color, "swatch"), `${+shares[look].toFixed(2)} ${name}`)]
    : []))];
}

/**
 * Lets a drag across a canvas select a range.
 * @param {HTMLElement} canvas
 * @param {() => Scale} scaleOf
 * @param {(event: MouseEvent) => void} click for a press that did not move
 */
function selectByDragging(canvas, scaleOf, click) {
  const brush = byId("brush");
  /** @type {MouseEvent | undefined} */
  let press;
  const cancel = () => {
    press = undefined;
    brush.hidden = true;
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = event;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) return;
    const { top, height } = (canvas.closest(".lanes") ?? canvas).getBoundingClientRect();
    const width = Math.abs(event.clientX - press.clientX);
    brush.hidden = width < 4;
    Object.assign(brush.style, {
      left: `${Math.min(event.clientX, press.clientX)}px`,
      top: `${top}px`, width: `${width}px`, height: `${height}px`,
    });
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!press) return;
    const ends = [press, event].map((end) => scaleOf().momentOf(end));
    if (brush.hidden) click(event);
    else chooseRange(Math.min(...ends), Math.max(...ends));
    cancel();
  });
  canvas.addEventListener("pointercancel", cancel);
}

function setUpChart() {
  byId("chart-legend").append(...CHART_LAYERS.map((layer) => legendKey(layer)));
  withTooltip(byId("chart"), describeChart);
  selectByDragging(byId("chart"), wholeScale, () => chooseRange(runStart, runEnd));
}
