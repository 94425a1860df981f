// Kernels by scenarios, for one model and target at a time. The arrow keys move in it, and it is one stop for Tab.

class Grid {
  constructor() {
    const draw = () => this.draw();
    this.choice = el("select", { "aria-label": "Model and target of the grid", change: draw });
    this.count = el("span", { class: "quiet" });
    this.lines = new Pager(40, "kernels", draw);
    this.scenarios = new Pager(24, "scenarios", draw);
    const highlight = ({ target }) => {
      const { object } = target.dataset;
      for (const cell of this.cells()) cell.classList.toggle("same", object != null && cell.dataset.object === object);
    };
    this.table = el("table", { class: "grid", keydown: (event) => this.move(event), focusin: highlight, mouseover: highlight });
    this.node = el("div", {}, el("p", { class: "row" }, this.choice, this.count), el("div", { class: "scroll" }, this.table),
      el("div", { class: "row" }, this.lines.node, this.scenarios.node));
  }

  cells() {
    return [...this.table.querySelectorAll("button")];
  }

  show(results) {
    const chosen = this.choice.value;
    this.groups = Map.groupBy(results.filter((row) => !row.is_point), (row) => `${row.model} on ${row.target}`);
    const largestFirst = [...this.groups].sort(([, a], [, b]) => b.length - a.length);
    fill(this.choice, largestFirst.map(([name]) => el("option", { value: name, selected: name === chosen ? "" : null }, name)));
    this.choice.hidden = this.groups.size < 2;
    this.draw();
  }

  draw() {
    const results = this.groups.get(this.choice.value) ?? [];
    const objects = new Set(results.flatMap(objectsOfResult));
    this.count.textContent = `${counted(results.length, "result")} with ${counted(objects.size, "code object")}`;
    const lines = this.lines.slice([...Map.groupBy(results, (row) => `${row.spec}\n${row.kernel}\n${row.variant}`).values()]);
    const scenarios = this.scenarios.slice([...new Set(lines.flat().map((row) => row.scenario))]);
    const chip = (result, hash) => {
      const words = `${result.kernel} in ${result.scenario}: ${result.status}, code object ${objectNumbers.get(hash) ?? "none"}`;
      const attributes = { tabindex: -1, title: words, "aria-label": words, click: () => openResult(result) };
      return objectChip(hash, "button", attributes, result.ok ? "" : lookOf(result.status)[1]);
    };
    const chips = (result) => {
      const [first, ...others] = objectsOfResult(result);
      return [first, ...others].map((hash) => chip(result, hash));
    };
    const line = (rows) => {
      const { kernel, variant, spec } = rows[0];
      const byScenario = Map.groupBy(rows, (row) => row.scenario);
      return el("tr", {}, el("th", { scope: "row", title: spec }, kernel, variant !== "default" && el("span", { class: "quiet" }, " ", variant)),
        scenarios.map((name) => el("td", {}, byScenario.get(name)?.flatMap(chips))));
    };
    fill(this.table, el("thead", {}, el("tr", {}, el("td"), scenarios.map((name) => el("th", { scope: "col" }, name)))), el("tbody", {}, lines.map(line)));
    this.cells()[0]?.setAttribute("tabindex", 0);
  }

  move(event) {
    const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const from = event.target;
    const isVertical = event.key === "ArrowUp" || event.key === "ArrowDown";
    const path = this.cells().filter((cell) => !isVertical || cell.parentNode.cellIndex === from.parentNode.cellIndex);
    const to = path[path.indexOf(from) + by];
    if (!to) return;
    [from.tabIndex, to.tabIndex] = [-1, 0];
    to.focus();
  }
}
