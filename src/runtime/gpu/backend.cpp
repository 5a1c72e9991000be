// The Backend of every GPU runtime. It turns each job into one Submission.

#include <utility>

#include "core/text.hpp"
#include "difference/gpu/operations.hpp"
#include "histogram/gpu/operations.hpp"
#include "kde/gpu/operations.hpp"
#include "operators/gpu/operations.hpp"
#include "quantile/gpu/operations.hpp"
#include "runtime/gpu/backend.hpp"
#include "statistics/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

void copy_elements(Submission& submission, const ArrayView& from, const ArrayView& to) {
  const Operand source = submission.in_c_order(from);
  const Operand target = submission.in_c_order(to);
  const std::int64_t size = source.elements.size;
  if (target.direct()) return submission.read(source, 0, size, target.elements.data);
  if (source.direct()) return submission.write(source.elements.data, target, 0, size);
  const std::int64_t length = std::min(size, submission.block_elements(source.elements.width));
  auto* block = submission.scratch<std::byte>(length * source.elements.width);
  for (std::int64_t first = 0; first < size; first += length) {
    submission.read(source, first, std::min(length, size - first), block);
    submission.write(block, target, first, std::min(length, size - first));
  }
}

class GpuBackend final : public detail::Backend {
 public:
  explicit GpuBackend(Stream stream) : stream_(std::move(stream)) { tuning.limits = stream_.limits(); }

  Device device() const override { return stream_.device(); }
  const char* why_inaccessible(const ArrayView& array) const override {
    return may_wait() ? stream_.why_inaccessible(array) : nullptr;  // a framework knows where its arrays are
  }
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    if (may_wait()) return stream_.allocate(bytes);
    return {std::shared_ptr<void>(), borrowed_->allocate(bytes, detail::ScratchLayout::alignment)};
  }

  std::shared_ptr<Backend> enqueuing_only(std::pmr::memory_resource& memory) const override {
    auto backend = std::make_shared<GpuBackend>(stream_.capturable());
    backend->tuning = tuning;
    backend->borrowed_ = &memory;
    return backend;
  }
  bool may_wait() const override { return borrowed_ == nullptr; }
  void refuse_capture() override { const Steps checking(stream_, {}); }

  Event copy(const ArrayView& from, const ArrayView& to, const Events& after) override {
    if (!may_wait() && (from.device() == Device{} || to.device() == Device{}))
      detail::fail("queue: a copy to or from the host would wait, which this call must not");
    return submit(after, [&](Submission& submission) { copy_elements(submission, from, to); });
  }

  /// If there are no owners, this is allowed during graph capture, as the generic algorithms' kernels are.
  Event join_events(const Events& steps, const detail::Owners& owners) override {
    if (!may_wait()) return {};
    Stream stream = owners.empty() ? stream_.capturable() : stream_;
    Submission submission(stream, tuning, steps);
    for (const auto& owner : owners) submission.hold(owner);
    submission.report_errors_of(steps);
    return submission.finish();
  }

  Event histogram(const detail::HistogramJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::histogram(submission, job); });
  }

  detail::ScratchLayout prepare(const detail::HistogramJob& job) override {
    GivenScratch scratch{.measuring = true};
    Submission submission(stream_, tuning, scratch);
    gpu::histogram(submission, job);
    return scratch.used;
  }

  void run_prepared(const detail::HistogramJob& job, std::span<std::byte> memory) override {
    GivenScratch scratch{memory};
    Stream stream = stream_.capturable();
    Submission submission(stream, tuning, scratch);
    gpu::histogram(submission, job);
  }

  detail::KeyRange key_range(const detail::RangeJob& job, const Events& after) override {
    detail::KeyRange range;
    submit(after, [&](Submission& submission) { range = gpu::key_range(submission, job); }).wait();
    return range;
  }

  Event digitize(const detail::DigitizeJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::digitize(submission, job); });
  }

  Event add_cells(const detail::AddCellsJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::add_cells(submission, job); });
  }

  Event round_cells(const detail::RoundJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::round_cells(submission, job); });
  }

  Event find_extremes(const detail::ExtremesJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::find_extremes(submission, job); });
  }

  Event evaluate(const detail::StatisticJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::evaluate(submission, job); });
  }

  Event pass_over_keys(const detail::KeyPassJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::pass_over_keys(submission, job); });
  }

  Event select_keys(const detail::SelectJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::select_keys(submission, job); });
  }

  Event row_quantiles(const detail::RowQuantilesJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::row_quantiles(submission, job); });
  }

  Event kde(const detail::KdeJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::kde(submission, job); });
  }

  detail::ScratchLayout prepare(const detail::KdeSequence& sequence) override {
    GivenScratch scratch{.measuring = true};
    Submission submission(stream_, tuning, scratch);
    gpu::run(submission, sequence, scratch);
    return scratch.used;
  }

  void run_prepared(const detail::KdeSequence& sequence, std::span<std::byte> memory) override {
    GivenScratch scratch{memory};
    Stream stream = stream_.capturable();
    Submission submission(stream, tuning, scratch);
    gpu::run(submission, sequence, scratch);
  }

  Event adjacent_difference(const detail::DifferenceJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::adjacent_difference(submission, job); });
  }

  Event subtract(const detail::SubtractJob& job, const Events& after) override {
    return submit(after, [&](Submission& submission) { gpu::subtract(submission, job); });
  }

  void run(const detail::PointStage& stage) override { run_now(stage); }
  void run(const detail::MomentStage& stage) override { run_now(stage); }
  void run(const detail::GridStage& stage) override { run_now(stage); }
  void run(const detail::TreeStage& stage) override { run_now(stage); }
  void run(const detail::DistributionStage& stage) override { run_now(stage); }
  void run(const detail::OperatorStage& stage) override { run_now(stage); }

 private:
  template <class Stage>
  void run_now(const Stage& stage) {
    submit({}, [&](Submission& submission) { gpu::run(submission, stage); }).wait();
  }

  template <class Enqueue>
  Event submit(const Events& after, Enqueue enqueue) {
    if (!may_wait()) {
      GivenScratch scratch{.source = borrowed_};
      Submission submission(stream_, tuning, scratch);
      enqueue(submission);
      return {};
    }
    Submission submission(stream_, tuning, after);
    enqueue(submission);
    return submission.finish();
  }

  Stream stream_;
  std::pmr::memory_resource* borrowed_ = nullptr;  ///< see enqueuing_only
};

}  // namespace

std::shared_ptr<detail::Backend> make_backend(Stream stream) {
  return std::make_shared<GpuBackend>(std::move(stream));
}

}  // namespace ogive::gpu
