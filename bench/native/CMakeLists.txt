# The standalone benchmark. Python is used here only to locate the scipy-openblas32 package; set
# OPENBLAS_LIBRARY and OPENBLAS_PREFIX to use another OpenBLAS with 32-bit integers.
if(NOT OPENBLAS_LIBRARY)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import scipy_openblas32 as b; print(f'{b.get_lib_dir()}/{b.get_library(True)}', end='')"
    OUTPUT_VARIABLE OPENBLAS_LIBRARY COMMAND_ERROR_IS_FATAL ANY)
  set(OPENBLAS_PREFIX scipy_)
endif()

add_executable(structsparse_bench main.cpp)
target_compile_definitions(structsparse_bench PRIVATE
  OPENBLAS_LIBRARY="${OPENBLAS_LIBRARY}" OPENBLAS_PREFIX="${OPENBLAS_PREFIX}")
target_link_libraries(structsparse_bench PRIVATE structsparse_core ${CMAKE_DL_LIBS})
set_target_properties(structsparse_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
