if(OGIVE_GOOGLETEST_SOURCE)
  set(BUILD_GMOCK OFF CACHE BOOL "")
  set(INSTALL_GTEST OFF CACHE BOOL "")
  add_subdirectory(${OGIVE_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

function(ogive_test_program target library)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests/cpp)
  target_link_libraries(${target} PRIVATE ${library} GTest::gtest_main)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  ogive_warnings(${target})
endfunction()

# Runs the tests whose names match `filter`, with any further arguments as their environment. It is skipped if
# every one of them is, and fails if there are none.
function(ogive_add_test name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES
    SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests\\.\n(. +SKIPPED [^\n]*\n)+$"
    FAIL_REGULAR_EXPRESSION " 0 tests from 0 test suites"
    ENVIRONMENT "${ARGN}")
endfunction()

# One program for every back end: it loads whichever lie beside the core, and skips the rest.
ogive_test_program(ogive_tests ogive
  changing_input_test.cpp differential_test.cpp numeric_test.cpp strategy_test.cpp
  axis/axis_test.cpp axis/bin_rules_test.cpp
  core/checks_test.cpp core/core_test.cpp core/queue_test.cpp core/system_test.cpp
  difference/diff_test.cpp difference/difference_test.cpp
  generic/host_test.cpp
  histogram/accumulator_test.cpp histogram/axis_kinds_test.cpp histogram/bincount_test.cpp
  histogram/cells_test.cpp histogram/histogram_class_test.cpp
  histogram/histogram_test.cpp histogram/prepared_test.cpp histogram/range_test.cpp histogram/weights_test.cpp
  kde/bandwidth_test.cpp kde/density_test.cpp kde/estimate_test.cpp kde/grids_test.cpp kde/kde_test.cpp
  kde/kernels_test.cpp kde/many_dimensions_test.cpp kde/nearby_test.cpp
  operators/operators_test.cpp public_names/core.cpp runtime/memory_pool_test.cpp
  statistics/quantile_test.cpp statistics/summarize_test.cpp
  support/arrays.cpp support/backends.cpp support/densities.cpp support/dice.cpp support/differences.cpp
  support/estimates.cpp support/oracle.cpp support/page_trap.cpp support/totals.cpp)
add_dependencies(ogive_tests ogive_backends)
# Stands in for a back end where none is built.
add_library(ogive_test_module SHARED support/module.cpp)
set_target_properties(ogive_test_module PROPERTIES PREFIX "" SUFFIX .module WINDOWS_EXPORT_ALL_SYMBOLS ON)
add_dependencies(ogive_tests ogive_test_module)

ogive_add_test(core ogive_tests "-Conformance/*")
foreach(backend cpu cuda hip)
  ogive_add_test(conformance.${backend} ogive_tests "Conformance/*/${backend}_*")
endforeach()

# Apart, since it replaces operator new. On Windows a program cannot replace a DLL's.
if(NOT WIN32)
  ogive_test_program(ogive_tests_memory ogive core/out_of_memory_test.cpp support/allocation_limit.cpp)
  ogive_add_test(out_of_memory ogive_tests_memory "*")
endif()

if(OGIVE_SYCL_COMPILER)
  ogive_test_program(ogive_tests_sycl ogive::sycl generic/sycl_test.cpp)
  ogive_use_sycl(ogive_tests_sycl)
  ogive_use_onedpl(ogive_tests_sycl)
  ogive_add_test(generic.sycl ogive_tests_sycl "*")
  # Compiling is slow at the greater widths, so they take each kernel that uses shared memory in few types.
  set(sharing
    AutomaticRange.FollowsNumPy Cells.EachRow Cells.TwoDimensions Counting.AnyLayout Counting.BucketsTake
    Counting.ManyBins Counting.NeighbouringHot Counting.SizesRound Difference.SizesRound Grids.UnevenWeights
    Kde.MeetsTheBoundInAnyDimension Kde.SizesRound Kde.WeightsOfAnySpread ManyDimensions.ScottsRule
    Nearby.SizesRound Operators.EachSetHasItsOwnRange Operators.QuantilesOfLong Quantiles.EachRow Summarizing.MediansAre
    Weights.AnySpread Weights.BucketsTake Weights.CellsBeyond Weights.OneHotBin)
  list(TRANSFORM sharing REPLACE .+ Conformance/\\0*/sycl_*)
  list(JOIN sharing : sharing)
  foreach(width 8 16 32)
    set(environment LD_LIBRARY_PATH=${OGIVE_SYCL_LIBRARIES} CL_CONFIG_CPU_VECTORIZER_MODE=${width})
    set(filter ${sharing})
    if(width EQUAL 8)
      set(filter "Conformance/*/sycl_*")
      # Forced to this width with AVX-512, Intel's OpenCL 2025.3 stores eight bytes too many to an array of bytes.
      list(APPEND environment CL_CONFIG_CPU_TARGET_ARCH=core-avx2)
    endif()
    ogive_add_test(conformance.sycl.width${width} ogive_tests ${filter} ${environment})
    set_tests_properties(conformance.sycl.width${width} PROPERTIES COST 1)  # so that they start first
    ogive_add_test(forced.sycl.width${width} ogive_tests_sycl "*SubGroupWidth*" ${environment})
  endforeach()
else()
  ogive_add_test(conformance.sycl ogive_tests "Conformance/*/sycl_*")
endif()

if(OGIVE_CUDA)
  ogive_test_program(ogive_tests_cuda ogive::cuda generic/stream_test.cu generic/drop_in_test.cu generic/cub_test.cu
    generic/environment_test.cu runtime/capture_test.cu)
  ogive_add_test(generic.cuda ogive_tests_cuda "-DropInSizes.*")
  ogive_add_test(drop_in_sizes.cuda ogive_tests_cuda "DropInSizes.*")
  # The back end's own objects, with a stand-in for every call of the runtime but those that register kernels.
  ogive_test_program(ogive_tests_fake_cuda "ogive;CUDA::cudart;${CMAKE_DL_LIBS}"
    runtime/runtime_test.cpp runtime/fake_runtime.cpp $<TARGET_OBJECTS:ogive_cuda>)
  target_link_options(ogive_tests_fake_cuda PRIVATE LINKER:--wrap=dlsym)
  set_target_properties(ogive_tests_fake_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)
  ogive_add_test(fake_runtime.cuda ogive_tests_fake_cuda "*")
  add_library(ogive_cxx17 OBJECT generic/cxx17.cu)
  target_include_directories(ogive_cxx17 PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(ogive_cxx17 PROPERTIES CUDA_STANDARD 17)
endif()

if(OGIVE_HIP_COMPILER)
  add_executable(ogive_tests_hip generic/hip_test.cpp)
  target_include_directories(ogive_tests_hip PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(ogive_tests_hip PRIVATE ogive::hip)
  ogive_use_hip(ogive_tests_hip)
  add_test(NAME generic.hip COMMAND ogive_tests_hip)
  set_tests_properties(generic.hip PROPERTIES SKIP_REGULAR_EXPRESSION "^device: no device")
endif()
