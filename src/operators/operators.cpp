#include "operators/operators.hpp"

#include <array>
#include <utility>

#include "core/float_mode.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "ogive/diff.hpp"
#include "operators/arguments.hpp"

namespace ogive::detail {
namespace {

void diff_operator(OperatorArguments& arguments) {
  const ArrayView a = arguments.input("a", arguments.next_shape());
  const DiffOptions options{arguments.setting(),
                            arguments.set_dimensions() + static_cast<int>(arguments.setting())};
  const Shape shape = diff_shape(a, options);
  diff(arguments.queue(), a, arguments.output({shape.begin() + arguments.set_dimensions(), shape.end()}),
       options);
}

using Operator = std::pair<std::string_view, void (*)(OperatorArguments&)>;

constexpr std::array<Operator, 8> operators{{{"histogram", histogram_operator},
                                             {"bincount", bincount_operator},
                                             {"digitize", digitize_operator},
                                             {"quantile", quantile_operator},
                                             {"quantile_gradient", quantile_gradient_operator},
                                             {"kde", kde_operator},
                                             {"kde_gradients", kde_gradients_operator},
                                             {"diff", diff_operator}}};

}  // namespace

void run_operator(std::string_view name, const Queue& queue, std::pmr::memory_resource& memory,
                  const OperatorCall& call) {
  const auto* found = std::ranges::find(operators, name, &Operator::first);
  if (found == operators.end()) refuse("operator", "one that Ogive has", name);
  const IeeeMode ieee;
  std::shared_ptr<Backend> enqueuing = backend_of(queue).enqueuing_only(memory);
  const Queue own = enqueuing ? Queue(std::move(enqueuing)) : queue;
  OperatorArguments arguments(own, call);
  if (product(arguments.sets()) > 0) found->second(arguments);
}

}  // namespace ogive::detail
