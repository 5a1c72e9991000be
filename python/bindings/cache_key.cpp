// Binds cache_key, which identifies the arguments that make an axis. Python's own equality would not do: it
// takes 1 for 1.0 and 0.0 for -0.0, which give different edges, and lists and arrays have no hash.

#include <string>

#include "operand.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// Copying and hashing more would cost a noticeable share of planning the axis again.
constexpr std::size_t max_key_bytes = std::size_t{1} << 20U;
constexpr int max_depth = 4;

class KeyWriter {
 public:
  explicit KeyWriter(nb::handle by_identity) : by_identity_(by_identity) {}

  /// Writes the value's class and then its contents. Returns false if it cannot have a key.
  bool write(nb::handle value, int depth = 0) {
    PyObject* object = value.ptr();
    append(value.type().ptr());
    if (value.is_none()) return true;
    if (PyFloat_CheckExact(object)) return append(PyFloat_AS_DOUBLE(object));
    if (PyLong_CheckExact(object)) {
      int overflow = 0;
      return append(PyLong_AsLongLongAndOverflow(object, &overflow)) && overflow == 0;
    }
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
      for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i) {
        if (depth == max_depth || !write(nb::borrow(PySequence_Fast_GET_ITEM(object, i)), depth + 1))
          return false;
      }
      return append(static_cast<const PyObject*>(nullptr));
    }
    if (PyBytes_CheckExact(object)) return append_bytes(PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object));
    if (PyType_IsSubtype(Py_TYPE(object), reinterpret_cast<PyTypeObject*>(by_identity_.ptr())) != 0)
      return append(object);
    return is_numpy_number(value) && write_buffer(value);
  }

  nb::bytes key() const { return nb::bytes(key_.data(), key_.size()); }

 private:
  /// Whether it is a scalar or a plain array. A subclass of an array may have a unit or a mask.
  static bool is_numpy_number(nb::handle value) {
    static const nb::handle numpy = nb::module_::import_("numpy").release();
    static const nb::handle array = nb::object(numpy.attr("ndarray")).release();
    static const nb::handle number = nb::object(numpy.attr("number")).release();
    static const nb::handle duration = nb::object(numpy.attr("timedelta64")).release();
    return value.type().is(array) || (nb::isinstance(value, number) && !nb::isinstance(value, duration));
  }

  bool write_buffer(nb::handle value) {
    const std::optional<ArrayView> view = try_view_of_buffer(value);
    if (!view || !view->c_contiguous()) return false;
    append(view->dtype());
    append_bytes(view->shape().data(), view->shape().size() * sizeof(std::int64_t));
    return append_bytes(view->data(), view->size() * size_of(view->dtype()));
  }

  bool append_bytes(const void* bytes, std::size_t size) {
    if (!append(size) || size > max_key_bytes) return false;
    key_.append(static_cast<const char*>(bytes), size);
    return true;
  }

  template <class T>
  bool append(T value) {
    key_.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return key_.size() <= max_key_bytes;
  }

  nb::handle by_identity_;
  std::string key_;
};

}  // namespace

void bind_cache_key(nb::module_& module) {
  module.def(
      "cache_key",
      [](const nb::type_object& by_identity, const nb::args& values) {
        KeyWriter writer(by_identity);
        return writer.write(values) ? std::optional(writer.key()) : std::nullopt;
      },
      nb::sig("def cache_key(by_identity: type, /, *values: object) -> bytes | None"),
      "Bytes that are equal only for values of the same classes and bits, or None if a value is too large or "
      "of "
      "another class. It takes None, bytes, Python's and NumPy's numbers, NumPy arrays of numbers, and lists "
      "and "
      "tuples of these. An instance of the class that is given first stands for itself, and must outlive the "
      "key.");
}

}  // namespace ogive::python
