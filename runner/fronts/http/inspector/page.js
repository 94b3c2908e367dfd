// All that comes from the server reaches the page through `element`, as text nodes.

const MOST_CALLS = 200, POLL_MS = 1000, LATENCY_MS = 10000;
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const byId = (id) => document.getElementById(id);

/** Control characters are spelt out, since they can hide or reorder text. */
const visible = (text) =>
  String(text).replaceAll("\r\n", "\n").replace(UNSEEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function element(description, ...children) {
  const [tag, ...classes] = description.split("."), made = document.createElement(tag);
  made.classList.add(...classes);
  const present = children.flat().filter((child) => child || child === 0);
  made.append(...present.map((child) => (child instanceof Node ? child : visible(child))));
  return made;
}

async function get(path, query = {}) {
  const response = await fetch(`${location.origin}${location.pathname}/${path}?${new URLSearchParams(query)}`);
  if (response.ok) return response.json();
  throw new Error(response.status === 404 ? "There is no record of that call." : `The server answered ${response.status}.`);
}

// Pieces

const rounded = (number) => Number(number.toPrecision(3));
const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${rounded(ms / 1000)} s`);
function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB"][power]}`;
}
function clock(seconds) {
  const date = new Date(seconds * 1000), style = { hourCycle: "h23" };
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString([], style) : date.toLocaleString([], style);
}

const address = (call) => `#${call.trace_id}/${call.call_id}`;
const link = (href, ...children) => Object.assign(element("a", ...children), { href });
const name = (call) => [call.skill, " ", element("small", [call.version, call.action].filter(Boolean).join(" · "))];
const outcome = (call) => [
  element(`span.tag.${call.status}`, call.code ?? call.status),
  call.cached && element("span.tag.dim", "cached"),
  call.dry_run && element("span.tag.dim", "dry run"),
  call.status === "success" && call.refusals > 0 && element("span.tag.warning", `${call.refusals} refused`),
];

function bar(share, start = 0, isBad = false) {
  const filled = element("span");
  Object.assign(filled.style, { width: `${Math.min(share, 1) * 100}%`, marginLeft: `${start * 100}%` });
  return element(isBad ? "span.bar.error" : "span.bar", filled);
}

function table(headings, rows) {
  const line = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  return rows?.length > 0 && element("table", line("th", headings), rows.map((cells) => line("td", cells)));
}

/** Leaves alone what has not changed, so that a selection or the focus outlives a refresh. */
function fill(place, children) {
  const same = (child, index) => child.isEqualNode(place.children[index]);
  if (children.length !== place.children.length || !children.every(same)) place.replaceChildren(...children);
}

// One call

const section = (title, content) => content && element("section", element("h3", title), content);
const block = (text) => text && element("pre", text);

function use({ allowed, duration_ms, cpu_ms, peak_memory_bytes, limits }) {
  const gauge = (label, key, used, most, shown) => {
    const note = element("small", `${label}, of ${shown(most)}`, limits?.[key] === "watched" && " (watched)");
    return element("div", element("p", element("b", shown(used)), note), bar(used / most, 0, used >= most * 0.9));
  };
  return allowed && element(
    "div.use",
    gauge("time", "timeout", duration_ms, allowed.timeout * 1000, duration),
    gauge("CPU time", "cpu_time", cpu_ms, allowed.cpu_time * 1000, duration),
    gauge("memory", "memory", peak_memory_bytes, allowed.memory, size),
  );
}

const family = (call, depth = 0) => [{ call, depth }, ...call.children.flatMap((child) => family(child, depth + 1))];

function timeline(root, chosen) {
  const whole = root.duration_ms || 1;
  return root.children.length > 0 && table(["Call", "Outcome", "Took", "When"], family(root).map(({ call, depth }) => [
    ["\u2003".repeat(depth), call === chosen ? element("b", name(call)) : link(address(call), name(call))],
    outcome(call),
    duration(call.duration_ms),
    bar(call.duration_ms / whole, ((call.started - root.started) * 1000) / whole, call.status === "error"),
  ]));
}

function facts(call) {
  const { allowed, caller, first_trace_id: first } = call;
  return element("dl", Object.entries({
    "Trace": call.trace_id,
    "First answered in": first && link(`#${first}`, first),
    "Trace context": call.traceparent,
    "Roles": caller.roles.join(", "),
    "Conversation": caller.conversation,
    "Confirmed by": call.confirmed_by,
    "Attempts": call.attempts,
    "Engine": call.engine,
    "Other limits": allowed && `${allowed.processes} processes, ${size(allowed.disk)} of disk, ${size(allowed.output)} of output`,
    "Source": call.source,
    "Digest": call.digest,
  }).flatMap(([term, value]) => (value ? [element("dt", term), element("dd", value)] : [])));
}

function details(root, call) {
  return [
    element("h2", element("span", name(call)), element("span", outcome(call))),
    element("p.dim", clock(call.started), call.caller.user && ` · ${call.caller.user}`, ` · ${duration(call.duration_ms)}`),
    element("p", call.summary),
    call.stale && element("p.warning", `The last good version served this call. ${call.stale}`),
    section("Use against limits", use(call)),
    section("Child calls", timeline(root, call)),
    section("Refusals", table(["Kind", "Target"], call.denied?.map((each) => [element("span.warning", each.kind), each.target]))),
    section("Parameters", block(call.params_text)),
    section("Result", block(call.data_text)),
    section("Files", table(["Path", "Change", "Size"], call.files?.map((each) => [each.path, each.change, size(each.bytes ?? 0)]))),
    section("Connections", table(["Host", "Verdict", "Count", "Sent", "Received"], call.connections?.map((each) => [
      each.port ? `${each.host}:${each.port}` : each.host, each.verdict, each.count, size(each.bytes_sent), size(each.bytes_received),
    ]))),
    section("Standard output", block(call.logs?.stdout)),
    section("Standard error", block(call.logs?.stderr)),
    section("Traceback", block(call.traceback)),
    section("Record", facts(call)),
  ].filter(Boolean);
}

let isSettled = false;

async function showCall() {
  const hash = location.hash, [, traceId, callId] = hash.match(/^#([0-9a-f]{32})(?:\/(\w+))?$/) ?? [];
  let shown = [element("p.dim.hint", "Choose a call to see what it was given and what it did.")], settled = true;
  try {
    if (traceId) {
      const root = await get(`calls/${traceId}`);
      shown = details(root, family(root).find(({ call }) => call.call_id === callId)?.call ?? root);
      settled = root.status !== "running";
    }
  } catch (error) {
    [shown, settled] = [[element("p.dim", error.message)], !(error instanceof TypeError)];
  }
  if (hash !== location.hash) return;
  isSettled = settled;
  fill(byId("call"), shown);
}

// The overview

let view = { skill: "", status: "", finished: [], latencyAt: 0, isLatencyOld: true };

function row(call) {
  const made = element(
    "tr",
    element("td", link(address(call), clock(call.started))),
    element("td", call.parent_id && element("span.dim", "↳ "), name(call)),
    element("td", call.caller.user),
    element("td", outcome(call)),
    element("td.number", duration(call.duration_ms)),
  );
  made.id = `call-${call.call_id}`;
  made.ariaCurrent = address(call) === location.hash;
  return made;
}

/** Row by row, so that a click is not lost to a refresh. */
function showRows(calls) {
  const body = byId("calls"), rows = calls.map((call) => {
    const made = row(call), old = byId(made.id);
    if (!old) return made;
    [...made.cells].forEach((cell, index) => cell.isEqualNode(old.cells[index]) || old.cells[index].replaceWith(cell));
    return old;
  });
  for (const old of [...body.rows]) if (!rows.includes(old)) old.remove();
  rows.forEach((each, index) => body.rows[index] === each || body.insertBefore(each, body.rows[index] ?? null));
}

async function showCalls(mine) {
  const { skill, status } = mine, news = await get("calls", { skill, status, after: mine.finished[0]?.number ?? 0 });
  if (mine !== view) return;
  const fresh = news.finished.filter((call) => call.number > (mine.finished[0]?.number ?? 0));
  mine.finished = [...fresh.reverse(), ...mine.finished].slice(0, MOST_CALLS);
  mine.isLatencyOld ||= fresh.length > 0;
  const running = news.running.filter((call) => !mine.finished.some((each) => each.call_id === call.call_id));
  showRows([...running.reverse(), ...mine.finished]);
  const recorded = mine.finished.length ? `the latest ${mine.finished.length} finished` : "none finished";
  byId("count").textContent = `${running.length} running, ${recorded}`;
  byId("whose").textContent = news.user ? `Calls by ${visible(news.user)}` : "Everyone's calls";
  fill(byId("problems"), [
    ...Object.entries(news.problems).map(([place, problem]) => element("p", `The last good version of ${place} serves. ${problem}`)),
    ...news.open_circuits.map((each) => element("p", `${each} keeps failing, so its calls are refused for now.`)),
  ]);
}

async function showLatency(mine) {
  if (Date.now() - mine.latencyAt < LATENCY_MS * (mine.isLatencyOld ? 1 : 6)) return;
  const groups = await get("latency", { skill: mine.skill, seconds: byId("period").value });
  if (mine !== view) return;
  Object.assign(mine, { latencyAt: groups.length ? Date.now() : 0, isLatencyOld: !groups.length });
  const slowest = Math.max(1, ...groups.map((each) => each.p95_ms));
  const errors = (each) => Object.assign(
    element(each.errors ? "span.error" : "span.dim", `${rounded(each.error_rate * 100)}%`),
    { title: Object.entries(each.codes).map(([code, count]) => `${code}: ${count}`).join("\n") },
  );
  const rows = groups.map((each) => [
    name(each), each.calls, errors(each), ...[each.p50_ms, each.p95_ms, each.p99_ms].map(duration), bar(each.p95_ms / slowest),
  ]);
  fill(byId("latency"), [table(["Skill", "Calls", "Errors", "P50", "P95", "P99", ""], rows) || element("p.dim", "No call in this period.")]);
  if (!mine.skill) fill(byId("skills"), [...new Set(groups.map((each) => each.skill))].map((each) => element("option", each)));
}

const showLink = (className, textContent) => Object.assign(byId("link"), { className, textContent });

async function refresh() {
  try {
    await showCalls(view);
    await Promise.all([showLatency(view), isSettled || showCall()]);
    showLink(...(byId("paused").checked ? ["dim", "Paused"] : ["success", "Live"]));
  } catch (error) {
    showLink("error", error instanceof TypeError ? "No answer from the server" : error.message);
  }
}

function startOver() {
  const wanted = byId("wanted");
  if (/^[0-9a-f]{32}$/.test(wanted.value.trim())) [location.hash, wanted.value] = [wanted.value.trim(), ""];
  view = { skill: wanted.value.trim(), status: byId("status").value, finished: [], latencyAt: 0, isLatencyOld: true };
  return refresh();
}

for (const id of ["wanted", "status", "period"]) byId(id).addEventListener("change", startOver);
byId("paused").addEventListener("change", refresh);
byId("calls").addEventListener("click", ({ target }) => {
  if (!target.closest("a")) target.closest("tr")?.querySelector("a").click();
});
addEventListener("hashchange", async () => {
  for (const each of byId("calls").rows) each.ariaCurrent = each.querySelector("a").hash === location.hash;
  await showCall();
  byId("call").scrollTop = 0;
  byId("call").scrollIntoView();
});

await startOver();
while (true) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden && !byId("paused").checked) await refresh();
}
