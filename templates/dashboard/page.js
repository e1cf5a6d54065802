// The page, from top to bottom.

const OUTCOMES = { helped: "helped", unclear: "unclear", pending: "pending", harmed: "harmed" };
const WRITES = { traces: "tasks", proposals: "proposals", approvals: "approvals" };
const PATHS = {
  error: "Error signature",
  command: "Command",
  path: "File path",
  priority: "High priority",
  text: "Words (SQLite)",
  vector: "Vectors (Milvus)",
  helped_wording: "Wording of tasks it helped",
};
const RANGES = { all: "All time", "90d": "Last 90 days", "30d": "Last 30 days" };

const data = JSON.parse(document.getElementById("data").textContent);
const report = data.status;
const hasDelivered = report.activation_feedback_summary.deliveries > 0;

const card = (title, note, ...content) => h(".card.stack", h("", h("h3", title), h("p.soft", note)), content);
const section = (id, title, aside, ...content) => h("section", { id }, h(".spread", h("h2", title), aside), content);

function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const name = () => (button.textContent = `${capital(other())} theme`);
  const button = h("button", { id: "theme", onclick: () => name((root.dataset.theme = other())) });
  system.addEventListener("change", name);
  name();
  return button;
}

function overview(isEmpty) {
  const next = report.next_action;
  const made = new Date(data.generated_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return h("section",
    h(".spread",
      h("", h("h1", report.summary), h("p.soft", withCode(`As of ${made}. Run \`expcap dashboard\` to refresh this page.`))),
      !isEmpty && next.command && !next.command.includes("dashboard") && h(".next", h("p.soft", `Next: ${next.reason}`), command(next.command))),
    report.problems.length && h("ul.card.problems.doubtful", report.problems.slice(0, 10).map((text) => h("li", withCode(text)))),
    isEmpty ? firstSteps() : tiles());
}

function firstSteps() {
  const steps = [
    report.project_activity.installed
      ? ["Learn from the past", "Give your agent a task, or read the conversations that it has already had here.", "expcap backfill"]
      : ["Connect your agents", "Adds the hooks, and proposes lessons from conversations that you have already had.", "expcap quickstart"],
    ["Review what it proposes", "Failures with their fixes, and your corrections. One key approves or rejects each.", "expcap review-candidates"],
    ["See what helps", "This page then shows each lesson, when it was delivered, and what came of it.", "expcap dashboard --open"],
  ];
  return [
    h("ol.steps", steps.map(([title, text, line], index) => h("li.card", h("h3", `${index + 1}. ${title}`), h("p.soft", text), command(line)))),
    h("p.soft", withCode("To watch the whole loop first, in a temporary repository, run `expcap demo`.")),
  ];
}

function tiles() {
  const tile = (label, value, note, picture) => h(".card.tile", h("span.soft", label), h("strong", value), picture, h("span.soft", note));
  const bands = report.asset_effectiveness_summary.quality_band;
  const { candidate_count: candidates, lesson_count: lessons } = report.candidate_review_queue;
  const feedback = report.activation_feedback_summary;
  const { routes, characters_injected: characters } = report.injection_policy_summary;
  const [asked, approved] = [report.counts.activations, report.counts.assets];
  const usable = `${number(bands.proven)} proven, ${number(bands.withheld)} withheld`;
  const outcomes = `of ${plural(feedback.deliveries, "delivery", "deliveries")}; ${number(feedback.harmed)} harmed`;
  const silence = `Silent on ${number(routes.skip)} of ${plural(asked, "request")}`;
  return h(".tiles",
    tile("Lessons", number(approved), approved ? usable : "None approved yet", approved && meter(bands, BANDS)),
    tile("Times helped", number(feedback.helped), feedback.deliveries ? outcomes : "Nothing delivered yet", feedback.deliveries && meter(feedback, OUTCOMES)),
    tile("To review", number(candidates + lessons), `${plural(candidates, "candidate")}, ${plural(lessons, "lesson")}`,
      candidates + lessons && meter({ pending: candidates, doubtful: lessons }, { pending: "candidates", doubtful: "lessons" })),
    tile("Characters added", compact(characters), asked ? silence : "Not asked yet",
      asked && meter({ spoken: asked - routes.skip, unclear: routes.skip }, { spoken: "with a lesson", unclear: "silent" })));
}

function activity() {
  const today = Date.parse(data.generated_at.slice(0, 10));
  const grid = h(".pairs");
  const range = select("Period of the column charts", RANGES, draw);

  function overTime(title, subject, series) {
    const { rows, unit } = periods(data.days, series, today, parseInt(range.value) || 0);
    const chart = rows.some((row) => total(row, series)) ? columnChart(title, rows, series) : nothing("Nothing in this period.");
    return card(title, `${subject} per ${unit}`, chart);
  }

  function draw() {
    const deliveries = () => [overTime("What came of deliveries", "Lessons delivered", OUTCOMES), retrievalPaths()];
    grid.replaceChildren(
      ...(hasDelivered ? deliveries() : []),
      overTime("What was written", "Records", WRITES),
      recurrences());
  }

  draw();
  return section("activity", "Activity", range, grid);
}

function retrievalPaths() {
  const most = Math.max(...data.retrieval_paths.map((path) => total(path, OUTCOMES)));
  const rows = data.retrieval_paths.map((path) => h("li",
    h(".spread", PATHS[path.matched_by] ?? path.matched_by, h("span.soft", `${number(path.helped)} of ${number(total(path, OUTCOMES))} helped`)),
    meter(path, OUTCOMES, total(path, OUTCOMES) / most)));
  const answered = Object.entries(data.backends).map(([name, count]) => `${name} ${plural(count, "time")}`).join(", ");
  return card("How lessons were found", "All deliveries, by retrieval path",
    h("ul.ranks", rows), h("p.soft", `Answered by ${answered}.`));
}

function recurrences() {
  const { recurred, comparison, lessons_watched: watched } = report.asset_effectiveness_summary.errors;
  const rows = recurred.slice(0, 5).map((item) => h("li.spread", h("span", withCode(item.title)), h("span.soft", plural(item.after, "time"))));
  const rates = comparison
    ? `Errors per 100 tasks, over ${plural(comparison.lessons, "lesson")}: ${comparison.per_100_tasks_before} before the lesson, ${comparison.per_100_tasks_after} after.`
    : "There is not enough data to compare error rates before and after.";
  return card("Errors that came back", "Tasks that met an error after its lesson was approved",
    rows.length ? h("ul.ranks", rows) : nothing(watched ? "None has come back." : "No lesson's error has been seen yet."),
    h("p.soft", rates));
}

function review() {
  const waiting = report.candidate_review_queue.candidate_count;
  const note = waiting > data.candidates.length ? `The ${data.candidates.length} most valuable of ${number(waiting)}` : "Most valuable first";
  return section("review", "Review queue", waiting && h("p.soft", note),
    h(".card.flush", waiting ? paged(data.candidates, candidateCard, 5) : nothing("No candidate is waiting.")));
}

function problems() {
  const cards = decisions(data.lessons);
  return data.lessons.length && section("problems", "Conflicts, stale and harmful lessons", null,
    h(".card.flush", cards.length ? paged(cards, (draw) => draw(), 5) : nothing("No lesson needs a decision.")));
}

function library() {
  const none = h(".card.flush", nothing("No lesson has been approved yet. `expcap review-candidates` takes you through the queue."));
  return section("lessons", "Lessons", null, data.lessons.length ? lessonBrowser(data.lessons) : none);
}

function start() {
  const isEmpty = !sum(Object.values(report.counts));
  // Until a lesson has gone out, the queue is what matters.
  const order = hasDelivered ? [activity, review, problems, library] : [review, problems, library, activity];
  const sections = isEmpty ? [] : order.map((draw) => draw()).filter(Boolean);
  const name = report.project_activity.name;
  document.title = `${name} · expcap`;
  fill(document.getElementById("bar"), {}, [
    h(".brand", "expcap", h("span", ` / ${name}`)),
    sections.length && h("nav", sections.map(({ id }) => h("a", { href: `#${id}` }, capital(id)))),
    themeButton(),
  ]);
  fill(document.getElementById("main"), {}, [overview(isEmpty), sections]);
}

start();
