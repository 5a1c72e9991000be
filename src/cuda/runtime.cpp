#include "runtime.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "gpu/operations.hpp"
#include "gpu/signal_state.hpp"
#include "text.hpp"
#include OGIVE_RT_HEADER

namespace ogive::gpu {

/// What Ogive keeps for one device, for the life of the process.
struct Context {
  int index = 0;
  detail::Limits limits;
  NativeStream side_stream =
      nullptr;  ///< for allocations and copies that must not wait for the caller's work
  OGIVE_RT(MemPool_t) pool = nullptr;
};

namespace {

constexpr DeviceKind kind = DeviceKind::OGIVE_RT_KIND;
/// Freed scratch up to this size stays in the pool for the next call.
constexpr std::uint64_t pool_keeps_bytes = std::uint64_t{128} << 20U;

/// Also clears the thread's last error, which a library that shares the runtime would take for its own.
bool failed(OGIVE_RT(Error_t) error) {
  if (error == OGIVE_RT(Success)) return false;
  static_cast<void>(OGIVE_RT(GetLastError)());
  return true;
}

int device_count() {
  int count = 0;
  return failed(OGIVE_RT(GetDeviceCount)(&count)) ? 0 : count;
}

void require_device(int index) {
  int count = 0;
  const auto error = OGIVE_RT(GetDeviceCount)(&count);
  if (!failed(error) && index >= 0 && index < count) return;
  detail::refuse<DeviceError>(
      "device: no device ", to_string({kind, index}), ": ",
      error == OGIVE_RT(Success) ? detail::concat("there are ", count) : OGIVE_RT(GetErrorString)(error));
}

Context make_context(int index) {
  require_device(index);
  const DeviceScope scope(index);
  int units = 0;
  int local_bytes = 0;
  check(OGIVE_RT(DeviceGetAttribute)(&units, OGIVE_RT_UNITS_ATTRIBUTE, index), "reading its limits");
  check(OGIVE_RT(DeviceGetAttribute)(&local_bytes, OGIVE_RT_LOCAL_BYTES_ATTRIBUTE, index),
        "reading its limits");
  Context context{index, {static_cast<std::uint32_t>(units), 1024, static_cast<std::uint32_t>(local_bytes)}};
  check(OGIVE_RT(StreamCreateWithFlags)(&context.side_stream, OGIVE_RT(StreamNonBlocking)),
        "creating a stream");

  OGIVE_RT(MemPoolProps) properties{};
  properties.allocType = OGIVE_RT(MemAllocationTypePinned);
  properties.location = {OGIVE_RT(MemLocationTypeDevice), index};
  check(OGIVE_RT(MemPoolCreate)(&context.pool, &properties), "creating a memory pool");
  std::uint64_t keep = pool_keeps_bytes;
  int chain_streams = 0;
  check(OGIVE_RT(MemPoolSetAttribute)(context.pool, OGIVE_RT(MemPoolAttrReleaseThreshold), &keep),
        "creating a memory pool");
  check(OGIVE_RT(MemPoolSetAttribute)(context.pool, OGIVE_RT(MemPoolReuseAllowInternalDependencies),
                                      &chain_streams),
        "creating a memory pool");
  return context;
}

const Context* context_of(int index) {
  static std::mutex mutex;
  static auto* const contexts = new std::map<int, Context>;  // outlives every static that holds memory
  const std::scoped_lock lock(mutex);
  if (!contexts->contains(index)) contexts->emplace(index, make_context(index));
  return &contexts->at(index);
}

void* allocate_on(const Context& context, NativeStream stream, std::size_t bytes) {
  void* memory = nullptr;
  const auto error =
      OGIVE_RT(MallocFromPoolAsync)(&memory, std::max<std::size_t>(bytes, 1), context.pool, stream);
  if (failed(error) && error == OGIVE_RT(ErrorMemoryAllocation)) {
    detail::refuse<OutOfDeviceMemory>(to_string({kind, context.index}), ": out of memory while allocating ",
                                      bytes, " bytes");
  }
  check(error, "allocating");
  return memory;
}

std::shared_ptr<detail::Backend> open_backend(int index, void* native) {
  return make_backend(Stream(index, static_cast<NativeStream>(native)));
}

}  // namespace

void check(OGIVE_RT(Error_t) error, const char* doing) {
  if (!failed(error)) return;
  // Loading a kernel, or making a stream or an event, takes device memory too.
  if (error == OGIVE_RT(ErrorMemoryAllocation))
    detail::refuse<OutOfDeviceMemory>(name(kind), ": out of memory while ", doing);
  detail::refuse<DeviceError>(name(kind), " device failed while ", doing, ": ",
                              OGIVE_RT(GetErrorString)(error));
}

DeviceScope::DeviceScope(int index) {
  int current = 0;
  check(OGIVE_RT(GetDevice)(&current), "being selected");
  if (current == index) return;
  check(OGIVE_RT(SetDevice)(index), "being selected");
  previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) static_cast<void>(OGIVE_RT(SetDevice)(previous_));
}

Stream::Stream(int index, NativeStream native) : context_(context_of(index)), native_(native) {}

Device Stream::device() const {
  return {kind, context_->index};
}

const detail::Limits& Stream::limits() const {
  return context_->limits;
}

const char* Stream::cannot_reach(const ArrayView& array) const {
  if (array.size() == 0) return nullptr;
  const DeviceScope scope(context_->index);
  OGIVE_RT_POINTER_ATTRIBUTES attributes{};
  const bool known = !failed(OGIVE_RT(PointerGetAttributes)(&attributes, array.data()));
  return known && OGIVE_RT_IS_MAPPED(attributes) ? nullptr : "a pointer that is not mapped on that device";
}

std::shared_ptr<void> Stream::allocate(std::size_t bytes) const {
  const DeviceScope scope(context_->index);
  const NativeStream side = context_->side_stream;
  std::shared_ptr<void> memory(allocate_on(*context_, side, bytes),
                               [side](void* freed) { static_cast<void>(OGIVE_RT(FreeAsync)(freed, side)); });
  check(OGIVE_RT(StreamSynchronize)(side), "allocating");
  return memory;
}

void Stream::copy_now(void* to, const void* from, std::size_t bytes) const {
  const DeviceScope scope(context_->index);
  check(OGIVE_RT(MemcpyAsync)(to, from, bytes, OGIVE_RT(MemcpyDefault), context_->side_stream), "copying");
  check(OGIVE_RT(StreamSynchronize)(context_->side_stream), "copying");
}

bool SignalState::ready() {
  return OGIVE_RT(EventQuery)(signal_.get()) != OGIVE_RT(ErrorNotReady);
}

void SignalState::wait() {
  check(OGIVE_RT(EventSynchronize)(signal_.get()), "running");
}

Steps::Steps(const Stream& stream, const Events& after) : stream_(stream), scope_(stream.context_->index) {
  for (const Event& event : after) {
    if (const auto* ours = dynamic_cast<const SignalState*>(detail::state_of(event))) {
      check(OGIVE_RT(StreamWaitEvent)(stream_.native_, ours->signal().get(), 0), "ordering work");
      awaits_events_ = true;
    } else {
      event.wait();
    }
  }
}

void* Steps::scratch(std::size_t bytes) {
  scratch_.reserve(scratch_.size() + 1);
  return scratch_.emplace_back(allocate_on(*stream_.context_, stream_.native_, bytes));
}

void Steps::zero(void* memory, std::size_t bytes) {
  check(OGIVE_RT(MemsetAsync)(memory, 0, bytes, stream_.native_), "clearing memory");
}

void Steps::copy(void* to, const void* from, std::size_t bytes, bool with_host) {
  // The runtime may read pageable memory at once, before the events that it should follow.
  if (with_host && awaits_events_) wait();
  check(OGIVE_RT(MemcpyAsync)(to, from, bytes, OGIVE_RT(MemcpyDefault), stream_.native_), "copying");
}

void Steps::wait() {
  check(OGIVE_RT(StreamSynchronize)(stream_.native_), "running");
  awaits_events_ = false;
}

Signal Steps::finish(detail::Owners& /*held*/) {
  free_scratch();
  OGIVE_RT(Event_t) event = nullptr;
  check(OGIVE_RT(EventCreateWithFlags)(&event, OGIVE_RT(EventDisableTiming)), "creating an event");
  Signal signal(event, [](OGIVE_RT(Event_t) ended) { static_cast<void>(OGIVE_RT(EventDestroy)(ended)); });
  check(OGIVE_RT(EventRecord)(event, stream_.native_), "recording an event");
  return signal;
}

void Steps::abandon() noexcept {
  free_scratch();
  static_cast<void>(OGIVE_RT(StreamSynchronize)(stream_.native_));
}

void Steps::free_scratch() noexcept {
  for (void* memory : scratch_) static_cast<void>(OGIVE_RT(FreeAsync)(memory, stream_.native_));
  scratch_.clear();
}

}  // namespace ogive::gpu

namespace ogive {

Queue OGIVE_RT_QUEUE(gpu::NativeStream stream, int device) {
  if (device < 0) {
    gpu::require_device(0);
    gpu::check(OGIVE_RT(GetDevice)(&device), "being selected");
  }
  return Queue(gpu::open_backend(device, stream));
}

Event detail::NativeEvent<OGIVE_RT(Event_t)>::wrap(OGIVE_RT(Event_t) event) {
  return Event(std::make_shared<gpu::SignalState>(gpu::Signal(gpu::Signal(), event)));
}

OGIVE_RT(Event_t) detail::NativeEvent<OGIVE_RT(Event_t)>::unwrap(const Event& event) {
  const auto* ours = dynamic_cast<const gpu::SignalState*>(detail::state_of(event));
  if (ours == nullptr) refuse("event: expected an event of a ", name(gpu::kind), " queue, found another");
  return ours->signal().get();
}

}  // namespace ogive

extern "C" OGIVE_EXPORT const ogive::detail::BackendModule* ogive_backend_module() {
  static const ogive::detail::BackendModule module{ogive::gpu::device_count, ogive::gpu::open_backend};
  return &module;
}
