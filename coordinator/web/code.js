// The page of `ksweep diff --html`: the changed objects, and each one's code side by side.
const { title, difference } = JSON.parse(document.getElementById("data").textContent);
const changes = difference.code;

const figureText = ([name, amounts]) => `${name} ${whole(amounts.old)} → ${whole(amounts.new)}`;
const resultText = (row) => [row.kernel, row.scenario, row.variant !== "default" && row.variant, row.step && `step ${row.step}`].filter(Boolean).join(" / ");
const detail = el("section", { id: "change" });

function sideBySide(change) {
  const row = (left, right, changed) => el("tr", {},
    el("td", { class: changed && left != null ? "removed" : null }, left), el("td", { class: changed && right != null ? "added" : null }, right));
  const rowsOf = ({ before, removed, added, after }, i) => [
    i > 0 && before.length > 0 && el("tr", { class: "quiet" }, el("td", { colspan: 2 }, "⋯")),
    before.map((line) => row(line, line)),
    Array.from({ length: Math.max(removed.length, added.length) }, (_, k) => row(removed[k], added[k], true)),
    after.map((line) => row(line, line)),
  ];
  return el("table", { class: "sides" }, el("thead", {}, el("tr", {}, el("th", {}, "− old"), el("th", {}, "+ new"))), el("tbody", {}, change.hunks.map(rowsOf)));
}

function showChange(change) {
  const pairs = (map) => Object.entries(map).map(([name, value]) => ({ name, ...value }));
  const stages = new Table([column("stage", "name"), amount("old lines", "lines"), amount("removed", "removed"), amount("added", "added")], { empty: "No stage was compared." });
  const amounts = new Table([column("figure", "name"), amount("old", "old"), amount("new", "new")], { size: 50, empty: "Its resources and its mix of instructions are the same." });
  fill(detail,
    el("h2", {}, `${resultText(change)} on ${change.target}`),
    note(change.first_stage ? `The first stage that differs is ${change.first_stage}.` : "No stage differs, apart from the numbers of registers, addresses and labels."),
    change.notes.map((text) => el("p", { class: "warn" }, "⚠ ", text)),
    el("div", { class: "halves" }, amounts.show(pairs(change.figures)), stages.show(pairs(change.stages))),
    change.hunks.length > 0 && [el("h3", {}, `Lines of ${change.shown_stage}`), sideBySide(change)],
    change.lines_left_out > 0 && note(`${counted(change.lines_left_out, "more line")} changed; --lines shows them.`));
}

const open = (change) => () => {
  showChange(change);
  detail.scrollIntoView();
};
const list = new Table([
  column("result", resultText, { cell: (text, change) => el("button", { class: "link", click: open(change) }, text) }),
  column("target"), amount("results", "results"), column("first stage", (change) => change.first_stage ?? "none"),
  column("why", (change) => Object.entries(change.figures).filter(([name]) => name !== "code_bytes").slice(0, 3).map(figureText).join(", ")),
], { size: 10, empty: "No object has changed." });
const statuses = new Table([
  column("result", resultText), column("target"), column("old", "old", { cell: badge }), column("new", "new", { cell: badge }), column("reason", "reason", OPTIONAL),
], { size: 10 });

document.title = `${title} · ksweep`;
if (changes.length > 0) showChange(changes[0]);
fill(document.body,
  el("header", {}, el("div", { class: "row spread" }, el("h1", {}, `${counted(changes.length, "change")} of code`), themeButton()), note(title),
    [...new Set(difference.toolchains.map((row) => `${row.language}: ${row.old} → ${row.new}`))].map((text) => note(text)),
    figures([["results in both", "matched"], ["with other objects", "objects"], ["with new spills", "new_spills"], ["new failures", "new_failures"]]
      .map(([name, key]) => [name, whole(difference.counts[key])]))),
  el("main", {},
    difference.statuses.length > 0 && el("section", {}, el("h2", {}, "Changed statuses"), statuses.show(difference.statuses)),
    el("section", { id: "changes" }, el("h2", {}, "Changes, the greatest first"), list.show(changes)), changes.length > 0 && detail));
