// The page, from top to bottom.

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
  const made = new Date(data.generated_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return h("section",
    h("", h("h1", report.summary), h("p.soft", `As of ${made}. This page changes nothing: each action is a command to copy.`)),
    isEmpty ? firstSteps() : agendaIndex(),
    !isEmpty && !report.project_activity.installed && command("Connect your agents", data.commands.quickstart));
}

function firstSteps() {
  const steps = [
    report.project_activity.installed
      ? ["Learn from the past", "Give your agent a task, or read the conversations that it has already had here.", "backfill"]
      : ["Connect your agents", "Adds the hooks, and proposes lessons from conversations that you have already had.", "quickstart"],
    ["Review what it proposes", "Failures with their fixes, and your corrections. One key approves or rejects each.", "review-candidates"],
    ["See what helps", "This page then shows each lesson, when it was delivered, and what came of it.", "dashboard"],
  ];
  return h("ol.steps", steps.map(([title, text, name], index) =>
    h("li.card", h("h3", `${index + 1}. ${title}`), h("p.soft", text), command("Run", data.commands[name]))));
}

function footer() {
  return h("footer", command("Refresh", data.commands.dashboard), h("p.soft", "It holds tasks, output and local paths, so read it before you share it. Days are in UTC."));
}

function start() {
  const isEmpty = !sum(Object.values(report.counts));
  const sections = (isEmpty ? [report.problems.length && now()] : [now(), worth(), activity(), library()]).filter(Boolean);
  const name = report.project_activity.name;
  document.title = `${name} · expcap`;
  fill(document.getElementById("bar"), {}, [
    h(".brand", "expcap", h("span", ` / ${name}`)),
    sections.length && h("nav", sections.map(({ id }) => h("a", { href: `#${id}` }, capital(id)))),
    themeButton(),
  ]);
  fill(document.getElementById("main"), {}, [overview(isEmpty), sections, !isEmpty && footer()]);
}

start();
