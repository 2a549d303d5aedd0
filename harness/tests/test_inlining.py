"""How `replay --emit` writes the headers of a C++ plugin into its reproducer."""

HEADERS = {
    "guarded.h": "/* Its licence.\n#endif */\n#ifndef GUARDED\n#define GUARDED\n"
    "#if 1\nint in_guarded;\n#endif\n#endif  // GUARDED\n",
    "defined.h": "#if !defined(DEFINED)\n#  define DEFINED 1\nint in_defined;\n#endif\n",
    "once.h": '#pragma once  // not twice\n#include "guarded.h"\nint in_once;\n',
    "both.h": '#include "guarded.h"\n#include "defined.h"\n#include "once.h"\n',
    # The first #include of each of these is compiled out, or is not.
    "hidden.h": "#pragma once\nint in_hidden;\n",
    "shown.h": "#pragma once\nint in_shown;\n",
    # These are meant to be read twice.
    "term.h": "+1\n",
    "default.h": "#ifndef STEP\n#define STEP 1\n#endif\n+STEP\n",
    "reset.h": "#ifndef RESET\n#define RESET\n+1\n#endif\n",
}

PLUGIN = """
    #include <ulpfuzz/plugin.hpp>
    const char* const no_comment = "/*";
    #include "both.h"
    #include "both.h"
    #if 0
    #include "hidden.h"
    #else
    #include "shown.h"
    #include "guarded.h"
    #endif
    #include "hidden.h"
    #include "shown.h"
    constexpr int terms = 0
    #include "term.h"
    #include "term.h"
    #include "default.h"
    #include "default.h"
    #include "reset.h"
    #undef RESET
    #include "reset.h"
        ;

    const ulpfuzz::Target mine({.name = "exp/mine", .dtypes = {ulpfuzz::Dtype::f32}},
                               [](const ulpfuzz::Call& call) {
      const int zero = in_guarded + in_defined + in_once + in_hidden + in_shown;
      *call.output().data<float>() = terms + zero;
    });
"""


def test_a_guarded_header_is_written_in_once_and_the_program_stays_the_same(cpu):
    for name, text in HEADERS.items():
        cpu.write(name, text)
    cpu.write("mine.cpp", PLUGIN)
    output = cpu(
        "replay exp/mine 'exp f32 1 x=0' --plugin mine.cpp --cxx-flags=-O0 --emit a.cpp", 1
    )
    assert "got 6, exact 1" in output.partition("It fails too")[2]
    reproducer = (cpu.folder / "a.cpp").read_text()
    for name in ("guarded", "defined", "once"):
        assert reproducer.count(f"int in_{name};") == 1
    assert '#include "' not in reproducer
