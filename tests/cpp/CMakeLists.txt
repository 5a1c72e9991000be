find_package(GTest REQUIRED)

# One program for every back end: it loads whichever lie beside the core, and skips the rest.
add_executable(ogive_tests
  support/arrays.cpp support/backends.cpp support/oracle.cpp
  axis_test.cpp checks_test.cpp core_test.cpp strategy_test.cpp
  difference_test.cpp histogram_test.cpp kde_test.cpp queue_test.cpp range_test.cpp)
target_include_directories(ogive_tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ogive_tests PRIVATE ogive GTest::gtest_main)
target_compile_options(ogive_tests PRIVATE -O1)
ogive_warnings(ogive_tests)
add_dependencies(ogive_tests ogive_backends)

# Runs the tests whose names match `filter`. If every one is skipped, so is this.
function(ogive_add_test name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests\\.\n. +SKIPPED . [0-9]+ tests?\\.\n*$"
                                          ENVIRONMENT "${ARGN}")
endfunction()

ogive_add_test(core ogive_tests "-Conformance/*")
foreach(backend cpu cuda sycl hip)
  ogive_add_test(conformance.${backend} ogive_tests "Conformance/*/${backend}_*")
endforeach()
