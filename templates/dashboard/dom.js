"use strict";
// Building blocks. Text only ever becomes a text node, so nothing stored can become markup.

const data = JSON.parse(document.getElementById("data").textContent);
const report = data.status;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** h("p.soft", {optional: "attributes"}, ...children). Children that are false or empty are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const words = (name) => name.replaceAll("_", " ");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const CODE_SPAN = /(?<!`)(`{1,3})(?!`)([^\n]{1,2000}?)(?<!`)\1(?!`)/; // It ends at as many backticks as opened it.
const withCode = (text) => text.split(CODE_SPAN).flatMap((part, index) => (index % 3 === 1 ? [] : [index % 3 ? h("code", part) : part]));
const prose = (text) => (/^(```|~~~|[ \t]+\S)/m.test(text) ? h("pre", text) : h("p.prose", withCode(text))); // Code stays as written.
const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);
const dayOf = (at) => at.slice(0, 10);
const card = (title, note, ...content) => h(".card.stack", h("", h("h3", title), h("p.soft", note)), content);
const section = (id, title, aside, ...content) => h("section", { id }, h(".spread", h("h2", title), aside), content);
const leftOut = (total, shown, what) => total > shown && h("p.soft", `And ${number(total - shown)} ${what}.`);
const nothing = (text) => h("p.nothing", withCode(text));

function announce(text) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  clearTimeout(announce.timer);
  announce.timer = setTimeout(() => notice.replaceChildren(), 2000);
}

/** The long paths that every command repeats are shown by their ends. What is selected or copied is whole. */
function withShortPaths(text) {
  const [program, folder] = data.commands.dashboard.split(" dashboard --workspace ");
  const place = ` --workspace ${folder}`;
  const end = text.lastIndexOf(place);
  const short = (path) => h("span.path", { dir: "rtl" }, h("bdi", { dir: "ltr" }, path));
  if (!text.startsWith(program) || end < 0) return text;
  return [short(program), text.slice(program.length, end), h("span.faint", " --workspace "), short(folder), text.slice(end + place.length)];
}

function command(label, text) {
  const code = h("code", { title: text }, withShortPaths(text));
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      announce("Copied");
    } catch {
      getSelection().selectAllChildren(code);
      announce("Selected; press Ctrl+C or ⌘C to copy it");
    }
  }
  return h(".command", h("b", label), code, h("button", { onclick: copy, "aria-label": `${label}: copy ${text}` }, "Copy"));
}

const commands = (steps) => h(".commands", steps.map((step) => command(step.label, step.command)));

/** A `details` whose content is drawn when it is first opened. */
function folded(selector, summary, draw) {
  const node = h(selector, summary);
  node.addEventListener("toggle", () => fill(node, {}, [draw()]), { once: true });
  return node;
}

/** `options` maps each value to its label. */
function select(label, options, onchange) {
  const choices = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return h("select", { "aria-label": label, onchange }, choices);
}

/** A label for each list of lines. Those with no lines are left out. */
function facts(rows) {
  const filled = rows.map(([label, lines]) => [label, lines.filter(Boolean)]).filter(([, lines]) => lines.length);
  return h("dl.facts", filled.map(([label, lines]) => [h("dt", label), h("dd", lines.map((line) => h("", line)))]));
}

/** Draws `size` items at a time, so that a long list costs no more than a short one. */
function paged(items, draw, size) {
  const list = h(".list");
  const button = h("button.more", { onclick: () => extend().focus() });
  const footer = h(".item", button);
  let shown = 0;
  function extend() {
    const added = items.slice(shown, shown + size).map(draw);
    shown += added.length;
    list.append(...added, footer);
    footer.hidden = shown === items.length;
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    return added[0]?.querySelector("summary, button") ?? (added[0] && fill(added[0], { tabindex: -1 }, []));
  }
  extend();
  return list;
}
