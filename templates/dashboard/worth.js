// Is it helping? How often each lesson's trap was met before its approval, and since.

const MEETINGS = { met: "met the trap", clear: "did not" };
const VERDICTS = {
  more_often: "met more often since",
  less_often: "met less often since",
  no_clear_change: "no clear change",
  too_few: "too few to tell",
};
const DATED_BY = { approval: "Approved", commit: "Committed", delivery: "First delivered", file: "Written" };
const PERIOD_NAMES = { 1: "day", 7: "week", 28: "four weeks", 91: "quarter" };
const FEWEST_PERIODS = 4;
const MOST_PERIODS = 40; // On each side.

const outOf = (rate) => `${number(rate.met)} of ${number(rate.conversations)}`;
const percent = (rate) => `${Math.round((100 * rate.met) / rate.conversations)}%`;
const rateMeter = (rate) => rate.conversations && meter({ met: rate.met, clear: rate.conversations - rate.met }, MEETINGS);

/** Columns on both sides of the approval. `name` gives the tick and the full name of the period at an offset. */
function worthChart({ periods: counted }, label, name) {
  if (!counted.length) return null;
  const first = Math.max(-MOST_PERIODS, Math.min(-FEWEST_PERIODS, counted[0][0]));
  const last = Math.min(MOST_PERIODS, Math.max(FEWEST_PERIODS - 1, counted.at(-1)[0]));
  const rows = Array.from({ length: last - first + 1 }, (_, index) => ({ met: 0, clear: 0, ...name(first + index) }));
  for (const [offset, conversations, met] of counted) {
    const index = Math.min(last, Math.max(first, offset)) - first;
    if (index !== offset - first) rows[index].name = `${name(first + index).name}, and beyond`;
    rows[index].met += met;
    rows[index].clear += conversations - met;
  }
  return columnChart("Conversations before and since approval", rows, MEETINGS, { index: -first, label });
}

function lessonWorth({ worth: counts, prevented_count: prevented }) {
  const warned = prevented && `${plural(prevented, "failure")} prevented by its warning.`;
  if (!counts) return [warned, h("span.soft", "It names no error, so there is no trap to count.")];
  const which = counts.commands.length ? ` that ran ${counts.commands.map((job) => `\`${job}\``).join(" or ")}` : "";
  const approved = Date.parse(counts.approved_at);
  const startOf = (offset) => approved + offset * counts.period_days * DAY;
  const name = (offset) => ({ tick: dayName(startOf(offset)), name: `The ${PERIOD_NAMES[counts.period_days]} from ${fullDayName(startOf(offset))}` });
  return [
    withCode(`Of the conversations${which}, ${outOf(counts.before)} met its trap before approval, and ${outOf(counts.since)} since: ${VERDICTS[counts.verdict]}.`),
    warned,
    worthChart(counts, `${DATED_BY[counts.dated_by]} ${dayName(approved)}`, name),
  ];
}

function rateTile(label, rate) {
  return h(".card.tile",
    h(".spread", h("span.soft", label), rate.conversations && h("span.soft", percent(rate))),
    h("strong", outOf(rate)),
    rateMeter(rate) || h("span.soft", "No such conversation is on record."));
}

function worthTile() {
  const { before, since, lesson_count: count, verdicts } = report.worth;
  if (!count) return null;
  const figure = verdicts.too_few === count ? "Too few to tell" : `${percent(before)} → ${percent(since)}`;
  const counts = `Traps met: ${outOf(before)} before, ${outOf(since)} since`;
  return h("a.card.tile.wide.waiting", { href: "#worth" }, h("strong", figure), h("span.soft", counts));
}

function worthRow(lesson) {
  const counts = lesson.worth;
  const rate = (side) => h("span.rate", h("span", outOf(counts[side]), h("span.label", ` ${side}`)), rateMeter(counts[side]));
  const summary = h("summary.columns.rates",
    h("span.name", withCode(lesson.title)), rate("before"), rate("since"), h("span", badge(VERDICTS[counts.verdict], counts.verdict)));
  return folded("details.lesson", summary, () => lessonDetail(lesson));
}

function worth() {
  const totals = report.worth;
  const prevented = h(".card.tile", h("span.soft", "Failures prevented"), h("strong", number(totals.prevented)),
    h("span.soft", "The agent was warned, followed the lesson, and the command passed."));
  if (!totals.lesson_count) {
    const why = h(".card.flush", nothing("No lesson in use names an error, so there is no trap to count yet."));
    return section("worth", "Is it helping?", null, totals.prevented ? h(".pairs", why, prevented) : why);
  }
  const days = (offset) => Math.abs(offset) * totals.period_days;
  const name = (offset) => ({
    tick: offset < 0 ? `−${days(offset)} d` : `+${days(offset)} d`,
    name: offset < 0 ? `${days(offset + 1)} to ${days(offset)} days before` : `${days(offset)} to ${days(offset + 1)} days since`,
  });
  const meetings = ({ worth: counts }) => counts.before.met + counts.since.met;
  const isWorse = (lesson) => lesson.worth.verdict === "more_often";
  const weighed = data.lessons.filter((lesson) => lesson.worth && !lesson.withheld);
  weighed.sort((one, other) => isWorse(other) - isWorse(one) || meetings(other) - meetings(one));
  const verdicts = Object.entries(totals.verdicts).filter(([, count]) => count).map(([key, count]) => badge(`${number(count)} ${VERDICTS[key]}`, key));
  const caveat = [
    "Of the conversations that ran that kind of command. One counts once for each lesson.",
    "These are counts, and do not show a cause: the work itself may have changed.",
    totals.counted_from && `Retention has thinned what came before ${dayOf(totals.counted_from)}, so that is left out.`,
  ];
  return section("worth", "Is it helping?", h(".inline", verdicts),
    h(".pairs",
      card(`The traps of ${plural(totals.lesson_count, "lesson")}, lined up at approval`, `Conversations per ${PERIOD_NAMES[totals.period_days]}`,
        worthChart(totals, "Approval", name) ?? nothing("No conversation is on record."), h("p.soft", caveat.filter(Boolean).join(" "))),
      h(".tiles", rateTile("Met before approval", totals.before), rateTile("Met since", totals.since), prevented)),
    h(".card.flush.list",
      h(".columns.rates.head.soft", h("span", "Lesson"), h("span", "Met before"), h("span", "Met since"), h("span")),
      paged(weighed, worthRow, 6)));
}
