import http.client
import json
import os
import pty
import re
import signal
from urllib.parse import urlsplit

import pytest
from harness import ROOT, kernel, wait_until
from prometheus_client.parser import text_string_to_metric_families


def ask(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def metrics(url):
    families = text_string_to_metric_families(ask(url, "/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_there_is_no_page_unless_it_is_asked_for(fleet):
    assert "http" not in fleet.serve().log


def test_metrics_status_and_reports_follow_a_sweep(project, fleet):
    url = fleet.serve_http()
    assert (url.startswith("http://127.0.0.1:"), ask(url, "/healthz")) == (True, (200, "ok\n"))
    project.describe(fleet.gated_kernel())
    fleet.submit()
    wait_until(lambda: metrics(url)["ksweep_sweep_stuck", "1"] == 1)
    fleet.join("a")
    wait_until(fleet.begun)
    busy = metrics(url)
    assert [busy[key] for key in [("ksweep_sweeps_running",), ("ksweep_workers", "busy")]] == [1, 1]
    assert [busy[key] for key in [("ksweep_worker_slots", "a"), ("ksweep_sweep_results_done", "1")]] == [2, 0]
    assert json.loads(ask(url, "/sweeps/1/report.json")[1])["sweep"]["state"] == "running"
    manual = (ROOT / "docs/watching.md").read_text()
    assert [name for name, *_ in busy if f"`{name}" not in manual] == []

    fleet.open_gate()
    sweep = fleet.report()
    assert metrics(url)["ksweep_sweep_results_done", "1"] == 1
    assert json.loads(ask(url, "/status.json")[1])["sweeps"] == [fleet.status()]
    assert json.loads(ask(url, "/sweeps/last/report.json")[1]) == sweep.report
    assert sweep.report["results"][0]["code_object_sha256"] in ask(url, "/sweeps/1/report.html")[1]
    assert ask(url, "/sweeps/1/report.csv", Range="bytes=6-9") == (206, "spec")
    fleet.coordinator.process.terminate()
    assert fleet.coordinator.exit_status() == 0


def test_it_serves_nothing_else_and_changes_nothing(fleet):
    url = fleet.serve_http()
    paths = ["/sweeps/7/report.json", "/sweeps/last/report.html", "/secret.key", "/sweeps/../store.sqlite"]
    assert [ask(url, path)[0] for path in paths] == [404] * 4
    assert [ask(url, "/", method)[0] for method in ("POST", "PUT", "DELETE", "HEAD")] == [405, 405, 405, 200]
    assert [ask(url, "/", Host=host)[0] for host in ("localhost:1", "127.0.0.1.example.org")] == [200, 403]


def test_a_port_that_is_taken_is_named(fleet):
    address = urlsplit(fleet.serve_http()).netloc
    process = fleet.ksweep("serve", "--listen", "127.0.0.1:0", "--http", address, on="other", status=3)
    assert address in process.stderr


@pytest.mark.parametrize("arguments", [["1"], []])
def test_watch_redraws_a_terminal_as_a_sweep_goes_on(project, fleet, arguments):
    fleet.serve()
    project.describe(kernel())
    fleet.submit()
    terminal, screen = pty.openpty()
    watch = fleet.spawn("coordinator", [fleet.coordinator.command[0], "status", "--watch", *arguments], stdout=screen)
    os.close(screen)

    def read_until(pattern):
        shown = ""
        while not re.search(pattern, shown, re.DOTALL):
            shown += os.read(terminal, 65536).decode()

    read_until("no worker")
    fleet.join("alpha")
    read_until("finished.*alpha")
    if not arguments:
        watch.send_signal(signal.SIGINT)
    assert watch.wait(60) in ((0,) if arguments else (130, -signal.SIGINT))
    os.close(terminal)
