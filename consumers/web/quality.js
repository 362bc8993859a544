"use strict";

const MATRIX_CLASSES = 6;
const MATRIX_NAME_LETTERS = 40;
const sorting = { column: 1, descending: true };

// Class names are users' text, so "constructor" must not find what every object has.
const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

function figure(name, value, span) {
  return keyed(element("div", [element("dt", name), element("dd", [element("b", value), element("small", span)])]), name);
}

function showQuality({ lifetime, recent, rule }) {
  const window = `last ${whole(recent.scored)} labelled`;
  const both = (name, format, read) => figure(name, format(read(recent)), `${window}; ${format(read(lifetime))} since the start`);
  const figures = [];
  if (lifetime.focus) {
    const { class: name, recall, precision, average_precision } = lifetime.focus;
    const latest = own(recent.classes, name) ?? { events: 0, predictions: 0 };
    figures.push(
      figure(`Recall of “${name}”`, percent(latest.recall), `its last ${counted(latest.events, "event")}; ${percent(recall)} since the start`),
      figure(`Precision of “${name}”`, percent(latest.precision), `its last ${counted(latest.predictions, "prediction")}; ${percent(precision)} since the start`),
    );
    if (average_precision !== null) figures.push(both("Average precision", decimal, (scores) => scores.focus.average_precision));
  }
  if (rule) {
    const from = rule.threshold === null ? "not acting yet" : `from a score of ${Number(rule.threshold.toPrecision(4))}`;
    figures.push(
      figure("Acted on", percent(recent.acted.share), `last 1,000 events; ${rule.name.replace("_", " ")} ${rule.value}, ${from}`),
      both("Acted rightly", percent, (scores) => scores.acted.precision),
    );
  }
  figures.push(both("Accuracy", percent, (scores) => scores.accuracy));
  if (!lifetime.focus) figures.push(both("Macro F1", decimal, (scores) => scores.macro_f1));
  figures.push(both("Log loss", decimal, (scores) => scores.log_loss), both("Calibration error", decimal, (scores) => scores.calibration_error));
  show("figures", ...(lifetime.scored ? figures : []));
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

function matrixOf({ classes, counts }) {
  const matrix = table(["true ↓ predicted →", ...classes], counts.map((row, i) => [classes[i], ...row.map(whole)]), 1);
  counts.forEach((row, i) => {
    const total = row.reduce((sum, count) => sum + count, 0) || 1;
    row.forEach((count, j) => {
      const tint = Math.round((45 * count) / total);
      matrix.rows[i + 1].cells[j + 1].style.background = `color-mix(in srgb, var(${i === j ? "--good" : "--bad"}) ${tint}%, transparent)`;
    });
  });
  return Object.assign(matrix, { className: "matrix" });
}

function showConfusion({ lifetime }) {
  const { confusion, worst_confusions: worst, scored, accuracy } = lifetime;
  if (!scored) return show("confusion", note("No labelled events yet."));
  const isWhole = confusion.counts.flat().reduce((sum, count) => sum + count, 0) === scored;
  if (isWhole && confusion.classes.length <= MATRIX_CLASSES && confusion.classes.join("").length <= MATRIX_NAME_LETTERS) {
    return show("confusion", matrixOf(confusion));
  }
  if (!worst.length) return show("confusion", note("No mistakes."));
  const [listed, errors] = [worst.reduce((sum, { events }) => sum + events, 0), Math.round(scored * (1 - accuracy))];
  const rows = worst.map(({ label, prediction, events, share }) => [label, prediction, whole(events), percent(share)]);
  show(
    "confusion",
    note(`The worst ${whole(worst.length)} over all classes: ${whole(listed)} of ${counted(errors, "mistake")}.`),
    table(["true class", "taken for", "events", "of its class"], rows, 2, (i) => JSON.stringify(rows[i].slice(0, 2))),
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
  const hint = (field) => (field.telling ?? []).slice(0, 3).map((t) => `${t.token} → ${t.class}`).join(", ") || field.kind;
  const rows = fields.map((field) => [field.name, hint(field), percent(field.information)]);
  show("features", rows.length ? table(["field", "", "explains"], rows, 2) : note("Nothing learnt yet."));
}
