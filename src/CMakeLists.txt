find_package(Threads REQUIRED)

ogive_library(ogive ogive
  array_view.cpp checks.cpp data_error.cpp device.cpp dtype.cpp interrupt.cpp layout.cpp modules.cpp overlap.cpp
  queue.cpp
  bin_rules/bin_rules.cpp bin_rules/order_statistics.cpp
  difference/adjacent_difference.cpp difference/diff.cpp
  histogram/axis.cpp histogram/bin_plan.cpp histogram/bincount.cpp histogram/call.cpp
  histogram/count_strategy.cpp histogram/digitize.cpp histogram/histogram.cpp histogram/range.cpp
  histogram_class/histogram_class.cpp histogram_class/reshape.cpp histogram_class/statistics.cpp
  cpu/adjacent_difference.cpp cpu/backend.cpp cpu/cells.cpp cpu/count.cpp cpu/digitize.cpp cpu/kde.cpp
  cpu/range.cpp cpu/subtract.cpp cpu/sum.cpp cpu/thread_pool.cpp
  cpu/simd_cells.cpp cpu/simd_combine.cpp cpu/simd_kde.cpp cpu/simd_locate.cpp cpu/simd_range.cpp
  cpu/simd_columns.cpp cpu/simd_pairs.cpp cpu/simd_plane.cpp cpu/simd_sum.cpp cpu/simd_targets.cpp
  kde/arguments.cpp kde/bandwidth.cpp kde/direct.cpp kde/direct_strategy.cpp kde/estimate.cpp kde/frame.cpp
  kde/grid_division.cpp kde/grid_plan.cpp kde/grids.cpp kde/kde.cpp kde/mass.cpp kde/nearby.cpp kde/rules.cpp
  kde/sheather_jones.cpp kde/spline_kernel.cpp kde/spread.cpp kde/workspace.cpp
  cpu/grid_stages.cpp cpu/moment_stages.cpp cpu/tree_stages.cpp cpu/simd_grid.cpp cpu/simd_moments.cpp
  cpu/simd_point_stages.cpp cpu/simd_tree.cpp)
target_compile_features(ogive PUBLIC cxx_std_20)
target_include_directories(ogive PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ogive PUBLIC Threads::Threads PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
# Once installed, it still finds a Highway that is outside the system's folders.
set_target_properties(ogive PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# A fused multiply-add would change edges and guesses. With no traps, selects between floats vectorise.
target_compile_options(ogive PRIVATE -ffp-contract=off -fno-trapping-math -fno-semantic-interposition)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The kernels keep vectors in arrays and members, which SVE's types cannot be. Every such CPU has NEON.
  target_compile_definitions(ogive PRIVATE "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
endif()

# What a program that loads back ends at run time depends on.
add_custom_target(ogive_backends)
if(OGIVE_CUDA)
  add_subdirectory(cuda)
endif()
if(OGIVE_SYCL_COMPILER)
  ogive_gpu_backend(sycl ${CMAKE_CURRENT_SOURCE_DIR}/sycl)
  ogive_use_sycl(ogive_sycl)
endif()
if(OGIVE_HIP_COMPILER)
  ogive_gpu_backend(hip ${CMAKE_CURRENT_SOURCE_DIR}/cuda)
  ogive_use_hip(ogive_hip)
endif()
