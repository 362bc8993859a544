"use strict";

function shape(tag, attributes, children = []) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// From zero, or for shares up to 100%, in four round steps.
function rangeOf(values, isShare) {
  if (isShare) return [1 - ([0.04, 0.1, 0.2, 0.4, 0.6, 0.8].find((span) => Math.min(...values) >= 1 - span) ?? 1), 1];
  const step = Math.max(1, Math.max(...values) / 4);
  const power = 10 ** Math.floor(Math.log10(step));
  return [0, 4 * power * [1, 2, 5, 10].find((factor) => factor * power >= step)];
}

// A series has a `name`, `points` as [x, y], and perhaps `now`, the number to show in the legend.
// The axis has `ticks` as [x, text], of which the first and last bound it, and perhaps a `scale`.
function chart(id, series, { ticks, scale = (x) => x }, isShare) {
  const drawn = series.map(({ points }) => points.filter(([, y]) => y !== null));
  const values = drawn.flat().map(([, y]) => y);
  if (!values.length) return show(id, note("Nothing yet."));
  const [width, height, left, bottom] = [byId(id).clientWidth, id === "throughput" ? 200 : 260, isShare ? 44 : 60, 20];
  const [low, high] = rangeOf(values, isShare);
  const [start, end] = [scale(ticks[0][0]), scale(ticks.at(-1)[0])];
  const x = (value) => left + (width - left - 6) * (end > start ? (scale(value) - start) / (end - start) : 1);
  const y = (value) => 8 + ((height - bottom - 8) * (high - value)) / (high - low);
  const label = (text, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, [text]);
  const grid = [0, 1, 2, 3, 4].map((i) => low + ((high - low) * i) / 4).flatMap((value) => [
    shape("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    label(isShare ? `${Number((100 * value).toFixed(1))}%` : whole(value), left - 6, y(value) + 4, "end"),
  ]);
  const lines = drawn.flatMap((points, i) => [
    shape("polyline", { class: `series${i}`, points: points.map((p) => `${x(p[0])},${y(p[1])}`).join(" ") }),
    // A line through one point would not show.
    ...(points.length === 1 ? [shape("circle", { class: `series${i}`, cx: x(points[0][0]), cy: y(points[0][1]), r: 4 })] : []),
  ]);
  const anchor = (i) => (i === ticks.length - 1 ? "end" : i ? "middle" : "start");
  const axis = ticks.filter((tick, i) => end > start || i === ticks.length - 1);
  const marks = axis.map(([at, text]) => label(text, x(at), height - 4, anchor(ticks.findLastIndex((tick) => tick[1] === text))));
  const legend = series.map(({ name, now }, i) => element("span", [`● ${name} `, element("b", now ?? "")], { className: `series${i}` }));
  show(id, shape("svg", { width, height, role: "img" }, [...grid, ...lines.reverse(), ...marks]), element("div", legend, { className: "legend" }));
}

const timeAxis = (history) => {
  const [start, end] = [history[0]?.seconds ?? 0, history.at(-1)?.seconds ?? 0];
  return { ticks: [[start, `${duration(end - start)} earlier`], [end, "latest"]] };
};

function showAccuracy({ curve, history, recent }) {
  const byTime = byId("span").value === "history";
  const names = { accuracy: "model", majority_baseline: "majority class", repeat_baseline: "repeat the last label" };
  const series = Object.entries(names).map(([key, name]) => ({
    name,
    now: percent(recent[key]),
    points: byTime ? history.map((p) => [p.seconds, p[key]]) : curve.map((p) => [p.at, p[key]]),
  }));
  const end = curve.at(-1)?.at ?? 0;
  chart("accuracy", series, byTime ? timeAxis(history) : { ticks: [[0, "0"], [end, counted(end, "labelled event")]] }, true);
}

function showTradeoff({ lifetime, recent, rule }) {
  const name = lifetime.tradeoff.class;
  const order = name === null ? "surest predictions first" : `likeliest to be ${name} first`;
  show("tradeoff-title", "Precision by share acted on ", element("small", order));
  const line = ({ points }) => points.map((p) => [p.share, p.precision]);
  const series = [
    { name: "since the start", points: line(lifetime.tradeoff) },
    { name: `last ${whole(recent.scored)} labelled`, points: line(recent.tradeoff) },
  ];
  if (rule && recent.acted.precision !== null) {
    const { share, precision } = recent.acted;
    series.push({ name: "the rule, recently", now: `${percent(share)} at ${percent(precision)}`, points: [[share, precision]] });
  }
  // All that matters of a rare class happens in the first few percent.
  const shares = name === null ? [0, 0.25, 0.5, 0.75, 1] : [0, 0.01, 0.05, 0.1, 0.25, 0.5, 1];
  chart("tradeoff", series, { ticks: shares.map((s) => [s, s ? `${100 * s}%` : "0"]), scale: name === null ? undefined : Math.sqrt }, true);
}

function showThroughput({ history, events_per_second, lag }) {
  const series = [
    { name: "events a second", now: whole(events_per_second), points: history.map((p) => [p.seconds, p.events_per_second]) },
    { name: "lag in records", now: lag === null ? "unknown" : whole(lag), points: history.map((p) => [p.seconds, p.lag]) },
  ];
  chart("throughput", series, timeAxis(history), false);
}
