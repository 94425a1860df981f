// A coordinator's live page.

const reportLink = (sweep, extension) => el("a", { href: `sweeps/${sweep.id}/report.${extension}`, id: `${extension}-${sweep.id}` }, extension);
const progressOf = (_, { done, total }) => [el("progress", { value: done, max: total, "aria-hidden": true }), ` ${whole(done)} of ${whole(total)}`];
const listed = (values) => [...new Set(values)].join(", ") || null;

const sweepTable = new Table([
  amount("id", "id", String), column("state", "state", { cell: badge }), column("done", "done", { cell: progressOf }),
  amount("not ok", "failed", (failed) => (failed > 0 ? el("span", { class: "badge bad" }, `✗ ${whole(failed)}`) : 0)), amount("jobs", "jobs"),
  column("models"), column("owner", "owner", OPTIONAL), column("started"),
  column("report", "id", { cell: (_, sweep) => ["html", "json", "csv"].map((extension) => [reportLink(sweep, extension), " "]) }),
  column("note", (sweep) => sweep.cut_short ?? listed(sweep.waiting.map((wait) => wait.reason)), OPTIONAL),
], { size: 6, empty: "There is no sweep yet. `ksweep submit` starts one." });

const workerTable = new Table([
  column("name"), column("state", "state", { cell: badge }), amount("jobs", "jobs"), amount("slots", "slots"), amount("done", "finished"),
  amount("memory", "memory_bytes", bytes), column("devices", (worker) => listed(worker.devices.map((device) => device.description))),
  column("toolchains", (worker) => listed(worker.toolchains.map((toolchain) => toolchain.language))),
  column("named", (worker) => listed(worker.named_toolchains.map((program) => program.name)), OPTIONAL),
  column("labels", (worker) => listed(worker.labels), OPTIONAL), column("note", "reason", OPTIONAL),
], { size: 50, empty: "No worker has joined. `ksweep token` gives what `ksweep-worker --join` needs." });

const summary = el("div");
const trouble = el("p", { class: "bad", role: "alert" });
let shownStatus;

function showFleet({ sweeps, workers }) {
  const present = workers.filter((worker) => worker.state !== "offline");
  const total = (key) => whole(present.reduce((sum, worker) => sum + worker[key], 0));
  const running = sweeps.filter((sweep) => sweep.state === "running");
  const focused = document.activeElement.id;
  fill(summary, figures([["sweeps running", running.length], ["workers", whole(present.length)], ["slots", total("slots")], ["jobs", total("jobs")]]));
  sweepTable.show([...running.toReversed(), ...sweeps.filter((sweep) => sweep.state !== "running").toReversed()]);
  workerTable.show(workers);
  if (focused) document.getElementById(focused)?.focus();
}

async function poll() {
  try {
    const response = await fetch("status.json");
    const status = await response.text();
    if (!response.ok) throw new Error(status);
    if (status !== shownStatus) showFleet(JSON.parse(status));
    shownStatus = status;
    trouble.textContent = "";
  } catch (error) {
    trouble.textContent = `✗ The coordinator does not answer, so this page is out of date (${error.message})`;
  }
  setTimeout(poll, 1000);
}

document.title = "Fleet · ksweep";
fill(document.body,
  el("header", {}, el("div", { class: "row spread" }, el("h1", {}, "ksweep fleet"), themeButton()), trouble, summary),
  el("main", {}, el("section", { id: "sweeps" }, el("div", { class: "row spread" }, el("h2", {}, "Sweeps"), el("a", { href: "history.html", id: "history" }, "History of the results")), sweepTable.node), el("section", { id: "workers" }, el("h2", {}, "Workers"), workerTable.node)));
poll();
