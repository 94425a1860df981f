import sqlite3

from harness import entries, kernel, load

# Leaves of a store what version 1 had.
TO_VERSION_1 = """
    CREATE TABLE heats (sweep INTEGER, key BLOB, outcome BLOB NOT NULL, PRIMARY KEY (sweep, key));
    INSERT INTO heats SELECT sweep, key, outcome FROM outcomes JOIN cases USING (sweep) WHERE number = heat;
    DROP TABLE outcomes; DROP TABLE uses; DROP TABLE durations; DROP TABLE leases; DROP TABLE tokens;
    DROP TABLE members; DROP INDEX sweeps_by_nonce; DROP INDEX sweeps_by_state;
    ALTER TABLE pins DROP is_current; ALTER TABLE cases DROP heat; ALTER TABLE cases DROP carried;
    PRAGMA user_version = 1;
""" + "".join(
    f"ALTER TABLE sweeps DROP {column};"
    for column in ("nonce", "owner", "terms", "local", "deadline", "done", "failed", "cut_short", "retry_of")
)


def test_a_store_of_version_1_opens_whole(project, fleet):
    project.describe(kernel(variants=entries("twice", "absent")), scenarios={"a": {"n": 5}, "b": {"n": 9}})
    before = project.run("--until", "validate").report
    database = sqlite3.connect(project.state / "coordinator/store.sqlite")
    database.executescript(TO_VERSION_1)
    database.close()

    fleet.serve()
    assert fleet.status().items() >= {"state": "finished", "done": 4, "failed": 2}.items()
    assert "0 sweeps and 0 blobs" in fleet.ksweep("gc").stdout
    fleet.ksweep("report", "1", "--out", "after", status=1)
    assert load(project.folder / "after/report.json") == before
    fleet.join("a")
    assert fleet.report(fleet.submit(), status=1).counts["compiles"] == 0
