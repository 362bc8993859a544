"use strict";

// Users' text only ever becomes text nodes, never markup.
function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
}

const byId = (id) => document.getElementById(id);
const note = (text, className = "faint") => element("p", text, { className });

// Changes only what differs, so that selected text, focus and scrolling outlast a refresh.
function patch(parent, nodes) {
  const keys = new Set(nodes.map((node) => node.dataset?.key));
  for (const old of [...parent.children]) if (old.dataset.key && !keys.has(old.dataset.key)) old.remove();
  nodes.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old || node.dataset?.key !== old.dataset?.key) {
      const moved = node.dataset?.key && [...parent.children].find((child) => child.dataset.key === node.dataset.key);
      parent.insertBefore(moved || node, old ?? null);
      if (moved) update(moved, node);
    } else update(old, node);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
}

function update(old, node) {
  if (old.isEqualNode(node)) return;
  if (old.nodeType !== Node.ELEMENT_NODE || !old.cloneNode().isEqualNode(node.cloneNode())) old.replaceWith(node);
  else patch(old, [...node.childNodes]);
}

const show = (id, ...nodes) => patch(byId(id), nodes.map((node) => (typeof node === "string" ? new Text(node) : node)));

const orDash = (format) => (value) => (value === null || value === undefined ? "–" : format(value));
const percent = orDash((value) => `${(100 * value).toFixed(1)}%`);
const whole = orDash((value) => Math.round(value).toLocaleString("en"));
const decimal = orDash((value) => value.toFixed(3));
const short = orDash((value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 }));
const duration = orDash((value) => (value < 120 ? `${value.toFixed(0)} s` : `${(value / 60).toFixed(0)} min`));
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

function clock(seconds) {
  const date = new Date(1000 * seconds);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

function keyed(node, key) {
  node.dataset.key = `:${key}`;
  return node;
}

// The columns from `firstNumber` on are aligned as numbers. With `keyOf`, a row keeps its identity when it moves.
function table(head, rows, firstNumber = Infinity, keyOf = null) {
  const line = (cells, tag) => element("tr", cells.map((cell, i) => element(tag, cell, i >= firstNumber ? { className: "number" } : {})));
  const body = rows.map((cells, i) => (keyOf ? keyed(line(cells, "td"), keyOf(i)) : line(cells, "td")));
  return element("table", [element("thead", line(head, "th")), element("tbody", body)]);
}

// A click on it is handled by the listener for its `action`, since nodes are replaced freely.
function link(text, action, value) {
  const node = element("a", text, { href: "#" });
  Object.assign(node.dataset, { action, value });
  return node;
}

function onLink(action, handle) {
  document.addEventListener("click", (click) => {
    const target = click.target.closest(`a[data-action="${action}"]`);
    if (!target) return;
    click.preventDefault();
    handle(target.dataset.value);
  });
}

const REQUEST_SECONDS = 5;

// Choosing another loads the page anew, so nothing of the last one stays.
const TENANT = new URLSearchParams(location.search).get("tenant") || null;
const withQuery = (path, values) => `${path}?${new URLSearchParams(Object.entries({ tenant: TENANT, ...values }).filter(([, value]) => value !== null))}`;

// Not a relative URL: fetch refuses those when the page's own address has a password in it.
const call = (path, options) =>
  fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(1000 * REQUEST_SECONDS), ...options });

function whyFailed(error) {
  return error.name === "TimeoutError" ? `not responding: no answer within ${REQUEST_SECONDS} s` : "no connection";
}

function whyRefused(response) {
  return response.status === 401 ? "not authorised: reload the page and give the token" : `error ${response.status}`;
}
