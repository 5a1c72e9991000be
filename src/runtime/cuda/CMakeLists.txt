ogive_gpu_backend(cuda ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(ogive_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src/kde/direct/gpu/tensor_cores.cpp)
get_target_property(sources ogive_cuda SOURCES)
set_source_files_properties(${sources} PROPERTIES LANGUAGE CUDA)
# With the runtime linked statically, the library loads on a machine that has no driver.
set_target_properties(ogive_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(ogive_cuda INTERFACE CUDA::cudart_static)
target_compile_options(ogive_cuda PRIVATE --threads=0)
