"""The linter of includes, on a copy of the sources."""

import shutil
import subprocess

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("path", "line", "complaint"),
    [
        ("common/base/text.cpp", '#include "common/model/plan.h"', "common/base may not include common/model/plan.h"),
        ("worker/measure/heat.cpp", "#include <worker/gpu/call.h>", "worker/measure may not include"),
        ("worker/main.cpp", '#include "coordinator/store/store.h"', "worker may not include"),
        ("common/base/text.cpp", '#include "../model/plan.h"', "may not include ../model/plan.h"),
        ("worker/new/new.cpp", "", "worker/new has no folder_library()"),
        ("common/CMakeLists.txt", "folder_library(first USES second)", "`second`, which is not declared before it"),
        ("coordinator/cli/commands.h", '#include "common/base/text.h"', None),
    ],
)
def test_a_folder_includes_only_what_it_declares(tmp_path, path, line, complaint):
    for part in ("common", "coordinator", "worker"):
        shutil.copytree(ROOT / part, tmp_path / part)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    with (tmp_path / path).open("a") as file:
        print(line, file=file)
    checked = subprocess.run([ROOT / "ops/check-includes", tmp_path], capture_output=True, text=True)
    assert (checked.returncode, len(checked.stderr.splitlines())) == ((1, 1) if complaint else (0, 0))
    assert (complaint or "") in checked.stderr
