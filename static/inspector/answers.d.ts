// What `webapp.inspector` sends, for the checker alone: no page loads this file.

export interface Estimate {
  mean: number;
  margin: number;
  episodes: number;
}

export interface Gap {
  mean: number;
  low: number;
  high: number;
  wins: number;
  losses: number;
}

export interface Shares {
  branches?: { condition: string; then: number; otherwise: number }[];
  agreement?: { action: string; share: number; agreement: number }[];
}

/** One program of a front. */
export interface Entry extends Shares {
  program: string;
  formula: string;
  tokens: number;
  loss?: number;
  fidelity?: number;
  validation?: Estimate;
  test?: Estimate;
}

export interface Edit {
  path: string;
  before: string;
  after: string;
  reused: string[];
}

export interface Iteration {
  index: number;
  front: Entry[];
  recommended: number;
  current?: Entry & { edits: Edit[] };
  edits: Edit[];
  train_loss?: number;
  oracle_validation?: Estimate;
  shortfall: string;
  played_in: string;
  states: number[][];
  scored: number;
  episodes: number;
  rows: number;
  seconds: number;
  stop_reason: string;
}

/** An iteration's recommended program, as the curves show it. */
export interface Point {
  program: string;
  tokens: number;
  loss?: number;
  train_loss?: number;
  fidelity?: number;
  validation?: Estimate;
  oracle?: Estimate;
}

export interface Progress {
  status: string;
  active: boolean;
  done: number;
  planned: number;
  text: string;
}

export interface TreeNode {
  path: string;
  label: string;
  kind: string;
  role: string;
  type: string;
  summary: string;
  children: TreeNode[];
}

/** A shared value, an output or a function of the DSL, in MathML. */
export interface Line {
  name: string;
  path?: string;
  terms: string[];
}

export interface Description {
  program: string;
  tokens: number;
  formula: string;
  editable: string;
  is_long: boolean;
  lines: Line[];
  definitions: Line[];
  tree: TreeNode;
  weights?: {
    rows: string[];
    columns: {
      name: string;
      note: string;
      weights: { of: string; value: number; path: string }[];
    }[];
  };
}

export interface Axis {
  name: string;
  key: string;
  low: number;
  high: number;
  periodic: boolean;
  whole: boolean;
}

export interface Space {
  axes: Axis[];
  x: number;
  y?: number;
  at: number[];
  action: number;
  episode: number;
  start?: string;
  start_axes: Axis[];
  can_start: boolean;
}

export interface Grid {
  x: number[];
  y: number[];
  z: number[][];
  has_memory: boolean;
}

export interface Score extends Shares {
  estimate: Estimate;
  worst: number;
  paths: number[][][];
  gap?: Gap;
  reference?: Estimate;
  fidelity?: number;
}

export interface Episode {
  program?: string;
  first: number[];
  states: number[][];
  inputs: number[][];
  actions: number[][];
  earned: number[];
  named: { name: string; kind: string; values: number[] }[];
  branches: Record<string, string>;
}

export interface SavedEdit {
  id: number;
  name: string;
  program: string;
  formula: string;
}

export interface Answers {
  progress: Progress & {
    points: Point[];
    tested: Record<string, { own: Estimate; oracle?: Estimate }>;
  };
  iteration: Iteration;
  summary: { programs: (Description & { edits: Edit[] })[]; points: Record<number, Point[]> };
  space: Space;
  locate: { state: number[] };
  program: Description;
  code: Record<string, string>;
  map: Grid;
  regret: Grid;
  part: Grid & { along: { x: number; y?: number }; type: string; formula: string };
  truth: {
    best?: { status: string; label: string; note: string; best_return: number };
    exact?: Record<"value" | "best" | "gamma" | "expected_return", number> & {
      optimal: boolean;
      note: string;
    };
    pending: boolean;
  };
  score: Score;
  ablation: { change: string; formula: string; mean: number; episodes: number; gap: Gap };
  episode: Episode;
  film: { frames: (string | number[][])[]; stride: number; shapes: object[] };
}

/** Where there is no answer, `unavailable` says why, and is all that there is. */
export type Answer<Name extends keyof Answers> = Answers[Name] & { unavailable?: string };

export type Ask = <Name extends keyof Answers>(
  question: Name,
  parameters?: object,
) => Promise<Answer<Name>>;

export interface Page {
  data_url: string;
  task: {
    starts: string;
    episodes: number;
    simulated: boolean;
    is_slow: boolean;
    drawing?: { name: string; goal?: number };
    renders: boolean;
    has_bodies: boolean;
    rate: number;
    inputs: { name: string; symbol: string }[];
    actions: { discrete: boolean; whole: boolean; names: string[]; low: number[]; high: number[] };
  };
  // Of a run.
  run?: number;
  has_oracle?: boolean;
  has_fidelity?: boolean;
  imitated?: "oracle" | "log";
  trains_oracle?: boolean;
  start_program?: string;
  progress?: Progress;
  saved?: SavedEdit[];
  urls?: Record<"read" | "save" | "forget" | "search" | "compare", string>;
  // Of a comparison.
  sides?: { letter: string; label: string; run: number }[];
  query?: { side: string[] };
  // Of an oracle.
  space?: Space;
  paths?: number[][][];
}
