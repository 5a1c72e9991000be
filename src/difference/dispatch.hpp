#pragma once

#include "core/storage.hpp"
#include "difference/combine.hpp"
#include "numeric/keys.hpp"

namespace ogive::detail {

/// Calls `visit(T{}, combine)` with the storage type and the functor for `op` on `dtype`.
template <class Visit>
void with_combine(DType dtype, BinaryOp op, Visit visit) {
  const auto with_type = [&]<class T>(T) { with_combine<T>(op, KeyCode<BitsOf<T>>::of(dtype).flip, visit); };
  if (dtype == DType::time64) return with_type(Time64{});
  with_storage(dtype, with_type);
}

}  // namespace ogive::detail
