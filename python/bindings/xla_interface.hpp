#pragma once

// The parts of XLA's foreign function interface that Ogive uses, with the layout of its C API. XLA only ever
// appends to these structs, so declaring them here lets Ogive be built without JAX.

#include <array>
#include <cstddef>
#include <cstdint>

namespace ogive::python::xla {

/// These declarations hold for the versions between these two. A handler declares the newest of them that the
/// running XLA has. The oldest is that of JAX 0.8, which does not tell a handler its version.
inline constexpr std::array<int, 2> oldest_version{0, 1};
inline constexpr std::array<int, 2> newest_version{0, 3};

struct Extension {
  static constexpr int metadata = 1;

  std::size_t size;
  int type;
  Extension* next;
};

/// The start of most structs.
struct Header {
  std::size_t size;
  Extension* extensions = nullptr;
};

struct Version {
  Header header;
  std::array<int, 2> numbers;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

/// A call with this extension only asks the handler to fill in its metadata.
struct MetadataRequest {
  Extension extension;
  Metadata* metadata;
};

struct Buffer {
  Header header;
  int dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* lengths;
};

struct Buffers {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* buffers;
};

struct Text {
  const char* data;
  std::size_t length;
};

struct Array {
  int dtype;
  std::size_t count;
  const void* data;
};

/// In the order of their names.
struct Attributes {
  static constexpr int array = 1;
  static constexpr int text = 4;

  Header header;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* values;
};

struct Error;
struct Context;

struct NewError {
  static constexpr int invalid_argument = 3;
  static constexpr int resource_exhausted = 8;
  static constexpr int internal = 13;

  Header header;
  const char* message;
  int code;
};

struct OldError {
  Header header;
  Error* error;
};

/// The arguments of a function that gets one thing from the context.
template <class T>
struct Query {
  Header header;
  Context* context;
  T result{};
};

struct Allocation {
  Header header;
  Context* context;
  std::size_t bytes;
  std::size_t alignment;
  void* data = nullptr;
};

struct Release {
  Header header;
  Context* context;
  std::size_t bytes;
  void* data;
};

/// A function returns null if it succeeds.
struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*make_error)(NewError*);
  const void* error_message;
  void (*destroy_error)(OldError*);
  const void* register_handler;
  Error* (*stream)(Query<void*>*);
  std::array<const void*, 4> types_and_states;
  Error* (*allocate)(Allocation*);
  Error* (*release)(Release*);
  std::array<const void*, 6> threads_and_futures;
  Error* (*device_index)(Query<std::int32_t>*);
};

struct CallFrame {
  Header header;
  const Api* api;
  Context* context;
  int stage;
  Buffers inputs;
  Buffers outputs;
  Attributes attributes;
};

}  // namespace ogive::python::xla
