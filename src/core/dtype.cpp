#include "ogive/dtype.hpp"

#include <array>

#include "core/text.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {
namespace {

struct Facts {
  std::string_view name;
  int size;
};

constexpr std::array<Facts, detail::dtype_count> facts{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"time64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"float8_e4m3fn", 1},
    {"float8_e5m2", 1},
}};

}  // namespace

std::string_view name(DType dtype) {
  return facts.at(static_cast<std::size_t>(dtype)).name;
}

int size_of(DType dtype) {
  return facts.at(static_cast<std::size_t>(dtype)).size;
}

void detail::refuse_dtype(std::string_view argument, std::string_view found,
                          const std::vector<DType>& supported) {
  detail::refuse<UnsupportedType>(
      argument, {"one of the dtypes ", detail::join(supported, [](DType dtype) { return name(dtype); })},
      found, "", ';');
}

}  // namespace ogive
