"""What the programs load, in the build folder and in a copy that `ci/bundle` makes."""

import re

import pytest
from conftest import BUILD, ROOT

PROGRAMS = ["ulpfuzz", "lib/ulpfuzz-worker", "lib/libulpfuzz_worker.so"]


def test_no_library_is_looked_for_in_the_working_folder(cpu):
    files = [BUILD / name for name in PROGRAMS] + list(BUILD.glob("python/ulpfuzz/*.so"))
    for file in files:
        (path,) = re.findall(r"\(RUNPATH\).*\[(.*)\]", cpu.shell(f"readelf -d {file}", 0))
        assert all(folder.startswith(("$ORIGIN", "/")) for folder in path.split(":")), file


def test_a_bundle_loads_its_own_libraries_and_has_their_licences(cpu):
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("this is a bundle already")
    # A project with only the programs, since the kernels take long to strip.
    cpu.shell(
        f"mkdir -p ci build/lib && cp {ROOT}/ci/bundle ci && touch build/CMakeCache.txt"
        f" && ln -s {ROOT}/LICENSE . && cp -r {ROOT}/licenses ."
        f" && ln -s {BUILD}/cmake {BUILD}/starters {BUILD}/include build"
        f" && for name in {' '.join(PROGRAMS)}; do ln -s {BUILD}/$name build/$name; done"
        " && ci/bundle bundle",
        0,
    )
    bundle = cpu.folder / "bundle"
    loaded = cpu.shell("ldd bundle/ulpfuzz bundle/lib/ulpfuzz-worker", 0)
    copies = [file.name for file in bundle.glob("lib/*.so.*")]
    assert any(name.startswith("libgmp") for name in copies)
    notice = (bundle / "licenses/README.md").read_text()
    for name in copies:
        assert re.search(rf"{re.escape(name)} => \S*/bundle/", loaded), name
        assert f"`{name.split('.')[0]}`" in notice
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in (bundle / "licenses/LGPL-3.0.txt").read_text()
    assert all((bundle / "licenses" / text).exists() for text in re.findall(r"\]\((.*?)\)", notice))
