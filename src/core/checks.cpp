#include "ogive/checks.hpp"

#include "core/backend.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"

namespace ogive::check {

using detail::describe;
using detail::refuse;

namespace {

void require_accessible(const Queue& queue, const Arguments& arrays, bool or_host) {
  for (const auto& [label, array] : arrays) {
    if (or_host && array->device() == Device{}) continue;
    if (array->device() != queue.device()) {
      refuse(label, {"an array on ", to_string(queue.device())}, {"one on ", to_string(array->device())});
    }
    if (const char* found = detail::backend_of(queue).why_inaccessible(*array)) {
      refuse(label, {"memory that the queue on ", to_string(queue.device()), " can use"}, found);
    }
  }
}

/// Whether elements may overlap: some dimension's stride is less than the span of the dimensions inside it.
bool may_overlap_itself(const detail::Elements& elements) {
  std::int64_t covered = elements.width;
  for (int i = 0; i < elements.rank; ++i) {
    if (elements.strides[i] < covered) return true;
    covered += (elements.extents[i] - 1) * elements.strides[i];
  }
  return false;
}

void require_aligned_native(const Arguments& arrays) {
  for (const auto& [label, array] : arrays) {
    const detail::Elements elements = detail::in_memory_order(*array);
    if (elements.dense() || elements.size == 0) continue;
    refuse(label, "aligned elements in native byte order",
           {elements.swapped ? "swapped" : "unaligned", " ones"});
  }
}

void require_disjoint(const Argument& output, const Argument& other) {
  if (may_overlap(*output.array, *other.array)) {
    refuse(output.name, {"memory apart from ", other.name}, "that they overlap");
  }
}

}  // namespace

void writable(const Arguments& arrays) {
  for (const auto& [label, array] : arrays) {
    if (!array->writable()) refuse(label, "a writable array", "a read-only one");
    if (!array->c_contiguous() && array->size() > 1 && may_overlap_itself(detail::in_memory_order(*array))) {
      refuse(label, "a writable array",
             {"one whose elements overlap, with strides ", describe(array->strides())});
    }
  }
}

void c_contiguous(const Arguments& arrays) {
  for (const auto& [label, array] : arrays) {
    if (array->c_contiguous()) continue;
    refuse(label, "a C-contiguous array",
           {"shape ", describe(array->shape()), " with strides ", describe(array->strides())});
  }
}

void on_device(const Queue& queue, const Arguments& arrays) {
  require_accessible(queue, arrays, false);
}

void on_device_or_host(const Queue& queue, const Arguments& arrays) {
  require_accessible(queue, arrays, true);
}

void ndim(const Arguments& arrays, int dimensions) {
  for (const auto& [label, array] : arrays) {
    if (array->ndim() == dimensions) continue;
    refuse(label, {"a ", dimensions, "-D array"}, {"shape ", describe(array->shape())});
  }
}

void max_ndim(const Arguments& arrays, int dimensions) {
  for (const auto& [label, array] : arrays) {
    if (array->ndim() <= dimensions) continue;
    refuse(label, {"an array that is at most ", dimensions, "-D"}, {"shape ", describe(array->shape())});
  }
}

void min_size(const Arguments& arrays, std::int64_t elements) {
  for (const auto& [label, array] : arrays) {
    if (array->size() < elements) refuse(label, {"a size of at least ", elements}, array->size());
  }
}

void size(const Arguments& arrays, std::int64_t elements) {
  for (const auto& [label, array] : arrays) {
    if (array->size() != elements) refuse(label, {"a size of ", elements}, array->size());
  }
}

void dtype(const Arguments& arrays, DType expected) {
  for (const auto& [label, array] : arrays) {
    if (array->dtype() == expected) continue;
    refuse<UnsupportedType>(label, {"dtype ", name(expected)}, name(array->dtype()));
  }
}

void same_dtype(const Arguments& arrays) {
  for (const auto& [label, array] : arrays) {
    const Argument& first = *arrays.begin();
    if (array->dtype() == first.array->dtype()) continue;
    refuse<UnsupportedType>(label, {"the dtype of ", first.name, ", ", name(first.array->dtype())},
                            name(array->dtype()));
  }
}

void same_size(const Arguments& arrays) {
  for (const auto& [label, array] : arrays) {
    const Argument& first = *arrays.begin();
    if (array->size() == first.array->size()) continue;
    refuse(label, {"the size of ", first.name, ", ", first.array->size()}, array->size());
  }
}

void no_overlap(const Arguments& inputs, const Arguments& outputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const Argument& input : inputs) require_disjoint(*output, input);
    for (auto earlier = outputs.begin(); earlier != output; ++earlier) require_disjoint(*output, *earlier);
  }
}

void common(const Queue& queue, const Arguments& inputs, const Arguments& outputs) {
  for (const Arguments* arrays : {&inputs, &outputs}) {
    on_device(queue, *arrays);
    c_contiguous(*arrays);
    require_aligned_native(*arrays);
  }
  writable(outputs);
  no_overlap(inputs, outputs);
}

}  // namespace ogive::check
