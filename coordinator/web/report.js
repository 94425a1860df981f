// A report's page: the verdict, the filters, and then the sections.

function verdict() {
  const { counts, against } = report;
  if (against) return passed ? "No new failure and no regression" : `${counted(against.new_failures, "new failure")} and ${counted(against.regressions, "regression")}`;
  if (counts.failed > 0) return `${whole(counts.failed)} of ${counted(counts.results, "result")} ${counts.failed === 1 ? "is" : "are"} not ok`;
  if (counts.regressions > 0) return counted(counts.regressions, "regression");
  const unchecked = counts.unchecked > 0 ? `, ${whole(counts.unchecked)} without a reference` : "";
  return (counts.results === 1 ? "The result is ok" : `All ${whole(counts.results)} results are ok`) + unchecked;
}

function header() {
  const { counts, sweep } = report;
  const tone = passed ? "good" : "bad";
  const verdicts = (word) => report.candidates.reduce((sum, row) => sum + (row.verdicts[word] ?? 0), 0);
  const imported = report.results.filter((row) => row.imported).length;
  const warn = (text) => el("p", { class: "warn" }, "⚠ ", text);
  return el("header", { style: `--tone: var(--${tone})` },
    el("div", { class: "row spread" }, el("h1", { class: tone }, passed ? "✓ " : "✗ ", verdict()), themeButton()),
    note([title, distinct("model").join(", "), distinct("target").join(", "), sweep.started].filter(Boolean).join(" · ")),
    sweep.cut_short && warn(`The rest was not run: ${sweep.cut_short}`),
    counts.disagreements > 0 && warn(`${counted(counts.disagreements, "disagreement")} between the sources`),
    report.sources?.filter((source) => source.warning).map((source) => warn(`${source.name}: ${source.warning}`)),
    imported > 0 && warn(`No evidence: ${counted(imported, "result")} came from survey files`),
    counts.unchecked > 0 && note(`The outputs of ${counted(counts.unchecked, "result")} were not compared with a reference.`),
    omissions && warn(omissions),
    figures([
      ["pairs", counts.pairs], ["results", counts.results], ["code objects", counts.code_objects], ["compiles", counts.compiles],
      ...(report.candidates.length > 0 ? ["faster", "slower", "same", "unsure"].map((word) => [word, verdicts(word)]) : []),
    ].map(([name, count]) => [name, whole(count)])));
}

const parts = sections();
const anchorOf = (section) => section.name.toLowerCase().replace(" ", "-");
const search = el("input", { type: "search", "aria-label": "Search", placeholder: "Search names, reasons, or #object  ( / )", input: filter });
const choice = (name, plural, values) =>
  el("select", { "aria-label": name, hidden: values.length < 2 ? "" : null, change: filter },
    el("option", { value: "" }, `All ${plural}`), values.map((value) => el("option", { value }, value)));
const choices = {
  status: choice("Status", "statuses", [...(report.counts.failed > 0 ? ["not ok"] : []), ...distinct("status")]),
  model: choice("Model", "models", distinct("model")),
  target: choice("Target", "targets", distinct("target")),
};
const matching = el("span", { class: "quiet", role: "status" });

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = resultsMatching({ words, status: choices.status.value, model: choices.model.value, target: choices.target.value });
  matching.textContent = matches.length < report.results.length ? `${whole(matches.length)} of ${whole(report.results.length)} match` : "";
  for (const { view, rows } of parts) view.show(rows ? rows(matches) : matches);
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || dialog.open) return;
  event.preventDefault();
  search.focus();
});

document.title = `${passed ? "✓" : "✗"} ${title} · ksweep`;
filter();
fill(document.body,
  header(),
  el("div", { class: "row spread bar" },
    el("div", { class: "row", role: "search" }, search, Object.values(choices), matching),
    el("nav", { class: "row" }, parts.map((section) => el("a", { href: `#${anchorOf(section)}` }, section.name)))),
  el("main", {}, parts.map((section) =>
    el("section", { id: anchorOf(section) }, el("h2", {}, section.name), section.about && note(section.about), section.view.node))),
  dialog);
