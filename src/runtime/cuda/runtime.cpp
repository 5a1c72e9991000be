#include "runtime.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>

#include "core/text.hpp"
#include "runtime/gpu/backend.hpp"
#include "runtime/gpu/page_locked.hpp"
#include OGIVE_RT_HEADER

#ifndef __HIPCC__
#include <cuda.h>
#endif

namespace ogive::gpu {

using NativePool = OGIVE_RT(MemPool_t);

/// The resources that Ogive keeps for one device, for the life of the process.
struct Context {
  int index = 0;
  detail::Limits limits;
  NativeStream side_stream = nullptr;  ///< for allocations and copies that must not wait for the caller
  NativePool pool = nullptr;           ///< null if the device has no memory pools, as on some virtual GPUs
  std::unique_ptr<PageLockedBuffers> page_locked = std::make_unique<PageLockedBuffers>();
};

namespace {

constexpr DeviceKind kind = DeviceKind::OGIVE_RT_KIND;

/// Also clears the thread's last error, which another library using the runtime would mistake for its own.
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
  detail::fail(
      "device: no device ", to_string({kind, index}), ": ",
      error == OGIVE_RT(Success) ? detail::concat("there are ", count) : OGIVE_RT(GetErrorString)(error));
}

/// The runtime's current device. On a thread with no context, this may be one that Ogive selected earlier.
int runtime_device() {
  int index = 0;
  check(OGIVE_RT(GetDevice)(&index), "being selected");
  return index;
}

#ifdef __HIPCC__

ThreadState thread_state() {
  return runtime_device();
}

std::optional<int> device_in(ThreadState state) {
  return state;
}

void restore(ThreadState state) {
  static_cast<void>(hipSetDevice(state));
}

int device_with_memory(const void* address) {
  hipPointerAttribute_t attributes{};
  const bool known = !failed(hipPointerGetAttributes(&attributes, address)) && OGIVE_RT_IS_MAPPED(attributes);
  return known ? attributes.device : -1;
}

#else

// A thread that has not used CUDA reports device 0, and restoring that with cudaSetDevice(0) would create a
// context of hundreds of megabytes. Only the driver API can detect and restore "no context". Its functions
// are looked up in the driver that the runtime has loaded, so that this library loads without a driver.

template <class... Arguments>
struct DriverFunction {
  explicit DriverFunction(const char* symbol)
      : address(dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), symbol)) {
    if (address == nullptr) detail::fail("cuda: the driver has no ", symbol);
  }

  CUresult operator()(Arguments... arguments) const {
    return reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...);
  }

  void* address;
};

struct Driver {
  DriverFunction<CUcontext*> get_context{"cuCtxGetCurrent"};
  DriverFunction<CUcontext> set_context{"cuCtxSetCurrent"};
  DriverFunction<void*, CUpointer_attribute, CUdeviceptr> pointer_attribute{"cuPointerGetAttribute"};
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

ThreadState thread_state() {
  CUcontext context = nullptr;
  driver().get_context(&context);
  return context;
}

std::optional<int> device_in(ThreadState state) {
  return state != nullptr ? std::optional(runtime_device()) : std::nullopt;
}

void restore(ThreadState state) {
  driver().set_context(static_cast<CUcontext>(state));
}

int device_with_memory(const void* address) {
  int index = 0;
  const CUresult result = driver().pointer_attribute(&index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                     reinterpret_cast<CUdeviceptr>(address));
  return result == CUDA_SUCCESS ? index : -1;
}

#endif

int current_device() {
  require_device(0);
  return device_in(thread_state()).value_or(0);
}

/// Runs `call` with a device current, for code that must not throw. If the device cannot be selected, it has
/// failed or the process is exiting, so there is nothing left to free or wait for.
template <class Call>
void if_device_works(int index, Call call) noexcept {
  try {
    const DeviceScope scope(index);
    call();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

[[noreturn]] void refuse_capture(const char* found) {
  detail::fail("queue: expected a stream that is not being captured into a graph, found ", found,
               "; call Ogive before or after the capture");
}

NativePool make_pool(int index) {
  OGIVE_RT(MemPoolProps) properties{};
  properties.allocType = OGIVE_RT(MemAllocationTypePinned);
  properties.location = {OGIVE_RT(MemLocationTypeDevice), index};
  NativePool pool = nullptr;
  check(OGIVE_RT(MemPoolCreate)(&pool, &properties), "creating a memory pool");
  std::uint64_t keep = detail::pool_keeps_bytes;
  int chain_streams = 0;  // reusing memory must not make one stream wait for another
  check(OGIVE_RT(MemPoolSetAttribute)(pool, OGIVE_RT(MemPoolAttrReleaseThreshold), &keep),
        "creating a memory pool");
  check(OGIVE_RT(MemPoolSetAttribute)(pool, OGIVE_RT(MemPoolReuseAllowInternalDependencies), &chain_streams),
        "creating a memory pool");
  return pool;
}

Context make_context(int index) {
  require_device(index);
  const DeviceScope scope(index);
  const RelaxedCaptureScope relaxed;
  const auto attribute = [&](auto which) {
    int value = 0;
    check(OGIVE_RT(DeviceGetAttribute)(&value, which, index), "reading its limits");
    return static_cast<std::uint32_t>(value);
  };
  Context context{index,
                  {attribute(OGIVE_RT_UNITS_ATTRIBUTE), 1024, attribute(OGIVE_RT_SHARED_BYTES_ATTRIBUTE)}};
  check(OGIVE_RT(StreamCreateWithFlags)(&context.side_stream, OGIVE_RT(StreamNonBlocking)),
        "creating a stream");
  if (attribute(OGIVE_RT_POOLS_ATTRIBUTE) != 0) context.pool = make_pool(index);
  return context;
}

const Context* context_of(int index) {
  static std::mutex mutex;
  static auto* const contexts =
      new std::map<int, const Context*>;  // they outlive every static that holds memory
  const std::scoped_lock lock(mutex);
  if (!contexts->contains(index)) contexts->emplace(index, new Context(make_context(index)));
  return contexts->at(index);
}

/// Allocates memory for later work on `stream`. Without a pool, any stream may use it.
void* allocate_on(const Context& context, NativeStream stream, std::size_t bytes) {
  void* memory = nullptr;
  const std::size_t size = std::max<std::size_t>(bytes, 1);
  const auto error = context.pool != nullptr
                         ? OGIVE_RT(MallocFromPoolAsync)(&memory, size, context.pool, stream)
                         : OGIVE_RT(Malloc)(&memory, size);
  if (failed(error) && error == OGIVE_RT(ErrorMemoryAllocation)) {
    detail::fail<OutOfDeviceMemory>(to_string({kind, context.index}), ": out of memory while allocating ",
                                    bytes, " bytes");
  }
  check(error, "allocating");
  return memory;
}

/// Allocates memory for any stream. Its last owner frees it, and must outlive the work that uses it.
std::shared_ptr<void> allocate_owned(const Context& context, std::size_t bytes) {
  const auto release = [&context](void* memory) {
    if_device_works(context.index, [&] {
      const RelaxedCaptureScope relaxed;
      static_cast<void>(context.pool != nullptr ? OGIVE_RT(FreeAsync)(memory, context.side_stream)
                                                : OGIVE_RT(Free)(memory));
    });
  };
  std::shared_ptr<void> memory(allocate_on(context, context.side_stream, bytes), release);
  if (context.pool != nullptr) check(OGIVE_RT(StreamSynchronize)(context.side_stream), "allocating");
  return memory;
}

/// The device to select when querying an event. For an event that the caller made, the current device.
int device_of(const Fence& fence) {
  if (fence.captured) refuse_capture("an event of one that is");
  return fence.device ? *fence.device : current_device();
}

std::shared_ptr<detail::Backend> open_backend(int index, void* native) {
  return make_backend(Stream(index, static_cast<NativeStream>(native)));
}

}  // namespace

void check(OGIVE_RT(Error_t) error, const char* doing) {
  if (!failed(error)) return;
  // Loading a kernel, or making a stream or an event, takes device memory too.
  if (error == OGIVE_RT(ErrorMemoryAllocation))
    detail::fail<OutOfDeviceMemory>(name(kind), ": out of memory while ", doing);
  detail::fail(name(kind), " device failed while ", doing, ": ", OGIVE_RT(GetErrorString)(error));
}

DeviceScope::DeviceScope(int index) {
  const ThreadState state = thread_state();
  const std::optional<int> current = device_in(state);
  if (current == index) return;
  check(OGIVE_RT(SetDevice)(index), "being selected");
  if (current.value_or(0) != index) previous_ = state;
}

DeviceScope::~DeviceScope() {
  if (previous_) restore(*previous_);
}

void RelaxedCaptureScope::exchange() noexcept {
  static_cast<void>(OGIVE_RT(ThreadExchangeStreamCaptureMode)(&other_mode_));
}

Stream::Stream(int index, NativeStream native) : context_(context_of(index)), native_(native) {}

Device Stream::device() const {
  return {kind, context_->index};
}

const detail::Limits& Stream::limits() const {
  return context_->limits;
}

const char* Stream::why_inaccessible(const ArrayView& array) const {
  if (array.size() == 0) return nullptr;
  const DeviceScope scope(context_->index);
  OGIVE_RT_POINTER_ATTRIBUTES attributes{};
  if (failed(OGIVE_RT(PointerGetAttributes)(&attributes, array.data())) || !OGIVE_RT_IS_MAPPED(attributes))
    return "a pointer that is not mapped on that device";
  // Managed memory, mapped host memory and a peer's memory all have an address on the current device.
  if (attributes.device == context_->index || attributes.devicePointer != nullptr) return nullptr;
  return "a pointer to memory of another GPU, with no peer access to it";
}

Stream Stream::capturable() const {
  Stream stream = *this;
  stream.capturable_ = true;
  return stream;
}

/// An AMD GPU sends atomics on pinned or managed memory over PCIe, which has few kinds of them, and may have
/// none.
bool Stream::allows_atomics(const void* address) const {
  if (is_nvidia()) return true;
  const DeviceScope scope(context_->index);
  OGIVE_RT_POINTER_ATTRIBUTES attributes{};
  return !failed(OGIVE_RT(PointerGetAttributes)(&attributes, address)) && attributes.hostPointer == nullptr &&
         attributes.device == context_->index;
}

bool Stream::is_page_locked(const void* address) const {
  const DeviceScope scope(context_->index);
  OGIVE_RT_POINTER_ATTRIBUTES attributes{};
  return !failed(OGIVE_RT(PointerGetAttributes)(&attributes, address)) && OGIVE_RT_IS_MAPPED(attributes);
}

std::shared_ptr<void> Stream::lend_page_locked() const {
  return context_->page_locked->lend(nullptr, [this](std::size_t bytes) {
    const DeviceScope scope(context_->index);
    const RelaxedCaptureScope relaxed;
    void* memory = nullptr;
    check(OGIVE_RT_HOST_ALLOC(&memory, bytes, 0), "locking host memory for an upload");
    return std::shared_ptr<void>(std::shared_ptr<void>(), memory);  // lives as long as the context
  });
}

bool Stream::check_capture() const {
  auto status = OGIVE_RT(StreamCaptureStatusNone);
  const auto error = OGIVE_RT(StreamIsCapturing)(native_, &status);
  if (failed(error) && error == OGIVE_RT(ErrorStreamCaptureImplicit))
    refuse_capture("the default stream, which waits for one that is");
  check(error, "checking for stream capture");
  const bool captured = status != OGIVE_RT(StreamCaptureStatusNone);
  if (captured && !capturable_) refuse_capture("one that is");
  return captured;
}

std::shared_ptr<void> Stream::allocate(std::size_t bytes) const {
  const DeviceScope scope(context_->index);
  const RelaxedCaptureScope relaxed;
  check_capture();  // a graph would keep using the memory after its owner had freed it
  return allocate_owned(*context_, bytes);
}

void Stream::copy_now(void* to, const void* from, std::size_t bytes) const {
  const DeviceScope scope(context_->index);
  const RelaxedCaptureScope relaxed;
  check(OGIVE_RT(MemcpyAsync)(to, from, bytes, OGIVE_RT(MemcpyDefault), context_->side_stream), "copying");
  check(OGIVE_RT(StreamSynchronize)(context_->side_stream), "copying");
}

bool FenceState::ready() {
  bool ended = true;
  if_device_works(device_of(fence_), [&] {
    const RelaxedCaptureScope relaxed;
    ended = OGIVE_RT(EventQuery)(fence_.event.get()) != OGIVE_RT(ErrorNotReady);
  });
  return ended;
}

void FenceState::wait() {
  const DeviceScope scope(device_of(fence_));
  const RelaxedCaptureScope relaxed;
  check(OGIVE_RT(EventSynchronize)(fence_.event.get()), "running");
}

Steps::Steps(const Stream& stream, const Events& after)
    : stream_(stream), scope_(stream.context_->index), captured_(stream.check_capture()) {
  for (const Event& event : after) {
    const auto* ours = dynamic_cast<const FenceState*>(detail::state_of(event));
    if (ours == nullptr) {
      event.wait();
      continue;
    }
    const Fence& fence = ours->fence();
    // A graph cannot depend on work outside it, and waiting for a captured event joins its capture.
    if (captured_ && fence.device && !fence.captured) refuse_capture("one that is, after uncaptured work");
    if (fence.captured && !stream.capturable_) refuse_capture("an event of one that is");
    check(OGIVE_RT(StreamWaitEvent)(stream.native_, fence.event.get(), 0), "ordering work");
    awaits_events_ = true;
    if (fence.captured || !fence.device) captured_ = stream.check_capture();
  }
}

void* Steps::scratch(std::size_t bytes) {
  const Context& context = *stream_.context_;
  if (context.pool == nullptr) return plain_scratch_.emplace_back(allocate_owned(context, bytes)).get();
  pooled_scratch_.reserve(pooled_scratch_.size() + 1);
  return pooled_scratch_.emplace_back(allocate_on(context, stream_.native_, bytes));
}

void Steps::zero(void* memory, std::size_t bytes) {
  check(OGIVE_RT(MemsetAsync)(memory, 0, bytes, stream_.native_), "clearing memory");
}

void Steps::copy(void* to, const void* from, std::size_t bytes, bool with_host) {
  // The runtime may read pageable memory immediately, before the events in `after` have completed.
  if (with_host && awaits_events_) wait();
  check(OGIVE_RT(MemcpyAsync)(to, from, bytes, OGIVE_RT(MemcpyDefault), stream_.native_), "copying");
}

void Steps::wait() {
  check(OGIVE_RT(StreamSynchronize)(stream_.native_), "running");
  awaits_events_ = false;
}

Fence Steps::record() {
  const int index = stream_.context_->index;
  const auto destroy = [index](OGIVE_RT(Event_t) ended) {
    if_device_works(index, [&] { static_cast<void>(OGIVE_RT(EventDestroy)(ended)); });
  };
  OGIVE_RT(Event_t) event = nullptr;
  check(OGIVE_RT(EventCreateWithFlags)(&event, OGIVE_RT(EventDisableTiming)), "creating an event");
  Fence fence{{event, destroy}, index, captured_};
  check(OGIVE_RT(EventRecord)(event, stream_.native_), "recording an event");
  return fence;
}

Fence Steps::finish(detail::Owners& held) {
  free_pooled_scratch();
  held.insert(held.end(), plain_scratch_.begin(), plain_scratch_.end());
  return record();
}

void Steps::abandon() noexcept {
  free_pooled_scratch();
  if (!captured_) static_cast<void>(OGIVE_RT(StreamSynchronize)(stream_.native_));
}

void Steps::free_pooled_scratch() noexcept {
  for (void* memory : pooled_scratch_) static_cast<void>(OGIVE_RT(FreeAsync)(memory, stream_.native_));
  pooled_scratch_.clear();
}

}  // namespace ogive::gpu

namespace ogive {

Queue OGIVE_RT_QUEUE(gpu::NativeStream stream, int device) {
  return Queue(gpu::open_backend(device < 0 ? gpu::current_device() : device, stream));
}

Event detail::NativeEvent<OGIVE_RT(Event_t)>::wrap(OGIVE_RT(Event_t) event) {
  return Event(std::make_shared<gpu::FenceState>(gpu::Fence{{std::shared_ptr<void>(), event}}));
}

OGIVE_RT(Event_t) detail::NativeEvent<OGIVE_RT(Event_t)>::unwrap(const Event& event) {
  const auto* ours = dynamic_cast<const gpu::FenceState*>(detail::state_of(event));
  if (ours == nullptr) refuse("event", {"an event of a ", name(gpu::kind), " queue"}, "another");
  return ours->fence().event.get();
}

}  // namespace ogive

extern "C" OGIVE_EXPORT const ogive::detail::BackendModule* ogive_backend_module() {
  static const ogive::detail::BackendModule module{ogive::gpu::device_count, ogive::gpu::open_backend,
                                                   ogive::gpu::device_with_memory};
  return &module;
}
