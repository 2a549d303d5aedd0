"""Plugins that are source files."""

import shlex
import subprocess

import pytest

# Against the C interface, which compiles in a fraction of the time.
PLUGIN = """
    #include <ulpfuzz/abi.h>
    #include "bias.h"

    static int32_t add(void*, const ulpfuzz_call* call) {
      auto* a = static_cast<uint8_t*>(call->inputs[0]->data);
      auto* b = static_cast<uint8_t*>(call->inputs[1]->data);
      static_cast<uint8_t*>(call->outputs[0]->data)[0] = a[0] + b[0] + BIAS;
      return ULPFUZZ_OK;
    }
    static const ulpfuzz_typing u8 = {sizeof u8, ULPFUZZ_U8};
    static const ulpfuzz_typing* const typings[] = {&u8};
    static const ulpfuzz_domain scalars = {sizeof scalars, 0, 0, 0, 1, 0, 8};
    static const ulpfuzz_target target = {sizeof target, ULPFUZZ_DEVICE_CPU, "add/mine", 1, typings,
                                          &scalars, nullptr, nullptr, nullptr, add};
    static const ulpfuzz_target* const targets[] = {&target};
    static const ulpfuzz_plugin plugin = {ULPFUZZ_ABI_VERSION, sizeof plugin, 1, targets};
    extern "C" [[gnu::visibility("default")]] const ulpfuzz_plugin* ulpfuzz_describe_plugin() {
      return &plugin;
    }
"""
RUN = "run --plugin mine.cpp --cases 5 --seed 1"


@pytest.fixture
def project(cpu):
    cpu.write("mine.cpp", PLUGIN)
    return cpu


def test_it_is_compiled_again_exactly_when_the_file_or_an_include_changes(project):
    project.write("bias.h", '#include "in ner/deep.h"\n')
    project.write("in ner/deep.h", "#define BIAS 0\n")
    assert "compiling mine.cpp" in project(RUN, 0)
    (project.folder / "mine.cpp").touch()
    assert "compiling" not in project(RUN, 0)
    project.write("in ner/deep.h", "#define BIAS 1\n")
    assert "compiling" in project(RUN, 1)
    project.write("in ner/deep.h", "#define BIAS 0\n")
    assert "compiling" not in project(RUN, 0)
    project.write("mine.cpp", PLUGIN.replace("+ b[0]", "- b[0]"))
    assert "compiling" in project(RUN, 1)


def test_flags_are_in_the_key_and_in_both_kinds_of_replay(project):
    project.write("my headers/bias.h", "#define BIAS (ONE * TWO)\n")
    project(f"{RUN} -I 'my headers' -DONE=1 --cxx-flags -DTWO=0", 0)
    project(f"""{RUN} -I 'my headers' -DONE=1 --cxx-flags '-O1 -DTWO="1 + 1"'""", 1)
    assert "compiling" not in project.shell(project.finding()["replay"], 1)
    assert "Fails again" in project("replay --report ulpfuzz-out/last-run/report.json", 1)


def test_the_configuration_gives_flags_with_paths_from_its_own_folder(cpu):
    cpu.write("kernels/mine.cpp", PLUGIN)
    cpu.write("kernels/include/bias.h", "#define BIAS (ONE - TWO)\n")
    settings = 'include = "include"\ndefine = ["ONE=1"]\ncxx_flags = "-O1 -DTWO=1"\n'
    cpu.write("kernels/fuzz.toml", f'plugins = ["mine.cpp"]\n[compile]\n{settings}')
    cpu("run --config kernels/fuzz.toml --cases 5", 0)


@pytest.mark.parametrize(
    "make", ["ar rcs 'my libs/libbias.a'", "c++ -shared -o 'my libs/libbias.so'"]
)
def test_a_library_that_is_linked_in_counts_as_an_include(project, make):
    project.write("bias.h", "int bias();\n#define BIAS bias()\n")
    for bias in (0, 1):
        project.write("my libs/bias.cpp", f"int bias() {{ return {bias}; }}\n")
        project.shell(f"c++ -fPIC -c 'my libs/bias.cpp' && {make} bias.o", 0)
        project(f"""{RUN} --cxx-flags '-L "my libs" -lbias'""", bias)
    assert "undefined reference to `bias()'" in project(RUN, 2)


@pytest.mark.parametrize("flags", ["-I vendor", "--cxx-flags '-isystem vendor'"])
def test_a_header_that_shadows_another_is_noticed(project, flags):
    project.write("vendor/bias.h", "#define BIAS 0\n")
    project(f"{RUN} {flags}", 0)
    project.write("bias.h", "#define BIAS 1\n")
    project(f"{RUN} {flags}", 1)
    (project.folder / "bias.h").unlink()
    assert "compiling" not in project(f"{RUN} {flags}", 0)


def test_a_file_that_is_only_looked_for_is_noticed(project):
    project.write(
        "bias.h", '#if __has_include("on.h")\n#define BIAS 1\n#else\n#define BIAS 0\n#endif\n'
    )
    project(RUN, 0)
    project.write("on.h", "")
    project(RUN, 1)


@pytest.mark.parametrize(
    ("flags", "first", "second"),
    [
        ("bias.o", "true", "true"),
        ("libbias.a", "ar rcs libbias.a bias.o", "ar rcs libbias.a bias.o"),
        ("libthin.a", "ar rcsT libthin.a bias.o", "true"),
        (
            "-Wl,-L,new,-L,. -lbias",
            "ar rcs libbias.a bias.o",
            "mkdir new; ar rcs new/libbias.a bias.o",
        ),
        ("-L. -lbias", "ar rcs libbias.a bias.o", "c++ -shared -o libbias.so bias.o"),
    ],
)
def test_other_code_to_link_gives_another_build_and_digest(project, flags, first, second):
    project.write("bias.h", "int bias();\n#define BIAS bias()\n")
    digests = []
    for bias, make in enumerate((first, second)):
        project.write("bias.cpp", f"int bias() {{ return {bias}; }}\n")
        project.shell(f"c++ -fPIC -c bias.cpp && {make}", 0)
        project(f"{RUN} --cxx-flags='{flags}'", bias)
        digests.append(project.report()["run"]["builds"])
    assert digests[0] != digests[1]


def test_code_is_cpp20_unless_only_cpp17_builds_it_or_the_flags_say_so(project):
    project.write("bias.h", "#define BIAS (__cplusplus < 202002L)\n")
    project(RUN, 0)
    project(f"{RUN} --cxx-flags=-std=c++17", 1)
    project.write("bias.h", "int concept = 0;\n#define BIAS concept\n")
    project(RUN, 0)
    assert "compiling" not in project(RUN, 0)
    assert "error" in project(f"{RUN} --cxx-flags=-std=c++20", 2)


@pytest.mark.parametrize("flags", ["", "--nvcc-flags='-arch sm_90a'"])
def test_hoppers_own_instructions_compile(cpu, flags):
    cpu.write("bias.h", "#define BIAS 0\n")
    kernel = '__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }'
    cpu.write("mine.cu", PLUGIN + kernel)
    assert "add/mine" in cpu(f"list --plugin mine.cu {flags}", 0)


@pytest.mark.parametrize("flags", ["-MMD", "-P", "@flags"])
def test_no_flag_hides_a_change(project, flags):
    for bias in (0, 1):
        project.write(
            "bias.h", f"#ifndef BIAS\n#define BIAS {bias * (flags != '@flags')}\n#endif\n"
        )
        project.write("flags", f"-DBIAS={bias}")
        project(f"{RUN} --cxx-flags={flags}", bias)


def test_compiler_errors_are_shown_as_they_are_and_no_old_build_is_used(project):
    project.write("bias.h", "#define BIAS 0\n")
    project(RUN, 0)
    project.write("bias.h", "\n\n#error mend this line\n")
    assert "bias.h:3:2: error: #error mend this line" in project(RUN, 2)
    (project.folder / "bias.h").unlink()
    assert "bias.h: No such file" in project(RUN, 2)


def test_an_error_in_a_cuda_file_is_nvccs(either):
    either.write("mine.cu", "__global__ void kernel() { missing(); }\n")
    output = either("list --plugin mine.cu", 2)
    assert 'mine.cu(1): error: identifier "missing" is undefined' in output


def test_runs_that_compile_at_once_all_work(project):
    project.write("bias.h", "#define BIAS 0\n")
    commands = [project.command(f"{RUN} --out out{i}") for i in range(4)]
    runs = [subprocess.Popen(command, cwd=project.folder) for command in commands]
    assert [run.wait(60) for run in runs] == [0] * 4


@pytest.mark.parametrize(
    ("words", "environment", "code", "message"),
    [
        (RUN, {"CXX": "no-such-compiler"}, 3, "set CXX"),
        (RUN, {"ULPFUZZ_CACHE": "mine.cpp/cache"}, 2, "ULPFUZZ_CACHE"),
        (RUN + " --cxx-flags " + shlex.quote("-DA='1"), {}, 2, "--cxx-flags: a quote is left open"),
        ("run --plugin bias.h", {}, 2, "name a .cu, .cpp, .so or .py file"),
        ("run --plugin missing.cu", {}, 2, "missing.cu: there is no such file"),
    ],
)
def test_what_stops_a_build_is_named(project, words, environment, code, message):
    project.write("bias.h", "#define BIAS 0\n")
    assert message in project(words, code, **environment)


@pytest.mark.gpu
def test_a_plugin_for_the_host_alone_gets_the_cpu_device(gpu):
    gpu.write("mine.cpp", PLUGIN)
    gpu.write("bias.h", "#define BIAS 0\n")
    assert "no loaded target runs on one" in gpu(f"{RUN} --device auto", 0)
    gpu(RUN, 3)
