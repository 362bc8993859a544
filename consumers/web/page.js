"use strict";

// A report holds its figures, for each candidate. The live page fetches them.
const saved = byId("saved") && JSON.parse(byId("saved").textContent);
const HELD_UP_SECONDS = 3;
const CLASS_CHOICES = ["class", "confused-class"];
let shown = null;
let chosenClass = null;

function showState(text, kind = "bad") {
  show("state", text);
  byId("state").className = kind;
}

function stateOf({ healthy, ready, starting, outage, ended, replica, lag, seconds, history }) {
  if (outage) return [`Broker unreachable since ${clock(outage.since)}`];
  if (!healthy) return ["stalled: records wait, but nothing moves"];
  if (ended) return ["finished: the data has ended", "faint"];
  if (starting) return [replica ? "waiting for a model" : `starting: ${starting}`];
  const quiet = seconds - history.at(-1).seconds;
  if (!replica && lag === null && quiet > HELD_UP_SECONDS) return [`held up: no progress for ${duration(quiet)}`];
  if (!ready) return ["not ready"];
  if (replica?.is_stale) return ["serving an older model"];
  return [replica ? "serving" : "live", "good"];
}

function countsOf(status) {
  const { lifetime, replica, late_labels: late } = status;
  const ever = (key) => [whole(lifetime[key]), "since the start"];
  const counts = lifetime.events || !replica ? { Events: ever("events"), Learnt: ever("learned"), Rejected: ever("rejected") } : {};
  if (replica) {
    counts.Answered = [whole(status.http_predictions), "by this process"];
    counts["Model loaded"] = [replica.loaded_at ? clock(replica.loaded_at) : "–", `${counted(replica.loads, "load")}, ${whole(replica.failures)} failed`];
    return counts;
  }
  const occasional = { Skipped: status.skipped, "Labels skipped": status.skipped_labels };
  for (const [outcome, count] of Object.entries(late)) occasional[`Labels ${outcome.replace("_", " ")}`] = count;
  for (const [name, count] of Object.entries(occasional)) if (count) counts[name] = [whole(count), "this run"];
  if (saved) return counts;
  if (status.waiting_events || Object.values(late).some(Boolean)) counts["Awaiting a label"] = [whole(status.waiting_events), "now"];
  counts["Events a second"] = [whole(status.events_per_second), "last 5 s"];
  if (!status.ended) counts.Lag = [status.lag === null ? "unknown" : whole(status.lag), "now"];
  if (status.checkpoint_age_seconds !== null) counts["Checkpoint age"] = [duration(status.checkpoint_age_seconds), "now"];
  return counts;
}

function showRejects(rejects) {
  const row = (r) => (saved ? [r.position, r.cause.replaceAll("_", " ")] : [clock(r.time), r.position, r.detail, element("code", r.record)]);
  const head = saved ? ["position", "cause"] : ["time", "position", "cause", "record"];
  const keyOf = (i) => `${rejects[i].position} ${rejects[i].time}`;
  show("rejects", rejects.length ? table(head, rejects.map(row), Infinity, keyOf) : note("None."));
}

// Both the confusions and the portrait follow the chosen class, and each has a list to choose from.
function showChosenClass(status) {
  const { lifetime, class_weights: weights } = status;
  const names = [...new Set([...Object.keys(weights), ...Object.keys(lifetime.classes)])].sort((a, b) => a.localeCompare(b));
  if (!names.includes(chosenClass)) chosenClass = [lifetime.focus?.class, lifetime.worst_confusions[0]?.label, names[0]].find((name) => names.includes(name)) ?? null;
  for (const id of CLASS_CHOICES) {
    show(id, ...names.map((name) => keyed(element("option", name, { value: name }), name)));
    if (byId(id).value !== chosenClass) byId(id).value = chosenClass;
  }
  showConfusion(lifetime, chosenClass);
  const portrait = (status.portraits ?? [status.portrait]).find((portrait) => portrait?.class === chosenClass);
  if (portrait || saved || chosenClass === null) showPortrait(portrait);
}

function showTenant({ model, tenant, class_weights: shared }) {
  byId("tenant-choice").hidden = !model.tenant_field && TENANT === null;
  byId("tenant-part").hidden = !tenant;
  document.body.classList.toggle("tenant", Boolean(tenant));
  if (!tenant) return;
  const rows = Object.entries(tenant.classes).sort(([, a], [, b]) => b - a).map(([name, weight]) => [name, Object.hasOwn(shared, name) ? "shared" : "private", short(weight)]);
  show("tenant-name", tenant.name);
  show("tenant-classes", rows.length ? table(["class", "kind", "samples"], rows, 2) : note("Nothing has been learnt from this tenant."));
}

function showStatus(status) {
  const { model, rule, outage, warnings } = (shown = status);
  document.body.classList.toggle("replica", Boolean(status.replica));
  document.body.classList.toggle("unscored", Boolean(status.replica) && !status.lifetime.scored);
  document.body.classList.toggle("starting", Boolean(status.starting));
  show("warnings", ...[...(outage ? [outage.detail] : []), ...warnings].map((warning) => element("li", warning)));
  byId("starting").hidden = !status.starting;
  if (status.starting) return;
  const classes = model.tenant_field ? [counted(model.tenants, "tenant"), counted(model.classes, "shared class", "shared classes")] : [counted(model.classes, "class", "classes")];
  const size = [...classes, counted(model.fields, "field"), counted(model.tokens, "token")].join(", ");
  const ruling = rule ? `; rule: ${rule.name.replace("_", " ")} ${rule.value}${rule.threshold === null ? ", not acting yet" : ""}` : "";
  const evicted = model.evicted_entities ? ` (${counted(model.evicted_entities, "idle one")} forgotten, past max_entities)` : "";
  const history = "entities" in model ? `; history of ${counted(model.entities, "entity", "entities")}${evicted}` : "";
  show("model", `${model.kind} model, ${size}${history}${ruling}`);
  show("counts", ...Object.entries(countsOf(status)).map(([name, [value, span]]) => figure(name, value, span)));
  for (const part of [showQuality, showAccuracy, showTradeoff, showThresholds, showClasses, showChosenClass]) part(status);
  showFeatures(status.telling_fields);
  showRejects(status.recent_rejects);
  if (saved) return;
  showThroughput(status);
  showTenant(status);
  offerExample(model.tenant_field ? { [model.tenant_field]: TENANT ?? "", ...status.example } : status.example);
  offerReview(status.review, model.tenant_field);
}

function showCandidate(index) {
  const { comparison, statuses, best: [best, measure] } = saved;
  const cell = ({ texts, best }, i) => (best.includes(i) ? element("b", texts[i]) : texts[i]);
  const rows = statuses.map(({ candidate }, i) => [
    [i === index ? "▸ " : "", element(i === best ? "b" : "span", i === index ? candidate : link(candidate, "candidate", i))],
    ...comparison.map((measure) => cell(measure, i)),
  ]);
  byId("candidates").hidden = !comparison.length;
  show("best", `The best by ${measure} is `, element("b", statuses[best].candidate), `. Shown below: ${statuses[index].candidate}.`);
  show("comparison", table(["candidate", ...comparison.map(({ name }) => name)], rows, 1));
  showStatus(statuses[index]);
}

async function fetchStatus() {
  let status, problem;
  try {
    const response = await call(withQuery("status", { class: chosenClass }));
    response.ok ? (status = await response.json()) : (problem = whyRefused(response));
  } catch (error) {
    problem = whyFailed(error);
  }
  // What stays on the page is then old, and must look it.
  document.body.classList.toggle("outdated", Boolean(problem));
  if (problem) return showState(problem);
  showState(...stateOf(status));
  showStatus(status);
}

async function keepFetching() {
  const hadClass = chosenClass !== null;
  await fetchStatus().finally(() => setTimeout(keepFetching, hadClass || chosenClass === null ? 1000 : 0));
}

const redraw = () => shown && showStatus(shown);

function chooseClass(name) {
  chosenClass = name;
  saved ? redraw() : fetchStatus();
}

onLink("sort", (column) => (sortClassesBy(Number(column)), redraw()));
onLink("class", (name) => (chooseClass(name), byId("confusion").scrollIntoView({ block: "nearest" })));
onLink("candidate", (index) => showCandidate(Number(index)));
for (const id of CLASS_CHOICES) byId(id).addEventListener("change", () => chooseClass(byId(id).value));
for (const id of ["span", "thresholds-span"]) byId(id).addEventListener("change", redraw);
addEventListener("resize", redraw);
byId("tenant").value = TENANT ?? "";

if (saved) {
  document.body.classList.add("saved");
  showState(`report on ${saved.files.join(", ")}, ${new Date(saved.written).toLocaleString()}`, "faint");
  showCandidate(saved.best[0]);
} else keepFetching();
