// Charts. A series is a key of the rows and a class in the style sheet; `series` maps each to its label.

const DAY = 86_400_000;
const FEWEST_DAYS = 14;
const MOST_BARS = 62;
const dateFormat = (options) => new Intl.DateTimeFormat("en", { timeZone: "UTC", ...options }).format;
const dayName = dateFormat({ month: "short", day: "numeric" });
const fullDayName = dateFormat({ month: "short", day: "numeric", year: "numeric" });

const total = (row, series) => sum(Object.keys(series).map((key) => row[key]));
const totals = (rows, series) =>
  Object.fromEntries(Object.keys(series).map((key) => [key, sum(rows.map((row) => row[key]))]));

function legendItems(row, series) {
  return Object.entries(series).map(([key, label]) => h(`li.${key}`, h("b", number(row[key])), ` ${label}`));
}

/** One stacked bar, `share` of the full width. */
function meter(row, series, share = 1) {
  const keys = Object.keys(series).filter((key) => row[key]);
  const label = keys.map((key) => `${number(row[key])} ${series[key]}`).join(", ");
  const parts = keys.map((key) => h(`span.${key}`, { style: { flex: `${row[key]} 1 0` } }));
  return h(".meter", { role: "img", "aria-label": label, title: label, style: { width: `${Math.max(2, 100 * share)}%` } }, parts);
}

/** Equal periods that end today and cover `span` days, or every day if that is 0. */
function periods(days, series, today, span) {
  const active = days.filter((day) => total(day, series));
  const age = (day) => Math.max(0, Math.round((today - Date.parse(day.day)) / DAY));
  const covered = span || Math.max(FEWEST_DAYS, active.length && age(active[0]) + 1);
  const length = covered <= MOST_BARS ? 1 : 7 * Math.ceil(covered / 7 / MOST_BARS);
  const groups = Array.from({ length: Math.ceil(covered / length) }, () => []);
  for (const day of active) if (age(day) < covered) groups[Math.floor(age(day) / length)].push(day);
  const name = covered > 330 ? fullDayName : dayName;
  const rows = groups.map((group, index) => {
    const end = today - index * length * DAY;
    const start = name(end - (length - 1) * DAY);
    return { ...totals(group, series), tick: start, name: length > 1 ? `${start} to ${name(end)}` : start };
  });
  return { rows: rows.reverse(), unit: length === 1 ? "day" : length === 7 ? "week" : `${length / 7} weeks` };
}

function gridStep(highest) {
  const rough = Math.max(1, highest / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

/** Stacked columns. Pointing, or the arrow keys, put one period's figures in the legend. `mark` is a line before a row. */
function columnChart(label, rows, series, mark) {
  const margin = { left: 34, top: mark ? 22 : 8, bottom: 22 };
  const legend = h("ul.legend", { "aria-live": "polite" });
  const cursor = svg("rect", { class: "cursor", rx: 4 });
  const plot = h(".plot", {
    tabindex: 0,
    role: "img",
    "aria-label": `${label}. The left and right arrow keys read each period.`,
    onpointermove: (event) => point(Math.floor((event.clientX - plot.getBoundingClientRect().x - margin.left) / slot())),
    onpointerleave: () => point(-1),
    onblur: () => point(-1),
    onkeydown: step,
  });
  const slot = () => (plot.clientWidth - margin.left) / rows.length;
  let current = -1;

  function point(index) {
    current = rows[index] ? index : -1;
    const row = rows[current];
    fill(cursor, { x: margin.left + current * slot(), width: row ? slot() : 0, height: Math.max(0, plot.clientHeight - margin.bottom) }, []);
    legend.replaceChildren(...legendItems(row ?? totals(rows, series), series), row ? h("li.period", row.name) : "");
  }

  function step(event) {
    const last = rows.length - 1;
    const target = { ArrowLeft: current < 0 ? last : current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    point(Math.min(last, Math.max(0, target)));
  }

  function draw() {
    const [width, height] = [plot.clientWidth, plot.clientHeight];
    if (!width) return;
    const highest = Math.max(...rows.map((row) => total(row, series)));
    const unit = gridStep(highest);
    const lines = Math.max(1, Math.ceil(highest / unit));
    const y = (value) => height - margin.bottom - (value / (lines * unit)) * (height - margin.bottom - margin.top);
    const grid = Array.from({ length: lines + 1 }, (_, line) => [
      svg("line", { x1: margin.left, x2: width, y1: y(line * unit), y2: y(line * unit) }),
      svg("text", { x: margin.left - 7, y: y(line * unit) + 4, "text-anchor": "end" }, compact(line * unit)),
    ]);
    const thickness = Math.min(28, slot() * 0.72);
    const ticksApart = Math.ceil(95 / slot());
    const bars = rows.map((row, index) => {
      const middle = margin.left + (index + 0.5) * slot();
      let below = 0;
      const parts = Object.keys(series).filter((key) => row[key]).map((key) => {
        const tall = Math.max(1, y(0) - y(row[key]) - 1);
        below += row[key];
        return svg("rect", { class: key, x: middle - thickness / 2, y: y(below), width: thickness, height: tall, rx: 1.5 });
      });
      const hasTick = index % ticksApart === Math.floor(ticksApart / 2) && middle < width - 36;
      return [parts, hasTick && svg("text", { x: middle, y: height - 5, "text-anchor": "middle" }, row.tick)];
    });
    plot.replaceChildren(svg("svg", { width, height, "aria-hidden": true }, cursor, grid, bars, mark && markLine(width, y(0))));
  }

  function markLine(width, bottom) {
    const x = margin.left + mark.index * slot();
    const isLate = x > width - 140;
    return svg("g", { class: "mark" },
      svg("line", { x1: x, x2: x, y1: 0, y2: bottom }),
      svg("text", { x: isLate ? x - 6 : x + 6, y: 11, "text-anchor": isLate ? "end" : "start" }, mark.label));
  }

  new ResizeObserver(draw).observe(plot);
  point(-1);
  return [plot, legend];
}
