// The parts of a report's page. Each has a `view`, and `rows` picks what it shows from the results that match the filters.

const opener = (text, open) => el("button", { class: "link", click: open }, text);
const ifVaried = (key) => (distinct(key).length > 1 ? [column(key)] : []);
const statusColumn = column("status", "status", { cell: badge });
const objectColumn = amount("object", (row) => objectNumbers.get(row.code_object_sha256), (number, row) => number && objectChip(row.code_object_sha256), OPTIONAL);
const variantColumn = column("variant", (row) => (row.variant === "default" ? null : row.variant), OPTIONAL);
const settingColumns = [...ifVaried("model"), ...ifVaried("target"), ...ifVaried("device")];
const caseColumns = (open) => [column("kernel", "kernel", { cell: (kernel, row) => opener(kernel, () => open(row)) }), column("scenario"), ...settingColumns];
const resultColumns = [...caseColumns(openResult), variantColumn];

function comparisonTable(comparisons) {
  const modes = new Set(comparisons.map((row) => row.mode));
  const median = (row) => resultOf(row)?.timing?.[row.mode]?.median_us;
  return new Table([
    ...caseColumns((row) => openResult(resultOf(row))), column("candidate"), column("baseline"), ...(modes.size > 1 ? [column("mode")] : []),
    amount("time", median, time), ...ratioColumns(comparisons),
  ]);
}

// Those of the rows whose result is among the matches.
const whose = (rows, result = resultOf) => (matches) => {
  const wanted = new Set(matches);
  return rows.filter((row) => wanted.has(result(row)));
};
const inCases = (rows) => (matches) => {
  const cases = new Set(matches.map(caseKey));
  return rows.filter((row) => cases.has(caseKey(row)));
};
const fixed = (...content) => ({ node: el("div", {}, content), show() {} });

function claimsOf({ claims }) {
  const nameOf = (id) => report.sources.find((source) => source.source === id)?.name;
  return claims.map((claim) => el("div", {}, `${nameOf(claim.source)} (${claim.source.slice(0, 8)}): `, badge(claim.status ?? claim.verdict), " ",
    claim.code_object_sha256 && objectChip(claim.code_object_sha256), " ", claim.device, " ", claim.reason));
}

function objectsOf(matches) {
  const uses = matches.flatMap((row) => objectsOfResult(row).map((hash) => ({ hash, row })));
  const objects = [...Map.groupBy(uses, (use) => use.hash)];
  const rows = objects.map(([hash, [first]]) => ({ ...report.code_objects[hash], code_object_sha256: hash, first: first.row }));
  return rows.sort((a, b) => (b.resources.spills ?? 0) - (a.resources.spills ?? 0));
}

function resourceTable() {
  const resource = (name, key, cell = whole) => amount(name, (row) => row.resources[key], cell, OPTIONAL);
  return new Table([
    objectColumn, column("symbol", "symbol", { cell: (symbol, row) => opener(symbol || row.first.kernel, () => openResult(row.first)) }),
    ...ifVaried("target"), amount("results", "results"), resource("registers", "registers"),
    resource("spills", "spills", (spills) => (spills > 0 ? el("span", { class: "badge warn" }, `⚠ ${spills}`) : spills)),
    resource("scratch", "scratch_bytes", bytes), resource("shared", "shared_bytes", bytes), resource("code", "code_bytes", bytes),
    column("sha256", "code_object_sha256", { cell: (hash) => el("code", {}, shortHash(hash)) }),
  ], { size: 15 });
}

const launchesOf = (matches) => matches
  .flatMap((row) => row.steps.map((step, i) => ({ ...row, ...step, result: row, params: { ...row.params, ...step.params }, step: row.steps.length > 1 ? i + 1 : null, resources: step.resources })))
  .filter((launch) => launch.resources?.registers > 0);

function launchTable() {
  const resource = (name, key, cell = whole) => amount(name, (row) => row.resources[key], cell);
  return new Table([
    ...caseColumns((row) => openResult(row.result)), variantColumn, amount("step", "step", whole, OPTIONAL), resource("registers", "registers"), resource("spills", "spills"),
    amount("shared", (row) => row.resources.shared_bytes + (row.launch_shared_bytes ?? 0), bytes),
    amount("occupancy", "occupancy", (share) => share != null && `${Math.round(100 * share)}%`, OPTIONAL),
    column("limited by", (row) => row.occupancy_limit?.replace("_", " "), OPTIONAL), column("params", (row) => paramsText(row.params)),
  ], { size: 15 });
}

function timelineOf({ name, timeline: { seconds, workers } }) {
  const most = workers.reduce((top, worker) => Math.max(top, ...worker.compiles, ...worker.heats), 1);
  const busy = (kind) => (worker) => (worker[kind].reduce((sum, load) => sum + load) * seconds * 1e6) / worker[kind].length;
  const span = el("div", { class: "row spread" }, el("span", {}, "0"), el("span", {}, time(seconds * 1e6)));
  return [name && el("h3", {}, name), new Table([
    column("worker"), amount("compiles", busy("compiles"), (us) => us && time(us)), amount("heats", busy("heats"), (us) => us && time(us)),
    column("load", "worker", { heading: span, cell: (_, worker) => loadPlot(worker, most) }),
  ]).show(workers)];
}

function environment() {
  const { hosts, devices, toolchains } = report.environments;
  return fixed(
    part("Sources", report.sources ?? [], [
      column("name"), column("id", "source"), column("started"), amount("results", (row) => row.counts.results), amount("not ok", (row) => row.counts.failed),
      column("evidence", (row) => (row.has_evidence ? "yes" : "none")),
    ]),
    part("Hosts", hosts, [column("worker"), column("cpu"), amount("cores", "cores"), amount("memory", "memory_bytes", bytes), column("system")]),
    part("Devices", devices, [column("target"), column("model")]),
    part("Toolchains", toolchains, [column("language"), column("target"), column("version")]));
}

function sections() {
  const failed = (rows) => rows.filter((row) => !row.ok);
  const weight = (row) => (row.status === "not_run") - 2 * Boolean(row.against?.new_failure);
  const regressions = report.comparisons.filter(isRegression);
  const compared = report.comparisons.filter((row) => row.baseline !== "previous");
  const timelines = (report.sources ?? [report]).filter((source) => source.timeline);
  const previous = (row) => comparisonsOf(row).find((comparison) => comparison.baseline === "previous");
  return [
    report.counts.failed > 0 && {
      name: "Failures",
      view: new Table([...resultColumns, statusColumn, column("new", (row) => (row.against?.new_failure ? "new" : null), OPTIONAL), column("reason")], { size: 10 }),
      rows: (matches) => failed(matches).sort((a, b) => weight(a) - weight(b)),
    },
    regressions.length > 0 && { name: "Regressions", view: comparisonTable(regressions), rows: whose(regressions) },
    report.disagreements?.length > 0 && {
      name: "Disagreements",
      about: "The sources contradict each other here. Where one saw a failure, the report keeps the failure.",
      view: new Table([...caseColumns((row) => openResult(resultOf(row, row.variant))), variantColumn, column("reason"), column("claims", "kind", { cell: (_, row) => claimsOf(row) })], { size: 10 }),
      rows: inCases(report.disagreements),
    },
    {
      name: "Code objects",
      about: "Cells with the same number and colour share one code object. ✗ marks a failure, and ○ what was not run.",
      view: new Grid(),
    },
    compared.length > 0 && {
      name: "Ratios",
      about: "A candidate's time over its baseline's. ◆ is the median, the bar its interval, each dot a round, and the grey band the least effect that counts.",
      view: comparisonTable(compared),
      rows: whose(compared),
    },
    report.tuning.length > 0 && {
      name: "Tuning",
      view: new Table([
        ...caseColumns(openTuning), column("best", (row) => paramsText(row.best)), amount("ties", (row) => row.ties.length),
        amount("candidates", "candidates"), amount("measured", "measured"), amount("replay", "ratio", ratioText), intervalColumn, verdictColumn,
      ]),
      rows: inCases(report.tuning),
    },
    report.against && {
      name: "Changes",
      about: `Against the previous report. Left out: ${counted(report.against.identical, "identical result")}.`,
      view: new Table([
        ...resultColumns, column("change", (row) => row.against.change, { cell: badge }), column("was", (row) => row.against.previous?.status, { cell: badge }),
        statusColumn, amount("ratio", (row) => previous(row)?.median, ratioText, OPTIONAL),
        column("verdict", (row) => previous(row)?.verdict, { cell: badge, ...OPTIONAL }), column("reason", (row) => row.against.reason, OPTIONAL),
      ], { empty: "No change." }),
      rows: (matches) => matches.filter((row) => row.against && (row.against.change !== "identical" || row.against.new_failure)),
    },
    {
      name: "Results",
      view: new Table([
        ...resultColumns, statusColumn, objectColumn, amount("time", (row) => firstTiming(row)?.median_us, time, OPTIONAL),
        amount("largest error", (row) => row.validation?.max_abs_error, digits, OPTIONAL), column("worker", "worker", OPTIONAL),
        column("warning", (row) => row.warnings[0], OPTIONAL), column("note", (row) => row.notes?.[0], OPTIONAL),
      ]),
    },
    launchesOf(report.results).length > 0 && {
      name: "Launches",
      about: "What each variant takes of a GPU. Its occupancy is the share of a multiprocessor's warps that it can keep resident.",
      view: launchTable(),
      rows: launchesOf,
    },
    report.counts.code_objects > 0 && { name: "Resources", view: resourceTable(), rows: objectsOf },
    timelines.length > 0 && {
      name: "Timeline",
      about: "Each worker's jobs over the sweep: compiles above the line, heats below it.",
      view: fixed(timelines.map(timelineOf)),
    },
    { name: "Environment", view: environment() },
  ].filter(Boolean);
}
