// The dialog that a result or a tuning opens, and the columns that it shares with the page.

const dialog = el("dialog", { "aria-labelledby": "opened", click: (event) => event.target === dialog && isOutside(event) && dialog.close() });

function isOutside({ clientX, clientY }) {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  return clientX < left || clientX > right || clientY < top || clientY > bottom;
}

function openDialog(heading, ...content) {
  const close = el("button", { class: "plain", click: () => dialog.close() }, "Close");
  fill(dialog, el("div", { class: "row spread" }, el("h2", { id: "opened" }, heading), close), content);
  dialog.showModal();
  dialog.scrollTop = 0;
}

function objectChip(hash, tag = "span", attributes = {}, sign = "") {
  const number = objectNumbers.get(hash);
  const classes = `object ${number ? "" : "none"} ${sign ? "failed" : ""}`;
  return el(tag, { class: classes, style: `--hue: ${((number ?? 0) * 137.5) % 360}`, "data-object": number, ...attributes },
    [sign, number && `#${number}`].filter(Boolean).join(" ") || "ok");
}

// A coordinator serves the page without its folder.
function fileLink(path) {
  if (!path || /^\/sweeps\/\w+\/report\.html$/.test(location.pathname)) return null;
  return el("a", { href: `./${path.split("/").map(encodeURIComponent).join("/")}` }, path);
}

const part = (heading, rows, columns) => rows.length > 0 && [el("h3", {}, heading), new Table(columns).show(rows)];
const named = (map) => Object.entries(map ?? {}).map(([name, entry]) => ({ ...entry, name }));
const printed = (text) => el("pre", { tabindex: 0 }, text);
const ratioText = (ratio) => ratio?.toFixed(3);
const intervalColumn = column("interval", (row) => row.interval?.map(ratioText).join(" to "), { cell: (text) => el("span", { style: "white-space: nowrap" }, text) });
const verdictColumn = column("verdict", "verdict", { cell: (verdict, row) => el("span", { title: row.reason }, badge(verdict)) });

function ratioColumns(comparisons) {
  const scale = ratioScale(comparisons);
  return [
    amount("ratio", "median", ratioText),
    column("rounds", "median", { heading: ratioAxis(scale), cell: (_, row) => ratioPlot(row, scale) }),
    intervalColumn,
    verdictColumn,
  ];
}

function openResult(result) {
  const hash = result.code_object_sha256;
  const object = report.code_objects[hash];
  const { validation, against } = result;
  const comparisons = comparisonsOf(result);
  const timings = named(result.timing);
  openDialog(`${result.kernel} / ${result.scenario} / ${result.variant}`,
    facts([
      ["status", badge(result.status)],
      ["reason", result.reason],
      ...result.warnings.map((warning) => ["warning", warning]),
      ["of", `${result.model}, ${result.spec}, on ${result.target}`],
      ["device", result.device],
      ["worker", result.worker],
      ["params", paramsText(result.params)],
      ["symbol", result.symbol],
      ["code object", hash && [objectChip(hash), " ", el("code", {}, hash), object && `, in ${counted(object.results, "result")}`]],
      ["resources", paramsText(result.resources ?? object?.resources)],
      ["checked", validation ? `${counted(validation.elements, "element")} against the ${validation.reference}` : "its outputs were not compared"],
      ["change", against && [badge(against.change), against.reason && `: ${against.reason}`, against.previous && `; it was ${against.previous.status}`]],
      ["source", report.sources?.find((source) => source.source === result.source)?.name],
      ["evidence", result.imported ? "none: it is from a survey file" : fileLink(result.evidence)],
      ["object file", fileLink(object?.path)],
    ]),
    result.log && [el("h3", {}, "Log"), Object.hasOwn(logs, result.log) && printed(logs[result.log]), note(fileLink(result.log))],
    (result.scans ?? []).map((scan) => [el("h3", {}, `Scan ${scan.name} `, badge(scan.ok ? "ok" : "failed")), scan.output && printed(scan.output)]),
    part("Steps", result.steps.length > 1 ? result.steps.map((step, i) => ({ ...step, number: i + 1 })) : [], [
      amount("step", "number"), column("kind"), column("symbol"),
      column("object", "code_object_sha256", { cell: (object) => object && objectChip(object) }),
      column("resources", (step) => paramsText(step.resources)), column("params", (step) => paramsText(step.params), OPTIONAL),
    ]),
    part("Outputs", named(validation?.outputs), [
      column("name"), amount("elements", "elements"), amount("largest error", "max_abs_error", digits), amount("atol", "atol", digits),
      amount("rtol", "rtol", digits), column("sha256", (row) => shortHash(row.sha256)),
    ]),
    part("Times", timings, [
      column("mode", "name"), amount("median", "median_us", time), column("rounds", "median_us", { cell: (_, row) => roundsPlot(row.rounds_us) }),
      amount("GB/s", "gb_per_s", digits, OPTIONAL), amount("GFLOP/s", (row) => row.flop_per_s && row.flop_per_s / 1e9, digits, OPTIONAL), column("cache"),
    ]),
    part("Comparisons", comparisons, [column("to", "baseline"), column("mode"), ...ratioColumns(comparisons), column("reason", "reason", OPTIONAL)]),
    el("details", {}, el("summary", {}, "As in report.json"), printed(JSON.stringify({ ...result, text: undefined }, null, 2))));
}

function openTuning(tuning) {
  const model = tuning.cost_model;
  const ranked = tuning.points.toSorted((a, b) => (b.stage ?? 0) - (a.stage ?? 0) || (a.race_ratio ?? 1e99) - (b.race_ratio ?? 1e99));
  const pace = firstTiming(resultOf(tuning, tuning.variant) ?? {})?.median_us / tuning.points.find((point) => point.outcome === "best")?.race_ratio;
  const timeOf = (point) => (pace && point.race_ratio ? pace * point.race_ratio : firstTiming(resultOf(tuning, point.name) ?? {})?.median_us);
  const varied = Object.keys(tuning.points[0]?.params ?? {}).filter((name) => new Set(tuning.points.map((point) => point.params[name])).size > 1);
  const hasPlots = tuning.points.some((point) => timeOf(point) || ["unfit", "failed"].includes(point.outcome));
  const resource = (name, key, cell = whole) => amount(name, (point) => point.resources?.[key], cell, OPTIONAL);
  openDialog(`Tuning ${tuning.kernel} / ${tuning.scenario}`,
    facts([
      ["best", paramsText(tuning.best) ?? "none"],
      ["replay", tuning.verdict && [`${ratioText(tuning.ratio)} of the time of ${tuning.baseline ?? "the baseline"} `, badge(tuning.verdict)]],
      ["tied with", tuning.ties.join("; ")],
      ["points", `${whole(tuning.candidates)} candidates, ${whole(tuning.tried)} tried, ${whole(tuning.measured)} distinct launches measured`],
      ["cost model", model && `rank correlation ${digits(model.rank_correlation) ?? "unknown"}; its choice, ${model.choice}, takes ${digits(model.choice_over_best)} times the best's time`],
    ]),
    note("A ratio in the race only ranks the points. The replay alone measures the gain."),
    hasPlots && [el("h3", {}, "By param"), note("Each dot is a point's time, on a logarithmic scale, and the large one is the best. Below each value are its points that are unfit or failed."),
      el("div", { class: "row plots" }, varied.map((name) => paramPlot(name, tuning.points, timeOf)))],
    part("Points", ranked, [
      column("point", (point) => paramsText(point.params)), column("outcome", "outcome", { cell: badge }), amount("ratio in the race", "race_ratio", ratioText, OPTIONAL),
      amount("stage", "stage", whole, OPTIONAL), resource("registers", "registers"), resource("spills", "spills"), resource("shared", "shared_bytes", bytes),
      amount("score", "score", digits, OPTIONAL), column("same as", "same_as", OPTIONAL), column("reason", "reason", OPTIONAL),
    ]));
}
