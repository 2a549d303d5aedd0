// For the linter: the parts of a reproducer that emulates the kernel of a source plugin.
#include "emulated_main.hpp"
#include "host_memory.hpp"
#include "interface_call.hpp"
#include "linked_plugin.hpp"
