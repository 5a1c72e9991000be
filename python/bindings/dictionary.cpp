// Binds DictionaryEncoder, with a loop over each layout in which Python's libraries keep strings. Each method
// writes an int32 code for every string, which is -1 for one that is missing.

#include <algorithm>
#include <cmath>

#include "bindings.hpp"
#include "core/text.hpp"
#include "numeric/elements.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

constexpr std::int32_t missing = -1;
constexpr std::int64_t strings_between_polls = std::int64_t{1} << 20;

/// Sets each of `codes` to `code_of(its index)`.
template <class CodeOf>
void write_codes(const ArrayView& codes, CodeOf code_of) {
  check::dtype({"codes", codes}, DType::int32);
  check::c_contiguous({"codes", codes});
  auto* written = reinterpret_cast<std::int32_t*>(codes.data());
  for (std::int64_t i = 0; i < codes.size(); ++i) {
    written[i] = code_of(i);
    if ((i + 1) % strings_between_polls == 0) poll_signals();
  }
}

std::string_view text_of(const ArrayView& bytes) {
  check::dtype({"bytes", bytes}, DType::uint8);
  check::c_contiguous({"bytes", bytes});
  return {reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(bytes.size())};
}

/// The code of a part of `text`. A null's offsets may be anything, so bad ones mean that it is missing.
std::int32_t encode_part(DictionaryEncoder& self, std::string_view text, std::int64_t first,
                         std::int64_t length) {
  if (first < 0 || length < 0 || first > std::ssize(text) - length) return missing;
  return self.encode(text.substr(first, length));
}

/// NumPy's strings of one width. The zeros that pad them are dropped.
void encode_padded(DictionaryEncoder& self, const ArrayView& bytes, const ArrayView& codes) {
  const std::string_view text = text_of(bytes);
  const std::size_t width = codes.size() == 0 ? 0 : text.size() / codes.size();
  write_codes(codes, [&](std::int64_t i) {
    const std::string_view row = text.substr(i * width, width);
    return self.encode(row.substr(0, row.find_last_not_of('\0') + 1));
  });
}

/// Arrow's strings, with int32 or int64 offsets.
void encode_with_offsets(DictionaryEncoder& self, const ArrayView& offsets, const ArrayView& bytes,
                         const ArrayView& codes) {
  check::size({"offsets", offsets}, codes.size() + 1);
  const std::string_view text = text_of(bytes);
  const auto offset = [&](std::int64_t i) -> std::int64_t {
    const std::byte* at = offsets.data() + i * offsets.strides()[0];
    return offsets.dtype() == DType::int32 ? detail::load<std::int32_t>(at, false)
                                           : detail::load<std::int64_t>(at, false);
  };
  write_codes(codes,
              [&](std::int64_t i) { return encode_part(self, text, offset(i), offset(i + 1) - offset(i)); });
}

/// Arrow's views: four int32, with the length and then either the text itself or where it is in `buffers`.
void encode_views(DictionaryEncoder& self, const ArrayView& views, const std::vector<ArrayView>& buffers,
                  const ArrayView& codes) {
  constexpr std::int64_t view_bytes = 16;
  constexpr std::int64_t max_inline = 12;
  check::size({"views", views}, view_bytes * codes.size());
  const std::string_view own = text_of(views);
  std::vector<std::string_view> texts(buffers.size());
  std::ranges::transform(buffers, texts.begin(), text_of);
  write_codes(codes, [&](std::int64_t i) {
    const auto word = [&](std::int64_t k) {
      return detail::load<std::int32_t>(views.data() + view_bytes * i + 4 * k, false);
    };
    if (word(0) <= max_inline) return encode_part(self, own, view_bytes * i + 4, word(0));
    const auto buffer = static_cast<std::size_t>(word(2));
    return buffer < texts.size() ? encode_part(self, texts[buffer], word(3), word(0)) : missing;
  });
}

/// Python's strings. None, NaN and `other_missing` are missing.
void encode_objects(DictionaryEncoder& self, const std::string& name,
                    const nb::typed<nb::list, nb::any>& objects, nb::handle other_missing,
                    const ArrayView& codes) {
  write_codes(codes, [&](std::int64_t i) {
    if (i >= std::ssize(objects)) return missing;  // a signal's handler has shortened the list
    const nb::handle item = objects[i];
    if (item.is_none() || item.is(other_missing) ||
        (PyFloat_Check(item.ptr()) && std::isnan(PyFloat_AS_DOUBLE(item.ptr()))))
      return missing;
    std::string_view text;
    if (!nb::try_cast(item, text))
      detail::refuse<UnsupportedType>(name, "strings or None", nb::repr(item).c_str());
    return self.encode(text);
  });
}

}  // namespace

void bind_dictionary(nb::module_& module) {
  nb::class_<DictionaryEncoder>(module, "DictionaryEncoder")
      .def(nb::init())
      .def("encode_padded", &encode_padded, "bytes"_a, "codes"_a, WithoutGil())
      .def("encode_with_offsets", &encode_with_offsets, "offsets"_a, "bytes"_a, "codes"_a, WithoutGil())
      .def("encode_views", &encode_views, "views"_a, "buffers"_a, "codes"_a, WithoutGil())
      .def("encode_objects", &encode_objects, "name"_a, "objects"_a, "other_missing"_a.none(), "codes"_a)
      .def("dictionary", [](const DictionaryEncoder& self) {
        std::vector<nb::bytes> texts;
        for (const std::string& text : self.dictionary()) texts.emplace_back(text.data(), text.size());
        return texts;
      });
}

}  // namespace ogive::python
