// The headline figures of the shown program, each with the episodes that it is from.

import { page } from "@/inspector/data.js";
import { amount, describeGap, likeness } from "@/inspector/wording.js";
import { byId, el, fixed } from "@/js/dom.js";

function put(name, value, help, margin) {
  const figure = byId(`figure-${name}`);
  figure.hidden = false;
  const [shown, note] = figure.querySelectorAll("dd");
  shown.replaceChildren(value, margin ? " " : "", margin ? el("small", {}, `± ${margin}`) : "");
  note.textContent = help;
}

const putReturn = (name, estimate, help) =>
  put(
    name,
    amount(estimate?.mean),
    help,
    estimate?.margin && amount(estimate.margin, estimate.mean),
  );

/**
 * `entry` is the program's place on a front, if it has one, and `score` is what the page measured.
 * Returns that the run itself took from Gymnasium come first.
 */
export function showFigures({ entry, iteration, description, score, tested }) {
  const measured = score?.estimate && {
    own: score.estimate,
    oracle: score.reference,
    source: `test episodes, ${page.task.simulated ? "simulated" : "in Gymnasium"}`,
  };
  const { own, oracle, source } = (tested && {
    ...tested,
    source: "test episodes, in Gymnasium",
  }) ||
    measured || {
      own: entry?.validation,
      oracle: iteration.oracle_validation,
      source: "validation episodes",
    };
  const waiting = score?.unavailable ?? "Measuring…";
  const count = own?.episodes < page.task.episodes && own === score?.estimate ? "The first " : "";
  const basis = `${count}${own?.episodes} ${source}; ${page.task.starts}`;
  putReturn("return", own, own ? basis : waiting);
  put("tokens", String(description.tokens), "Names and numbers in the program");
  const isPaired = score?.gap && own.episodes === score.estimate.episodes;
  const gap = isPaired
    ? `The program earns ${describeGap(score.gap, "this")}`
    : "On the same episodes";
  if (page.has_oracle) putReturn("oracle", own && oracle, own ? gap : "");
  const meaning =
    page.task.actions.discrete || page.task.actions.whole
      ? `Share of the ${page.imitated}'s choices matched`
      : `Share of the ${page.imitated}'s variance explained`;
  const states = entry ? "held-out states" : "its test states";
  const fidelity = entry?.fidelity ?? score?.fidelity;
  const reading =
    fidelity < 0 ? `Below 0: it acts in its own way, not as the ${page.imitated} does` : meaning;
  if (page.has_fidelity) put("fidelity", likeness(fidelity, 2), `${reading}, on ${states}`);
}

function describeBest({ status, label, note }, exact) {
  if (status === "pending") return "Being computed in the background";
  if (status === "failed") return note;
  // A sample of episodes can beat the best mean by luck, so the program's exact mean goes beside it.
  if (exact)
    return `Exact, over all possible episodes; this program's is ${amount(exact.expected_return)}`;
  return label === "exact"
    ? "Exact, over all possible episodes"
    : "A grid approximation, by policy iteration";
}

export function showTruth({ best, exact }) {
  if (best) {
    put("best", amount(best.best_return), describeBest(best, exact));
    byId("figure-best").title = best.note;
  }
  byId("optimal").hidden = !exact?.optimal;
  byId("figure-exact").hidden = !exact;
  if (!exact) return;
  const optimum = `The optimum is ${fixed(exact.best, 3)}, at γ = ${exact.gamma}`;
  put("exact", fixed(exact.value, 3), exact.note || optimum);
}
