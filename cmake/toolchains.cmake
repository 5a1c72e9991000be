# Finds the GPU compilers, and says how the project's own targets are compiled.

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  if(OGIVE_CUDA STREQUAL AUTO)
    set(OGIVE_CUDA OFF)
  endif()
  if(OGIVE_CUDA OR OGIVE_SYCL_COMPILER OR OGIVE_HIP_COMPILER)
    message(FATAL_ERROR "Ogive's GPU back ends build only on Linux: leave out OGIVE_CUDA and the SYCL and HIP compilers")
  endif()
elseif(OGIVE_CUDA STREQUAL AUTO)
  include(CheckLanguage)
  check_language(CUDA)
  set(OGIVE_CUDA ${CMAKE_CUDA_COMPILER})
endif()
if(OGIVE_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(choose_architectures ON)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which does not know nvcc's flag
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
  endif()
  find_package(CUDAToolkit REQUIRED)
  if(choose_architectures)
    # Code for 8.0 also runs on 8.6 and 8.9. The newest has PTX as well, for later GPUs.
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120 CACHE STRING "" FORCE)
    else()
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "" FORCE)
    endif()
  endif()
endif()

# Has `compiler` build and link one target in place of the project's, so that one build holds every back end.
function(ogive_use_compiler target compiler)
  set(launcher sh ${PROJECT_SOURCE_DIR}/cmake/use_compiler.sh ${compiler})
  set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}" CXX_LINKER_LAUNCHER "${launcher}")
endfunction()

# DPC++ has the extensions that suit NVIDIA's GPUs for Intel's devices too, but not for AMD's.
if(OGIVE_SYCL_TARGETS MATCHES "nvidia|nvptx" AND NOT OGIVE_SYCL_TARGETS MATCHES amd)
  set(OGIVE_SYCL_FOR_NVIDIA ON)
endif()

function(ogive_use_sycl target)
  ogive_use_compiler(${target} ${OGIVE_SYCL_COMPILER})
  # icpx is not IEEE unless asked, and conda's would use an older C library than the core was built on. Were it to
  # find GCC through the link /lib, Ninja would miss its headers and rebuild everything each time.
  set(flags --sysroot=/ --gcc-toolchain=/usr -fsycl -fsycl-device-code-split=per_kernel -fp-model=precise
            -ffp-contract=off -Wno-overriding-option -foffload-fp32-prec-div -foffload-fp32-prec-sqrt)
  if(OGIVE_SYCL_TARGETS)
    list(JOIN OGIVE_SYCL_TARGETS , targets)
    list(APPEND flags -fsycl-targets=${targets})
    if(targets MATCHES "nvidia|nvptx|amd")
      # A function that is not inlined keeps a kernel's arguments and a work-item's samples out of registers. No
      # launch has an offset, for which each kernel would be compiled again.
      list(APPEND flags "SHELL:-Xarch_device -mllvm=-inline-threshold=1000000"
                        "SHELL:-Xarch_device -mllvm=-locally-hot-callsite-threshold=1000000"
                        "SHELL:-mllvm -enable-global-offset=false")
    endif()
  endif()
  if(OGIVE_SYCL_FOR_NVIDIA)
    # Kernels read their arguments in place (see gpu/sycl_group.hpp). 32-bit addresses in shared memory and loops
    # without strength reduction both save registers. The linker would warn that DPC++'s own code has longer ones.
    list(APPEND flags -DOGIVE_SYCL_FOR_NVIDIA -fno-sycl-decompose-functor -fcuda-short-ptr -Wno-linker-warnings)
    target_link_options(${target} PRIVATE "SHELL:-mllvm -disable-lsr")
  endif()
  target_compile_options(${target} PRIVATE ${flags} "SHELL:${OGIVE_SYCL_FLAGS}")
  target_link_options(${target} PRIVATE ${flags} "SHELL:${OGIVE_SYCL_FLAGS}")
  cmake_path(GET OGIVE_SYCL_COMPILER PARENT_PATH bin)
  cmake_path(SET lib NORMALIZE ${bin}/../lib)
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${lib})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${lib})
  set(OGIVE_SYCL_LIBRARIES ${lib} CACHE INTERNAL "")
endfunction()

# oneDPL is the rival in a benchmark and a source of iterators in a test. Its wheel installs beside Python.
function(ogive_use_onedpl target)
  find_path(OGIVE_ONEDPL oneapi/dpl/iterator HINTS ${PROJECT_SOURCE_DIR}/.venv/include REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE ${OGIVE_ONEDPL})
  target_compile_definitions(${target} PRIVATE ONEDPL_USE_TBB_BACKEND=0 ONEDPL_USE_OPENMP_BACKEND=0 _GLIBCXX_USE_TBB_PAR_BACKEND=0)
endfunction()

# Instinct MI200 and MI300, and Radeon RX 6000 and 7000. An older hipcc knows only some.
if(OGIVE_HIP_COMPILER AND NOT OGIVE_HIP_ARCHITECTURES)
  set(OGIVE_HIP_ARCHITECTURES gfx90a gfx1030)
  foreach(architecture gfx942 gfx1100)
    execute_process(COMMAND ${OGIVE_HIP_COMPILER} -xhip --offload-arch=${architecture} -fsyntax-only /dev/null
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      list(APPEND OGIVE_HIP_ARCHITECTURES ${architecture})
    endif()
  endforeach()
  message(STATUS "Ogive: HIP kernels for ${OGIVE_HIP_ARCHITECTURES}")
endif()

function(ogive_use_hip target)
  ogive_use_compiler(${target} ${OGIVE_HIP_COMPILER})
  list(TRANSFORM OGIVE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE flags)
  target_compile_options(${target} PRIVATE -xhip ${flags})
  target_link_options(${target} PRIVATE ${flags})
endfunction()

# Programs and the Python extension need MinGW's own libraries beside them.
if(MINGW)
  foreach(library libstdc++-6 libgcc_s_seh-1 libwinpthread-1)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}.dll OUTPUT_VARIABLE path
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH bin)
    if(NOT IS_ABSOLUTE ${path})
      set(path ${bin}/${library}.dll)
    endif()
    if(EXISTS ${path})
      file(COPY ${path} DESTINATION ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    endif()
  endforeach()
endif()

function(ogive_warnings target)
  if(MSVC)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:/W3>)
  else()
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow>)
  endif()
endfunction()

# A shared library that is installed with the core. Its threads or its runtime may outlive a dlclose.
function(ogive_library target alias)
  add_library(${target} SHARED ${ARGN})
  add_library(ogive::${alias} ALIAS ${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  if(NOT WIN32 AND NOT APPLE)  # whose linkers have neither flag: see keep_core_loaded in src/system/system.hpp
    target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
  endif()
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NOT OGIVE_WHEEL)  # a wheel cannot hold links, and nothing outside it links to its libraries
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${OGIVE_SOVERSION})
  endif()
  ogive_warnings(${target})
  ogive_install(${target} ${alias})
endfunction()

# A back end: the GPU sources, compiled against the runtime.hpp in `runtime_folder`.
function(ogive_gpu_backend name runtime_folder)
  ogive_library(ogive_${name} ${name} ${OGIVE_GPU_SOURCES} ${runtime_folder}/runtime.cpp)
  target_include_directories(ogive_${name} PRIVATE ${runtime_folder})
  target_link_libraries(ogive_${name} PUBLIC ogive)
  add_dependencies(ogive_backends ogive_${name})
endfunction()
