// The report, and the ways in which its rows are looked up.

const { title, passed, omissions, logs, report } = JSON.parse(document.getElementById("data").textContent);

const caseKey = (row) => `${row.model}\n${row.spec}\n${row.kernel}\n${row.scenario}\n${row.target}`;
const resultsByCase = Map.groupBy(report.results, caseKey);
const comparisonsByCase = Map.groupBy(report.comparisons, caseKey);

// The result that a comparison or a tuning is about.
function resultOf(row, variant = row.candidate) {
  const named = (resultsByCase.get(caseKey(row)) ?? []).filter((result) => result.variant === variant);
  return named.find((result) => result.device === row.device && result.source === row.source) ?? named[0];
}

const comparisonsOf = (result) =>
  (comparisonsByCase.get(caseKey(result)) ?? []).filter((row) => row.candidate === result.variant && resultOf(row) === result);
const isRegression = (row) => row.baseline === "previous" && row.verdict === "slower";
const firstTiming = ({ timing = {} }) => timing.gpu_throughput ?? timing.e2e_throughput ?? timing.gpu_latency ?? timing.e2e_latency;
const shortHash = (hash) => hash?.slice(0, 12);
const paramsText = (params) => params && Object.entries(params).map(([name, value]) => `${name}=${value}`).join(", ");

const objectsOfResult = (row) => [...new Set(row.steps.map((step) => step.code_object_sha256))].filter(Boolean);

// Objects are numbered as they are first used, so that neighbours get hues far apart.
const objectNumbers = new Map();
for (const hash of [...report.results.flatMap(objectsOfResult), ...Object.keys(report.code_objects)]) {
  if (hash && !objectNumbers.has(hash)) objectNumbers.set(hash, objectNumbers.size + 1);
}

const distinct = (key) => [...new Set(report.results.map((row) => row[key]))].filter((value) => value != null);

function searchText(row) {
  const { model, spec, kernel, scenario, target, variant, status, reason, worker, device } = row;
  const code = row.steps.flatMap((step) => [step.symbol, step.code_object_sha256]);
  return [model, spec, kernel, scenario, target, variant, status, reason, ...code, worker, device].join(" ").toLowerCase();
}

// Each word must be in the result; `#7` is a code object's number.
function resultsMatching({ words, status, model, target }) {
  const has = (row, word) =>
    /^#\d+$/.test(word) ? objectsOfResult(row).some((hash) => objectNumbers.get(hash) === Number(word.slice(1))) : (row.text ??= searchText(row)).includes(word);
  const hasStatus = (row) => !status || row.status === status || (status === "not ok" && !row.ok);
  return report.results.filter(
    (row) => hasStatus(row) && (!model || row.model === model) && (!target || row.target === target) && words.every((word) => has(row, word)),
  );
}
