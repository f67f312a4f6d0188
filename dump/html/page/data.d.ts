// What qprof-dump embeds in the page. Times are nanoseconds; null is unknown.

type Weight = "normalized" | "cpu" | "wait" | "blame";

interface StackNode {
  type: "function" | "object" | "thread" | "wait";
  name: string;
  /** A function's role, or an object's kind. */
  kind: string;
  /** "index.c:88", or empty. */
  place: string;
}

/** The root of a wait: a thread and its activity, or a name such as "[handoff]" and -1. */
type Culprit = [who: number | string, activity: number, share: number];

/** From series.c and catalog.c. A flat array holds rows of equal length, one after another. */
interface Series {
  thinned: boolean;
  /** Flat: the gap since the last step, duration, busy threads, stage. */
  steps: number[];
  /** Spans are flat: steps since the last span, steps, activity, CPU or -1, cause or -1. */
  threads: { name: string; tid: number; spans: number[] }[];
  causes: Culprit[][];
  nodes: StackNode[];
  /** Flat: the parent branch or -1, and a node. */
  tree: number[];
  /**
   * The awaited object, the innermost OpenMP region and the culprit, which is the innermost
   * function of the program, are nodes. The first two may be -1.
   */
  activities: [
    branch: number, look: number, idle: boolean, object: number, region: number,
    culprit: number, place: string,
  ][];
}

// Optional fields need exact counters or the ledger, so rows for a selection lack them.

interface FunctionRow {
  node: StackNode;
  /** Self normalized time, by the level of parallelism. */
  levels: number[];
  total: number;
  busy: number;
  parallelism: number | null;
  wait: number;
  blame: number;
  calls?: number | null;
}

interface ObjectRow {
  node: StackNode;
  wait: number;
  /** The wait by state: busy, spinning, ready and blocked. */
  states: number[];
  held: number;
  blame: [name: string, time: number][];
  lost?: number;
  instances?: number;
  acquisitions?: number | null;
  contended?: number | null;
  longest?: number | null;
  /** Waits under 256 ns, under 512 ns and so on. */
  counts?: (number | null)[];
}

interface RegionRow {
  node: StackNode;
  /** The team's time: work, imbalance, lock wait and task wait. */
  parts: number[];
  wall?: number;
  executions?: number;
  team?: number | null;
}

interface Deadlock {
  abandoned: boolean;
  waits: { thread: string; object: string; place: string; holder: string; taken: string }[];
}

/** From conclusions.c. */
interface Conclusions {
  wall: number;
  cpus: number;
  effective: number | null;
  nominal: number | null;
  snapshots: number;
  error: number | null;
  verdict: string;
  ledger: {
    capacity: number;
    busy: number;
    lost: { cause: string; meaning: string; time: number }[];
  };
  findings: {
    gain: string; lost: number; title: string; evidence: string; hint: string;
    cause: string; subject: string | null;
  }[];
  deadlocks: Deadlock[];
  warnings: string[];
  exact: boolean;
  functions: FunctionRow[];
  objects: ObjectRow[];
  regions: RegionRow[];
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
  conclusions: Conclusions;
  series: Series;
}
