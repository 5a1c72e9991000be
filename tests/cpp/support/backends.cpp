#include "support/backends.hpp"

#include "runtime/cpu/simd.hpp"

namespace ogive::test {

void PrintTo(const Setting& setting, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << name(setting.kind) << "_" << setting.variant;
}

std::vector<Setting> all_settings() {
  std::vector<Setting> settings;
  for (const std::string& target : cpu::simd_targets()) settings.push_back({DeviceKind::cpu, target});
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::sycl, DeviceKind::hip}) {
    for (const char* variant : {"native", "desktop", "small"}) settings.push_back({kind, variant});
  }
  return settings;
}

void OnEveryBackend::SetUp() {
  const auto& [kind, variant] = GetParam();
  if (kind == DeviceKind::cpu) {
    cpu::use_simd_target(variant);
    queue_ = cpu_queue(3);
    tuning().thread_grain = 2048;  // so that small inputs use threads
    return;
  }
  try {
    queue_ = open_queue({kind, 0});
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  if (variant == "desktop")
    tuning().limits = {.compute_units = 12, .group_size = 1024, .shared_bytes = 48 * 1024};
  if (variant == "small") {
    tuning().limits = {.compute_units = 3, .group_size = 64, .shared_bytes = 16 * 1024};
    tuning().kernel_group_limit = 32;
    tuning().block_bytes = 40000;
    tuning().samples_per_flush = 30001;
    tuning().large_fill_samples = 1000;
  }
}

void OnEveryBackend::TearDown() {
  cpu::use_simd_target("");
}

}  // namespace ogive::test
