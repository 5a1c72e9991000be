// Stream capture on a real GPU. cuda/runtime_test.cpp has the same rules on a stand-in runtime.

#include "generic/fixtures.hpp"
#include "generic/on_stream.cuh"
#include "runtime/entry_points.hpp"
#include "support/refusals.hpp"

namespace ogive::test {
namespace {

class Capture : public OnStream {
 protected:
  /// Captures a generic difference on each side of `between`, and checks that the graph computes both.
  template <class Call>
  void expect_graph_survives(cudaStream_t stream, Call between) {
    const OnDevice x(queue(), std::vector<int>{1, 4, 9, 16});
    const OnDevice once(queue(), std::vector<int>(4));
    const OnDevice twice(queue(), std::vector<int>(4));
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    const Event first = generic::subtract_left_copy(stream, x.begin(), x.end(), once.begin());
    between();
    generic::subtract_left_copy(stream, once.begin(), once.end(), twice.begin(), Minus{}, {first});
    EXPECT_THROW(first.wait(), DeviceError);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t program = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    std::size_t nodes = 0;
    ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
    EXPECT_EQ(nodes, nodes_in_graph_.value_or(nodes));
    nodes_in_graph_ = nodes;
    EXPECT_EQ(twice.read(), std::vector<int>(4));
    ASSERT_EQ(cudaGraphInstantiateWithFlags(&program, graph, 0), cudaSuccess);
    ASSERT_EQ(cudaGraphLaunch(program, stream), cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    EXPECT_EQ(twice.read(), (std::vector{1, 2, 2, 2}));
    EXPECT_EQ(cudaGraphExecDestroy(program), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  }

  void expect_every_operation_refused(cudaStream_t captured, const Queue& refusing) {
    expect_graph_survives(captured, [] {});
    for (const auto& entry : entry_points(refusing)) {
      SCOPED_TRACE(entry.first);
      entry.second();  // so that earlier work is still pending
      std::string message;
      expect_graph_survives(captured, [&] { message = error_of<DeviceError>(entry.second); });
      EXPECT_NE(message.find(capture_refusal), std::string::npos) << message;
    }
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

 private:
  std::optional<std::size_t> nodes_in_graph_;  ///< the same for every graph of a test: refusals add none
};

TEST_F(Capture, SurvivesTheRefusalOfEveryOperation) {
  expect_every_operation_refused(native(), queue());
}

TEST_F(Capture, OfABlockingStreamSurvivesCallsOnTheDefaultStream) {
  cudaStream_t blocking = nullptr;
  ASSERT_EQ(cudaStreamCreate(&blocking), cudaSuccess);
  expect_every_operation_refused(blocking, cuda_queue());
  const OnDevice x(queue(), std::vector<int>(4));
  const OnDevice out(queue(), std::vector<int>(4));
  expect_graph_survives(blocking, [&] {
    EXPECT_THROW(generic::subtract_left_copy(cudaStream_t{}, x.begin(), x.end(), out.begin()), DeviceError);
  });
  static_cast<void>(cudaGetLastError());
  EXPECT_EQ(cudaStreamDestroy(blocking), cudaSuccess);
}

TEST_F(Capture, SurvivesTheRefusalOfGenericCallsThatAllocate) {
  const OnDevice x(queue(), std::vector<int>(100'000));
  const OnDevice counts(queue(), std::vector<int>(2));
  expect_graph_survives(native(), [] {});
  expect_graph_survives(native(), [&] {
    EXPECT_THROW(generic::subtract_left(native(), x.begin(), x.end()), DeviceError);
    EXPECT_THROW(generic::histogram(native(), x.begin(), x.end(), 2, 0, 2, counts.begin()), DeviceError);
  });
}

TEST_F(Capture, APreparedHistogramReplaysOnNewSamples) {
  constexpr int n = 3'000'000;  // enough to be sorted into buckets
  for (const int bins : {2, 100'000}) {
    const ArrayView x = queue().allocate(DType::int32, {n});
    const OnDevice weights(queue(), std::vector<double>(n, 0.5));
    const OnDevice totals(queue(), std::vector<double>(bins));
    const PreparedHistogram prepared(queue(), {{x, Axis::even(bins, 0, bins)}},
                                     ArrayView(totals.begin(), {bins}, x.device()),
                                     {.weights = ArrayView(weights.begin(), {n}, x.device())});
    const ArrayView scratch =
        queue().allocate(DType::uint8, {static_cast<std::int64_t>(prepared.scratch_bytes())});
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t program = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(native(), cudaStreamCaptureModeGlobal), cudaSuccess);
    prepared.run(queue(), {x.data(), weights.begin()}, totals.begin(),
                 {scratch.data(), prepared.scratch_bytes()});
    ASSERT_EQ(cudaStreamEndCapture(native(), &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiateWithFlags(&program, graph, 0), cudaSuccess);
    for (const int bin : {0, 1}) {
      queue().copy(std::vector<int>(n, bin), x).wait();
      ASSERT_EQ(cudaGraphLaunch(program, native()), cudaSuccess);
      prepared.wait(queue(), {scratch.data(), prepared.scratch_bytes()});
      std::vector<double> expected(bins);
      expected[bin] = 0.5 * n;
      EXPECT_EQ(totals.read(), expected);
    }
    EXPECT_EQ(cudaGraphExecDestroy(program), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  }
}

TEST_F(Capture, APreparedDensityReplaysOnNewQueries) {
  constexpr int m = 4096;
  for (const int d : {2, 32}) {  // the second is large enough for tensor cores
    std::vector<float> host(m * d);
    for (int i = 0; i < m * d; ++i) host[i] = std::sin(static_cast<float>(i) * static_cast<float>(i % 97));
    const Density density(queue(), ArrayView(host.data(), {m, d}));
    const ArrayView queries = queue().allocate(DType::float32, {m, d});
    const OnDevice found(queue(), std::vector<float>(m));
    const PreparedDensity prepared(density, queries, true);
    const ArrayView scratch =
        queue().allocate(DType::uint8, {static_cast<std::int64_t>(prepared.scratch_bytes())});
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t program = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(native(), cudaStreamCaptureModeGlobal), cudaSuccess);
    prepared.run(queue(), queries.data(), found.begin(), {scratch.data(), prepared.scratch_bytes()});
    ASSERT_EQ(cudaStreamEndCapture(native(), &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiateWithFlags(&program, graph, 0), cudaSuccess);
    for (int replay = 0; replay < 2; ++replay) {
      for (float& value : host) value *= 0.9F;
      queue().copy(host, queries).wait();
      ASSERT_EQ(cudaGraphLaunch(program, native()), cudaSuccess);
      std::vector<float> expected(m);
      density.logpdf(queries, expected);
      EXPECT_EQ(found.read(), expected);
    }
    EXPECT_EQ(cudaGraphExecDestroy(program), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  }
}

TEST_F(Capture, SurvivesEveryOperationOnAnotherStream) {
  expect_graph_survives(native(), [] {});
  expect_graph_survives(native(), [] {
    const auto calls = entry_points(cuda_queue());
    for (const auto& [name, call] : calls) EXPECT_NO_THROW(call()) << name;
    EXPECT_TRUE(sample_range(cuda_queue(), std::vector{1.0, 2.0}));  // waits, before the arrays go
  });
}

}  // namespace
}  // namespace ogive::test
