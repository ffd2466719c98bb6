// The training page: the learning curve, kept up to date while the run is active.

import { band, chart, line } from "@/js/charts.js";
import { byId, fixed, readJson } from "@/js/dom.js";
import { getJson } from "@/js/http.js";
import { keepUpToDate, showStatus } from "@/js/status.js";
import { colour } from "@/js/theme.js";

const points = [];

function figure() {
  const steps = points.map((point) => point.steps);
  const edge = (side) => points.map(({ mean, margin }) => mean + side * margin);
  const best = points.findLast((point) => point.improved);
  const star = { mode: "markers", marker: { symbol: "star", size: 13, color: colour("series-1") } };
  const traces = [
    band(steps, edge(-1), edge(1), colour("series-0")),
    line("Network", steps, edge(0), colour("series-0")),
    line("Best", [best.steps], [best.mean], colour("series-1"), star),
  ];
  return { traces, x: "Environment steps", y: "Validation return", xaxis: { rangemode: "tozero" } };
}

function show(news) {
  showStatus(news);
  const resume = byId("continue")?.querySelector("button");
  if (resume) resume.textContent = news.done < news.planned ? "Resume" : "Train as long again";
  if (news.points.length) {
    points.push(...news.points);
    const latest = points.at(-1);
    const decimals = Math.abs(latest.best_return) < 2 ? 2 : 1;
    byId("results").hidden = false;
    byId("adopt")?.removeAttribute("hidden");
    byId("best-return").textContent = fixed(latest.best_return, decimals);
    byId("latest-return").textContent = fixed(latest.mean, decimals);
    byId("steps").textContent = fixed(latest.steps, 0);
    byId("seconds").textContent = fixed(
      points.reduce((total, { seconds }) => total + seconds, 0),
      0,
    );
    chart(byId("curve"), figure);
  }
  return news.active;
}

const update = async () => show(await getJson(byId("curve").dataset.url, { after: points.length }));
if (show(readJson("news"))) keepUpToDate(update);
