// For the linter: the parts of a reproducer that loads a shared library.
#include "loaded_plugin.hpp"
#include "no_emulator.hpp"
