// Lessons and candidates: the review queue, what needs a decision, and the searchable list.

const BANDS = { proven: "proven", promising: "promising", untested: "untested", doubtful: "doubtful", withheld: "withheld" };
const CONCERNS = {
  conflict: "conflict",
  stale: "stale",
  cited_file_changed: "cited file changed",
  retired: "harmful",
  cooling: "cooling",
  watch: "on watch",
};
const SORTS = {
  helped_count: "Most helpful",
  usage_count: "Most delivered",
  harmed_count: "Most harmful",
  support_count: "Best supported",
  title: "Title",
};
const FIGURES = { usage_count: "delivered", helped_count: "helped", harmed_count: "harmed" };

const openConcerns = (lesson) => lesson.concerns.filter((concern) => concern.needs_person);

/** The title, and what the hint adds to it. A title that is only the hint's start gives way to the hint. */
function advice({ title, compact_hint: hint }) {
  const rest = hint.slice(title.length);
  const isApart = hint.startsWith(title) && (/^[.。]|^$/.test(rest) || /[.!?:。！？]$/.test(title));
  return isApart ? [title, rest.replace(/^[.。]?\s*/, "")] : [hint, ""];
}

function adviceBlock(item) {
  const [title, rest] = advice(item);
  return h("", h("h3", withCode(title)), rest && h("p.prose", withCode(rest)));
}

function fileLink(path, text) {
  const steps = path.replaceAll("\\", "/").replace(/^\//, "").split("/");
  const address = steps.map((step) => encodeURIComponent(step).replace("%3A", ":")).join("/");
  return h("a", { href: `file:///${address}` }, text);
}

/** All that a candidate or a lesson says besides its advice, as it was written. */
function remainder(item) {
  const triggers = Object.entries(item.applies).map(([key, values]) => [
    h("span.soft", `${words(key)} `),
    [values].flat().map((value) => [h("code", String(value)), " "]),
  ]);
  return [
    ["Applies", triggers.length ? triggers : ["when a task's words match it"]],
    ["Text", [item.body && h(".prose", withCode(item.body))]],
    ["Other keys", (item.other_keys ?? []).map((line) => h("code", line))],
  ];
}

function sightings(item) {
  return item.evidence_chain.map((link) => [
    h("span.soft", `${link.at.slice(0, 10)} `),
    withCode(link.task || words(link.origin)),
    " ",
    fileLink(link.path, "raw record"),
    link.transcripts.map((pointer) => h(".soft", `${pointer.transcript}:${pointer.line}`)),
  ]);
}

function candidateCard(item) {
  const tested = item.backtest;
  const others = (list) => list.map((other) => [withCode(other.compact_hint), h("span.soft", ` ${other.authority}`)]);
  const firings = tested.firings.map((firing) => [h("span.soft", `${firing.at.slice(0, 10)} by ${firing.matched_by} `), firing.task]);
  const reach = `would have fired in ${number(tested.fired)} of ${plural(tested.tasks_replayed, "past task")}`;
  return h("article.item",
    adviceBlock(item),
    h(".inline",
      badge(words(item.knowledge_kind)),
      badge(`seen ${plural(item.support_count, "time")}`, item.support_count > 1 && "proven"),
      tested.too_broad && badge("too broad", "doubtful"),
      item.near_duplicates.length && badge("near-duplicate", "doubtful"),
      item.conflicts.length && badge("conflict", "withheld"),
      item.applies.deny && badge("refuses commands", "doubtful"),
      (item.applies.warn || item.applies.warn_paths || item.applies.warn_text) && badge("warns", "doubtful"),
      item.applies.check && badge("runs a check", "doubtful"),
      tested.tasks_replayed && h("span.soft", `${capital(reach)}, for ${plural(tested.characters, "character")}`)),
    facts(remainder(item)),
    h("details", h("summary.soft", "Evidence and backtest"), facts([
      ["Too broad", tested.warnings],
      ["Conflicts", others(item.conflicts)],
      ["Similar", others(item.near_duplicates)],
      ["Seen in", sightings(item)],
      ["Fires in", firings],
    ])),
    h(".commands", command(item.commands.approve), command(item.commands.reject)));
}

const retire = (lesson, reason) => command(`expcap retire ${quoted(lesson.asset_id)} --reason "${reason}"`);

/** One card for each pair in conflict, and one for each lesson with another problem. Each is a function to draw it. */
function decisions(lessons) {
  const byId = new Map(lessons.map((lesson) => [lesson.asset_id, lesson]));
  const [pairs, singles] = [new Map(), []];
  for (const lesson of lessons) {
    const concerns = openConcerns(lesson);
    for (const name of concerns.flatMap((concern) => (concern.code === "conflict" ? concern.others : []))) {
      const key = [lesson.asset_id, name].sort().join("/");
      if (byId.has(name) && !pairs.has(key)) pairs.set(key, () => conflictCard([lesson, byId.get(name)]));
    }
    const others = concerns.filter((concern) => concern.code !== "conflict");
    if (others.length) singles[lesson.withheld ? "unshift" : "push"](() => concernCard(lesson, others));
  }
  return [...pairs.values(), ...singles];
}

function conflictCard(sides) {
  return h("article.item",
    h(".inline", badge("conflict", "withheld"), h("span.soft", "Both are withheld until one is retired.")),
    h(".sides", sides.map((side) => h("", adviceBlock(side), retire(side, "Settled a conflict")))));
}

function concernCard(lesson, concerns) {
  const canRestore = concerns.every((concern) => ["retired", "cooling", "watch", "cited_file_changed"].includes(concern.code));
  const notes = concerns.map((concern) => [
    badge(CONCERNS[concern.code] ?? words(concern.code), concern.withholds ? "withheld" : "doubtful"),
    h("span.soft", withCode(`${capital(concern.reason)}.`)),
  ]);
  return h("article.item",
    h(".inline", notes, h("span.soft", lesson.withheld ? "It is withheld." : "It is delivered with a caution.")),
    adviceBlock(lesson),
    h(".commands",
      command(canRestore ? `expcap restore ${quoted(lesson.asset_id)} --reason "Still holds"` : "expcap review-candidates"),
      retire(lesson, "No longer holds")));
}

function lessonRow(lesson) {
  const figures = Object.entries(FIGURES).map(([key, label]) =>
    h(lesson[key] ? "span.figure" : "span.figure.zero", number(lesson[key]), h("span.label", ` ${label}`)));
  const row = h("details.lesson",
    h("summary.columns", h("span.name", withCode(lesson.title)), h("span", badge(lesson.quality_band, lesson.quality_band)), figures));
  row.addEventListener("toggle", () => row.append(lessonDetail(lesson)), { once: true });
  return row;
}

function lessonDetail(lesson) {
  const [title, rest] = advice(lesson);
  const health = [lesson.state, lesson.temperature, lesson.review_status, `${lesson.level} ${lesson.knowledge_kind}`];
  const outcomes = lesson.outcomes.map((item) => [h("span.soft", `${item.at.slice(0, 10)} `), item.what, item.detail && [": ", withCode(item.detail)]]);
  return h(".item",
    h("p.prose", withCode(title === lesson.title ? rest : title)),
    facts([
      ["Health", [words(health.join(" · ")), ...lesson.concerns.map((concern) => withCode(capital(concern.reason)))]],
      ...remainder(lesson),
      ["Seen in", sightings(lesson)],
      ["Outcomes", outcomes],
      ["File", [h("code", lesson.path)]],
    ]),
    command(`expcap inspect ${quoted(lesson.asset_id)}`));
}

function lessonBrowser(lessons) {
  const present = (key) => Object.fromEntries([...new Set(lessons.map((lesson) => lesson[key]))].sort().map((value) => [value, capital(words(value))]));
  const search = h("input", { type: "search", id: "search", placeholder: "Search lessons (press /)", "aria-label": "Search lessons", oninput: update });
  const filters = {
    quality_band: select("Quality", { "": "Any quality", ...present("quality_band") }, update),
    state: select("State", { "": "Any state", ...present("state") }, update),
    knowledge_kind: select("Kind", { "": "Any kind", ...present("knowledge_kind") }, update),
  };
  const sort = select("Sort by", SORTS, update);
  const [count, results] = [h("span", { role: "status", id: "found" }), h("")];
  const texts = new Map();
  const collator = new Intl.Collator();

  function textOf(lesson) {
    const parts = () => [lesson.asset_id, lesson.compact_hint, lesson.body, ...Object.values(lesson.applies).flat()];
    if (!texts.has(lesson)) texts.set(lesson, parts().join("\n").toLowerCase());
    return texts.get(lesson);
  }

  function update() {
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const wanted = Object.entries(filters).map(([key, control]) => [key, control.value]).filter(([, value]) => value);
    const found = lessons.filter((lesson) =>
      wanted.every(([key, value]) => lesson[key] === value) && terms.every((term) => textOf(lesson).includes(term)));
    const key = sort.value;
    found.sort((one, other) => (key === "title" ? collator.compare(one.title, other.title) : other[key] - one[key]));
    count.textContent = `${found.length < lessons.length ? `${number(found.length)} of ` : ""}${plural(lessons.length, "lesson")}`;
    results.replaceChildren(found.length ? paged(found, lessonRow, 25) : nothing("No lesson matches."));
  }

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  update();
  const titles = Object.values(FIGURES).map((label) => h("span.figure", capital(label)));
  return [
    h(".inline.filters", search, Object.values(filters), sort),
    h(".card.flush.list", h(".columns.head.soft", count, h("span", "Quality"), titles), results),
  ];
}
