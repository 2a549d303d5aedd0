#include "harness/supervisor/imports/imports.hpp"

#include <fmt/format.h>

#include <ulpfuzz/files.hpp>
#include <ulpfuzz/text.hpp>

namespace ulpfuzz {

Imported import_cases(const Rig& rig, const std::vector<const TargetInfo*>& selected) {
  Imported imported;
  for (const std::filesystem::path& path : rig.options().cases_from) {
    const std::string text = read_file(path, std::int64_t{64} << 20);
    int number = 0;
    for (const std::string_view line : split(text, "\n")) {
      const std::string place = fmt::format("{}:{}", path.string(), ++number);
      if (line.empty()) {
        continue;
      }
      const Case test = parse_case(line, rig.roster().signatures);
      for (const TargetInfo* target : selected) {
        if (target->op == test.op) {
          imported.cases.push_back({target->name, test, place});
        }
      }
    }
  }
  return imported;
}

}  // namespace ulpfuzz
