// The kernel of SumPairs, for one owner on a GPU and for a SIMD vector of owners on the CPU. Like
// kde/profile_formulas-inl.hpp it has no include guard, and is included in the namespace that has those
// formulas. Each of the others is the same for all lanes, so its loads are broadcasts. Limited by the FMA
// units.
//
// Ops also has `lanes()`, `load`, `store`, and `iota(first)` for the numbers from `first` on.

template <bool Gaussian, class Ops>
class PairTask {
 public:
  using Real = typename Ops::Real;
  using V = decltype(Ops().constant(0));
  static constexpr int n = detail::pair_batch;

  OGIVE_DEVICE PairTask(const detail::SumPairs& stage, std::int64_t set, std::int64_t chunk,
                        std::int64_t owner)
      : stage_(stage),
        set_(set),
        owner_(owner),
        begin_(stage.first + chunk * stage.chunk_length),
        own_(stage.owners.row<Real>(set, 0) + owner),
        others_(stage.others.row<Real>(set, 0)),
        scales_(stage.scales.row<Real>(set, 0)),
        sums_(stage.partial.row<Real>(set * stage.chunks + chunk, 0) + owner) {}

  OGIVE_DEVICE void run() {
    const bool of_samples = stage_.query_terms.data != nullptr;
    for (std::int64_t i = detail::PairField::moments; i < stage_.partial.fields; ++i)
      ops_.store(ops_.constant(0), field(i));
    V shift = ops_.constant(of_samples ? 0 : detail::largest<Real>);
    V sum = ops_.constant(0);
    const std::int64_t end = detail::lesser(begin_ + stage_.chunk_length, stage_.others.pitch);
    OGIVE_NO_UNROLL
    for (std::int64_t first = begin_; first < end; first += n) {
      V squares[n];
      V terms[n];
      find_squares(first, squares);
      const V rescale =
          of_samples ? sample_terms(first, squares, terms) : query_terms(first, squares, shift, terms);
      V added = ops_.constant(0);
      OGIVE_UNROLL
      for (int k = 0; k < n; ++k)
        added = added + (detail::is_compact(kernel()) ? terms[k] * compact_height(ops_, kernel(), squares[k])
                                                      : terms[k]);
      sum = ops_.fma(sum, rescale, added);
      if (stage_.partial.fields == detail::PairField::moments) continue;
      OGIVE_UNROLL
      for (int k = 0; k < n; ++k) terms[k] = scaled_slope(ops_, kernel(), squares[k], terms[k]);
      add_moments(first, terms, rescale, !of_samples);
    }
    ops_.store(shift, field(detail::PairField::shift));
    ops_.store(sum, field(detail::PairField::sum));
  }

 private:
  struct alignas(16) Batch {
    Real values[n];
  };

  static OGIVE_DEVICE Batch batch_at(const Real* aligned) { return *reinterpret_cast<const Batch*>(aligned); }
  OGIVE_DEVICE Kernel kernel() const { return Gaussian ? Kernel::gaussian : stage_.kernel; }
  OGIVE_DEVICE Real* field(std::int64_t number) const { return sums_ + number * stage_.partial.pitch; }

  /// Calls `visit(k, u)` for each of a batch of others, with its scaled difference in dimension j.
  template <class Visit>
  OGIVE_DEVICE void for_each_difference(std::int64_t first, std::int64_t j, Visit visit) const {
    const V own = ops_.load(own_ + j * stage_.owners.pitch);
    const V scale = ops_.constant(scales_[j]);
    const Batch others = batch_at(others_ + j * stage_.others.pitch + first);
    OGIVE_UNROLL
    for (int k = 0; k < n; ++k) visit(k, (ops_.constant(others.values[k]) - own) * scale);
  }

  OGIVE_DEVICE void find_squares(std::int64_t first, V (&squares)[n]) const {
    for_each_difference(first, 0, [&](int k, V u) OGIVE_PAIR_LAMBDA { squares[k] = u * u; });
    OGIVE_NO_UNROLL
    for (std::int64_t j = 1; j < stage_.dimensions(); ++j)
      for_each_difference(first, j,
                          [&](int k, V u) OGIVE_PAIR_LAMBDA { squares[k] = ops_.fma(u, u, squares[k]); });
    if (!stage_.leave_one_out || owner_ >= first + n || owner_ + ops_.lanes() <= first) return;
    OGIVE_UNROLL
    for (int k = 0; k < n; ++k) {
      const V gap = ops_.iota(static_cast<Real>(owner_ - first - k));
      squares[k] =
          ops_.if_less(gap * gap, ops_.constant(1), ops_.constant(detail::infinity<Real>), squares[k]);
    }
  }

  /// -log2(weight * f(r)), or for a compact kernel only -log2(weight), within its support.
  OGIVE_DEVICE V exponent(V square, V penalty) const {
    constexpr Real log2e = 1 / detail::ln2<Real>;
    if (kernel() == Kernel::gaussian) return ops_.fma(square, ops_.constant(log2e / 2), penalty);
    if (kernel() == Kernel::exponential) return ops_.fma(ops_.sqrt(square), ops_.constant(log2e), penalty);
    return ops_.if_less(square, ops_.constant(1), penalty, ops_.constant(detail::infinity<Real>));
  }

  /// Lowers `shift` to the least exponent so far, and returns the factor by which that shrinks earlier terms.
  OGIVE_DEVICE V query_terms(std::int64_t first, const V (&squares)[n], V& shift, V (&terms)[n]) const {
    const Batch penalties = batch_at(stage_.penalties.row<Real>(set_, 0) + first);
    const V before = shift;
    OGIVE_UNROLL
    for (int k = 0; k < n; ++k) {
      terms[k] = exponent(squares[k], ops_.constant(penalties.values[k]));
      shift = ops_.min(shift, terms[k]);
    }
    OGIVE_UNROLL
    for (V& term : terms) term = ops_.exp2(shift - term);
    return ops_.exp2(shift - before);
  }

  /// The terms are relative to their queries' shifts, so earlier ones never shrink.
  OGIVE_DEVICE V sample_terms(std::int64_t first, const V (&squares)[n], V (&terms)[n]) const {
    const V own = ops_.load(stage_.penalties.row<Real>(set_, 0) + owner_);
    const V penalty = ops_.if_less(own, ops_.constant(detail::infinity<Real>), own, ops_.constant(0));
    const V most =
        ops_.constant(detail::exponent_bias<Real> - 23);  // only a sample with no weight can pass 0
    const Batch shifts = batch_at(stage_.query_terms.row<Real>(set_, 0) + first);
    const Batch factors = batch_at(stage_.query_terms.row<Real>(set_, 1) + first);
    OGIVE_UNROLL
    for (int k = 0; k < n; ++k) {
      const V power = ops_.constant(shifts.values[k]) - exponent(squares[k], penalty);
      terms[k] = ops_.constant(factors.values[k]) * ops_.exp2(ops_.min(power, most));
    }
    return ops_.constant(1);
  }

  OGIVE_DEVICE void add_moments(std::int64_t first, const V (&slopes)[n], V rescale,
                                bool with_squares) const {
    OGIVE_NO_UNROLL
    for (std::int64_t j = 0; j < stage_.dimensions(); ++j) {
      Real* firsts = field(detail::PairField::moments + j);
      Real* seconds = field(detail::PairField::moments + (with_squares ? stage_.dimensions() : 0) + j);
      const V first_before = ops_.load(firsts);
      const V second_before = ops_.load(seconds);
      V first_moment = ops_.constant(0);
      V second_moment = first_moment;
      for_each_difference(first, j, [&](int k, V u) OGIVE_PAIR_LAMBDA {
        const V product = slopes[k] * u;
        first_moment = first_moment + product;
        second_moment = ops_.fma(product, u, second_moment);
      });
      ops_.store(ops_.fma(first_before, rescale, first_moment), firsts);
      if (with_squares) ops_.store(ops_.fma(second_before, rescale, second_moment), seconds);
    }
  }

  Ops ops_;
  const detail::SumPairs& stage_;
  std::int64_t set_;
  std::int64_t owner_;
  std::int64_t begin_;
  const Real* own_;
  const Real* others_;
  const Real* scales_;
  Real* sums_;
};
