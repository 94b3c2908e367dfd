// All that comes from the server reaches the page through `element`, as text nodes.

const MOST_CALLS = 200, POLL_MS = 1000, OVERDUE_MS = 3000, LATENCY_MS = 10000;
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const byId = (id) => document.getElementById(id);

/** Control characters are spelt out, since they can hide or reorder text. */
const visible = (text) =>
  String(text).replaceAll("\r\n", "\n").replace(UNSEEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function element(description, ...children) {
  const [tag, ...classes] = description.split("."), made = document.createElement(tag);
  made.classList.add(...classes);
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  made.append(...present.map((child) => (child instanceof Node ? child : visible(child))));
  return made;
}

async function get(path, query = {}) {
  const response = await fetch(`${location.origin}${location.pathname}/${path}?${new URLSearchParams(query)}`);
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.summary ?? `The server answered ${response.status}.`);
}

// Pieces

const rounded = (number) => Number(number.toPrecision(3));
const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${rounded(ms / 1000)} s`);
function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB"][power]}`;
}
const TIME = new Intl.DateTimeFormat([], { hourCycle: "h23", timeStyle: "medium" });
const DAY_AND_TIME = new Intl.DateTimeFormat([], { hourCycle: "h23", timeStyle: "medium", dateStyle: "short" });
function clock(seconds) {
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? TIME : DAY_AND_TIME).format(date);
}

const address = (call) => `#${call.trace_id}/${call.call_id}`;
const link = (href, ...children) => Object.assign(element("a", ...children), { href });
const given = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => value));
const linkToCause = (query, text) => link(`inspector/cause?${given(query)}`, text);
const linkToSession = ({ skill, caller: { user, conversation }, command: { session } }) =>
  link(`?${given({ action: "shell", session, skill, user, conversation })}`, session);
const name = (call) => [call.skill, " ", element("small", [call.version, call.action].filter(Boolean).join(" · "))];
const outcome = (call) => [
  element(`span.tag.${call.status}`, call.code ?? call.status),
  call.command?.exit_code > 0 && element("span.tag.warning", `exit ${call.command.exit_code}`),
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
    call.in_a_row > 0 && element("p", linkToCause({ trace: call.trace_id, call: call.call_id }, "Show the failures that caused this")),
    call.command?.session && element("p", "In the session ", linkToSession(call)),
    call.stale && element("p.warning", `The last good version served this call. ${call.stale}`),
    section("Command", block(call.command?.text)),
    section("Use against limits", use(call)),
    section("Child calls", timeline(root, call)),
    section("Refusals", table(["Kind", "Target"], call.denied?.map((each) => [element("span.warning", each.kind), each.target]))),
    section("Parameters", block(call.params_text)),
    section("Result", !(call.command?.exit_code != null && call.status === "success") && block(call.data_text)),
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
      const root = await get(`calls/${traceId}`, given({ call: callId }));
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

/** The address holds all that decides what is listed. */
const asked = () => Object.fromEntries(given(Object.fromEntries(new URLSearchParams(location.search))));
const PLACE_IN_LIST = { before: "", from: "" };
function addressWith(changes) {
  const query = String(given({ ...asked(), ...PLACE_IN_LIST, ...changes })).replaceAll("%2C", ",");
  return query ? `?${query}` : location.pathname;
}
const linkWith = (changes, ...children) => link(addressWith(changes), ...children);

let view;

function transcript({ command, logs, files, more_files, dry_run }) {
  const changes = files.map((each) => `${each.change} ${each.path}`).join(", ");
  return element(
    "div.said",
    element("code", `$ ${command.text}`),
    logs.stdout && element("pre", logs.stdout.trimEnd()),
    logs.stderr && element("pre.error", logs.stderr.trimEnd()),
    changes && element("small", dry_run && "would have ", changes, more_files && ", and more"),
  );
}

function row(call, isInSession = false) {
  const brief = [call.parent_id && element("span.dim", "↳ "), name(call), call.command && element("code.dim", `$ ${call.command.text}`)];
  const made = element(
    "tr",
    element("td", link(address(call), clock(call.started))),
    element("td", isInSession ? transcript(call) : brief),
    element("td", call.caller.user),
    element("td", outcome(call)),
    element("td.number", duration(call.duration_ms)),
  );
  made.id = `call-${call.call_id}`;
  made.ariaCurrent = address(call) === location.hash;
  return made;
}

/** The session that was used last comes first, and its commands read downwards, as in a terminal. */
function rowsBySession(calls) {
  const sessions = new Map();
  for (const call of calls) {
    const key = JSON.stringify([call.command.session, call.skill, call.caller]);
    sessions.set(key, [call, ...(sessions.get(key) ?? [])]);
  }
  return [...sessions].flatMap(([key, commands]) => {
    const [{ command, skill, caller }] = commands, whose = [skill, caller.user, caller.conversation].filter(Boolean).join(" · ");
    const heading = element("th", command.session ? ["Session ", linkToSession(commands[0])] : "No session", " ", element("small", whose));
    heading.colSpan = 5;
    return [Object.assign(element("tr", heading), { id: `session-${key}` }), ...commands.map((call) => row(call, true))];
  });
}

/** Row by row, so that a click is not lost to a refresh. */
function showRows(fresh) {
  const body = byId("calls"), rows = fresh.map((made) => {
    const old = byId(made.id);
    if (!old) return made;
    [...made.cells].forEach((cell, index) => cell.isEqualNode(old.cells[index]) || old.cells[index].replaceWith(cell));
    return old;
  });
  for (const old of [...body.rows]) if (!rows.includes(old)) old.remove();
  rows.forEach((each, index) => body.rows[index] === each || body.insertBefore(each, body.rows[index] ?? null));
}

function showPages({ query: { before }, finished, hasOlder }) {
  const step = (text, changes) => (changes ? linkWith(changes, text) : element("span.dim", text));
  for (const place of document.querySelectorAll(".pages")) {
    fill(place, before || hasOlder ? [
      step("Latest", before && {}),
      step("‹ Newer", before && { from: before }),
      step("Older ›", hasOlder && { before: finished.at(-1).number }),
    ] : []);
  }
}

function breaker({ skill, version, digest, failures, code, only_for: caller, until }) {
  const nameless = caller && `a caller with no user${caller.conversation ? ` in the conversation ${caller.conversation}` : ""}`;
  return element(
    "p",
    `${[skill, version].filter(Boolean).join(" ")} has failed ${failures === 1 ? "once" : `${failures} times in a row`}, lately with ${code}. `,
    caller ? `Only calls by ${caller.user ?? nameless} are refused` : "All its calls are refused",
    `, until a trial at ${clock(until)} or an edit. `,
    linkToCause({ skill, digest, failures }, "Show the failures"),
  );
}

async function showCalls(mine) {
  const { query } = mine, news = await get("calls", { ...query, after: mine.readTo });
  if (mine !== view) return;
  if (query.from) {
    history.replaceState(null, "", addressWith({ before: news.before }) + location.hash);
    Object.assign(mine, { search: location.search, query: asked() });
  }
  const fresh = news.finished.filter((call) => call.number > mine.readTo), all = [...fresh.reverse(), ...mine.finished];
  mine.finished = all.slice(0, MOST_CALLS);
  mine.readTo = Math.max(mine.readTo, news.read_to);
  mine.hasOlder ||= news.has_older || all.length > MOST_CALLS;
  mine.isLatencyOld ||= fresh.length > 0;
  const running = news.running.filter((call) => !mine.finished.some((each) => each.call_id === call.call_id));
  const calls = [...running.reverse(), ...mine.finished], count = mine.finished.length;
  showRows(query.action === "shell" ? rowsBySession(calls) : calls.map((call) => row(call)));
  showPages(mine);
  const recorded = news.before ? `${count} older` : `${running.length} running, ${mine.hasOlder ? "the latest " : ""}${count} finished`;
  const none = query.numbers ? "these are other users' calls, or no longer recorded" : "none to show";
  byId("count").textContent = calls.length ? recorded : none;
  byId("whose").textContent = news.user ? `Calls by ${visible(news.user)}` : "Everyone's calls";
  const codes = [...new Set([...news.codes, query.code].filter(Boolean))];
  fill(byId("codes"), codes.map((value) => Object.assign(element("option", value), { value })));
  if (!mine.isShown) byId("outcome").value = query.code ?? query.status ?? "";
  mine.isShown = true;
  fill(byId("problems"), [
    ...Object.entries(news.problems).map(([place, problem]) => element("p", `The last good version of ${place} serves. ${problem}`)),
    ...news.breakers.map(breaker),
  ]);
}

async function showLatency(mine) {
  if (byId("summary").hidden || Date.now() - mine.latencyAt < LATENCY_MS * (mine.isLatencyOld ? 1 : 6)) return;
  const { status, code, period = "3600", ...whose } = mine.query;
  const groups = await get("latency", { ...whose, seconds: whose.since || whose.until ? 0 : period });
  if (mine !== view) return;
  Object.assign(mine, { latencyAt: Date.now(), isLatencyOld: false, isLatencyEmpty: !groups.length });
  const slowest = Math.max(1, ...groups.map((each) => each.p95_ms));
  const errors = (each) => Object.assign(
    element(each.errors ? "span.error" : "span.dim", `${rounded(each.error_rate * 100)}%`),
    { title: Object.entries(each.codes).map(([code, count]) => `${code}: ${count}`).join("\n") },
  );
  const rows = groups.map((each) => [
    name(each), each.calls, errors(each), ...[each.p50_ms, each.p95_ms, each.p99_ms].map(duration), bar(each.p95_ms / slowest),
  ]);
  fill(byId("latency"), [table(["Skill", "Calls", "Errors", "P50", "P95", "P99", ""], rows) || element("p.dim", "No call in this period.")]);
  if (!whose.name && !whose.skill) fill(byId("skills"), [...new Set(groups.map((each) => each.skill))].map((each) => element("option", each)));
}

const showLink = (className, text) => Object.assign(byId("link"), { className, textContent: visible(text) });

/** One at a time for each view, so that a slow answer is not asked for again. */
async function refresh() {
  const mine = view;
  if (mine.isBusy) return;
  mine.isBusy = true;
  // After a 401 the browser asks for a password, and until it has one the request neither ends nor fails.
  const waiting = "Not up to date: the server is slow, or no longer accepts your token";
  const overdue = setTimeout(() => mine === view && showLink("error", waiting), OVERDUE_MS);
  try {
    await showCalls(mine);
    if (mine.isLatencyEmpty && mine.isLatencyOld) mine.latencyAt = 0;
    await Promise.all([mine === view && showLatency(mine), isSettled || showCall()]);
    if (mine === view) showLink(...(byId("paused").checked ? ["dim", "Paused"] : ["success", "Live"]));
  } catch (error) {
    if (mine === view) showLink("error", error instanceof TypeError ? "No answer from the server" : error.message);
  }
  clearTimeout(overdue);
  mine.isBusy = false;
}

// The filters

/** As a datetime-local input takes it. */
function localTime(seconds) {
  const date = new Date(seconds * 1000), shifted = new Date(date - date.getTimezoneOffset() * 60000);
  return shifted.toJSON()?.slice(0, 19) ?? "";
}
const secondsOf = (local) => local && Math.max(0, new Date(local) / 1000);

function showFilters(query) {
  const hasTime = Boolean(query.since || query.until);
  byId("wanted").value = query.name ?? "";
  byId("action").value = query.action === "shell" ? "shell" : "";
  for (const key of ["since", "until"]) { // to set it again would disturb whoever is typing in it
    if (byId(key) !== document.activeElement || !view.isTyped) byId(key).value = localTime(query[key]);
  }
  Object.assign(byId("period"), { value: hasTime ? "chosen" : (query.period ?? "3600"), disabled: hasTime });
  byId("summary").hidden = Boolean(query.numbers || query.action === "shell");
  const withoutControl = ["skill", "session", "user", "conversation", "numbers", query.action !== "shell" && "action", query.code && "status"];
  fill(byId("narrowed"), withoutControl.filter((key) => key && query[key]).map((key) => Object.assign(
    linkWith({ [key]: "" }, key === "numbers" ? "chosen calls" : `${key}: ${query[key]}`, " ×"),
    { className: "tag", title: "Remove this filter" },
  )));
}

function startOver(isTyped = false) {
  view = { search: location.search, query: asked(), finished: [], readTo: 0, latencyAt: 0, isTyped };
  showFilters(view.query);
  for (const place of [byId("calls"), byId("count"), ...document.querySelectorAll(".pages")]) place.replaceChildren();
  showLink("dim", "Loading");
  return refresh();
}

/** The chosen call stays open. */
function go(address, isTyped = false) {
  history.pushState(null, "", address + location.hash);
  return startOver(isTyped);
}

const CONTROLS = {
  action: (action) => ({ action, session: "" }),
  outcome: (value) => (["error", "success"].includes(value) ? { status: value, code: "" } : { status: "", code: value }),
  period: (period) => ({ period, before: view.query.before }),
  since: (local) => ({ since: secondsOf(local) }),
  until: (local) => ({ until: secondsOf(local) }),
};
for (const [id, changes] of Object.entries(CONTROLS)) {
  byId(id).addEventListener("change", ({ target }) => go(addressWith(changes(target.value)), true));
}
byId("wanted").addEventListener("change", ({ target }) => {
  const name = target.value.trim();
  if (/^[0-9a-f]{32}$/.test(name)) [location.hash, target.value] = [name, view.query.name ?? ""];
  else go(addressWith({ name }));
});
byId("paused").addEventListener("change", refresh);
byId("calls").addEventListener("click", ({ target }) => {
  if (!target.closest("a") && getSelection().isCollapsed) target.closest("tr")?.querySelector("td a")?.click();
});
addEventListener("click", async (event) => {
  const target = event.target.closest("a");
  if (target?.pathname !== location.pathname || target.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go(target.getAttribute("href"));
  byId("list").scrollIntoView();
});
addEventListener("popstate", () => location.search === view.search || startOver());

addEventListener("hashchange", async () => {
  for (const each of byId("calls").rows) each.ariaCurrent = each.querySelector("td a")?.hash === location.hash;
  await showCall();
  byId("call").scrollTop = 0;
  byId("call").scrollIntoView();
});

startOver();
setInterval(() => document.hidden || byId("paused").checked || refresh(), POLL_MS);
