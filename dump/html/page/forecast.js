// The answers to --what-if and --cores.

/** The plot's edges, within the SVG's view box. */
const CURVE = { left: 44, right: 400, top: 12, bottom: 204 };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Content[]} contents
 */
function addToCurve(tag, attributes, ...contents) {
  const made = document.createElementNS(byId("curve").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...contents);
  return byId("curve").appendChild(made);
}

/** @param {Projection} projection */
function describeProjection({ cpus, text, findings: [first] }) {
  return [strong(`On ${counted(cpus, "CPU")}: `), text, quiet(first
    ? `${first.title}: another ${formatSpeedup(first.predicted_speedup)} if fixed (${first.range})`
    : "Nothing that was seen would limit it there.")];
}

/** @param {Projection[]} projections */
function drawCurve(projections) {
  const here = {
    cpus: summary.cpus, speedup: 1, speedup_low: 1, speedup_high: 1, findings: [],
    text: `This run, on ${describeCpus()}`,
  };
  const points = [here, ...projections].sort((a, b) => a.cpus - b.cpus);
  const [fewest, most] = [points[0].cpus, points[points.length - 1].cpus];
  const highest = 1.15 * Math.max(1.5, ...points.map((point) => point.speedup_high));
  /** @param {number} cpus */
  const xOf = (cpus) => CURVE.left +
    (CURVE.right - CURVE.left) * (Math.log(cpus / fewest) / Math.log(most / fewest) || 0);
  /** @param {number} speedup */
  const yOf = (speedup) => CURVE.bottom - ((CURVE.bottom - CURVE.top) * speedup) / highest;
  /** @param {"speedup" | "speedup_low" | "speedup_high"} key */
  const line = (key) => points.map((point) => [xOf(point.cpus), yOf(point[key])]);

  const step = roundStep(highest, 5);
  for (let tick = 0; tick * step <= highest; tick++) {
    const y = yOf(tick * step);
    addToCurve("line", { class: "rule", x1: CURVE.left, x2: CURVE.right, y1: y, y2: y });
    addToCurve("text", { x: CURVE.left - 8, y: y + 4, "text-anchor": "end" },
      `${formatNumber(tick * step)}×`);
  }
  addToCurve("polygon",
    { class: "range", points: [...line("speedup_high"), ...line("speedup_low").reverse()].join() });
  const idealEnd = Math.min(most, highest * summary.cpus);
  const ideal = Array.from({ length: 21 }, (_, at) => fewest * (idealEnd / fewest) ** (at / 20));
  addToCurve("polyline",
    { class: "ideal", points: ideal.map((cpus) => [xOf(cpus), yOf(cpus / summary.cpus)]).join() });
  addToCurve("polyline", { class: "expected", points: line("speedup").join() });

  let labelled = -Infinity;
  for (const point of points) {
    const x = xOf(point.cpus);
    withTooltip(addToCurve("circle", { cx: x, cy: yOf(point.speedup), r: 3.5 }), () =>
      (point === here ? [point.text] : describeProjection(point)));
    if (x - labelled < 28) continue;
    labelled = x;
    addToCurve("text", { x, y: CURVE.bottom + 15, "text-anchor": "middle" },
      formatNumber(point.cpus));
  }
  addToCurve("text", { x: CURVE.left, y: CURVE.bottom + 32 },
    "CPUs. The dashed line is perfect scaling.");
}

function drawForecast() {
  const { what_if: whatIf, projection: projections = [] } = summary;
  byId("what-if").hidden = !whatIf;
  if (whatIf) {
    byId("what-if").append(element("h2", "", whatIf.title), element("p", "", whatIf.text));
  }
  byId("cores").hidden = projections.length === 0;
  if (projections.length === 0) return;
  byId("outlook").textContent = summary.outlook;
  byId("assumptions").textContent = summary.projection_assumptions ?? "";
  byId("projections").append(...projections.map((projection) =>
    element("p", "", ...describeProjection(projection))));
  drawCurve(projections);
}
