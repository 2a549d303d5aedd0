// junit.xml, for the test view of a CI system.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// It has a failure exactly if the exit code is 1, and otherwise an error exactly if that is 3.
std::string report_junit(const Report& report);

}  // namespace ulpfuzz
