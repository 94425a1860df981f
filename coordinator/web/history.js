// The page of `ksweep history`: for each result, its raw times beside the chain of its gates' ratios.
const { total, sweeps, results } = JSON.parse(document.getElementById("data").textContent);

const [WIDTH, HEIGHT, LEFT] = [380, 64, 58];
const xOf = (point) => LEFT + 8 + ((WIDTH - LEFT - 16) * point.sweep) / Math.max(1, sweeps.length - 1);
const ratioText = (ratio) => ratio?.toFixed(3);
const nameOf = (row) => [row.kernel, row.scenario, row.variant !== "default" && row.variant].filter(Boolean).join(" / ");
const changesOf = (point) => [point.object_changed && "object", point.toolchain_changed && `toolchain: ${point.toolchain}`, point.device_changed && `device: ${point.device}`].filter(Boolean).join("; ") || null;

// The scale is logarithmic and spans at least 10%, so that noise does not look like a change.
function plot(row, key, text, isBreak) {
  const points = row.sweeps.filter((point) => point[key] != null);
  const values = points.map((point) => point[key]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = Math.max(Math.log(most / least), 0.1);
  const y = (value) => 8 + (HEIGHT - 28) * (0.5 - Math.log(value / Math.sqrt(least * most)) / span);
  const tip = (point, words) => shape("title", {}, `${sweeps[point.sweep].name}: ${words}`);
  const mark = (point) => [
    point.toolchain_changed && shape("path", { class: "toolchain", d: `M${xOf(point)} 0V${HEIGHT}` }, tip(point, point.toolchain)),
    (point.status !== "ok" || point.object_changed) && shape("text", { class: point.status === "ok" ? "mark" : "mark failed", x: xOf(point), y: HEIGHT - 1 },
      point.status === "ok" ? "▲" : "✗", tip(point, point.status === "ok" ? "another object" : point.status)),
  ];
  const labels = values.length === 0 ? [] : y(least) - y(most) > 11 ? [least, most] : [most];
  return shape("svg", { width: WIDTH, height: HEIGHT, role: "img", "aria-label": values.map(text).join(", ") || "no values", class: key },
    shape("path", { class: "axis", fill: "none", d: `M${LEFT} 0V${HEIGHT - 12}H${WIDTH}` }),
    labels.map((value) => shape("text", { x: LEFT - 4, y: y(value) + 4, "text-anchor": "end" }, text(value))),
    row.sweeps.map(mark),
    shape("path", { class: "line", d: points.map((point, i) => `${i === 0 || isBreak(point) ? "M" : "L"}${xOf(point)} ${y(point[key])}`).join("") }),
    points.map((point) => shape("circle", { class: "median", cx: xOf(point), cy: y(point[key]), r: sweeps.length > 40 ? 2 : 3 }, tip(point, text(point[key])))));
}

const dialog = el("dialog", { "aria-label": "The result in each sweep" });
function openResult(row) {
  const names = [...new Set(row.sweeps.flatMap((point) => Object.keys(point.resources)))];
  const table = new Table([
    column("sweep", (point) => sweeps[point.sweep].name), column("status", "status", { cell: badge }),
    column("object", (point) => point.code_object_sha256?.slice(0, 12), OPTIONAL), amount("time", "median_us", time, OPTIONAL),
    amount("gate", (point) => point.gate?.ratio, ratioText, OPTIONAL), column("verdict", (point) => point.gate?.verdict, { cell: badge, optional: true }),
    amount("chain", "chain", ratioText, OPTIONAL), column("changed", changesOf, OPTIONAL), ...names.map((name) => amount(name, (point) => point.resources[name])),
  ]);
  fill(dialog, el("div", { class: "row spread" }, el("h2", {}, `${nameOf(row)} on ${row.target}`), el("button", { class: "plain", click: () => dialog.close() }, "Close")), table.show(row.sweeps));
  dialog.showModal();
}

const lastOf = (key) => (row) => row.sweeps.findLast((point) => point[key] != null)?.[key];
const addedUp = ({ added_up: sum }) => sum && el("p", { class: "warn" }, `⚠ ${counted(sum.changes, "small change")} since ${sweeps[sum.since].name} add up to ${ratioText(sum.ratio)}`);
const table = new Table([
  column("result", nameOf, { cell: (name, row) => [el("button", { class: "link", click: () => openResult(row) }, name), note(`${row.model} on ${row.target}`), addedUp(row)] }),
  column("status", lastOf("status"), { cell: badge }),
  column("raw time", lastOf("median_us"), { cell: (_, row) => plot(row, "median_us", time, (point) => point.device_changed) }),
  column("chain of paired ratios", lastOf("chain"), { optional: true, cell: (last, row) => last != null && plot(row, "chain", ratioText, (point) => point.starts_chain) }),
], { empty: sweeps.length > 0 ? "Nothing matches." : "No sweep has finished yet." });

const search = el("input", { type: "search", "aria-label": "Search", placeholder: "Search names", input: filter });
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  table.show(results.filter((row) => words.every((word) => `${row.model} ${nameOf(row)} ${row.target}`.toLowerCase().includes(word))));
}

document.title = "History · ksweep";
filter();
fill(document.body,
  el("header", {}, el("div", { class: "row spread" }, el("h1", {}, `History of ${counted(sweeps.length, "sweep")}`), themeButton()),
    sweeps[0]?.started && note(`${sweeps[0].started} to ${sweeps.at(-1).started}`),
    results.length < total && el("p", { class: "warn" }, `⚠ This page has the ${whole(results.length)} results that most call for attention. \`ksweep history --kernel\` chooses others.`),
    figures([["results", whole(total)], ["slowdowns that added up", whole(results.filter((row) => row.added_up).length)]])),
  el("div", { class: "row bar", role: "search" }, search),
  el("main", {}, el("section", { id: "results" },
    note("Raw times drift with the host. The chain multiplies the ratios that the gates measured in the same rounds. ▲ marks another object, a dashed line another toolchain, and ✗ a failure."), table.node)),
  dialog);
