cmake_minimum_required(VERSION 3.20...4.1)
project(structsparse LANGUAGES CXX)

option(STRUCTSPARSE_WERROR "Treat compiler warnings as errors" OFF)
option(STRUCTSPARSE_OPENMP "Use OpenMP if the compiler has it" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The two -fno flags let loops with comparisons and square roots vectorise. They change no result.
add_compile_options(-Wall -Wextra -fopenmp-simd -fno-trapping-math -fno-math-errno)
if(STRUCTSPARSE_WERROR)
  add_compile_options(-Werror)
endif()
include_directories(cpp)

file(GLOB core_sources CONFIGURE_DEPENDS
     cpp/base/*.cpp cpp/designs/*.cpp cpp/losses/*.cpp cpp/penalties/*.cpp cpp/solvers/*.cpp
     cpp/factorization/*.cpp cpp/components/*.cpp cpp/images/*.cpp)
add_library(structsparse_core STATIC cpp/simd/dispatch.cpp ${core_sources})
target_precompile_headers(structsparse_core PRIVATE
  <algorithm> <chrono> <cmath> <deque> <functional> <memory> <numeric> <optional> <span> <sstream> <vector>)

function(add_kernels name)
  add_library(kernels_${name} OBJECT cpp/simd/kernels.cpp)
  target_compile_definitions(kernels_${name} PRIVATE KERNEL_TABLE=${name}_kernels KERNEL_NAME="${name}")
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(structsparse_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
  target_compile_definitions(structsparse_core PRIVATE STRUCTSPARSE_X86_KERNELS)
endif()

if(STRUCTSPARSE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(structsparse_core PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_precompile_headers(_core PRIVATE <pybind11/numpy.h> <pybind11/pybind11.h> <pybind11/stl.h>)
  target_link_libraries(_core PRIVATE structsparse_core)
  install(TARGETS _core DESTINATION structsparse)
else()
  add_subdirectory(bench/native)
endif()
