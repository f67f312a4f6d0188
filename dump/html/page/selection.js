// What the reader has selected, and the bar that shows it.

/** @type {Chosen} No threads stands for all, as does stage -1. */
const chosen = { from: runStart, to: runEnd, stage: -1, threads: new Set() };
const MIN_RANGE = 1000;
const MAX_CHIPS = 4;
const CHIP_WIDTH = 24; // characters

function choseAll() {
  return chosen.from === runStart && chosen.to === runEnd && chosen.stage < 0 &&
    chosen.threads.size === 0;
}

/**
 * An empty or backward range changes nothing.
 * @param {number} from
 * @param {number} to
 */
function chooseRange(from, to) {
  const [start, end] = [Math.max(from, runStart), Math.min(to, runEnd)];
  if (end - start >= MIN_RANGE) Object.assign(chosen, { from: start, to: end });
  update();
}

/**
 * Selects threads, or drops them if they all are selected.
 * @param {number[]} indexes
 */
function toggleThreads(indexes) {
  const drops = indexes.every((index) => chosen.threads.has(index));
  for (const index of indexes) chosen.threads[drops ? "delete" : "add"](index);
  update();
}

/** @param {number} stage */
function chooseStage(stage) {
  chosen.stage = stage;
  update();
}

function chooseAll() {
  chosen.threads.clear();
  chosen.stage = -1;
  chooseRange(runStart, runEnd);
}

function setUpSelection() {
  for (const id of ["from", "to"]) {
    byId(id).addEventListener("change", () => {
      const moment = inputById(id).valueAsNumber * NS_PER_S;
      chooseRange(id === "from" ? moment : chosen.from, id === "to" ? moment : chosen.to);
    });
  }
  const stages = [...new Set(steps.map(({ stage }) => stage))];
  const menu = inputById("stage");
  menu.hidden = stages.length < 2;
  menu.append(new Option("all stages", "-1"), ...stages.map((stage) =>
    new Option(data.run.stages[stage] || "before the first stage", String(stage))));
  menu.addEventListener("change", () => chooseStage(Number(menu.value)));
  byId("reset").addEventListener("click", chooseAll);
  byId("whole-time").addEventListener("click", () => chooseRange(runStart, runEnd));
}

/** @param {Measures} measures */
function drawSelection({ threadLooks, wall, effective, nominal }) {
  const resolution = (chosen.to - chosen.from) / 200;
  inputById("from").value = formatMoment(chosen.from, resolution);
  inputById("to").value = formatMoment(chosen.to, resolution);
  inputById("stage").value = String(chosen.stage);
  byId("reset").hidden = choseAll();
  byId("whole-time").hidden = chosen.from === runStart && chosen.to === runEnd;

  const chips = [...chosen.threads].slice(0, MAX_CHIPS).map((thread) =>
    button("", () => toggleThreads([thread]), `× ${within(threads[thread].name, CHIP_WIDTH)} `,
      quiet(threads[thread].name.endsWith(` ${threads[thread].tid}`)
        ? "" : String(threads[thread].tid))));
  const more = chosen.threads.size - chips.length;
  byId("chosen").replaceChildren(...chips, more > 0 ? `and ${more} more` : "",
    chips.length > 0 ? "" : `of ${counted(summary.thread_count, "thread")}`);

  /** @param {number} lastLook */
  const mean = (lastLook) =>
    sum([...threadLooks.values()].map((looks) => sum(looks.slice(0, lastLook + 1)))) / wall;
  const [whose, ...means] = chosen.threads.size > 0
    ? ["their parallelism", mean(BUSY), mean(READY)] : ["parallelism", effective, nominal];
  byId("selected-figures").textContent = choseAll() || wall === 0 ? ""
    : `${formatTime(wall)}; ${whose} ${formatMean(means[0])} effective, ` +
      `${formatMean(means[1])} nominal`;
}
