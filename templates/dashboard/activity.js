// What was delivered and written, over time.

const OUTCOMES = { harmed: "did harm", helped: "helped", unclear: "unclear", pending: "pending" };
const WRITES = { traces: "tasks", proposals: "proposals", approvals: "approvals" };
const PATHS = {
  error: "Error signature",
  command: "Command",
  path: "File path",
  priority: "High priority",
  text: "Words (SQLite)",
  vector: "Vectors (Milvus)",
  brief: "The brief",
  warning: "Warning before a call",
  helped_wording: "Wording of tasks it helped",
};
const RANGES = { all: "All time", "90d": "Last 90 days", "30d": "Last 30 days" };

function activity() {
  const today = Date.parse(dayOf(data.generated_at));
  const grid = h(".pairs");
  const range = select("Period of the column charts", RANGES, draw);

  function overTime(title, subject, series) {
    const { rows, unit } = periods(data.days, series, today, parseInt(range.value) || 0);
    const chart = rows.some((row) => total(row, series)) ? columnChart(title, rows, series) : nothing("Nothing in this period.");
    return card(title, `${subject} per ${unit}`, chart);
  }

  function draw() {
    const deliveries = data.recent.length ? [overTime("What came of deliveries", "Lessons delivered", OUTCOMES), retrievalPaths()] : [];
    grid.replaceChildren(...deliveries, overTime("What was written", "Records", WRITES), cost());
  }

  draw();
  return section("activity", "Activity", range, grid, data.recent.length && latestDeliveries());
}

function retrievalPaths() {
  const most = Math.max(...data.retrieval_paths.map((path) => total(path, OUTCOMES)));
  const rows = data.retrieval_paths.map((path) => h("li",
    h(".spread", PATHS[path.matched_by] ?? path.matched_by, h("span.soft", path.harmed && `${number(path.harmed)} did harm, `, `${number(path.helped)} of ${number(total(path, OUTCOMES))} helped`)),
    meter(path, OUTCOMES, total(path, OUTCOMES) / most)));
  const answered = Object.entries(data.backends).map(([name, count]) => `${name} ${plural(count, "time")}`).join(", ");
  return card("How lessons were found", "All deliveries, by retrieval path",
    h("ul.ranks", rows), h("p.soft", `Answered by ${answered}.`));
}

function cost() {
  const { routes, characters_injected: characters } = report.injection_policy_summary;
  const asked = report.counts.activations;
  const spoke = asked - routes.skip;
  const series = { spoken: "with a lesson", unclear: "silent" };
  const row = { spoken: spoke, unclear: routes.skip };
  return card("What it cost", "Characters added to prompts",
    h(".tile", h("strong", compact(characters)), h("span.soft", asked ? `over ${plural(asked, "request")}` : "Not asked yet")),
    asked && [meter(row, series), h("ul.legend", legendItems(row, series))]);
}

function latestDeliveries() {
  const all = report.activation_feedback_summary.deliveries;
  const draw = (item) => h(".item", h("h3", withCode(item.title || item.asset_id)), story(item));
  return group("deliveries", "Latest deliveries", all > data.recent.length && `The last ${data.recent.length} of ${number(all)}`, paged(data.recent, draw, 4));
}
