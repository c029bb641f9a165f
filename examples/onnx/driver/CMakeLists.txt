# ONNX's C++ library and protobuf, both unmodified, under a small program that loads models.
cmake_minimum_required(VERSION 3.24)
project(onnx_load CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # as in TensorRT's parser
set(upstream "${PROJECT_SOURCE_DIR}/../upstream")

# protoc only generates code, so the installed one serves. It must match the runtime that is built here.
find_program(ONNX_CUSTOM_PROTOC_EXECUTABLE protoc REQUIRED)
execute_process(COMMAND "${ONNX_CUSTOM_PROTOC_EXECUTABLE}" --version OUTPUT_VARIABLE protoc_version)
if(NOT protoc_version MATCHES " 3\\.21\\.")
  message(FATAL_ERROR "This needs protoc 3.21 (Debian's protobuf-compiler), but found ${protoc_version}")
endif()

set(protobuf_BUILD_TESTS OFF CACHE BOOL "")
set(protobuf_BUILD_PROTOC_BINARIES OFF CACHE BOOL "")
set(protobuf_INSTALL OFF CACHE BOOL "")
set(protobuf_WITH_ZLIB OFF CACHE BOOL "")
set(ONNX_USE_LITE_PROTO ON CACHE BOOL "")
set(CMAKE_SKIP_INSTALL_RULES ON)
add_subdirectory("${upstream}/protobuf" protobuf EXCLUDE_FROM_ALL)
add_subdirectory("${upstream}/onnx" onnx EXCLUDE_FROM_ALL)
export(TARGETS libprotobuf-lite FILE protobuf-targets.cmake) # ONNX exports its targets, and they need this one

add_executable(onnx_load onnx_load.cc)
target_link_libraries(onnx_load PRIVATE onnx)

enable_testing()
foreach(suite IN ITEMS simple pytorch-converted pytorch-operator)
  file(GLOB models "${upstream}/onnx/onnx/backend/test/data/${suite}/*/model.onnx")
  add_test(NAME ${suite} COMMAND onnx_load ${models})
endforeach()
add_test(NAME not-a-model COMMAND onnx_load "${CMAKE_CURRENT_LIST_FILE}")
set_tests_properties(not-a-model PROPERTIES PASS_REGULAR_EXPRESSION "not an ONNX model")
