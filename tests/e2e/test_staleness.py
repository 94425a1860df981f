"""What a build or an oracle takes from its host is in its key, and nothing passes from one case to the next."""

import subprocess

import pytest
from harness import HAS_CUDA, KERNELS, device_kernel, kernel

ORACLE = {"source": str(KERNELS / "device_faults.py"), "entry": "twice"}
SCALES = 'extern "C" void twice(const float* x, float* y, int n) { while (n--) y[n] = FACTOR * x[n]; }\n'


@pytest.fixture
def host(project):
    folder = project.folder / "host"
    for name in ("early/sub", "late/sub"):
        (folder / name).mkdir(parents=True)
    return folder


def shell(folder, command):
    subprocess.run(command, shell=True, cwd=folder, check=True)


def check_edit(project, spec, edit, cached=True, **inventory):
    """The kernel is right, stays cached, and is wrong after the edit. A gate sees that too."""
    project.describe(spec, **{"until": "validate"} | inventory)
    assert project.run(out="old").failures() == []
    assert project.run().counts["compiles"] == (0 if cached else 1)
    edit()
    assert project.run("--against", "old").statuses() == {"default": "wrong_output"}


LIBRARY = "echo 'float factor(void) {{ return {}; }}' | gcc -xc -fPIC -c - -o f.o && "
LINKED = 'extern "C" float factor();\n#define FACTOR factor()\n'


@pytest.mark.parametrize(
    ("first", "second", "flags"),
    [
        ("ar rcs late/libf.a f.o", "ar rcs late/libf.a f.o", "-L{0}/late -lf"),
        ("ar rcs late/libf.a f.o", "ar rcs early/libf.a f.o", "-Wl,-L,{0}/early,-L,{0}/late -lf"),
        ("gcc -shared f.o -o late/libf.so", "gcc -shared f.o -o late/libf.so", "-L{0}/late -Wl,-rpath,{0}/late -lf"),
        ('echo "INPUT($PWD/f.o)" > script', "true", "-Wl,{0}/script"),
    ],
    ids=["static", "shadowed", "shared", "script"],
)
def test_a_rebuilt_library_is_linked_again(project, host, first, second, flags):
    project.write("k.cpp", LINKED + SCALES)
    shell(host, LIBRARY.format(2) + first)
    flags = flags.format(host).split()
    check_edit(
        project, kernel(source="k.cpp", flags=flags, oracle=ORACLE), lambda: shell(host, LIBRARY.format(3) + second)
    )


@pytest.mark.parametrize("language", ["cpp", "opencl"])
@pytest.mark.parametrize("name", ["factor.h", "sub/factor.h"])
def test_a_new_header_that_shadows_an_old_one_is_read(project, host, language, name):
    (host / "late" / name).write_text("#define FACTOR 2\n")
    flags = [f"-I{host}/early", f"-I{host}/late"]
    on_device = f'#include "{KERNELS}/device_faults.h"\nKERNEL(k) {{ if (AT < n) y[AT] = FACTOR * x[AT]; }}'
    project.write("k.h", f"#include <{name}>\n" + (SCALES if language == "cpp" else on_device))
    spec = (
        kernel(source="k.h", language="cpp", oracle=ORACLE)
        if language == "cpp"
        else device_kernel(language, "k", source="k.h")
    )
    check_edit(
        project,
        spec | {"flags": flags},
        lambda: (host / "early" / name).write_text("#define FACTOR 3\n"),
        targets=["cpu", "opencl"],
    )


def test_a_header_that_is_only_tested_for_counts(project, host):
    project.write(
        "k.cpp", "#if __has_include(<sub/new.h>)\n#define FACTOR 3\n#else\n#define FACTOR 2\n#endif\n" + SCALES
    )
    check_edit(
        project, kernel(source="k.cpp", flags=[f"-I{host}/early"], oracle=ORACLE), (host / "early/sub/new.h").touch
    )


def test_a_file_that_the_assembler_includes_counts(project, host):
    (host / "byte").write_bytes(b"\2")
    assembly = f'asm(".section .rodata\\nbyte: .inc" "bin \\"{host}/byte\\"\\n.text");\n'
    project.write(
        "k.cpp", assembly + 'extern "C" [[gnu::visibility("hidden")]] char byte;\n#define FACTOR byte\n' + SCALES
    )
    check_edit(project, kernel(source="k.cpp", oracle=ORACLE), lambda: (host / "byte").write_bytes(b"\3"))


def test_a_rebuilt_plug_in_compiles_again(project, host):
    def build(result):
        source = f"int plugin_is_GPL_compatible; int mark = {result}; int plugin_init(void) {{ return 0; }}"
        shell(host, f"echo '{source}' | gcc -xc -shared -fPIC - -o plugin.so")

    project.describe(kernel(flags=[f"-fplugin={host}/plugin.so"]), until="compile")
    compiles = []
    for mark in (1, 1, 2):
        build(mark)
        compiles.append(project.run("--cxx", "g++").counts["compiles"])
    assert compiles == [1, 0, 1]


@pytest.mark.parametrize("flag", ["@{}/options", "{}/other.cpp"])
def test_a_build_whose_inputs_cannot_be_listed_is_not_cached(project, host, flag):
    project.write("k.cpp", LINKED + SCALES)
    (host / "options").write_text(f"{host}/other.cpp")
    (host / "other.cpp").write_text('extern "C" float factor() { return\n#include "value.h"\n; }')
    (host / "value.h").write_text("2")
    spec = kernel(source="k.cpp", flags=[flag.format(host)], oracle=ORACLE)
    check_edit(project, spec, lambda: (host / "value.h").write_text("3"), cached=False)


@pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA toolkit")
def test_nvccs_flags_from_the_environment_are_in_the_key(project):
    project.write(
        "k.cu", '#include <cstddef>\nvoid host() {}\nextern "C" __global__ void right(float* y) { *y = FACTOR; }'
    )
    project.describe(device_kernel("cuda", source="k.cu"), targets=["sm_90"], until="compile")
    objects = set()
    for factor in (2, 3):
        project.environment["NVCC_APPEND_FLAGS"] = f"-DFACTOR={factor}"
        objects.add(project.run().report["results"][0]["code_object_sha256"])
    assert len(objects - {None}) == 2


def test_a_constant_of_a_host_module_is_in_an_imported_triton_kernels_key(project, fleet, host):
    project.write(
        "k.py",
        """
        import limits
        import triton
        import triton.language as tl

        @triton.jit
        def k(x, y, n):
            tl.store(y, limits.FACTOR * tl.load(x))
        """,
    )
    project.environment["PYTHONPATH"] = str(host)
    project.describe(kernel("k", "k.py") | {"import": True}, targets=["sm_90"], until="compile")
    fleet.serve()
    fleet.join("a", "-j", "1")
    objects = set()
    for factor in (2, 3):
        (host / "limits.py").write_text(f"FACTOR = {factor}\n")
        sweep = int(fleet.ksweep("submit", "inventory.json").stdout)
        objects.add(fleet.report(sweep).report["results"][0]["code_object_sha256"])
    assert len(objects) == 2


ORACLES = {
    "header": (
        "oracle.cpp",
        '#include "{}/late/factor.h"\n' + SCALES.replace("float", "double").replace("{ ", "{{ ").replace(" }", " }}"),
    ),
    "module": ("oracle.py", "def twice(x, y):\n    import factor\n    y[...] = factor.FACTOR * x\n"),
    "shadowed": ("oracle.py", "import factor\ndef twice(x, y):\n    y[...] = factor.FACTOR * x\n"),
    "data": ("oracle.py", "def twice(x, y):\n    y[...] = int(open('{}/late/factor.h').read()[-1]) * x\n"),
    "linked folder": (
        "oracle.py",
        "def twice(x, y):\n    from pack.sub import factor\n    y[...] = factor.FACTOR * x\n",
    ),
    "ctypes": ("oracle.py", "import ctypes\ndef twice(x, y):\n    y[...] = ctypes.CDLL('{}/late/f.so').factor() * x\n"),
    "absent file": (
        "oracle.py",
        "import os\ndef twice(x, y):\n    y[...] = (2 + os.path.exists('{}/early/f.so')) * x\n",
    ),
    "absent listed": (
        "oracle.py",
        "import glob\ndef twice(x, y):\n    y[...] = (2 + len(glob.glob('{}/early/*.h'))) * x\n",
    ),
    "absent module": (
        "oracle.py",
        "try:\n    from newer import F\nexcept ImportError:\n    F = 2\ndef twice(x, y):\n    y[...] = F * x\n",
    ),
}


@pytest.mark.parametrize("kind", ORACLES)
def test_a_gate_validates_again_when_what_the_oracle_uses_has_changed(project, host, kind):
    def write(folder, factor):
        (host / folder / "factor.h").write_text(f"#define FACTOR {factor}")
        (host / folder / "factor.py").write_text(f"FACTOR = {factor}")
        shell(host / folder, f"echo 'int factor() {{ return {factor}; }}' | cc -shared -x c - -o f.so")
        if folder == "early":
            (host / folder / "newer.py").write_text(f"F = {factor}")

    (host / "late/pack").mkdir()
    (host / "late/pack/__init__.py").touch()
    (host / "late/pack/sub").symlink_to(host / "late")
    name, text = ORACLES[kind]
    project.write(name, text.format(host))
    project.environment["PYTHONPATH"] = "host/early:host/late"
    write("late", 2)
    project.describe(kernel(oracle=name), until="validate")
    assert project.run(out="old").failures() == []
    for _ in range(2):
        assert project.run("--against", "old", out="old").report["results"][0]["against"]["carried"]
    write("early" if kind.startswith(("shadowed", "absent")) else "late", 3)
    assert project.run("--against", "old").statuses() == {"default": "wrong_output"}


def test_a_gate_never_relies_on_an_oracle_that_starts_a_process(project):
    project.write("oracle.py", "import os\ndef twice(x, y):\n    y[...] = (2 + os.system('true')) * x\n")
    project.sweep(kernel(oracle="oracle.py"), until="validate")
    assert not project.run("--against", "out", out="new").report["results"][0]["against"]["carried"]


def test_a_gate_validates_again_when_the_loader_finds_another_library(project, host):
    project.write("k.cpp", LINKED + SCALES)
    for folder, factor in (("late", 2), ("early", 3)):
        shell(host / folder, LIBRARY.format(factor) + "gcc -shared f.o -o libf.so")
    project.environment["LD_LIBRARY_PATH"] = f"{host}/late"
    spec = kernel(source="k.cpp", flags=[f"-L{host}/late", "-lf"], oracle=ORACLE)
    assert project.sweep(spec, until="validate").failures() == []
    project.environment["LD_LIBRARY_PATH"] = f"{host}/early:{host}/late"
    assert project.run("--against", "out", out="new").statuses() == {"default": "wrong_output"}


def test_users_code_gets_a_known_environment(project):
    project.write("check.py", "def twice(y):\n    assert False, 'it refuses'\n")
    project.write("scan.py", "assert False\n")
    project.write("k.cpp", '#include <cstdlib>\n#define FACTOR (std::getenv("STRAY") ? 3 : 2)\n' + SCALES)
    project.environment |= {"PYTHONOPTIMIZE": "1", "STRAY": "1"}
    kernels = kernel("twice@checked", check="check.py"), kernel(source="k.cpp", oracle=ORACLE)
    assert list(project.sweep(*kernels, until="validate").statuses("kernel").values()) == ["wrong_output", "ok"]
    scans = [{"name": "asserts", "command": ["python3", "scan.py", "{object}"]}]
    assert project.sweep(kernel(), until="compile", scans=scans).statuses() == {"default": "compile_error"}


def test_an_oracle_changes_nothing_for_the_next_case(project):
    project.write(
        "oracle.py",
        """
        import os
        import numpy as np
        def raises(x, y):
            y[...] = 2 * x
            np.seterr(all="raise")
        def patches(x, y):
            y[...] = 2 * x
            np.multiply = np.add
        def forks(x, y):
            if os.fork() != 0:
                os.wait()
            y[...] = 2 * x
        def plain(x, y):
            y[...] = np.multiply(2, x) + np.exp(-1e4 + 0 * x)
        """,
    )
    names = ["raises", "patches", "forks", "plain"]
    project.describe(
        *(kernel(f"twice@{n}", oracle={"source": "oracle.py", "entry": n}) for n in names), until="validate"
    )
    assert project.run("-j", "1").failures() == []
