find_package(Threads REQUIRED)

# The strategies in gpu/ folders are here, not in the back ends, so that they can be tested with no GPU.
ogive_library(ogive ogive
  axis/axis.cpp axis/bin_plan.cpp axis/cpu/simd_locate.cpp axis/even_edges.cpp axis/growth.cpp axis/labels.cpp
  axis/rules/bin_rules.cpp axis/rules/order_statistics.cpp axis/rules/rule_samples.cpp axis/traits.cpp axis/wrap.cpp
  core/array_view.cpp core/checks.cpp core/data_error.cpp core/device.cpp core/dtype.cpp
  core/interrupt.cpp core/layout.cpp core/modules.cpp core/overlap.cpp core/queue.cpp
  difference/adjacent_difference.cpp difference/cpu/adjacent_difference.cpp difference/cpu/simd_combine.cpp
  difference/cpu/subtract.cpp difference/diff.cpp
  histogram/accumulator/accumulator.cpp histogram/accumulator/exact_sums.cpp
  histogram/accumulator/growing.cpp histogram/accumulator/regrouping.cpp histogram/class/arithmetic.cpp
  histogram/cpu/cell_passes.cpp histogram/cpu/rows.cpp
  histogram/bincount.cpp histogram/call.cpp histogram/class/histogram_class.cpp histogram/class/reshape.cpp
  histogram/class/statistics.cpp histogram/cpu/cells.cpp histogram/cpu/count.cpp histogram/cpu/digitize.cpp
  histogram/cpu/simd_cells.cpp histogram/cpu/simd_count_2d.cpp histogram/cpu/simd_read.cpp
  histogram/cpu/simd_range.cpp histogram/cpu/simd_sum.cpp histogram/cpu/sum.cpp histogram/digitize.cpp
  histogram/gpu/strategy.cpp histogram/histogram.cpp histogram/prepared_histogram.cpp histogram/range.cpp
  kde/arguments.cpp kde/bandwidth/bandwidth.cpp kde/bandwidth/cpu/simd_moments.cpp kde/bandwidth/cpu/stages.cpp
  kde/bandwidth/rules.cpp kde/bandwidth/sheather_jones.cpp kde/bandwidth/spread.cpp kde/cpu/point_stages.cpp
  kde/density.cpp kde/direct/cpu/product_form.cpp kde/direct/cpu/simd_sum.cpp kde/direct/cpu/simd_transpose.cpp
  kde/direct/cpu/sum.cpp kde/direct/direct.cpp kde/direct/gpu/strategy.cpp kde/distribution/cpu/simd_stages.cpp
  kde/distribution/distribution.cpp kde/distribution/regions.cpp kde/fitted_kde.cpp kde/grid/candidates.cpp
  kde/grid/cpu/simd_grid.cpp kde/grid/cpu/stages.cpp kde/grid/grid_sum.cpp kde/grid/plan.cpp kde/grid/spline_kernel.cpp
  kde/grid_points.cpp kde/kde.cpp kde/log_sums.cpp kde/mass.cpp kde/prepared_density.cpp kde/subset.cpp
  kde/tree/cpu/simd_tiles.cpp kde/tree/cpu/simd_tree.cpp kde/tree/cpu/stages.cpp kde/tree/ordering.cpp
  kde/tree/tree_sum.cpp kde/triangular.cpp kde/whitening/cpu/simd_whiten.cpp kde/whitening/images.cpp
  kde/whitening/periods.cpp kde/whitening/whitener.cpp kde/workspace.cpp
  numeric/exact.cpp numeric/soft_float.cpp
  operators/arguments.cpp operators/cpu/set_edges.cpp operators/cpu/simd_pair_sums.cpp operators/cpu/stages.cpp
  operators/histogram.cpp operators/kde.cpp operators/operators.cpp operators/quantile.cpp
  quantile/cpu/key_pass.cpp quantile/cpu/select.cpp quantile/cpu/simd_keys.cpp quantile/quantile.cpp
  quantile/search.cpp quantile/search_pass.cpp
  runtime/cpu/backend.cpp runtime/cpu/simd_targets.cpp runtime/thread_pool.cpp
  statistics/cpu/statistics.cpp statistics/profile.cpp statistics/summarize.cpp statistics/terms.cpp
  statistics/value_accumulator.cpp)
target_compile_features(ogive PUBLIC cxx_std_20)
target_include_directories(ogive PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ogive PUBLIC Threads::Threads PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
set_target_properties(ogive PROPERTIES DEFINE_SYMBOL OGIVE_BUILDING_CORE)
if(WIN32)
  target_sources(ogive PRIVATE system/windows.cpp $<$<BOOL:${MINGW}>:system/mingw_fma.cpp>)
  set_source_files_properties(system/windows.cpp PROPERTIES COMPILE_DEFINITIONS NOMINMAX)
else()
  target_sources(ogive PRIVATE system/posix.cpp)
endif()
# Back ends are loaded by the name that the linker would record.
if(OGIVE_WHEEL OR WIN32)
  set(suffix ${CMAKE_SHARED_LIBRARY_SUFFIX})
elseif(APPLE)
  set(suffix .${OGIVE_SOVERSION}${CMAKE_SHARED_LIBRARY_SUFFIX})
else()
  set(suffix ${CMAKE_SHARED_LIBRARY_SUFFIX}.${OGIVE_SOVERSION})
endif()
set_source_files_properties(core/modules.cpp PROPERTIES COMPILE_DEFINITIONS
  "OGIVE_LIBRARY_PREFIX=\"${CMAKE_SHARED_LIBRARY_PREFIX}\";OGIVE_LIBRARY_SUFFIX=\"${suffix}\"")
# Once installed, it still finds a Highway that is outside the system's folders.
set_target_properties(ogive PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# A fused multiply-add would change edges and guesses. With no traps, selects between floats vectorise.
if(MSVC)
  target_compile_options(ogive PRIVATE /fp:precise)
else()
  target_compile_options(ogive PRIVATE -ffp-contract=off -fno-trapping-math)
endif()
if(NOT WIN32 AND NOT APPLE)
  target_compile_options(ogive PRIVATE -fno-semantic-interposition)
elseif(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC aligns the stack to only 16 bytes on Windows, yet spills AVX registers with aligned moves (GCC bug 54412).
  target_compile_options(ogive PRIVATE -Wa,-muse-unaligned-vector-move)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The kernels keep vectors in arrays and members, which SVE's types cannot be. Every such CPU has NEON.
  target_compile_definitions(ogive PRIVATE "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
endif()

# Compiled once for each GPU back end.
set(OGIVE_GPU_SOURCES
  difference/gpu/adjacent_difference.cpp difference/gpu/subtract.cpp
  histogram/gpu/cell_finder.cpp histogram/gpu/count_buckets.cpp histogram/gpu/count_bytes.cpp
  histogram/gpu/count_cells.cpp histogram/gpu/count_slots.cpp histogram/gpu/digitize.cpp
  histogram/gpu/histogram.cpp histogram/gpu/range.cpp histogram/gpu/rounded_output.cpp histogram/gpu/sorter.cpp
  histogram/gpu/sum.cpp
  kde/bandwidth/gpu/stages.cpp kde/direct/gpu/sum.cpp kde/distribution/gpu/stages.cpp kde/gpu/point_stages.cpp
  kde/grid/gpu/stages.cpp kde/tree/gpu/stages.cpp kde/whitening/gpu/whiten.cpp
  operators/gpu/pair_sums.cpp operators/gpu/set_edges.cpp operators/gpu/stages.cpp
  quantile/gpu/digit_selection.cpp quantile/gpu/key_pass.cpp quantile/gpu/select.cpp
  runtime/gpu/backend.cpp runtime/gpu/submission.cpp runtime/gpu/transfers.cpp
  statistics/gpu/statistics.cpp)
list(TRANSFORM OGIVE_GPU_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# What a program that loads back ends at run time depends on.
add_custom_target(ogive_backends)
if(OGIVE_CUDA)
  add_subdirectory(runtime/cuda)
endif()
if(OGIVE_SYCL_COMPILER)
  ogive_gpu_backend(sycl ${CMAKE_CURRENT_SOURCE_DIR}/runtime/sycl)
  ogive_use_sycl(ogive_sycl)
  if(OGIVE_SYCL_FOR_NVIDIA)
    target_sources(ogive_sycl PRIVATE kde/direct/gpu/tensor_cores.cpp)
  endif()
endif()
if(OGIVE_HIP_COMPILER)
  ogive_gpu_backend(hip ${CMAKE_CURRENT_SOURCE_DIR}/runtime/cuda)
  ogive_use_hip(ogive_hip)
endif()
