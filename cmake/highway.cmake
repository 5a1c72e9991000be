# Defines hwy::hwy: the system's Highway, or else a pinned download.
find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT TARGET hwy::hwy)
  message(STATUS "Highway was not found (Debian: libhwy-dev), so it will be downloaded")
  include(FetchContent)
  foreach(part CONTRIB EXAMPLES INSTALL TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  set(HWY_FORCE_STATIC_LIBS ON CACHE BOOL "")
  # Release 1.2.0, by its commit, since a tag can be moved.
  FetchContent_Declare(highway GIT_REPOSITORY https://github.com/google/highway.git
                       GIT_TAG 457c891775a7397bdb0376bb1031e6e027af1c48)
  FetchContent_MakeAvailable(highway)
  if(NOT TARGET hwy::hwy)
    add_library(hwy::hwy ALIAS hwy)
  endif()
endif()
