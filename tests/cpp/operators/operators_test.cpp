// The kernels of the frameworks' operators, at sizes and limits that reach each of them. tests/frameworks/
// has the operators' arguments and results.

#include "operators/operators.hpp"

#include <algorithm>
#include <cmath>

#include "operators/set_edges.hpp"
#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

using enum DType;
using detail::EdgeSource;
using Settings = std::vector<std::int64_t>;
using Values = std::vector<long double>;

OGIVE_CONFORMANCE_SUITE(Operators);

/// Scratch that starts with bytes that are not zero.
class DirtyMemory final : public std::pmr::memory_resource {
 public:
  explicit DirtyMemory(Queue queue) : queue_(std::move(queue)) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const std::vector<std::uint8_t> dirt(bytes, 0xA5);
    queue_.copy(dirt, held_.emplace_back(queue_.allocate(uint8, {std::ssize(dirt)}))).wait();
    return held_.back().data();
  }
  void do_deallocate(void* /*memory*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Queue queue_;
  std::vector<ArrayView> held_;
};

struct Array {
  Column column;
  Shape shape;
};

struct Wanted {
  DType dtype;
  Shape shape;
};

std::vector<Column> run(const Queue& queue, const char* name, const std::vector<Array>& inputs,
                        const std::vector<Wanted>& outputs, const Settings& settings,
                        const std::vector<double>& numbers = {}) {
  std::vector<Placed> placed;
  std::vector<ArrayView> views;
  const auto add = [&](const Column& column, const Shape& shape) {
    views.push_back(placed.emplace_back(queue, column).view().restrided(shape, {}));
  };
  for (const auto& [column, shape] : inputs) add(column, shape);
  for (const auto& [dtype, shape] : outputs) add(poison(dtype, detail::product(shape)), shape);
  DirtyMemory memory(queue);
  detail::run_operator(
      name, queue, memory,
      {std::span(views).first(inputs.size()), std::span(views).subspan(inputs.size()), settings, numbers});
  std::vector<Column> results;
  for (std::size_t i = inputs.size(); i < placed.size(); ++i) results.push_back(placed[i].read());
  return results;
}

Column row_of(const Column& column, std::int64_t rows, std::int64_t row) {
  const std::int64_t length = column.size() / rows;
  return {column.dtype, {column.bits.begin() + row * length, column.bits.begin() + (row + 1) * length}};
}

Values values_of(const Column& column) {
  Values values;
  for (std::int64_t i = 0; i < column.size(); ++i) values.push_back(column.value(i));
  return values;
}

Values counts_between(const Column& samples, const Column& edges) {
  const Values limits = values_of(edges);
  Values counts(limits.size() - 1);
  for (const long double x : values_of(samples)) {
    if (x >= limits.front() && x <= limits.back())
      ++counts[std::min<std::size_t>(std::ranges::upper_bound(limits, x) - limits.begin(), counts.size()) -
               1];
  }
  return counts;
}

Column ones(std::int64_t count) {
  return column_of(float32, Values(count, 1));
}

/// The settings of a histogram of one column with one dimension.
Settings one_axis(std::int64_t bins, EdgeSource source, bool weighted = false) {
  return {1, -1, 1, bins, static_cast<std::int64_t>(source), weighted ? 1 : 0, 0};
}

TEST_P(Operators, EachSetHasItsOwnRangeAndEdges) {
  Random random(1);
  tuning().one_launch_samples = 500;
  tuning().planned_samples = 9000;
  for (const DType dtype : {uint8, int64, float8_e4m3fn, float16, float32, float64}) {
    const DType edge_type = dtype == int64 || dtype == float64 ? float64 : float32;
    for (const auto& [sets, length, bins] : std::vector<std::array<std::int64_t, 3>>{{1, 1, 1},
                                                                                     {1, 499, 37},
                                                                                     {1, 5003, 300},
                                                                                     {1, 40001, 7},
                                                                                     {7, 1501, 64},
                                                                                     {301, 13, 5},
                                                                                     {2, 900, 5000}}) {
      for (const bool weighted : {false, true}) {
        SCOPED_TRACE(testing::Message()
                     << name(dtype) << " " << sets << " x " << length << " weighted " << weighted);
        const Column samples = random_uniform(dtype, sets * length, -40, 90, random);
        std::vector<Array> inputs{{samples, {sets, length}}};
        if (weighted) inputs.push_back({ones(1), {1, 1}});
        const auto found = run(queue(), "histogram", inputs,
                               {{weighted ? float32 : int64, {sets, bins}}, {edge_type, {sets, bins + 1}}},
                               one_axis(bins, EdgeSource::automatic, weighted));
        for (std::int64_t set = 0; set < sets; ++set) {
          const Column own = row_of(samples, sets, set);
          const Column edges = row_of(found[1], sets, set);
          const auto [least, most] = std::ranges::minmax(values_of(own));
          const long double pad = least == most ? 0.5 : 0;
          ASSERT_NEAR(edges.value(0), least - pad, pad / 1000);
          ASSERT_NEAR(edges.value(bins), most + pad, pad / 1000);
          ASSERT_NEAR(edges.value(1), least - pad + (most - least + 2 * pad) / bins, 1e-4);
          ASSERT_EQ(values_of(row_of(found[0], sets, set)), counts_between(own, edges));
        }
      }
    }
  }
}

TEST_P(Operators, GivenEdgesAreExactForEveryDtype) {
  Random random(2);
  for (const std::int64_t planned_samples : {1, 1 << 20}) {
    tuning().planned_samples = planned_samples;
    for (const DType dtype : histogram_dtypes()) {
      for (const EdgeSource source : {EdgeSource::given, EdgeSource::given_even}) {
        const Column edges = column_of(
            float64, {-INFINITY, -1e300, -449, -3.5, -0.0, 0, 1e-40, 1, 1, 77.25, 448, 1e19, 1e300});
        Column samples = random_bits(dtype, 2000, random);
        for (const long double edge : values_of(edges)) samples.add_with_neighbours(edge);
        const auto found = run(queue(), "histogram", {{samples, {samples.size()}}, {edges, {13}}},
                               {{int32, {12}}}, one_axis(12, source));
        ASSERT_EQ(values_of(found[0]), counts_between(samples, edges)) << name(dtype);
      }
    }
  }
}

TEST_P(Operators, BadDataMarksOnlyItsOwnSet) {
  Random random(3);
  tuning().one_launch_samples = 500;
  for (const std::int64_t length : {100, 40000}) {
    for (const bool weighted : {false, true}) {
      Column samples = random_uniform(float32, 3 * length, 0, 1, random);
      samples.bits[length + 7] = column_of(float32, {weighted ? INFINITY : NAN}).bits[0];
      std::vector<Array> inputs{{samples, {3, length}}};
      if (weighted) inputs.push_back({ones(length), {1, length}});
      const DType totals = weighted ? float32 : int64;
      const auto found = run(queue(), "histogram", inputs, {{totals, {3, 1}}, {float32, {3, 2}}},
                             one_axis(1, EdgeSource::automatic, weighted));
      const auto all = static_cast<long double>(length);
      EXPECT_TRUE(same(found[0], column_of(totals, {all, weighted ? NAN : -1, all})));
      EXPECT_TRUE(same(row_of(found[1], 3, 1), column_of(float32, {NAN, NAN})));

      inputs.insert(inputs.begin() + 1, {column_of(float32, {0, 1, 0.5}), {1, 3}});
      const auto fallen =
          run(queue(), "histogram", inputs, {{totals, {3, 2}}}, one_axis(2, EdgeSource::given, weighted));
      EXPECT_TRUE(same(fallen[0], column_of(totals, Values(6, weighted ? NAN : -1))));
    }
  }
}

TEST_P(Operators, DigitizeFollowsEachSetsEdges) {
  Random random(4);
  const Column edges = column_of(float32, {-2, 0, 0, 5, 300, 300, 5, 0, 0, -2, 0, 2, 1, 3, 4});
  for (const DType dtype : {int8, uint32, float8_e5m2, float32, float64}) {
    for (const bool right : {false, true}) {
      constexpr std::int64_t length = 12001;
      Column x = random_uniform(dtype, 3 * length, -3, 6, random);
      std::ranges::copy(random_bits(dtype, 500, random).bits, x.bits.begin() + length - 250);
      const auto found = run(queue(), "digitize", {{x, {3, length}}, {edges, {3, 5}}},
                             {{right ? int32 : int64, {3, length}}}, {1, right ? 1 : 0});
      for (std::int64_t i = 0; i < x.size(); ++i) {
        const long double value = x.value(i);
        const auto before = std::ranges::count_if(values_of(row_of(edges, 3, 0)), [&](long double edge) {
          return right ? !(edge >= value) : !(edge > value);
        });
        ASSERT_EQ(found[0].value(i), i < length       ? before
                                     : i < 2 * length ? 5 - before
                                                      : -1)
            << name(dtype) << " " << i;
      }
    }
  }
}

TEST_P(Operators, QuantilesOfLongRowsAndTheirSourcesAreThoseOfSorting) {
  Random random(5);
  std::vector<double> q{0.5, 0, 1, 0.5};
  for (int i = 1; i < 16; ++i) q.push_back(i / 17.0);
  const auto count = std::ssize(q);
  for (const DType dtype : {uint8, float16, float32, int64, float64}) {
    for (const std::int64_t segment_keys : {40, 1 << 17}) {
      tuning().segment_keys = segment_keys;
      constexpr std::int64_t rows = 3;
      constexpr std::int64_t length = 11003;
      const Column values = random_bits(dtype, rows * length, random);
      const Column where = random_bits(boolean, length, random);
      const Settings settings{1, -1, static_cast<int>(QuantileMethod::lower), 1, 0, 1};
      std::vector<Array> inputs{{values, {rows, length}}, {where, {1, length}}};
      const auto found = run(queue(), "quantile", inputs, {{dtype, {rows, count}}}, settings, q);
      inputs.push_back({ones(1), {1, 1}});
      const auto gradient =
          run(queue(), "quantile_gradient", inputs, {{float32, {rows, length}}}, settings, q);
      Values uses(rows * length);
      for (std::int64_t row = 0; row < rows; ++row) {
        Values sorted;
        for (std::int64_t i = 0; i < length; ++i) {
          if (where.bits[i] != 0 && !std::isnan(values.value(row * length + i)))
            sorted.push_back(values.value(row * length + i));
        }
        std::ranges::sort(sorted);
        for (std::int64_t i = 0; i < count; ++i) {
          const long double expected =
              sorted[static_cast<std::size_t>(q[i] * static_cast<double>(sorted.size() - 1))];
          ASSERT_EQ(found[0].value(row * count + i), expected) << name(dtype) << " " << q[i];
          std::int64_t first = 0;
          while (where.bits[first] == 0 ||
                 values.bits[row * length + first] != found[0].bits[row * count + i])
            ++first;
          ++uses.at(row * length + first);
        }
      }
      ASSERT_EQ(values_of(gradient[0]), uses);
    }
  }
}

TEST_P(Operators, KdeAndItsGradientsFollowTheDefinitionInSeveralRounds) {
  Random random(6);
  tuning().launch_terms = 1 << 19;
  constexpr std::int64_t sets = 2;
  constexpr std::int64_t n = 1001;
  constexpr std::int64_t m = 37;
  for (const auto& [dtype, d] :
       std::vector<std::pair<DType, std::int64_t>>{{float32, 1}, {float32, 5}, {float64, 2}}) {
    const Column samples = random_uniform(dtype, sets * n * d, -1, 1, random);
    const Column queries = random_uniform(dtype, m * d, -3, 3, random);
    const Column widths = column_of(dtype, {0.125, 0.75});
    const std::vector<Array> inputs{{samples, {sets, n, d}}, {queries, {1, m, d}}, {widths, {sets, 1}}};
    const Column logs = run(queue(), "kde", inputs, {{dtype, {sets, m}}}, {2, 0, 0, 0, 1})[0];
    std::vector<Array> more = inputs;
    more.push_back({ones(1), {1, 1}});
    const auto found = run(queue(), "kde_gradients", more,
                           {{dtype, {sets, n, d}}, {dtype, {sets, m, d}}, {dtype, {sets, m, d}}},
                           {2, 0, 0, 0, 1, 1, 1, 0, 1});
    const long double t = dtype == float32 ? 1e-5 : 1e-12;
    for (std::int64_t set = 0; set < sets; ++set) {
      const Values x = values_of(row_of(samples, sets, set));
      const long double h = widths.value(set);
      Values by_samples(n * d);
      for (std::int64_t j = 0; j < m; ++j) {
        const Values y = values_of(row_of(queries, m, j));
        const LogDensity expected = log_density_by_definition(x, y.data(), d, {}, h);
        const long double allowed = t * (1 + expected.least_exponent);
        ASSERT_NEAR(logs.value(set * m + j), expected.value, allowed);
        Values by_query(d);
        Values by_width(d, -1 / h);
        for (std::int64_t i = 0; i < n; ++i) {
          const Values one(x.begin() + i * d, x.begin() + (i + 1) * d);
          const long double share =
              std::exp(log_density_by_definition(one, y.data(), d, {}, h).value - expected.value) / n;
          for (std::int64_t k = 0; k < d; ++k) {
            const long double u = (one[k] - y[k]) / h;
            by_query[k] += share * u / h;
            by_samples[i * d + k] -= share * u / h;
            by_width[k] += share * u * u / h;
          }
        }
        for (std::int64_t k = 0; k < d; ++k) {
          ASSERT_NEAR(found[1].value((set * m + j) * d + k), by_query[k],
                      allowed * (1 / h + std::abs(by_query[k])));
          ASSERT_NEAR(found[2].value((set * m + j) * d + k), by_width[k],
                      allowed * (1 / h + std::abs(by_width[k])));
        }
      }
      for (std::int64_t i = 0; i < n * d; ++i)
        ASSERT_NEAR(found[0].value(set * n * d + i), by_samples[i],
                    100 * t * (1 / h + std::abs(by_samples[i])));
    }
  }
}

TEST(OperatorArguments, ThatDoNotMatchAreRefused) {
  const Array samples{ones(6), {2, 3}};
  const auto histogram = [&](const std::vector<Wanted>& outputs, const Settings& settings) {
    run(cpu_queue(), "histogram", {samples}, outputs, settings);
  };
  const Settings settings = one_axis(4, EdgeSource::automatic);
  EXPECT_NO_THROW(histogram({{int64, {2, 4}}, {float32, {2, 5}}}, settings));
  EXPECT_THROW(histogram({{int64, {2, 3}}, {float32, {2, 5}}}, settings), InvalidArgument);
  EXPECT_THROW(histogram({{int64, {3, 4}}, {float32, {3, 5}}}, settings), InvalidArgument);
  EXPECT_THROW(histogram({{int8, {2, 4}}, {float32, {2, 5}}}, settings), InvalidArgument);
  EXPECT_THROW(histogram({{int64, {2, 4}}}, settings), InvalidArgument);
  EXPECT_THROW(histogram({{int64, {2, 4}}, {float32, {2, 5}}}, {1, -1}), InvalidArgument);
}

}  // namespace
}  // namespace ogive::test
