// The top of the page, which is always about the whole profile.

const MIN_LEDGER_SHARE = 0.02;
const FIRST_FINDINGS = 3;

/** @type {Record<string, string>} Each cause has the colour of the lanes that lead to it. */
const CAUSE_COLORS = {
  oversubscription: "ready", binding: "ready", no_cpu: "ready",
  contention: "waiting", imbalance: "waiting", starvation: "waiting",
  io: "io", sleep: "io",
};

/** These show in the stacks as waits; the other causes, as work. */
const WAITING_CAUSES = ["imbalance", "starvation", "io", "sleep"];

function describeCpus() {
  const cpus = +conclusions.cpus.toFixed(1);
  return `${cpus} CPU${cpus === 1 ? "" : "s"}`;
}

function drawHeader() {
  const { run } = data;
  const { wall, effective, nominal, ledger } = conclusions;
  const started = new Date(run.started_unix_s * 1000).toJSON()?.slice(0, 16).replace("T", " ");
  document.title = `${run.command} – qprof`;
  byId("command").textContent = byId("command").title = run.command;
  byId("about").textContent = [run.host, run.model, describeCpus(),
    run.started_unix_s && started && `${started} UTC`].filter(Boolean).join(" · ");

  const figures = [
    ["wall time", formatTime(wall), "The time that was recorded."],
    ["effective parallelism", effective === null ? "–" : formatMean(effective),
      "The mean number of busy threads."],
    ["nominal parallelism", nominal === null ? "–" : formatMean(nominal),
      "The mean number of threads that were busy, spinning or ready to run."],
    ["of the CPU time used", ledger.capacity ? formatShare(ledger.busy / ledger.capacity) : "–",
      "Busy time, as a share of the CPU time that was available."],
  ];
  byId("figures").append(...figures.map(([name, value, meaning]) => withTooltip(
    element("div", "", element("dt", "quiet", name), element("dd", "", value)), () => [meaning])));
}

/** @param {Deadlock} deadlock */
function deadlockAlert({ abandoned, waits }) {
  return element("div", "alert",
    element("p", "", strong(abandoned ? "A thread exited while it held a lock" : "Deadlock")),
    ...waits.map(({ thread, object, place, holder, taken }) => element("p", "", strong(thread),
      ` waits in ${place} for ${object}, which ${holder} took in ${taken}.`)));
}

function drawAlerts() {
  const { deadlocks, warnings } = conclusions;
  const filters = Object.entries(data.filters).map(([name, value]) => `--${name} ${value}`);
  const alerts = byId("alerts");
  alerts.append(...deadlocks.map(deadlockAlert));
  if (filters.length > 0) {
    alerts.append(element("div", "alert", "This is part of the profile: ",
      element("code", "", filters.join(" "))));
  }
  if (warnings.length > 0) {
    alerts.append(element("div", "alert", ...warnings.map((text) => element("p", "", text))));
  }
}

/** @param {Data["conclusions"]["findings"][0]} finding */
function findingItem({ gain, lost, title, evidence, hint, cause, subject }) {
  const weight = WAITING_CAUSES.includes(cause) ? "wait" : "normalized";
  const link = subject === null ? "" : button("plain link", () => {
    if (!choseAll()) chooseAll();
    findInFlame(subject, weight);
  }, "Show the stacks");
  return element("li", "",
    element("div", "gain", strong(gain), quiet("faster if fixed")),
    element("div", "", strong(title),
      element("p", "", lost > 0 ? `${formatShare(lost)} of CPU time lost. ` : "", evidence),
      element("p", "hint quiet", hint && `Try: ${hint} `, link)));
}

function drawFindings() {
  const items = conclusions.findings.map(findingItem);
  byId("verdict").textContent = conclusions.verdict;
  byId("findings").append(...items.slice(0, FIRST_FINDINGS));
  if (items.length <= FIRST_FINDINGS) return;
  const more = button("", () => {
    byId("findings").append(...items.slice(FIRST_FINDINGS));
    more.remove();
  }, `Show ${items.length - FIRST_FINDINGS} more`);
  byId("findings").after(more);
}

/** @param {string} cause */
function describeLedgerLine(cause) {
  return { no_cpu: "no CPU", io: "I/O" }[cause] ?? cause.replaceAll("_", " ");
}

function drawLedger() {
  const { capacity, busy, lost } = conclusions.ledger;
  if (!(capacity > 0)) return;
  const lines = lost.filter(({ time }) => time >= MIN_LEDGER_SHARE * capacity)
    .map((line) => ({ ...line, color: CAUSE_COLORS[line.cause] ?? "unused" }))
    .sort((a, b) => b.time - a.time);
  lines.unshift({ cause: "busy", meaning: "doing the program's work", time: busy, color: "busy" });
  const rest = capacity - sum(lines.map(({ time }) => time));
  if (rest >= 0.001 * capacity) {
    lines.push({ cause: "other", meaning: "smaller causes", time: rest, color: "unused" });
  }
  byId("ledger").append(...lines.map(({ cause, meaning, time, color }) => element("div", "",
    element("span", "", describeLedgerLine(cause), element("div", "quiet", meaning)),
    stackedBar([{ color, name: cause }], [time], capacity),
    element("strong", "number", formatShare(time / capacity)),
    element("span", "number quiet", formatTime(time)))));
  byId("capacity").textContent =
    `${describeCpus()} for ${formatTime(conclusions.wall)} made ${formatTime(capacity)} available.`;
}

/** The median by time: many quick snapshots in one stretch say nothing about the rest. */
function typicalStep() {
  const lengths = Float64Array.from(steps, ({ start, end }) => end - start).sort();
  let left = sum(lengths) / 2;
  return lengths.find((length) => (left -= length) <= 0) ?? 0;
}

function drawOverview() {
  drawHeader();
  drawAlerts();
  drawFindings();
  drawLedger();
  byId("resolution").textContent = steps.length === 0 ? ""
    : `Snapshots are typically ${formatTime(typicalStep())} apart.`;
  byId("footer").textContent = [
    `qprof ${data.run.version}, from ${counted(conclusions.snapshots, "snapshot")}.`,
    conclusions.error ? `Shares are within ${(100 * conclusions.error).toFixed(1)} points.` : "",
    series.thinned ? `The timeline, the stacks and selections use ${formatCount(steps.length)} ` +
      "of them, evenly spaced; qprof-dump --from and --to give a part in full." : "",
    "The findings and the ledger do not follow the selection.",
  ].join(" ");
}
