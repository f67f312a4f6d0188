// Where a row or a finding leads in the call stacks.

/**
 * @typedef {object} Lead
 * @property {string} title
 * @property {Weight} weight
 * @property {(number[] | undefined)[]} marks For each activity that it has, the nodes to mark.
 * @property {number} [figure] The row's own total, in seconds; it may be exact, not sampled.
 */

const TITLE_WIDTH = 100; // characters

/** @param {Lead["marks"]} marks @param {Float64Array} weights */
const weighMarked = (marks, weights) => sum(weights.filter((_, index) => marks[index]));

/**
 * A wait is marked at its leaf, since the awaited object is not on the stack.
 * @param {Activity} activity
 * @param {number} node
 */
const frameToMark = (activity, node) =>
  (node === activity.object ? tree[activity.branch].node : node);

/**
 * @param {Makeup} makeup
 * @param {Row} row
 * @param {string} name of one of its figures
 */
function hasStacks(makeup, row, name) {
  return name in makeup.figures && totalsOf(makeup, makeup.figures[name]).has(makeup.rowKey(row));
}

/**
 * @param {Makeup} makeup
 * @param {Row} row
 * @param {string} name of a figure for which hasStacks() holds
 * @param {string} what it is called
 * @returns {Lead}
 */
function rowLead(makeup, row, name, what) {
  const { weight, frames } = makeup.figures[name];
  const { nodeKey = (node) => node } = makeup;
  const key = makeup.rowKey(row);
  const marks = activities.map((activity) => {
    const own = frames(activity).filter((node) => nodeKey(node, activity) === key);
    return own.length > 0 ? own.map((node) => frameToMark(activity, node)) : undefined;
  });
  const total = weighMarked(marks, measures.weights[weight]);
  /** @type {Weight[]} The usual ones, if they have all of it. */
  const narrower = weight === "elapsed" ? ["wait", "cpu"] : [];
  return {
    title: `${within(row.label ?? row.name, TITLE_WIDTH)}, ${what}`, marks, figure: row[name],
    weight: narrower.find((each) => weighMarked(marks, measures.weights[each]) === total) ?? weight,
  };
}

/**
 * The stacks that are a finding's evidence: what the threads at fault were doing, which is not
 * what their victims were. Those under its function, if it names one.
 * @param {number} index
 * @returns {Lead | undefined}
 */
function evidenceLead(index) {
  const { function: functionId, object, clues } = series.findings[index];
  const named = functionId < 0 ? -1 : nodeOf("function", functionId);
  /** @param {Activity} activity */
  const isUnder = (activity) => stackNodes(activity, false).includes(named);
  const evidence = clues.map((clue) => activities[clue]);
  const kept = [evidence.filter(isUnder), evidence].find((list) => list.length > 0) ??
    activities.filter(isUnder);
  /** @type {Lead["marks"]} */
  const marks = activities.map(() => undefined);
  for (const activity of kept) {
    marks[activity.index] = [isUnder(activity) ? named : activity.culprit,
      object < 0 ? -1 : nodeOf("object", object)];
  }
  const { weights } = wholeMeasures;
  const [working, blocked] = [(/** @type {number} */ look) => look <= WASTING,
    (/** @type {number} */ look) => look > WASTING && look !== READY].map((test) =>
    sum(kept.map(({ look, index: at }) => (test(look) ? weights.elapsed[at] : 0))));
  /** @type {Weight[]} */
  const order = working >= blocked ? ["normalized", "wait", "elapsed"] : ["wait", "elapsed"];
  const weight = order.find((each) => weighMarked(marks, weights[each]) > 0);
  return weight && { title: summary.findings[index].title, weight, marks };
}

/** @param {number} index @returns {[text: string, lead: Lead][]} */
function findingLeads(index) {
  const evidence = evidenceLead(index);
  const row = summary.objects.find((/** @type {Row} */ { id }) =>
    id === series.findings[index].object);
  /** @type {[string, Lead][]} */
  const leads = evidence ? [["Show the stacks", evidence]] : [];
  if (row && hasStacks(MAKEUPS.objects, row, "wait_s")) {
    leads.push(["Show who waits", rowLead(MAKEUPS.objects, row, "wait_s", "waited")]);
  }
  return leads;
}
