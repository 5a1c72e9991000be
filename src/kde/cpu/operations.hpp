#pragma once

// The KDE functions that the CPU back end calls, and helpers that run a stage on threads.

#include <cmath>

#include "core/backend.hpp"
#include "kde/direct/job.hpp"
#include "kde/whitening/whitening.hpp"
#include "runtime/cpu/resources.hpp"

namespace ogive::cpu {

void kde(const detail::KdeJob& job, const Resources& resources);
void run(const detail::PointStage& stage, const Resources& resources);
void run(const detail::MomentStage& stage, const Resources& resources);
void run(const detail::GridStage& stage, const Resources& resources);
void run(const detail::TreeStage& stage, const Resources& resources);
void run(const detail::DistributionStage& stage, const Resources& resources);
void run(const detail::KdeSequence& sequence, const Resources& resources);
void whiten(const detail::Whitening& stage, const Resources& resources);

/// The Math argument of a stage on the CPU. On a GPU, the Group has these functions.
struct Math {
  static double fma(double a, double b, double c) { return a * b + c; }
  static double exp(double x) { return std::exp(x); }
  static double log(double x) { return std::log(x); }
  static double sqrt(double x) { return std::sqrt(x); }
  static float sqrt(float x) { return std::sqrt(x); }
  static double erfc(double x) { return std::erfc(x); }
  static double floor(double x) { return std::floor(x); }
};

/// Calls `visit(begin, end, worker)` on threads for at most `step` items at a time, polling for an interrupt.
template <class Visit>
void for_each_polled(std::int64_t count, std::int64_t step, int workers, Visit visit) {
  for_each_piece(0, count, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
    for_each_block(begin, end, step, [&](std::int64_t first, std::int64_t length) {
      stop_if_asked();
      visit(first, first + length, worker);
    });
  });
}

/// The points between polls for an interrupt: a few milliseconds of any stage that is linear in the points.
inline constexpr std::int64_t points_per_poll = 1 << 14;

/// Runs a stage's own kernel on threads. `cost` is that of one task, in the units of Tuning::thread_grain.
template <class Stage>
void run_tasks(const Stage& stage, const Resources& resources, std::int64_t cost = 32) {
  const std::int64_t per_poll = 1 + 32 * points_per_poll / cost;
  for_each_polled(stage.tasks(), per_poll, resources.workers_for(stage.tasks() * cost),
                  [&](std::int64_t begin, std::int64_t end, int) {
                    const Stage own = stage;  // cannot alias the stores, so it stays in registers
                    for (std::int64_t task = begin; task < end; ++task) own.template run<Math>(task);
                  });
}

}  // namespace ogive::cpu
