"use strict";

const LIKELIEST_SHOWN = 4;
const FIELDS_SHOWN = 12;
const ANSWERS_SHOWN = 50;

function offerExample(example) {
  const box = byId("event");
  if (box.dataset.touched || document.activeElement === box || box.value || !Object.keys(example).length) return;
  box.value = JSON.stringify(example);
}

function answerOf({ probabilities, explanation, act }) {
  const { prior, evidence, tokens, unused } = explanation;
  // By the terms, since probabilities round to zero and --top may have cut them.
  const total = (name) => [prior, ...Object.values(evidence)].reduce((sum, terms) => sum + (terms[name] ?? -Infinity), 0);
  const likelier = (a, b) => (own(probabilities, b) ?? 0) - (own(probabilities, a) ?? 0) || total(b) - total(a);
  const ranking = Object.keys(prior).sort(likelier);
  const [best, rival = best] = ranking;
  if (best === undefined) return [note("The model has learnt nothing yet.")];
  const lead = (terms) => (terms[best] ?? -Infinity) - (terms[rival] ?? -Infinity) || 0;
  const ranked = (terms) => Object.entries(terms).map(([name, part]) => [name, lead(part)]).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const added = (entries) => entries.reduce((sum, [, odds]) => sum + odds, 0);
  const row = (name, odds) => [name, odds ? (odds > 0 ? best : rival) : "", Math.abs(odds).toFixed(2)];
  const fields = ranked(evidence);
  const rows = fields.slice(0, FIELDS_SHOWN).flatMap(([field, odds]) => [
    row(field, odds),
    ...ranked(own(tokens, field) ?? {}).map(([word, part]) => row(`· ${word}`, part)),
  ]);
  if (fields.length > FIELDS_SHOWN) rows.push(row(counted(fields.length - FIELDS_SHOWN, "more field"), added(fields.slice(FIELDS_SHOWN))));
  const sum = lead(prior) + added(fields);
  const chance = (name) => percent(own(probabilities, name));
  const others = ranking.slice(1, LIKELIEST_SHOWN).filter((name) => Object.hasOwn(probabilities, name));
  const decision = act === undefined ? "" : act ? ". The rule acts on this event." : ". The rule does not act on this event.";
  const parts = [element("p", [element("strong", best), ` at ${chance(best)}${decision}`])];
  if (others.length) parts.push(note(`Then ${others.map((name) => `${name} at ${chance(name)}`).join(", ")}.`));
  if (!rows.length) parts.push(note("No field gave evidence, so this says nothing about the event. It is only where the model starts from.", "error"));
  parts.push(...Object.entries(unused ?? {}).map(([field, why]) => note(`No evidence from ${field}: ${why}.`, "caution")));
  if (best !== rival) {
    parts.push(note(`${best} against ${rival}:`), table(["evidence", "favours", "log odds"], [row("starting point", lead(prior)), ...rows, row(element("b", "in all"), sum)], 2));
  }
  return parts;
}

function showAnswers(answers) {
  const numbered = (answer, i) => [element("h3", `Event ${i + 1} of ${whole(answers.length)}`), ...answerOf(answer)];
  const more = answers.length > ANSWERS_SHOWN ? [note(`Only the first ${ANSWERS_SHOWN} are shown.`, "caution")] : [];
  show("answer", ...more, ...(answers.length > 1 ? answers.slice(0, ANSWERS_SHOWN).flatMap(numbered) : answerOf(answers[0])));
}

byId("event").addEventListener("input", () => (byId("event").dataset.touched = "yes"));

byId("try").addEventListener("submit", async (submission) => {
  submission.preventDefault();
  const complain = (text) => show("answer", note(text, "error"));
  try {
    const response = await call("predict?explain=true", { method: "POST", body: byId("event").value });
    const body = await response.json().catch(() => null);
    if (!response.ok) return complain(response.status !== 401 && body?.error ? body.error : whyRefused(response));
    const answers = [body ?? []].flat();
    answers.length ? showAnswers(answers) : complain("Enter a JSON object, or a list of them.");
  } catch (error) {
    complain(whyFailed(error));
  }
});
