"""A formula in C++ has the steps of one in Python, under the same names."""

IN_CPP = """
    #include <algorithm>
    #include <ulpfuzz/formula.hpp>
    using namespace std;
    namespace f = ulpfuzz::formula;

    template <class Second>
    constexpr bool reduces = requires(f::Array x, Second second) { max(x, second); };
    static_assert(reduces<int> && !reduces<double>);

    const f::Op steps("steps", "", [] {
      const f::Array x = f::input("x", "rows 2*half");
      f::output("flipped", flip(x, -1));
      f::output("largest", max(x, -1));
      f::output("least", min(x, 0));
      f::output("spread", f::std(x, -1));
      f::output("clipped", clip(x, 2, 5));
      f::output("inverse", reciprocal(x));
      f::output("second", split(x, 2, -1)[1]);
      f::output("filled", where(~(x > 3), full_like(x, 7), zeros_like(x) - ones_like(x)));
    });
"""

IN_NUMPY = """
    import numpy as np
    import ulpfuzz

    def results(x):
        return {
            "flipped": np.flip(x, -1).copy(),
            "largest": np.max(x, -1),
            "least": np.min(x, 0),
            "spread": np.std(x, -1),
            "clipped": np.clip(x, 2, 5),
            "inverse": np.reciprocal(x),
            "second": np.split(x, 2, -1)[1].copy(),
            "filled": np.where(~(x > 3), np.full_like(x, 7), np.zeros_like(x) - np.ones_like(x)),
        }

    @ulpfuzz.target("steps", framework="numpy", dtypes=["f32"])
    def numpy(x):
        return tuple(results(x).values())

    @ulpfuzz.target("steps", framework="numpy", dtypes=["f32"])
    def unflipped(x):
        return tuple((results(x) | {"flipped": x.copy()}).values())
"""


def test_each_step_gives_what_numpy_gives(cpu):
    cpu.write("steps.cpp", IN_CPP)
    cpu.write("steps.py", IN_NUMPY)
    case = (
        "'steps f32 3x8 values=uniform(1,6)' --plugin steps.cpp --plugin steps.py --cxx-flags=-O0"
    )
    cpu(f"replay steps/numpy {case}", 0)
    assert "flipped[" in cpu(f"replay steps/unflipped {case}", 1)
