// A lesson or a candidate, its evidence and its deliveries; and the searchable list.

const SORTS = {
  harmed_count: "Harm first",
  helped_count: "Most helpful",
  usage_count: "Most delivered",
  support_count: "Best supported",
  title: "Title",
};
const FIGURES = { harmed_count: "harmed", helped_count: "helped", usage_count: "delivered" };
const SIGNAL_TONES = { harmed: "harmed", supported_strong: "helped", supported_weak: "helped" };
const SOURCES = { reported: "as reported", observed: "as a hook saw it", timeout: "nobody answered in time" };

const lessonsById = new Map(data.lessons.map((lesson) => [lesson.asset_id, lesson]));

/** The title, and what the hint adds to it. A title that is only the hint's start gives way to the hint. */
function advice({ title, compact_hint: hint }) {
  const rest = hint.slice(title.length);
  const isApart = hint.startsWith(title) && (/^[.。]|^$/.test(rest) || /[.!?:。！？]$/.test(title));
  return isApart ? [title, rest.replace(/^[.。]?\s*/, "")] : [hint, ""];
}

function adviceBlock(item) {
  const [title, rest] = advice(item);
  return h("", h("h3", withCode(title)), rest && prose(rest));
}

/** All that a candidate or a lesson says besides its advice, as it was written. */
function remainder(item) {
  const triggers = Object.entries(item.applies).map(([key, values]) => [
    h("span.soft", `${words(key)} `),
    values !== true && [values].flat().map((value) => [h("code", value), " "]),
  ]);
  return [
    ["Applies", triggers.length ? triggers : ["when a task's words match it"]],
    ["Text", [item.body && h("pre.text", item.body.split(/(\n\n)/).map((part, index) => (index % 2 ? part : h("span", part))))]],
    ["Other keys", [item.other_keys.length && h("pre", item.other_keys.join("\n"))]],
  ];
}

/** The failure and its fix, as they were recorded. */
function scene(shown) {
  if (!shown) return null;
  const steps = shown.steps.map((step) => h(`li.${step.role}`,
    h("span.role", step.role),
    h("", step.text && h(["said", "reported"].includes(step.role) ? "p.prose" : "pre", step.text), step.output && h("pre.output", step.output))));
  const gap = shown.left_out && h("li", h("span"), h("span.soft", `${plural(shown.left_out, "step")} left out`));
  return h("ol.scene", steps[0], gap, steps.slice(1));
}

function sightings(item) {
  const links = item.evidence_chain.map((link) => [
    h("span.soft", `${dayOf(link.at)} `),
    withCode(link.task || words(link.origin)),
    link.transcripts.slice(0, 1).map((pointer) => h(".soft", `${pointer.transcript}:${pointer.line}`)),
  ]);
  return [...links, links.length && leftOut(item.support_count, links.length, "more")];
}

/** One delivery: the task, why it matched, and what came of it. */
function story(item) {
  const notes = [dayOf(item.at), SOURCES[item.source], item.pooled && "a teammate's"].filter(Boolean);
  const hasWords = item.detail || item.signal === "harmed";
  return h(`.story.${SIGNAL_TONES[item.signal] ?? "unclear"}`,
    h("p.inline", badge(item.what), hasWords && h(item.detail ? "q.prose" : "span.soft", withCode(item.detail || "No reason was given.")), h("span.soft", notes.join(" · "))),
    facts([
      ["Task", [item.task ? withCode(item.task) : h("span.soft", "not on record")]],
      ["On", [item.prompted_by && h("code", item.prompted_by)]],
      ["Matched", [withCode(item.why.join("; "))]],
    ]));
}

function lessonRow(lesson) {
  const figures = Object.entries(FIGURES).map(([key, label]) =>
    h(`span.figure.${lesson[key] ? label : "zero"}`, number(lesson[key]), h("span.label", ` ${label}`)));
  const summary = h("summary.columns", h("span.name", withCode(lesson.title)), h("span", badge(lesson.quality_band, lesson.quality_band)), figures);
  return folded("details.lesson", summary, () => lessonDetail(lesson));
}

function lessonDetail(lesson) {
  const [title, rest] = advice(lesson);
  const health = [lesson.state, lesson.temperature, lesson.review_status, `${lesson.level} ${lesson.knowledge_kind}`];
  const harms = lesson.outcomes.filter((item) => item.signal === "harmed");
  const others = lesson.outcomes.filter((item) => item.signal !== "harmed");
  return h(".item",
    prose(title === lesson.title ? rest : title),
    facts([
      ["Harm", [...harms.map(story), leftOut(lesson.harmed_count, harms.length, "earlier")]],
      ["Health", [words(health.join(" · ")), ...lesson.concerns.map((concern) => withCode(capital(concern.reason)))]],
      ["Worth", lessonWorth(lesson)],
      ...remainder(lesson),
      ["Evidence", [scene(lesson.scene), ...sightings(lesson)]],
      ["Deliveries", [...others.map(story), leftOut(lesson.usage_count - lesson.harmed_count, others.length, "earlier")]],
      ["File", [h("code", lesson.path)]],
    ]),
    command("Inspect", lesson.command));
}

function library() {
  const none = h(".card.flush", nothing("No lesson has been approved yet."));
  return section("lessons", "Lessons", null, data.lessons.length ? lessonBrowser(data.lessons) : none);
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
    const parts = () => [lesson.asset_id, lesson.title, lesson.compact_hint, lesson.body, ...lesson.other_keys, ...Object.values(lesson.applies).flat()];
    if (!texts.has(lesson)) texts.set(lesson, parts().join("\n").toLowerCase());
    return texts.get(lesson);
  }

  function update() {
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const wanted = Object.entries(filters).map(([key, control]) => [key, control.value]).filter(([, value]) => value);
    const found = lessons.filter((lesson) =>
      wanted.every(([key, value]) => lesson[key] === value) && terms.every((term) => textOf(lesson).includes(term)));
    const key = sort.value;
    found.sort((one, other) => (key === "title" ? collator.compare(one.title, other.title) : other[key] - one[key] || other.usage_count - one.usage_count));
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
