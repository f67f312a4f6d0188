// The top of the page, which is always about the whole profile.

const FIRST_FINDINGS = 3;
const SMALL_LEDGER_SHARE = 0.02;

/** For each turn of dump/model/causes.h, the colour of the lanes that lead to its causes. */
const TURN_COLORS = ["ready", "waiting", "waiting", "waiting", "io", "idle"];

function describeCpus() {
  const cpus = formatNumber(summary.cpus);
  return `${cpus} CPU${cpus === "1" ? "" : "s"}`;
}

function drawHeader() {
  const { run } = data;
  const { effective_parallelism: effective, nominal_parallelism: nominal, ledger } = summary;
  const started = new Date(run.started_unix_s * 1000).toJSON()?.slice(0, 16).replace("T", " ");
  document.title = `${run.command} – qprof`;
  byId("command").textContent = byId("command").title = run.command;
  byId("about").textContent = [run.host, run.model, describeCpus(),
    counted(summary.thread_count, "thread"), run.started_unix_s && started && `${started} UTC`,
  ].filter(Boolean).join(" · ");

  const figures = [
    ["wall time", formatSeconds(summary.wall_s), "The time that was recorded."],
    ["effective parallelism", effective === null ? "–" : formatMean(effective),
      "The mean number of threads at useful work."],
    ["nominal parallelism", nominal === null ? "–" : formatMean(nominal),
      "The mean number of threads that had a CPU or were ready for one."],
    ["of the CPU time used",
      ledger.capacity_s ? formatShare(ledger.busy_s / ledger.capacity_s) : "–",
      "Busy time, as a share of the CPU time that was available."],
  ];
  byId("figures").append(...figures.map(([name, value, meaning]) => withTooltip(
    element("div", "", element("dt", "quiet", name), element("dd", "", value)), () => [meaning])));
}

/** @param {Summary["deadlocks"][0]} deadlock */
function deadlockAlert({ title, waits }) {
  return element("div", "alert", element("p", "", strong(title)),
    ...waits.map(({ text }) => element("p", "", text)));
}

function drawAlerts() {
  const { deadlocks, warnings } = summary;
  const filters = Object.entries(data.filters).map(([name, value]) => `--${name} ${value}`);
  const alerts = byId("alerts");
  alerts.append(...deadlocks.map(deadlockAlert));
  if (filters.length > 0) {
    alerts.append(element("div", "alert", "This is part of the profile: ",
      element("code", "", filters.join(" "))));
  }
  if (warnings.length > 0) {
    alerts.append(element("div", "alert",
      ...warnings.map(({ message }) => element("p", "", message))));
  }
}

/** @param {Finding} finding @param {number} index */
function findingItem(finding, index) {
  const { predicted_speedup: speedup, range, lost_share: lost, title, evidence, hint } = finding;
  const gain = speedup < 100
    ? [strong(formatSpeedup(speedup)), quiet("faster if fixed"), quiet(range)]
    : [strong(">100×"), quiet("faster if fixed")];
  const links = findingLeads(index).map(([text, lead]) => button("plain link", () => {
    if (!choseAll()) chooseAll();
    follow(lead);
  }, text));
  return element("li", "", element("div", "gain", ...gain),
    element("div", "", strong(title),
      element("p", "", lost === null ? "" : `${formatShare(lost)} of CPU time lost. `, evidence),
      element("p", "hint quiet", hint && `Try: ${hint}`), element("p", "links", ...links)));
}

function drawFindings() {
  const items = summary.findings.map(findingItem);
  byId("verdict").textContent = summary.verdict;
  byId("findings").append(...items.slice(0, FIRST_FINDINGS));
  if (items.length <= FIRST_FINDINGS) return;
  const more = button("", () => {
    byId("findings").append(...items.slice(FIRST_FINDINGS));
    more.remove();
  }, `Show ${items.length - FIRST_FINDINGS} more`);
  byId("findings").after(more);
}

function drawLedger() {
  const capacity = summary.ledger.capacity_s;
  if (!(capacity > 0)) return;
  const lines = summary.ledger_lines.map(({ cause, meaning, time_s: time }) => {
    const color = cause === "busy" ? "busy" : TURN_COLORS[data.turns[cause]] ?? "unused";
    const words = meaning || "doing the program's work";
    const isSmall = cause !== "busy" && time < SMALL_LEDGER_SHARE * capacity;
    return element("div", isSmall ? "small" : "",
      withTooltip(element("span", "", cause, element("div", "quiet", words)), () => [words]),
      stackedBar([{ color, name: cause }], [time * NS_PER_S], capacity * NS_PER_S),
      element("strong", "number", formatShare(time / capacity)),
      element("span", "number quiet", formatSeconds(time)));
  });
  byId("ledger").append(...lines);
  byId("capacity").textContent = `${describeCpus()} for ${formatSeconds(summary.wall_s)} made ` +
    `${formatSeconds(capacity)} available.`;
}

/** The median by time: many quick snapshots in one stretch say nothing about the rest. */
function typicalStep() {
  const lengths = Float64Array.from(steps, ({ start, end }) => end - start).sort();
  let left = sum(lengths) / 2;
  return lengths.find((length) => (left -= length) <= 0) ?? 0;
}

function drawOverview() {
  const { sampling_error: error, facts } = summary.trust;
  drawHeader();
  drawAlerts();
  drawFindings();
  drawLedger();
  byId("trust").append(...facts.flatMap(({ name, text }) =>
    [element("dt", "quiet", name), element("dd", "", text)]));
  byId("resolution").textContent = steps.length === 0 ? ""
    : `Snapshots are typically ${formatTime(typicalStep())} apart.`;
  byId("footer").textContent = [
    `qprof ${data.run.version}, from ${counted(summary.trust.snapshots_used, "snapshot")}.`,
    error ? `Shares are within ${formatFigure(100 * error, 1)} points.` : "",
    series.thinned ? `The timeline, the stacks and selections use ${formatCount(steps.length)} ` +
      "of them, evenly spaced; qprof-dump --from and --to give a part in full." : "",
    "The findings, the ledger, the stages and the ceilings do not follow the selection.",
  ].join(" ");
}
