// What all pages are made of. Strings become text nodes, and nothing is ever parsed as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (...text) => el("p", { class: "quiet" }, text);

const whole = (number) => number?.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const digits = (number) => (number == null ? null : String(Number(number.toPrecision(3))));
const scaled = (amount, base, units) => {
  if (amount == null) return null;
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(amount) / Math.log(base))));
  return `${digits(amount / base ** step)} ${units[step]}`;
};
const time = (microseconds) => scaled(microseconds && microseconds * 1e3, 1000, ["ns", "µs", "ms", "s"]);
const bytes = (amount) => scaled(amount, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

// Each word has a sign as well as a colour. A word that is not here names a failure.
const SIGNS = new Map([
  ["good ✓", "ok best finished idle"], ["good ▼", "faster"], ["bad ▲", "slower"], ["quiet =", "same identical tied"],
  ["warn ?", "unsure unranked not_comparable silent"], ["warn ○", "not_run cancelled draining"],
  ["quiet ○", "offline dropped unfit"], ["quiet ●", "running busy changed"], ["quiet +", "new"],
].flatMap(([look, words]) => words.split(" ").map((word) => [word, look.split(" ")])));
const lookOf = (word) => SIGNS.get(word) ?? ["bad", "✗"];

function badge(word) {
  if (word == null) return null;
  const [tone, sign] = lookOf(word);
  return el("span", { class: `badge ${tone}` }, el("span", { "aria-hidden": true }, sign, " "), word);
}

function figures(entries) {
  return el("dl", { class: "row figures" }, entries.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

function facts(entries) {
  const known = entries.filter(([, value]) => value != null && value !== "");
  return el("dl", { class: "facts" }, known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

function themeButton() {
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const label = () => (isDark() ? "Light theme" : "Dark theme");
  const click = (event) => {
    root.dataset.theme = isDark() ? "light" : "dark";
    event.target.textContent = label();
  };
  return el("button", { class: "plain", click }, label());
}

// Steps through a list. `redraw` is called when the page turns.
class Pager {
  constructor(size, noun, redraw) {
    Object.assign(this, { size, noun, page: 0, last: 0, label: el("span", { class: "quiet" }) });
    const turn = (by) => () => {
      this.page = Math.max(0, Math.min(this.last, this.page + by));
      redraw();
    };
    this.back = el("button", { class: "plain", "aria-label": `Previous ${noun}`, click: turn(-1) }, "‹");
    this.on = el("button", { class: "plain", "aria-label": `Next ${noun}`, click: turn(1) }, "›");
    this.node = el("span", { class: "row pager" }, this.back, this.on, this.label);
  }

  slice(list) {
    this.last = Math.max(0, Math.ceil(list.length / this.size) - 1);
    this.page = Math.min(this.page, this.last);
    const first = this.page * this.size;
    const shown = list.slice(first, first + this.size);
    this.node.hidden = this.last === 0;
    this.back.ariaDisabled = this.page === 0;
    this.on.ariaDisabled = this.page === this.last;
    this.label.textContent = `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(list.length)} ${this.noun}`;
    return shown;
  }
}

const collator = new Intl.Collator("en", { numeric: true });

// A column has a `name`, and a `value` to sort by; perhaps a `cell` that shows it otherwise, a `heading` in place of its
// name, and `number`. One that is `optional` is left out while no row has a value.
class Table {
  constructor(columns, { size = 25, empty = "Nothing matches." } = {}) {
    this.columns = columns;
    this.pager = new Pager(size, "rows", () => this.draw());
    this.headings = new Map(columns.map((column) => [column, this.heading(column)]));
    this.head = el("tr", {}, [...this.headings.values()]);
    this.body = el("tbody");
    this.empty = note(empty);
    this.table = el("div", { class: "scroll" }, el("table", {}, el("thead", {}, this.head), this.body));
    this.node = el("div", {}, this.table, this.empty, this.pager.node);
  }

  heading(column) {
    const click = () => {
      this.direction = this.sorted === column ? -this.direction : 1;
      this.sorted = column;
      this.pager.page = 0;
      this.show(this.rows);
    };
    const content = column.heading ?? el("button", { click }, column.name);
    return el("th", { scope: "col", class: column.number ? "number" : null }, content);
  }

  show(rows) {
    this.rows = rows;
    if (this.sorted) {
      const order = this.sorted.number ? (a, b) => a - b : collator.compare;
      const keyed = rows.map((row) => [this.sorted.value(row), row]);
      keyed.sort(([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : this.direction * order(a, b)));
      this.rows = keyed.map(([, row]) => row);
    }
    this.shown = this.columns.filter((column) => !column.optional || rows.some((row) => column.value(row) != null));
    for (const [column, heading] of this.headings) {
      heading.hidden = !this.shown.includes(column);
      heading.ariaSort = column !== this.sorted ? null : this.direction > 0 ? "ascending" : "descending";
    }
    this.table.hidden = rows.length === 0;
    this.empty.hidden = rows.length > 0;
    this.draw();
    return this.node;
  }

  draw() {
    const cell = (column, row) => {
      const content = column.cell ? column.cell(column.value(row), row) : column.value(row);
      return el("td", { class: column.number ? "number" : null }, content);
    };
    fill(this.body, this.pager.slice(this.rows).map((row) => el("tr", {}, this.shown.map((column) => cell(column, row)))));
  }
}

const column = (name, value = name, more = {}) => ({ name, value: typeof value === "string" ? (row) => row[value] : value, ...more });
const amount = (name, value, cell = whole, more = {}) => column(name, value, { number: true, cell, ...more });
const OPTIONAL = { optional: true };
