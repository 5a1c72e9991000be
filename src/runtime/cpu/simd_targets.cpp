#include <hwy/highway.h>

#include "runtime/cpu/simd.hpp"

namespace ogive::cpu {
namespace {

const std::vector<std::int64_t>& available() {
  static const auto targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : available()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_simd_target(const std::string& name) {
  std::int64_t chosen = 0;
  for (const std::int64_t target : available()) {
    if (name == hwy::TargetName(target)) chosen = target;
  }
  hwy::SetSupportedTargetsForTest(chosen);
}

}  // namespace ogive::cpu
