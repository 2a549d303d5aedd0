// For the linter: the parts of a reproducer that calls a source plugin directly, on a GPU.
#include "cuda_memory.hpp"
#include "direct_call.hpp"
#include "plain_main.hpp"
#include "values.hpp"
