// What qprof-dump embeds in the page. Times are nanoseconds; null is unknown.
// The summary's times are seconds, as its keys say.

type Weight = "normalized" | "cpu" | "wait" | "blame" | "elapsed";

interface StackNode {
  type: "function" | "object" | "thread" | "wait";
  /** As in the text: "solve", "[mutex queue_lock]". */
  label: string;
  /** The rest are of functions and objects. This is as in the summary, with -1 for null. */
  id?: number;
  /** A function's role, or an object's kind. */
  kind?: string;
  /** "index.c:88", or empty. */
  place?: string;
  module?: string;
  family?: "lock" | "barrier" | "signal" | "join";
}

/** The root of a wait: a thread and its activity, or a name such as "[handoff]" and -1. */
type Culprit = [who: number | string, activity: number, share: number];

/** From series.c and catalog.c. A flat array holds rows of equal length, one after another. */
interface Series {
  thinned: boolean;
  /**
   * Flat: the gap since the last step, duration, stage, and how many threads were running, busy,
   * effectively busy and nominally running.
   */
  steps: number[];
  /**
   * Spans are flat: steps since the last span, steps, activity, CPU or -1, cause or -1, and an
   * index of `awaited` or, below 0, why nobody was awaited.
   */
  threads: {
    name: string; tid: number; count: number; process: number; group: number;
    start: number; end: number; spans: number[];
  }[];
  causes: Culprit[][];
  /** How many threads can end a wait, then the first of them. */
  awaited: number[][];
  /** For each of the summary's: the ids of its function and object, or -1, and activities. */
  findings: { function: number; object: number; clues: number[] }[];
  nodes: StackNode[];
  /** Flat: the parent branch or -1, and a node. */
  tree: number[];
  /**
   * The awaited object, the innermost OpenMP region and the culprit, which is the innermost
   * function of the program, are nodes. The first two may be -1, as may the row of `io`.
   */
  activities: [
    branch: number, look: number, idle: boolean, object: number, region: number,
    culprit: number, place: string, io: number,
  ][];
}

/** Of a table of the summary; its columns say which keys it has. */
type Row = Record<string, any>;

/** From dump/summary/table.h. */
interface Column {
  key: string;
  unit: string;
  title: string;
  meaning: string;
  whole?: string;
  unless?: string;
  optional: boolean;
}

interface TableShape {
  key: string;
  title: string;
  columns: Column[];
}

interface Finding {
  title: string;
  evidence: string;
  hint: string;
  predicted_speedup: number;
  range: string;
  lost_share: number | null;
}

interface Projection {
  cpus: number;
  speedup: number;
  speedup_low: number;
  speedup_high: number;
  text: string;
  findings: Finding[];
}

/** What --format json gives; qprof-summary(5) has all its keys. */
interface Summary extends Row {
  wall_s: number;
  cpus: number;
  thread_count: number;
  effective_parallelism: number | null;
  nominal_parallelism: number | null;
  verdict: string;
  outlook: string | null;
  findings: Finding[];
  deadlocks: { title: string; waits: { text: string }[] }[];
  warnings: { message: string }[];
  what_if?: { title: string; text: string };
  projection?: Projection[];
  projection_assumptions?: string;
  ledger: { capacity_s: number; busy_s: number };
  ledger_lines: { cause: string; meaning: string; time_s: number }[];
  trust: {
    snapshots_used: number;
    sampling_error: number | null;
    facts: { name: string; text: string }[];
  };
}

interface Data {
  run: {
    version: string;
    command: string;
    host: string;
    model: string;
    started_unix_s: number;
    cpus: number[];
    stages: string[];
    triggers: number[];
  };
  /** The selection options that qprof-dump was given. */
  filters: Record<string, string>;
  weight: Weight;
  summary: Summary;
  tables: TableShape[];
  /** For each cause, its turn in dump/model/causes.h. */
  turns: Record<string, number>;
  series: Series;
}
