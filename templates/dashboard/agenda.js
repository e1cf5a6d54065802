// What needs a person now, the most urgent first.

const CONCERNS = { cited_file_changed: "cited file changed", stale: "cited file gone" };
const MARKS = {
  well_known: ["well-known trap"],
  destructive: ["destructive cure", "withheld"],
  pooled_cure: ["cure from a teammate's traces", "doubtful"],
  model_worded: ["worded by a model", "doubtful"],
};

const waitingCount = report.candidate_review_queue.candidate_count;
const AGENDA = [
  { id: "harm", title: "Harmful", tone: "harmed", items: data.agenda.harm.filter((item) => item.undecided), draw: harmCard,
    note: "Retire the lesson, or keep it and forgive the harm" },
  { id: "conflicts", title: "Conflicts", tone: "withheld", items: data.agenda.conflicts, draw: conflictCard,
    note: "Both sides are withheld until one is retired" },
  { id: "outdated", title: "Outdated", tone: "doubtful", items: data.agenda.outdated, draw: outdatedCard,
    note: "Something that the lesson rests on has changed" },
  { id: "review", title: "Candidates", tone: "waiting", items: data.candidates, count: waitingCount, draw: candidateCard,
    note: waitingCount > data.candidates.length ? `The ${data.candidates.length} most valuable of ${number(waitingCount)}` : "Most valuable first" },
  { id: "traps", title: "Open traps", tone: "doubtful", items: data.agenda.traps, draw: trapCard,
    note: "They recur, with no lesson and no known cure. Curate has your model word one" },
  { id: "duplicates", title: "Duplicates", tone: "untested", items: data.agenda.duplicates, draw: duplicateCard, isRare: true,
    note: "Merging keeps the first one's wording, and the triggers and record of all" },
];

function group(id, title, note, list, tone) {
  return h(tone ? `.group.${tone}` : ".group", { id }, h(".spread", h("h3", title), note && h("p.soft", note)), h(".card.flush", list));
}

function agendaIndex() {
  const tile = ({ id, title, tone, items, count = items.length }) => {
    const content = [h("strong", number(count)), h("span.soft", title)];
    return count ? h(`a.card.tile.${tone}`, { href: `#${id}` }, content) : h(".card.tile", content);
  };
  const faults = report.problems.length && tile({ id: "problems", title: "Faults", tone: "doubtful", items: report.problems });
  return h(".index", AGENDA.filter(({ items, isRare }) => items.length || !isRare).map(tile), faults, worthTile());
}

function now() {
  const groups = AGENDA.filter(({ items }) => items.length).map(({ id, title, note, items, draw, tone }) =>
    group(id, title, note, paged(items, draw, 3), tone));
  const settled = data.agenda.harm.filter((item) => !item.undecided);
  const earlier = `Earlier harm that needs no decision: ${plural(sum(settled.map((item) => item.count)), "report")}`;
  return section("now", "Needs you now", null,
    !(groups.length || report.problems.length) && h(".card.flush", nothing("Nothing needs you.")),
    groups,
    report.problems.length && faultGroup(),
    settled.length && folded("details.stack", h("summary.soft", earlier), () => h(".card.flush", paged(settled, harmCard, 10))));
}

function faultGroup() {
  const list = paged(report.problems, (text) => h("p.item", h("span", withCode(text))), 10);
  return group("problems", "Faults", `${plural(report.problems.length, "problem")} with expcap's own files or back ends`,
    h(".list", list, h(".item", command("Diagnose", data.commands.doctor))), "doubtful");
}

function harmCard(item) {
  const lesson = lessonsById.get(item.asset_id);
  const isCurrent = lesson && item.reports[0].fate !== "reworded";
  const helped = isCurrent ? `, and helped ${plural(lesson.helped_count, "time")}` : "";
  return h("article.item",
    isCurrent ? adviceBlock(lesson) : h("h3", withCode(item.title)),
    h("p.soft", `It did harm ${plural(item.count, "time")}${helped}. ${capital(item.standing)}.`),
    item.reports.map(story),
    leftOut(item.count, item.reports.length, "earlier"),
    commands(item.next_steps));
}

function conflictCard(sides) {
  return h("article.item.sides", sides.map((side) => {
    const lesson = lessonsById.get(side.asset_id);
    const record = `It did harm ${plural(lesson.harmed_count, "time")}, and helped ${plural(lesson.helped_count, "time")}.`;
    return h("", adviceBlock(lesson), h("p.soft", record), commands(side.next_steps));
  }));
}

function outdatedCard(item) {
  const lesson = lessonsById.get(item.asset_id);
  const notes = lesson.concerns.filter((concern) => concern.needs_person).map((concern) => [
    badge(CONCERNS[concern.code] ?? words(concern.code), concern.withholds ? "withheld" : "doubtful"),
    h("span.soft", withCode(`${capital(concern.reason)}.`)),
  ]);
  return h("article.item",
    adviceBlock(lesson),
    h(".inline", notes, h("span.soft", lesson.withheld ? "It is withheld." : "It is delivered with a caution.")),
    commands(item.next_steps));
}

function duplicateCard(item) {
  const { others } = lessonsById.get(item.asset_id).concerns.find((concern) => concern.code === "duplicate");
  return h("article.item", h(".sides", [item.asset_id, ...others].map((name) => adviceBlock(lessonsById.get(name)))), commands(item.next_steps));
}

function candidateCard(item) {
  const tested = item.backtest;
  const others = (list) => list.map((other) => [withCode(other.compact_hint), h("span.soft", ` ${other.authority}`)]);
  const firings = tested.firings.map((firing) => [h("span.soft", `${dayOf(firing.at)} by ${firing.matched_by} `), firing.task]);
  const reach = `Would have fired in ${number(tested.fired)} of ${plural(tested.tasks_replayed, "past task")}, for ${plural(tested.characters, "character")}.`;
  const seen = item.failed_calls ? `${plural(item.failed_calls, "failed call")} in ${plural(item.support_count, "conversation")}` : `seen ${plural(item.support_count, "time")}`;
  return h("article.item",
    adviceBlock(item),
    h(".inline",
      badge(seen, item.support_count > 1 ? "waiting" : "untested"),
      badge(words(item.knowledge_kind), "untested"),
      item.marks.filter((mark) => MARKS[mark]).map((mark) => badge(MARKS[mark][0], MARKS[mark][1] ?? "untested")),
      tested.too_broad && badge("too broad", "doubtful"),
      item.near_duplicates.length && badge("near-duplicate", "doubtful"),
      item.conflicts.length && badge("conflict", "withheld"),
      item.applies.deny && badge("refuses commands", "doubtful"),
      (item.applies.warn || item.applies.warn_paths || item.applies.warn_text) && badge("warns", "doubtful"),
      item.applies.check && badge("runs a check", "doubtful")),
    facts([
      ["Harm", [...item.harm_reports.map(story), leftOut(item.harmed_count, item.harm_reports.length, "earlier")]],
      ...remainder(item),
      ["Warning", [item.prevention && `It ${item.prevention}.`]],
      ["Unseen", item.unseen_commands.map((line) => [h("code", line), " is not in the evidence; check it."])],
    ]),
    h("details", h("summary.soft", "Evidence and backtest"), facts([
      ["Evidence", [scene(item.scene), ...sightings(item)]],
      ["Too broad", tested.warnings],
      ["Conflicts", others(item.conflicts)],
      ["Similar", others(item.near_duplicates)],
      ["Backtest", [tested.tasks_replayed && reach, ...firings, leftOut(tested.fired, firings.length, "more")]],
    ])),
    commands([{ label: "Approve", command: item.commands.approve }, { label: "Reject", command: item.commands.reject }]));
}

function trapCard(trap) {
  return h("article.item",
    h("h3", h("code", trap.error)),
    h(".inline", badge(`${plural(trap.failed_calls, "failed call")} in ${plural(trap.conversations, "conversation")}`), trap.command && h("span.soft", "Mostly from ", h("code", trap.command))),
    commands(trap.next_steps));
}
