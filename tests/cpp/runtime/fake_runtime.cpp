#include "runtime/fake_runtime.hpp"

#include <cuda.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

struct CUctx_st {
  int device;
};

struct CUevent_st {
  bool captured = false;
};

struct CUmemPoolHandle_st {};

namespace ogive::test {

FakeRuntime& fake_runtime() {
  static auto* const runtime = new FakeRuntime;  // outlives the back end's statics
  return *runtime;
}

void* FakeRuntime::allocate(cudaMemoryType type, int device, std::size_t bytes, bool pooled) {
  constexpr std::size_t alignment = 256;  // as CUDA's
  void* memory = std::memset(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment), 0, bytes);
  allocations[static_cast<const std::byte*>(memory)] = {type, device, bytes, pooled};
  return memory;
}

namespace {

/// Starts a context if the thread has none, as nearly every call of the runtime does. Returns its GPU.
int use_context() {
  FakeRuntime& fake = fake_runtime();
  fake.current = fake.current.value_or(fake.last_selected);
  fake.contexts.insert(*fake.current);
  return *fake.current;
}

cudaError_t invalidate_capture() {
  fake_runtime().capture_invalidated = true;
  return cudaErrorStreamCaptureUnsupported;
}

bool is_captured(cudaStream_t stream) {
  return stream != nullptr && stream == fake_runtime().captured;
}

bool waits_for_capture(cudaStream_t stream) {
  const CUstream_st* captured = fake_runtime().captured;
  return stream == nullptr && captured != nullptr && captured->blocking;
}

/// A call that the reference terms potentially unsafe: during any capture, it needs the relaxed mode.
cudaError_t unsafe_call() {
  use_context();
  FakeRuntime& fake = fake_runtime();
  ++fake.slow_calls;
  const bool allowed = fake.captured == nullptr || fake.thread_mode == cudaStreamCaptureModeRelaxed;
  return allowed ? cudaSuccess : invalidate_capture();
}

cudaError_t enqueue(cudaStream_t stream) {
  use_context();
  ++fake_runtime().enqueued[stream];
  return waits_for_capture(stream) ? invalidate_capture() : cudaSuccess;
}

cudaError_t allocate(void** memory, std::size_t bytes, bool pooled) {
  if (fake_runtime().out_of_memory) return cudaErrorMemoryAllocation;
  *memory = fake_runtime().allocate(cudaMemoryTypeDevice, use_context(), bytes, pooled);
  return unsafe_call();
}

cudaError_t release(void* memory) {
  fake_runtime().allocations.erase(static_cast<const std::byte*>(memory));
  std::free(memory);
  return unsafe_call();
}

cudaError_t wait() {
  fake_runtime().busy = false;
  return unsafe_call();
}

std::array<CUctx_st, gpu_count> context_handles{{{0}, {1}, {2}}};

CUresult get_context(CUcontext* context) {
  const std::optional<int> current = fake_runtime().current;
  *context = current ? &context_handles.at(*current) : nullptr;
  return CUDA_SUCCESS;
}

CUresult set_context(CUcontext context) {
  fake_runtime().current = context != nullptr ? std::optional(context->device) : std::nullopt;
  return CUDA_SUCCESS;
}

const FakeAllocation* allocation_at(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  for (const auto& [start, allocation] : fake_runtime().allocations) {
    if (address >= start && address < start + allocation.bytes) return &allocation;
  }
  return nullptr;
}

CUresult pointer_attribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const FakeAllocation* allocation = allocation_at(reinterpret_cast<const void*>(address));
  if (allocation == nullptr || attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
    return CUDA_ERROR_INVALID_VALUE;
  *static_cast<int*>(value) = allocation->device;
  return CUDA_SUCCESS;
}

}  // namespace
}  // namespace ogive::test

using namespace ogive::test;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-named-parameter)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/// The linker sends the back end's look-ups in the driver here.
extern "C" void* __wrap_dlsym(void*, const char* symbol) {
  if (std::string_view(symbol) == "cuCtxGetCurrent") return reinterpret_cast<void*>(get_context);
  if (std::string_view(symbol) == "cuCtxSetCurrent") return reinterpret_cast<void*>(set_context);
  if (std::string_view(symbol) == "cuPointerGetAttribute") return reinterpret_cast<void*>(pointer_attribute);
  return nullptr;
}

cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = gpu_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = fake_runtime().current.value_or(fake_runtime().last_selected);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  fake_runtime().current = fake_runtime().last_selected = device;
  use_context();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (attribute == cudaDevAttrMemoryPoolsSupported) {
    *value = device == gpu_without_pools ? 0 : 1;
  } else {
    *value = attribute == cudaDevAttrMultiProcessorCount ? 4 : 48 * 1024;
  }
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  ++fake_runtime().slow_calls;
  const int current = use_context();
  const FakeAllocation* allocation = allocation_at(pointer);
  *attributes = {};
  if (allocation == nullptr) return cudaSuccess;
  attributes->type = allocation->type;
  attributes->device = allocation->device;
  if (allocation->type != cudaMemoryTypeDevice || allocation->device == current ||
      fake_runtime().peers.contains({current, allocation->device}))
    attributes->devicePointer = const_cast<void*>(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  static CUmemPoolHandle_st only;
  if (properties->location.id == gpu_without_pools) return cudaErrorNotSupported;
  *pool = &only;
  return unsafe_call();
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) {
  return unsafe_call();
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  enqueue(stream);
  return pool == nullptr ? cudaErrorNotSupported : allocate(memory, bytes, true);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  enqueue(stream);
  const bool pooled = fake_runtime().allocations.at(static_cast<const std::byte*>(memory)).pooled;
  return pooled ? release(memory) : cudaErrorNotSupported;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return allocate(memory, bytes, false);
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned) {
  *memory = fake_runtime().allocate(cudaMemoryTypeHost, use_context(), bytes);
  return unsafe_call();
}

cudaError_t cudaFree(void* memory) {
  if (fake_runtime().busy) ++fake_runtime().early_frees;
  return release(memory);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  std::memcpy(to, from, bytes);
  return enqueue(stream);
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  std::memset(memory, value, bytes);
  return enqueue(stream);
}

cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t, cudaStream_t stream) {
  fake_runtime().busy = true;
  return enqueue(stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  use_context();
  *stream = new CUstream_st{flags != cudaStreamNonBlocking};
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  use_context();
  *status = is_captured(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return waits_for_capture(stream) ? cudaErrorStreamCaptureImplicit : cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  use_context();
  std::swap(*mode, fake_runtime().thread_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return is_captured(stream) || waits_for_capture(stream) ? invalidate_capture() : wait();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return is_captured(stream) && !event->captured ? invalidate_capture() : enqueue(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  use_context();
  ++fake_runtime().slow_calls;
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  use_context();
  event->captured = is_captured(stream);
  return waits_for_capture(stream) ? invalidate_capture() : cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const cudaError_t error = event->captured ? invalidate_capture() : unsafe_call();
  return error == cudaSuccess && fake_runtime().busy ? cudaErrorNotReady : error;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return event->captured ? invalidate_capture() : wait();
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  use_context();
  delete event;
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-named-parameter)
