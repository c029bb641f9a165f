// Loads ONNX models: reads each file whole, parses it, checks it and infers its shapes.
// It prints a summary of each, so that a build that gets one wrong fails trimtab's output check.
#include <fstream>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "onnx/checker.h"
#include "onnx/shape_inference/implementation.h"

namespace {

onnx::ModelProto parse(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw std::runtime_error("cannot be opened");
  std::vector<char> bytes(file.tellg());
  file.seekg(0).read(bytes.data(), bytes.size());
  onnx::ModelProto model;
  if (!file || !model.ParseFromArray(bytes.data(), bytes.size())) throw std::runtime_error("not an ONNX model");
  return model;
}

void summarise(const onnx::GraphProto& graph) {
  std::string shapes;
  for (const auto& value : graph.value_info()) value.AppendToString(&shapes);
  std::cout << graph.node_size() << " nodes, " << graph.initializer_size() << " weights, "
            << graph.value_info_size() << " shapes with hash " << std::hash<std::string>{}(shapes) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const bool parse_only = argc > 1 && std::string(argv[1]) == "--parse-only";
  const std::vector<std::string> paths(argv + 1 + parse_only, argv + argc);
  if (paths.empty()) {
    std::cerr << "usage: onnx_load [--parse-only] MODEL.onnx...\n";
    return 2;
  }
  for (const auto& path : paths) {
    try {
      onnx::ModelProto model = parse(path);
      if (!parse_only) {
        onnx::checker::check_model(model);
        onnx::shape_inference::InferShapes(model);
      }
      summarise(model.graph());
    } catch (const std::exception& error) {
      std::cerr << path << ": " << error.what() << '\n';
      return 1;
    }
  }
}
