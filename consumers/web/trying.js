"use strict";

const LIKELIEST_SHOWN = 4;

function offerExample(example) {
  const box = byId("event");
  if (box.dataset.touched || document.activeElement === box || box.value || !Object.keys(example).length) return;
  box.value = JSON.stringify(example);
}

function showAnswer({ probabilities, explanation, act }) {
  const { prior, evidence, tokens, unused } = explanation;
  // By the terms, since probabilities round to zero and --top may have cut them.
  const total = (name) => [prior, ...Object.values(evidence)].reduce((sum, terms) => sum + (terms[name] ?? -Infinity), 0);
  const likelier = (a, b) => (own(probabilities, b) ?? 0) - (own(probabilities, a) ?? 0) || total(b) - total(a);
  const ranking = Object.keys(prior).sort(likelier);
  const [best, rival = best] = ranking;
  if (best === undefined) return show("answer", note("The model has learnt nothing yet."));
  const lead = (terms) => (terms[best] ?? -Infinity) - (terms[rival] ?? -Infinity) || 0;
  const ranked = (terms) => Object.entries(terms).sort(([, a], [, b]) => Math.abs(lead(b)) - Math.abs(lead(a)));
  const row = (name, terms) => [name, lead(terms) ? (lead(terms) > 0 ? best : rival) : "", Math.abs(lead(terms)).toFixed(2)];
  const rows = ranked(evidence).slice(0, 12).flatMap(([field, terms]) => {
    const parts = ranked(own(tokens, field) ?? {});
    return [row(field, terms), ...(parts.length > 1 ? parts.slice(0, 5).map(([token, part]) => row(`· ${token}`, part)) : [])];
  });
  const chance = (name) => percent(own(probabilities, name));
  const others = ranking.slice(1, LIKELIEST_SHOWN).filter((name) => Object.hasOwn(probabilities, name));
  const decision = act === undefined ? "" : act ? ". The rule acts on this event." : ". The rule does not act on this event.";
  const parts = [element("p", [element("strong", best), ` at ${chance(best)}${decision}`])];
  if (others.length) parts.push(note(`Then ${others.map((name) => `${name} at ${chance(name)}`).join(", ")}.`));
  if (!rows.length) parts.push(note("No field gave evidence, so this answer is only how common each class is.", "error"));
  parts.push(...Object.entries(unused ?? {}).map(([field, why]) => note(`No evidence from ${field}: ${why}.`, "caution")));
  if (best !== rival) {
    parts.push(note(`${best} against ${rival}:`), table(["evidence", "favours", "log odds"], [row("prior", prior), ...rows], 2));
  }
  show("answer", ...parts);
}

byId("event").addEventListener("input", () => (byId("event").dataset.touched = "yes"));

byId("try").addEventListener("submit", async (submission) => {
  submission.preventDefault();
  const complain = (text) => show("answer", note(text, "error"));
  try {
    const response = await call("predict?explain=true", { method: "POST", body: byId("event").value });
    const body = await response.json().catch(() => null);
    if (!response.ok) return complain(response.status !== 401 && body?.error ? body.error : whyRefused(response));
    const [answer] = [body].flat();
    answer ? showAnswer(answer) : complain("Enter one JSON object.");
  } catch (error) {
    complain(whyFailed(error));
  }
});
