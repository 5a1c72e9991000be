#pragma once

#include "backend.hpp"
#include "ogive/detail/combine.hpp"
#include "storage.hpp"

namespace ogive::detail {

/// Calls `visit(T{}, combine)` with the storage type and the functor of a job.
template <class Visit>
void with_combine(const DifferenceJob& job, Visit visit) {
  const DType dtype = job.x.dtype();
  const auto with_type = [&]<class T>(T) {
    with_combine<T>(job.op, KeyCode<BitsOf<T>>::of(dtype).flip, visit);
  };
  if (dtype == DType::time64) return with_type(Time64{});
  with_storage(dtype, with_type);
}

}  // namespace ogive::detail
