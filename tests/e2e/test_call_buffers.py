"""The copies of buffers that a Python function gets on a GPU, with the CPU's memory in place of the GPU's."""

import importlib

import pytest
from harness import ROOT


@pytest.fixture
def buffer(tmp_path, monkeypatch):
    (tmp_path / "ksweep_tools").mkdir()
    for path in (*ROOT.glob("common/python/*.py"), *ROOT.glob("worker/python/*.py")):
        (tmp_path / "ksweep_tools" / path.name).symlink_to(path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "bytes").write_bytes(bytes(range(64)))
    spec = {"file": 1, "data_offset": 16, "data_bytes": 8, "restored": False, "is_large_input": True}
    spec["ranges"] = [{"offset": 0, "bytes": 64}]
    with (tmp_path / "bytes").open("r+b") as file:
        importlib.import_module("ksweep_tools.descriptors").received[1] = file.fileno()
        return importlib.import_module("ksweep_tools.call_buffers").DeviceBuffer(spec, "cpu")


def test_a_large_input_is_sent_when_it_changes_and_fetched_when_a_call_changes_it(buffer):
    tensor = buffer.tensor({"dtype": "u8", "offset": 2, "shape": [2, 2], "strides": [1, 4]})
    buffer.begin_run(version=1)
    assert (tensor.tolist(), tensor.storage_offset(), buffer.end_run()) == ([[16, 20], [17, 21]], 2, False)
    buffer.host[16] = 99
    buffer.begin_run(version=1)
    assert tensor[0, 0] == 16
    buffer.begin_run(version=2)
    buffer.overwrite(17, buffer.host[:1])
    assert (tensor[:, 0].tolist(), buffer.end_run()) == ([99, 0], False)
    buffer.begin_run(version=3)
    buffer.bytes[63] = 7
    assert (buffer.end_run(), buffer.host[63]) == (True, 7)
