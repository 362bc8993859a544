"use strict";

// Users' text only ever becomes text nodes, never markup.
function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
}

function shape(tag, attributes, children = []) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const byId = (id) => document.getElementById(id);
const show = (id, ...nodes) => byId(id).replaceChildren(...nodes);
const note = (text, className = "faint") => element("p", text, { className });
const orDash = (format) => (value) => (value === null ? "–" : format(value));
const percent = orDash((value) => `${(100 * value).toFixed(1)}%`);
const whole = orDash((value) => Math.round(value).toLocaleString("en"));
const decimal = orDash((value) => value.toFixed(3));
const age = orDash((value) => `${value.toFixed(0)} s`);
const short = (value) => Number(value.toPrecision(3));

function table(head, rows) {
  const line = (cells, tag) => element("tr", cells.map((cell) => element(tag, cell)));
  return element("table", [line(head, "th"), ...rows.map((cells) => line(cells, "td"))]);
}

function chart(id, history, series, format, isShare) {
  const points = Object.keys(series).map((key) => history.filter((point) => point[key] !== null));
  const values = Object.keys(series).flatMap((key, i) => points[i].map((point) => point[key]));
  if (!values.length) return show(id, note("Nothing yet."));
  const [width, height, left, bottom] = [byId(id).clientWidth, 200, 52, 20];
  const low = isShare ? Math.min(0.9, Math.floor(10 * Math.min(...values)) / 10) : 0;
  const high = isShare ? 1 : Math.max(4, 1.1 * Math.max(...values));
  const [start, end] = [history[0].seconds, history.at(-1).seconds];
  const x = (seconds) => left + ((width - left - 4) * (seconds - start)) / (end - start || 1);
  const y = (value) => 8 + ((height - bottom - 8) * (high - value)) / (high - low);
  const label = (text, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, [text]);
  const grid = [0, 1, 2, 3, 4].map((i) => low + ((high - low) * i) / 4).flatMap((value) => [
    shape("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    label(format(value), left - 6, y(value) + 4, "end"),
  ]);
  const lines = Object.keys(series).map((key, i) =>
    shape("polyline", { class: `series${i}`, points: points[i].map((p) => `${x(p.seconds)},${y(p[key])}`).join(" ") }),
  );
  const times = [label(`${age(end - start)} ago`, left, height - 4, "start"), label("now", width, height - 4, "end")];
  const legend = Object.values(series).map((name, i) => element("span", `● ${name}`, { className: `series${i}` }));
  show(id, shape("svg", { width, height }, [...grid, ...lines.reverse(), ...times]), element("div", legend, { className: "legend" }));
}

function showConfusion({ classes, counts }) {
  if (!classes.length) return show("confusion", note("No labelled events yet."));
  const matrix = table(["", ...classes], counts.map((row, i) => [classes[i], ...row.map(whole)]));
  counts.forEach((row, i) => {
    const total = row.reduce((sum, count) => sum + count, 0) || 1;
    row.forEach((count, j) => {
      const colour = i === j ? "--good" : "--bad";
      matrix.rows[i + 1].cells[j + 1].style.background = `color-mix(in srgb, var(${colour}) ${(45 * count) / total}%, transparent)`;
    });
  });
  show("confusion", matrix, note("Rows are true labels, columns are predictions."));
}

function showFeatures(fields) {
  const hint = (field) => (field.telling ?? []).slice(0, 3).map((t) => `${t.token} → ${t.class}`).join(", ") || field.kind;
  const meter = (field) => element("meter", [], { value: field.information, title: percent(field.information) });
  show("features", fields.length ? table(["field", "strength", ""], fields.map((f) => [f.name, meter(f), hint(f)])) : note("Nothing learnt yet."));
  const box = byId("event");
  if (fields.length && !box.dataset.filled && !box.value) {
    const typical = (field) => Object.values(field.by_class).map((c) => c.mean ?? c.median)[0];
    const example = (field) => field.telling?.[0]?.token ?? short(typical(field) ?? 0);
    box.value = JSON.stringify(Object.fromEntries(fields.slice(0, 4).map((field) => [field.name, example(field)])));
    box.dataset.filled = "yes";
  }
}

function showState(text, good) {
  Object.assign(byId("state"), { textContent: text, className: good ? "good" : "" });
}

function showStatus(status) {
  const { model, recent, history } = status;
  showState(!status.healthy ? "stalled" : status.ready ? "live" : "not ready", status.healthy && status.ready);
  show("model", `${model.kind} model, ${model.classes} classes, ${whole(model.fields)} fields, ${whole(model.tokens)} tokens`);
  show("warnings", ...status.warnings.map((warning) => element("li", warning)));
  const figures = {
    "Recent accuracy": percent(recent.accuracy),
    "Recent log loss": decimal(recent.log_loss),
    Events: whole(status.events),
    Learnt: whole(status.learned),
    Rejected: whole(status.rejected),
    "Awaiting a label": whole(status.waiting_events),
    Lag: whole(status.lag),
    "Checkpoint age": age(status.checkpoint_age_seconds),
  };
  show("figures", ...Object.entries(figures).map(([name, value]) => element("div", [element("dt", name), element("dd", value)])));
  const scores = { accuracy: "model", majority_baseline: "majority class", repeat_baseline: "repeat the last label" };
  chart("accuracy", history, scores, percent, true);
  chart("throughput", history, { events_per_second: "events a second", lag: "lag in records" }, whole, false);
  showConfusion(status.confusion);
  showFeatures(status.telling_fields);
  const rejects = status.recent_rejects.map((reject) => [reject.position, reject.cause, reject.detail]);
  show("rejects", rejects.length ? table(["position", "cause", "detail"], rejects) : note("None."));
}

function showAnswer({ probabilities, explanation }) {
  const [best, next = best] = Object.keys(probabilities).sort((a, b) => probabilities[b] - probabilities[a]);
  if (best === undefined) return show("answer", note("The model has learnt nothing yet."));
  const lead = (terms) => (terms[best] ?? -Infinity) - (terms[next] ?? -Infinity);
  const ranked = (terms) => Object.entries(terms).sort(([, a], [, b]) => Math.abs(lead(b)) - Math.abs(lead(a)));
  const row = (name, terms) => [name, lead(terms) ? (lead(terms) > 0 ? best : next) : "", Math.abs(lead(terms)).toFixed(2)];
  const tokens = new Map(Object.entries(explanation.tokens));
  const rows = ranked(explanation.evidence).slice(0, 12).flatMap(([field, terms]) => {
    const parts = ranked(tokens.get(field) ?? {});
    return [row(field, terms), ...(parts.length > 1 ? parts.slice(0, 4).map(([token, part]) => row(`· ${token}`, part)) : [])];
  });
  const verdict = element("p", [element("strong", best), ` at ${percent(probabilities[best])}`]);
  show("answer", verdict, table(["evidence", "favours", "log odds"], [row("prior", explanation.prior), ...rows]));
}

// Not a relative URL: fetch refuses those when the page's own address has a password in it.
const call = (path, options) => fetch(new URL(path, location.origin + location.pathname), options);

byId("try").addEventListener("submit", async (submission) => {
  submission.preventDefault();
  try {
    const response = await call("predict?explain=true", { method: "POST", body: byId("event").value });
    const [answer] = [await response.json()].flat();
    response.ok ? showAnswer(answer) : show("answer", note(answer.error, "error"));
  } catch {
    show("answer", note("No answer. Enter one JSON object, and check that the daemon runs.", "error"));
  }
});

async function refresh() {
  try {
    showStatus(await (await call("status")).json());
  } catch {
    showState("no connection", false);
  }
  setTimeout(refresh, 1000);
}
refresh();
