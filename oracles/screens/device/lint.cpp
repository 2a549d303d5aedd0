// Nothing links this file. It lets the linter see the sources of the generated kernels.
#include "oracles/screens/device/builtin.hpp"
#include "oracles/screens/device/loops.hpp"
