# Instruments the core, and the test that instantiates the public templates. The other tests compile as usual, so
# ccache has them, and what they allocate is still guarded.

set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
# Checks are calls, not inline code, which is much quicker to compile.
set(instrumented ${sanitizers} -Og --param=asan-instrumentation-with-call-threshold=0 -D_GLIBCXX_ASSERTIONS)

target_compile_options(ogive PRIVATE ${instrumented})
target_precompile_headers(ogive PRIVATE <algorithm> <cmath> <complex> <functional> <memory> <mutex> <optional>
                          <sstream> <string> <variant> <vector>)
# Of x86's SIMD targets, only scalar code and this machine's widest vectors.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(STRINGS /proc/cpuinfo avx512 REGEX avx512bw LIMIT_COUNT 1)
  target_compile_definitions(ogive PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|$<IF:$<BOOL:${avx512}>,HWY_AVX2,HWY_AVX3>)")
endif()
# Otherwise the core would call the program's unchecked copies of inline functions.
target_link_options(ogive PUBLIC ${sanitizers} PRIVATE LINKER:-Bsymbolic-functions)
if(OGIVE_TESTS)
  set_source_files_properties(tests/cpp/generic/host_test.cpp TARGET_DIRECTORY ogive_tests
                              PROPERTIES COMPILE_OPTIONS "${instrumented}")
endif()
