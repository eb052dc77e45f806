"""What holds of the built wheels alone, once they are installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import molde_llm

PACKAGE = Path(molde_llm.__file__).parent
COMMAND = Path(sys.executable).with_name("molde")


def python(code, check=False, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=check, **options
    )


def test_the_command_is_installed_with_its_exit_statuses():
    version = subprocess.check_output([COMMAND, "--version", "--verbose"], text=True)
    flags = Path("/proc/cpuinfo").read_text().split()
    for feature in ["avx2", "avx512f"]:
        assert (feature in version.split()) == (feature in flags)
    assert subprocess.call([COMMAND, "check", '{"pattern": "(a)\\\\1"}']) == 2


def test_kernels_come_only_from_the_package(tmp_path):
    for module in (PACKAGE / "lib").glob("libggml-cpu-*"):
        shutil.copy(module, tmp_path)
    decoy = str(next(tmp_path.iterdir()))
    environment = os.environ | {"GGML_BACKEND_PATH": decoy, "LD_LIBRARY_PATH": str(tmp_path)}
    code = "import molde_llm; it = molde_llm.Engine('smollm2-135m'); print(open('/proc/self/maps').read())"
    maps = python(code, cwd=tmp_path, env=environment, check=True).stdout
    loaded = {Path(word) for word in maps.split() if "libggml" in word or "libllama" in word}
    assert {path.parent for path in loaded} == {PACKAGE.resolve() / "lib"}
    assert any("ggml-cpu" in path.name for path in loaded)


def test_with_no_kernels_of_its_own_it_looks_no_further(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "molde_llm")
    for bundled in PACKAGE.parent.glob("molde_llm.libs"):
        shutil.copytree(bundled, tmp_path / bundled.name)
    for module in (tmp_path / "molde_llm/lib").glob("libggml-cpu-*"):
        shutil.move(module, tmp_path)
    assert (
        "ImportError: cannot load llama.cpp's CPU"
        in python("import molde_llm", cwd=tmp_path).stderr
    )


def test_the_masks_bring_no_runtime():
    maps = python("import molde_grammar; print(open('/proc/self/maps').read())", check=True).stdout
    assert "molde_grammar/_native" in maps
    assert not [name for name in ["ggml", "gomp", "numpy", "libtorch"] if name in maps]
