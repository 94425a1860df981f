// Small drawings. Each says in words what it shows, and stands beside its figures.

const PLOT_WIDTH = 260;

// Logarithmic, and even about 1.
function ratioScale(comparisons) {
  const widest = comparisons.reduce((most, row) => Math.max(most, ...[row.median, ...(row.interval ?? [])].map((r) => Math.max(r, 1 / r))), 1);
  const reach = [1.1, 1.25, 1.5, 2, 4, 10, 25].find((limit) => limit >= widest) ?? 100;
  const x = (ratio) => (PLOT_WIDTH / 2) * (1 + Math.max(-1, Math.min(1, Math.log(ratio) / Math.log(reach))));
  return { reach, x };
}

function ratioAxis({ reach }) {
  const label = (x, anchor, text) => shape("text", { x, y: 12, "text-anchor": anchor }, text);
  return shape("svg", { width: PLOT_WIDTH, height: 16 },
    label(0, "start", `${digits(1 / reach)} faster`), label(PLOT_WIDTH / 2, "middle", "1"), label(PLOT_WIDTH, "end", `slower ${reach}`));
}

function ratioPlot(row, { x }) {
  const [low, high] = [x(1 - Math.min(row.min_effect, 0.99)), x(1 + row.min_effect)];
  const words = `${row.rounds.length} rounds from ${digits(row.minimum)} to ${digits(row.maximum)}, ${row.wins} of them below 1`;
  return shape("svg", { width: PLOT_WIDTH, height: 24, role: "img", class: lookOf(row.verdict)[0] },
    shape("title", {}, words),
    shape("rect", { class: "band", x: low, width: high - low, y: -4, height: 32 }),
    shape("line", { class: "axis", x1: x(1), x2: x(1), y1: -4, y2: 28 }),
    row.rounds.map((ratio, i) => shape("circle", { class: "round", cx: x(ratio), cy: 15 + (i % 4) * 2.3, r: 1.8 })),
    row.interval && shape("path", { class: "interval", d: `M${x(row.interval[0])} 2v8v-4H${x(row.interval[1])}v-4v8` }),
    shape("path", { class: "median", d: `M${x(row.median)} 1l5 5l-5 5l-5 -5z` }));
}

// In the order in which they ran, from zero up.
function roundsPlot(rounds) {
  const most = Math.max(...rounds);
  const step = PLOT_WIDTH / rounds.length;
  const bar = (us, i) => shape("rect", { class: "compiles", x: i * step, width: step * 0.7, y: 30 - (30 * us) / most, height: (30 * us) / most },
    shape("title", {}, `Round ${i + 1}: ${time(us)}`));
  return shape("svg", { width: PLOT_WIDTH, height: 30, role: "img", "aria-label": rounds.map(time).join(", ") }, rounds.map(bar));
}

// A column for each value of a tuned param: a dot for each point's time, and below the axis how many points had none.
function paramPlot(name, points, timeOf) {
  const values = [...new Set(points.map((point) => point.params[name]))].sort((a, b) => (typeof a === "number" ? a - b : String(a).localeCompare(b)));
  const times = points.map(timeOf).filter(Boolean);
  const [left, height, least, most] = [56, times.length > 0 ? 120 : 0, Math.min(...times), Math.max(...times)];
  const step = Math.max(PLOT_WIDTH - left, 24 * Math.min(values.length, 30)) / values.length;
  const y = (us) => height - 8 - (most > least ? ((height - 16) * Math.log(us / least)) / Math.log(most / least) : 0);
  const label = (x, at, anchor, text) => shape("text", { x, y: at, "text-anchor": anchor }, text);
  const tallies = ["unfit", "failed"].filter((outcome) => points.some((point) => point.outcome === outcome));
  const columnOf = (value, i) => {
    const own = points.filter((point) => point.params[name] === value);
    const x = left + (i + 0.5) * step;
    const dot = (point, k) => shape("circle", {
      class: point.outcome === "best" ? "best" : "round", cx: x + (((k * 7) % 11) - 5) * Math.min(1.2, step / 14), cy: y(timeOf(point)), r: point.outcome === "best" ? 4.5 : 2.5,
    }, shape("title", {}, `${point.name}: ${time(timeOf(point))}`));
    const tally = (outcome) => own.filter((point) => point.outcome === outcome).length;
    const isLabelled = i % Math.ceil(values.length / 30) === 0;
    return [own.filter(timeOf).map(dot), isLabelled && label(x, height + 14, "middle", String(value)),
      isLabelled && tallies.map((outcome, row) => tally(outcome) > 0 && label(x, height + 30 + 14 * row, "middle", `${tally(outcome)}/${own.length}`))];
  };
  return el("figure", {}, el("figcaption", {}, name),
    shape("svg", { width: left + step * values.length, height: height + 22 + 14 * tallies.length, role: "img", "aria-label": `Times of the points by ${name}` },
      shape("path", { class: "axis", fill: "none", d: `M${left} 0V${height}h${step * values.length}` }),
      [...new Set(times.length > 0 ? [least, most] : [])].map((us) => label(left - 4, y(us) + 4, "end", time(us))),
      tallies.map((outcome, row) => label(left - 4, height + 30 + 14 * row, "end", outcome)), values.map(columnOf)));
}

// Compiles rise from the line, and heats hang from it.
function loadPlot({ compiles, heats }, most) {
  const area = (loads, sign) => `M0 0${loads.map((load, i) => `V${(sign * load) / most}H${i + 1}`).join("")}V0z`;
  return shape("svg", { class: "load", viewBox: `0 -1 ${compiles.length} 2`, preserveAspectRatio: "none", role: "img" },
    shape("title", {}, `At most ${Math.max(...compiles)} compiles and ${Math.max(...heats)} heats at a time`),
    shape("path", { class: "compiles", d: area(compiles, -1) }),
    shape("path", { class: "heats", d: area(heats, 1) }),
    shape("path", { class: "axis", d: `M0 0H${compiles.length}`, "vector-effect": "non-scaling-stroke" }));
}
