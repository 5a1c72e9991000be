#include "runtime.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "ogive/sycl.hpp"
#include "runtime/gpu/backend.hpp"
#include "runtime/gpu/memory_pool.hpp"
#include "runtime/gpu/page_locked.hpp"

namespace ogive::gpu {

/// The resources that Ogive keeps for one device in one SYCL context, while any queue or memory uses them.
struct Context {
  int index;
  detail::Limits limits;
  sycl::queue side_queue;  ///< for copies that must not wait for the caller's work
  std::unique_ptr<PageLockedBuffers> page_locked = std::make_unique<PageLockedBuffers>();
  std::unique_ptr<MemoryPool> pool = std::make_unique<MemoryPool>();
};

namespace {

/// A cap on shared memory. A CPU device reports more than is fast there, and no GPU kernel gains from more.
constexpr std::uint64_t max_shared_bytes = std::uint64_t{256} << 10U;

std::vector<sycl::device> all_devices() {
  try {
    return sycl::device::get_devices();
  } catch (const sycl::exception&) {
    return {};
  }
}

/// The device's index in all_devices(). A sub-device has the index of its root device.
int index_of(sycl::device device) {
  while (device.get_info<sycl::info::device::partition_type_property>() !=
         sycl::info::partition_property::no_partition) {
    device = device.get_info<sycl::info::device::parent_device>();
  }
  const std::vector<sycl::device> devices = all_devices();
  return static_cast<int>(std::ranges::find(devices, device) - devices.begin());
}

detail::Limits limits_of(const sycl::device& device) {
  namespace info = sycl::info::device;
  const std::uint32_t per_core =
      device.has(sycl::aspect::ext_intel_gpu_eu_count_per_subslice)
          ? device.get_info<sycl::ext::intel::info::device::gpu_eu_count_per_subslice>()
          : 0;
  return {
      detail::multiprocessors(device.get_info<info::max_compute_units>(), device.get_info<info::vendor_id>(),
                              device.is_gpu(), per_core),
      static_cast<std::uint32_t>(std::min<std::size_t>(device.get_info<info::max_work_group_size>(), 1024)),
      static_cast<std::uint32_t>(
          std::min<std::uint64_t>(device.get_info<info::local_mem_size>(), max_shared_bytes)),
      device.has(sycl::aspect::fp64), device.is_cpu()};
}

/// The handler for asynchronous errors. SYCL's default one would abort.
void rethrow(const sycl::exception_list& errors) {
  for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
}

std::shared_ptr<Context> context_of(const sycl::queue& queue) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<Context>> known;
  const std::scoped_lock lock(mutex);
  std::erase_if(known, [](const auto& context) { return context.expired(); });
  const sycl::device device = queue.get_device();
  for (const auto& candidate : known) {
    auto context = candidate.lock();
    if (context && context->side_queue.get_context() == queue.get_context() &&
        context->side_queue.get_device() == device) {
      return context;
    }
  }
  auto context = std::make_shared<Context>(
      Context{index_of(device), limits_of(device), sycl::queue(queue.get_context(), device, rethrow)});
  known.push_back(context);
  return context;
}

int device_count() {
  return static_cast<int>(all_devices().size());
}

/// One in-order queue for each device, for the life of the process.
const Stream& default_stream(int index) {
  static std::mutex mutex;
  static auto* const streams = new std::map<int, Stream>;
  const std::scoped_lock lock(mutex);
  if (streams->contains(index)) return streams->at(index);
  const std::vector<sycl::device> devices = all_devices();
  if (index < 0 || index >= std::ssize(devices)) {
    detail::fail("device: no device sycl:", index, ": the SYCL runtime found ", devices.size(),
                 ". It finds none if an older libstdc++ than its own was loaded first: put "
                 "its lib folder in LD_LIBRARY_PATH");
  }
  const auto queue = checked(
      "opening", [&] { return sycl::queue(devices[index], rethrow, sycl::property::queue::in_order{}); });
  return streams->emplace(index, Stream(queue)).first->second;
}

std::shared_ptr<detail::Backend> open_backend(int index, void* native) {
  return make_backend(native != nullptr ? Stream(*static_cast<const sycl::queue*>(native))
                                        : default_stream(index));
}

}  // namespace

Stream::Stream(const sycl::queue& queue)
    : queue_(queue), context_(checked("opening", [&] { return context_of(queue); })) {}

Device Stream::device() const {
  return {DeviceKind::sycl, context_->index};
}

const detail::Limits& Stream::limits() const {
  return context_->limits;
}

const char* Stream::why_inaccessible(const ArrayView& array) const {
  if (array.size() == 0) return nullptr;
  const bool known = sycl::get_pointer_type(array.data(), queue_.get_context()) != sycl::usm::alloc::unknown;
  return known ? nullptr : "memory from another SYCL context, or that is not USM";
}

bool Stream::is_page_locked(const void* address) const {
  return sycl::get_pointer_type(address, queue_.get_context()) != sycl::usm::alloc::unknown;
}

std::shared_ptr<void> Stream::lend_page_locked() const {
  return context_->page_locked->lend(context_, [this](std::size_t bytes) {
    void* memory =
        checked("locking host memory for an upload", [&] { return sycl::malloc_host(bytes, queue_); });
    if (memory == nullptr) throw std::bad_alloc();
    return std::shared_ptr<void>(
        memory, [context = queue_.get_context()](void* freed) { sycl::free(freed, context); });
  });
}

std::shared_ptr<void> Stream::allocate(std::size_t bytes) const {
  std::shared_ptr<void> memory = context_->pool->lend(context_, bytes, [this](std::size_t size) {
    void* made = checked("allocating", [&] { return sycl::aligned_alloc_device(64, size, queue_); });
    const auto release = [context = queue_.get_context()](void* freed) { sycl::free(freed, context); };
    return made != nullptr ? std::shared_ptr<void>(made, release) : nullptr;
  });
  if (!memory)
    detail::fail<OutOfDeviceMemory>(to_string(device()), ": out of memory while allocating ", bytes,
                                    " bytes");
  return memory;
}

bool Stream::allows_atomics(const void* address) const {
  return sycl::get_pointer_type(address, queue_.get_context()) != sycl::usm::alloc::host;
}

void Stream::copy_now(void* to, const void* from, std::size_t bytes) const {
  checked("copying", [&] { context_->side_queue.memcpy(to, from, bytes).wait_and_throw(); });
}

bool FenceState::ready() {
  return fence_.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

void FenceState::wait() {
  checked("running", [&] { fence_.wait(); });
}

Steps::Steps(Stream& stream, const Events& after) : stream_(stream) {
  for (const Event& event : after) last_.push_back(detail::NativeEvent<sycl::event>::unwrap(event));
}

void* Steps::scratch(std::size_t bytes) {
  std::shared_ptr<void> memory = stream_.allocate(bytes);
  scratch_.push_back(memory);
  return memory.get();
}

void Steps::zero(void* memory, std::size_t bytes) {
  submit("clearing memory", [&](sycl::handler& handler) { handler.memset(memory, 0, bytes); });
}

void Steps::copy(void* to, const void* from, std::size_t bytes, bool /*with_host*/) {
  submit("copying", [&](sycl::handler& handler) { handler.memcpy(to, from, bytes); });
}

/// If nothing has been submitted, an empty task stands in: it follows `after` and the queue's earlier work.
Fence Steps::record() {
  if (!submitted_) submit("waiting", [](sycl::handler& handler) { handler.single_task([] {}); });
  return last_.front();
}

void Steps::wait() {
  checked("running", [&] { record().wait(); });
}

Fence Steps::finish(detail::Owners& held) {
  held.insert(held.end(), scratch_.begin(), scratch_.end());
  return record();
}

void Steps::abandon() noexcept {
  try {
    if (submitted_) wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): an earlier error is propagating
  }
}

}  // namespace ogive::gpu

namespace ogive {

Queue sycl_queue(const sycl::queue& queue) {
  return Queue(gpu::make_backend(gpu::Stream(queue)));
}

Event detail::NativeEvent<sycl::event>::wrap(const sycl::event& event) {
  return Event(std::make_shared<gpu::FenceState>(event));
}

sycl::event detail::NativeEvent<sycl::event>::unwrap(const Event& event) {
  if (const auto* ours = dynamic_cast<const gpu::FenceState*>(detail::state_of(event))) return ours->fence();
  event.wait();
  return {};
}

}  // namespace ogive

extern "C" OGIVE_EXPORT const ogive::detail::BackendModule* ogive_backend_module() {
  static const ogive::detail::BackendModule module{ogive::gpu::device_count, ogive::gpu::open_backend};
  return &module;
}
