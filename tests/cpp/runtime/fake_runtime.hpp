#pragma once

// A stand-in for the CUDA runtime, for testing the back end on hardware that is not at hand. Its memory is
// the host's, and it runs no kernel. It follows the rules of NVIDIA's runtime reference for contexts, peer
// access, memory pools and stream capture. A program that links it calls it in place of the real runtime.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

struct CUstream_st {
  bool blocking = true;  ///< whether it synchronises with the legacy default stream
};

namespace ogive::test {

inline constexpr int gpu_without_pools = 2;
inline constexpr int gpu_count = 3;

struct FakeAllocation {
  cudaMemoryType type;
  int device;
  std::size_t bytes;
  bool pooled;
};

struct FakeRuntime {
  std::set<int> contexts;               ///< the GPUs on which one was started
  std::optional<int> current;           ///< the GPU whose context the thread has
  int last_selected = 0;                ///< which the runtime falls back on while the thread has no context
  std::set<std::pair<int, int>> peers;  ///< a GPU, and another whose memory it may use

  std::map<const std::byte*, FakeAllocation> allocations;
  bool out_of_memory = false;

  bool busy = false;                     ///< whether work has been enqueued and not waited for
  std::map<cudaStream_t, int> enqueued;  ///< how many kernels, copies, waits and the like
  int slow_calls = 0;                    ///< those that allocate, free, wait or query
  int early_frees = 0;                   ///< calls of cudaFree while work might still use the memory

  cudaStream_t captured = nullptr;  ///< the stream that is being captured, in the global mode
  bool capture_invalidated = false;
  cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

  /// Zeroed memory, as if allocated by the caller.
  void* allocate(cudaMemoryType type, int device, std::size_t bytes, bool pooled = false);
};

FakeRuntime& fake_runtime();

}  // namespace ogive::test
