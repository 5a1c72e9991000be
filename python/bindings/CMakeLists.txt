find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS module.cpp arrays.cpp checks.cpp adjacent_difference.cpp diff.cpp
  accumulator.cpp axis.cpp cache_key.cpp call.cpp dictionary.cpp histogram.cpp histogram_arguments.cpp
  histogram_class.cpp kde.cpp operand.cpp quantile.cpp samples.cpp statistics.cpp tensor_operators.cpp
  xla_operators.cpp)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE ogive)
add_dependencies(_core ogive_backends)
ogive_warnings(_core)
# Every call passes through this code, but it has no loops that -O3 would speed up.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)

set(stub ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/_core.pyi)
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${stub} PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core
  INCLUDE_PRIVATE)

if(OGIVE_WHEEL)
  install(TARGETS _core LIBRARY DESTINATION ogive)
  install(FILES ${stub} DESTINATION ogive)
endif()
