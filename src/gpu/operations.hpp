#pragma once

#include <memory>

#include "backend.hpp"
#include "gpu/submission.hpp"

namespace ogive::gpu {

std::shared_ptr<detail::Backend> make_backend(Stream stream);

void histogram(Submission& submission, const detail::HistogramJob& job);
detail::KeyRange key_range(Submission& submission, const ArrayView& samples);
void kde(Submission& submission, const detail::KdeJob& job);
void adjacent_difference(Submission& submission, const detail::DifferenceJob& job);
void subtract(Submission& submission, const detail::SubtractJob& job);

}  // namespace ogive::gpu
