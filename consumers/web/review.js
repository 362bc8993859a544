"use strict";

const CLASSES_OFFERED = 5;
const REASONS_SHOWN = 4;
const MOST_SKIPPED = 200;
const LOOK_AGAIN_MS = 2000;
const DOUBLE_CLICK_MS = 400;

// `current` has the event, and what the model says of it now. Whatever changes it goes through `inTurn`.
const review = { classes: [], allowed: null, current: null, offered: [], skipped: [], done: [], isBusy: false, timer: null, look: null };

// The server gives each name other events. It outlasts a reload, so the same event comes back.
function reviewerName() {
  const name = Math.random().toString(36).slice(2);
  try {
    return (sessionStorage.reviewer ??= name);
  } catch {
    return (review.name ??= name);
  }
}

// An id past 2^53 must go back to the server digit for digit.
const exactly = (key, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value);
const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const nameOf = (item) => JSON.stringify([item.tenant, textOf(item.event_id)]);
const sendLabel = (item, label) => request("labels", { ...(review.tenantField && { [review.tenantField]: item.tenant }), event_id: item.event_id, label });

async function request(path, body) {
  const headers = { "Content-Type": "application/json", Reviewer: reviewerName() };
  const response = await call(path, body === undefined ? { headers } : { method: "POST", headers, body: JSON.stringify(body) }).catch((error) => {
    throw new Error(whyFailed(error));
  });
  const text = await response.text();
  if (response.ok) return JSON.parse(text, exactly);
  throw new Error((response.status !== 401 && text.startsWith("{") && JSON.parse(text).error) || whyRefused(response));
}

const say = (text, className = "faint") => show("review-said", element("span", text, { className }));

// A second key before the next event shows would label one that nobody has seen. So would the second half of a
// double click, so a click's turn lasts that long. The buttons look busy for as long as they do nothing.
async function inTurn(work, leastMs = 0) {
  if (review.isBusy) return;
  byId("review").ariaBusy = review.isBusy = true;
  const pause = leastMs && new Promise((resume) => setTimeout(resume, leastMs));
  clearTimeout(review.timer);
  try {
    await work();
  } catch (error) {
    say(error.message, "error");
  }
  await pause;
  byId("review").ariaBusy = review.isBusy = false;
  byId("review-undo").disabled = !review.done.length;
  if (!review.current) review.timer = setTimeout(() => (review.look = inTurn(showNext)), LOOK_AGAIN_MS);
}

// The page's own look for new events must not swallow it.
async function undoInTurn(leastMs) {
  await review.look;
  await inTurn(undo, leastMs);
}

async function showNext() {
  let next = null;
  try {
    const listed = await request(withQuery("review", { limit: review.skipped.length + 1 }));
    next = listed.find((item) => !review.skipped.includes(nameOf(item))) ?? null;
    if (!next && listed.length) {
      // Only skipped ones are left, so they take turns.
      next = review.skipped.map((id) => listed.find((item) => nameOf(item) === id)).find(Boolean);
    }
  } finally {
    await showItem(next);
  }
}

// The answer that was given may be from a model that knew far less.
async function showItem(item) {
  const now = item && (await request("predict?explain=true", item.event).catch(() => item));
  if (review.tenantField) review.classes = item ? await classesOf(item.tenant) : [];
  review.current = item && { item, ...withRanking(now) };
  byId("review").classList.toggle("empty", !item);
  byId("review-search").value = "";
  const field = ([name, value]) => element("div", [element("small", name), textOf(value)]);
  byId("review-event").replaceChildren(...(item ? Object.entries(item.event).map(field) : [note("No event is waiting for a label.")]));
  show("review-reasons", ...(item ? reasonsOf(review.current) : []));
  showOffers();
}

// Without them the search is shorter, and still never has another tenant's.
const classesOf = (tenant) => request(withQuery("status", { tenant })).then((status) => status.review.classes, () => []);

// By the terms, since probabilities round to zero and --top may have cut them.
function withRanking({ probabilities, explanation }) {
  const terms = explanation ? [explanation.prior, ...Object.values(explanation.evidence)] : [probabilities];
  const total = (name) => terms.reduce((sum, term) => sum + (own(term, name) ?? -1e300), 0);
  const likelier = (a, b) => (own(probabilities, b) ?? 0) - (own(probabilities, a) ?? 0) || total(b) - total(a);
  return { probabilities, explanation, ranking: Object.keys(terms[0]).sort(likelier) };
}

function reasonsOf({ explanation, ranking: [best, rival] }) {
  if (!explanation || rival === undefined) return [note("The model has no two classes to choose from yet.")];
  const parts = Object.entries(explanation.evidence).flatMap(([field, terms]) => {
    const words = Object.entries(own(explanation.tokens, field) ?? {});
    return words.length > 1 ? words.map(([word, part]) => [`“${word}”`, part]) : [[field, terms]];
  });
  const reasons = (name, other) => {
    const leads = parts.map(([part, terms]) => [part, (terms[name] ?? -1e300) - (terms[other] ?? -1e300)]).filter(([, lead]) => lead > 0.01);
    const strongest = leads.sort(([, a], [, b]) => b - a).slice(0, REASONS_SHOWN);
    return strongest.length ? [note(`For ${name}: ${strongest.map(([part]) => part).join(", ")}`)] : [];
  };
  const lines = [...reasons(best, rival), ...reasons(rival, best)];
  return lines.length ? lines : [note("Nothing in this event speaks for either class.")];
}

// The likeliest classes; or those that fit the search, and last the text itself as a new one.
function showOffers() {
  const { current, classes, allowed } = review;
  const typed = byId("review-search").value.trim();
  const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ");
  const known = [...new Set([...(current?.ranking ?? []), ...classes.map(textOf), ...(allowed ?? [])])];
  const fitting = known.filter((name) => plain(typed).split(" ").every((word) => plain(name).includes(word)));
  const closeness = (name) => (name === typed) + (plain(name) === plain(typed));
  const names = current ? fitting.sort((a, b) => closeness(b) - closeness(a)).slice(0, CLASSES_OFFERED) : [];
  if (current && typed && !allowed && !known.includes(typed)) names.push(typed);
  review.offered = names;
  const button = (name, i) => {
    const key = typed ? (i ? [] : [element("kbd", "Enter")]) : [element("kbd", `${i + 1}`)];
    const chance = own(current.probabilities, name);
    const remark = known.includes(name) ? (chance === undefined ? "" : percent(chance)) : "a new class";
    return element("button", [...key, element("span", name), element("small", remark)], { type: "button", value: name });
  };
  show("review-classes", ...names.map(button), ...(typed && !names.length ? [note("No class fits.")] : []));
}

// A class keeps its JSON type, and a new one takes that of the others.
function labelOf(name) {
  const known = review.classes.find((label) => textOf(label) === name);
  if (known !== undefined) return known;
  const isLiteral = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(name);
  return isLiteral && !review.classes.some((label) => typeof label === "string") ? JSON.parse(name, exactly) : name;
}

async function giveLabel(name) {
  const item = review.current?.item;
  if (!item || name === undefined) return;
  const label = labelOf(name);
  const { outcome } = await sendLabel(item, label);
  if (outcome === "joined" || outcome === "corrected") review.done.push(item);
  if (!review.classes.includes(label)) review.classes.push(label);
  const surprises = {
    corrected: `Labelled ${name}, in place of the label that someone had just given it.`,
    repeated: `It had just been labelled ${name}.`,
    waiting: "That event's wait had ended, so its label taught nothing.",
    skipped: "That label falls within --skip, so it taught nothing.",
  };
  outcome === "joined" ? say(`Labelled ${name}.`) : say(surprises[outcome], "caution");
  review.skipped = review.skipped.filter((id) => id !== nameOf(item));
  byId("review-event").focus({ preventScroll: true });
  await showNext();
}

async function undo() {
  const item = review.done.at(-1);
  if (!item) return;
  const { outcome } = await sendLabel(item, null);
  review.done.pop();
  if (outcome === "waiting") return say("That event's wait has ended, so its label stays.", "caution");
  say("The label was taken back.");
  await showItem(item);
}

async function skip() {
  if (!review.current) return;
  const id = nameOf(review.current.item);
  review.skipped = [...review.skipped.filter((other) => other !== id), id].slice(-MOST_SKIPPED);
  say("Skipped.");
  await showNext();
}

function offerReview(figures, tenantField) {
  if (!figures) return;
  Object.assign(review, { tenantField, allowed: figures.allowed }, tenantField ? {} : { classes: figures.classes });
  if (!byId("review").hidden) return;
  byId("review").hidden = false;
  inTurn(showNext);
}

byId("review-classes").addEventListener("click", (click) => {
  const button = click.target.closest("button");
  if (button) inTurn(() => giveLabel(button.value), DOUBLE_CLICK_MS);
});
byId("review-search").addEventListener("input", showOffers);
byId("review-other").addEventListener("submit", (submission) => {
  submission.preventDefault();
  if (byId("review-search").value.trim()) inTurn(() => giveLabel(review.offered[0]));
});
byId("review-skip").addEventListener("click", () => inTurn(skip, DOUBLE_CLICK_MS));
byId("review-undo").addEventListener("click", () => undoInTurn(DOUBLE_CLICK_MS));

document.addEventListener("keydown", (press) => {
  if (byId("review").hidden || press.repeat || press.ctrlKey || press.metaKey || press.altKey) return;
  if (press.target.matches("input, textarea, select")) {
    if (press.key === "Escape" && press.target === byId("review-search")) byId("review-event").focus();
    return;
  }
  const actions = { s: () => inTurn(skip), u: () => undoInTurn(0), "/": () => byId("review-search").focus() };
  const action = /^[1-9]$/.test(press.key) ? () => inTurn(() => giveLabel(review.offered[press.key - 1])) : own(actions, press.key);
  if (!action) return;
  press.preventDefault();
  action();
});
