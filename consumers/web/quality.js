"use strict";

const MATRIX_CLASSES = 6;
const LETTER_PIXELS = 8;
const THRESHOLD_SHARES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
const sorting = { column: 1, descending: true };

// Class names are users' text, so "constructor" must not find what every object has.
const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

function figure(name, value, span) {
  return keyed(element("div", [element("dt", name), element("dd", [element("b", value), element("small", span)])]), name);
}

function showQuality({ lifetime, recent, rule }) {
  // The live page is about now, and a report about the whole of its files.
  const spans = (name, latest, span, ever) => (saved ? figure(name, ever, `whole run; ${latest} in ${span}`) : figure(name, latest, `${span}; ${ever} since the start`));
  const both = (name, format, read, span = `last ${whole(recent.scored)} labelled`) => spans(name, format(read(recent)), span, format(read(lifetime)));
  const figures = [];
  const { class: name, recall, precision, average_precision } = lifetime.focus ?? {};
  const actsOnClass = Boolean(rule) && "recall" in recent.acted;
  if (actsOnClass) figures.push(both(`Rule's recall of “${name}”`, percent, (scores) => scores.acted.recall));
  if (rule) {
    figures.push(both("Rule's precision", percent, (scores) => scores.acted.precision), both("Acted on", percent, (scores) => scores.acted.share, "last 1,000 events"));
  }
  if (lifetime.focus && !actsOnClass) {
    const latest = own(recent.classes, name) ?? { events: 0, predictions: 0 };
    figures.push(
      spans(`Recall of “${name}”`, percent(latest.recall), `its last ${counted(latest.events, "event")}`, percent(recall)),
      spans(`Precision of “${name}”`, percent(latest.precision), `its last ${counted(latest.predictions, "prediction")}`, percent(precision)),
    );
  }
  if (lifetime.focus && average_precision !== null) figures.push(both("Average precision", decimal, (scores) => scores.focus.average_precision));
  figures.push(both("Accuracy", percent, (scores) => scores.accuracy));
  if (!lifetime.focus) figures.push(both("Macro F1", decimal, (scores) => scores.macro_f1));
  figures.push(both("Log loss", decimal, (scores) => scores.log_loss), both("Calibration error", decimal, (scores) => scores.calibration_error));
  show("figures", ...(lifetime.scored ? figures : []));
}

function showThresholds(status) {
  const { tradeoff: { class: name, points }, acted } = status[byId("thresholds-span").value];
  show("thresholds-class", name === null ? "" : `with --positive ${name}`);
  if (!points.length) return show("thresholds", note("No labelled events yet."));
  const nearest = (share) => points.reduce((a, b) => (Math.abs(b.share - share) < Math.abs(a.share - share) ? b : a));
  const ruled = acted?.share ? nearest(acted.share) : null;
  const shares = THRESHOLD_SHARES.filter((share) => (name === null ? share >= 0.1 : share <= 0.5));
  const listed = new Set([ruled, ...shares.map(nearest)]);
  const cells = (p) => [String(p.threshold), ...[p.share, p.precision, p.recall].map(percent)].map((text) => (p === ruled ? element("b", text) : text));
  const notes = [ruled && "Bold is nearest to the rule's share.", name === null && "Recall is the share of all events that are acted on rightly."];
  const rows = points.filter((point) => listed.has(point)).reverse().map(cells);
  show("thresholds", table(["--threshold", "share acted on", "precision", "recall"], rows, 1), note(notes.filter(Boolean).join(" ")));
}

function showClasses({ lifetime, recent }) {
  const rows = Object.entries(lifetime.classes).map(([name, { events, precision, recall }]) => {
    const latest = own(recent.classes, name);
    return [name, events, precision, recall, latest?.precision, latest?.recall];
  });
  if (!rows.length) return show("classes", note("No labelled events yet."));
  const { column, descending } = sorting;
  const ascending = (a, b) => (column ? (a[column] ?? -1) - (b[column] ?? -1) : a[0].localeCompare(b[0]));
  rows.sort((a, b) => (descending ? ascending(b, a) : ascending(a, b)));
  const head = ["class", "events", "precision", "recall", "recent precision", "recent recall"].map((name, i) =>
    link(i === column ? `${name}\u00a0${descending ? "▾" : "▴"}` : name, "sort", i),
  );
  const cells = rows.map(([name, events, ...shares]) => [link(name, "class", name), whole(events), ...shares.map(percent)]);
  show("classes", table(head, cells, 1, (i) => rows[i][0]));
}

function sortClassesBy(column) {
  sorting.descending = column === sorting.column ? !sorting.descending : column === 1;
  sorting.column = column;
}

// Where the names do not fit above the columns, the classes are numbered.
function matrixOf({ classes, counts }) {
  const fits = (classes.length + 1) * LETTER_PIXELS * Math.max(...classes.map((name) => name.length + 1)) <= byId("confusion").clientWidth;
  const [columns, rows] = fits ? [classes, classes] : [classes.map((_, i) => `${i + 1}.`), classes.map((name, i) => `${i + 1}.\u00a0${name}`)];
  const matrix = table(["true ↓ predicted →", ...columns], counts.map((row, i) => [rows[i], ...row.map(whole)]), 1);
  counts.forEach((row, i) => {
    const total = row.reduce((sum, count) => sum + count, 0) || 1;
    row.forEach((count, j) => {
      const tint = Math.round((45 * count) / total);
      matrix.rows[i + 1].cells[j + 1].style.background = `color-mix(in srgb, var(${i === j ? "--good" : "--bad"}) ${tint}%, transparent)`;
    });
  });
  return Object.assign(matrix, { className: "matrix" });
}

function showConfusion({ confusion, worst_confusions: worst, taken_for, classes, scored }, name) {
  const isWhole = confusion.counts.flat().reduce((sum, count) => sum + count, 0) === scored;
  const isMatrix = isWhole && confusion.classes.length <= MATRIX_CLASSES;
  byId("confused-choice").hidden = isMatrix;
  if (isMatrix) return show("confusion", scored ? matrixOf(confusion) : note("No labelled events yet."));
  const { events = 0, recall = 0 } = own(classes, name) ?? {};
  const mistakes = Math.round(events * (1 - recall));
  const others = Object.entries(own(taken_for, name) ?? {}).sort(([, a], [, b]) => b - a);
  const rest = others.reduce((left, [, count]) => left - count, mistakes);
  const ownRows = [...others.map(([other, count]) => [link(other, "class", other), count]), ...(rest > 0 ? [["other classes", rest]] : [])];
  const rows = worst.map(({ label, prediction, events, share }) => [link(label, "class", label), prediction, whole(events), percent(share)]);
  show(
    "confusion",
    note(`${counted(mistakes, "mistake")} in its ${counted(events, "event")}.`),
    ...(mistakes ? [table(["taken for", "events", "of its class"], ownRows.map(([other, count]) => [other, whole(count), percent(count / events)]), 1)] : []),
    element("h3", "The worst over all classes"),
    rows.length ? table(["true class", "taken for", "events", "of its class"], rows, 2, (i) => JSON.stringify([worst[i].label, worst[i].prediction])) : note("No mistakes."),
  );
}

function showPortrait(portrait) {
  if (!portrait) return show("portrait", note("Nothing to show."));
  const { tokens, numbers } = portrait;
  const parts = [];
  if (numbers.length) parts.push(table(["number", "typically", "in other classes"], numbers.map((n) => [n.field, short(n.typical), short(n.elsewhere)]), 1));
  if (tokens.length) parts.push(table(["word or value", "field", "share in this class"], tokens.map((t) => [t.token, t.field, percent(t.share)]), 2));
  show("portrait", ...(parts.length ? parts : [note("Nothing sets it apart yet.")]));
}

function showFeatures(fields) {
  const hint = (field) => (field.telling ?? []).slice(0, 3).map((t) => `${t.token} → ${t.class}`).join(", ");
  const rows = fields.map((field) => [field.name, hint(field), percent(field.information)]);
  show("features", rows.length ? table(["field", "", "explains"], rows, 2) : note("Nothing learnt yet."));
}
