// Times Eigen's float32 BDCSVD, values only, on each matrix in a file. rank_speed.py builds and runs it.
// A matrix is two int32 sizes, then its floats by row. It prints a line for each: seconds, then the values.

#include <Eigen/SVD>
#include <chrono>
#include <cstdint>
#include <cstdio>

int main(int, char **arguments) {
  std::FILE *file = std::fopen(arguments[1], "rb");
  std::int32_t shape[2];
  while (file && std::fread(shape, sizeof shape, 1, file) == 1) {
    Eigen::MatrixXf matrix(shape[1], shape[0]);  // stored by column, so this is the transpose
    if (std::fread(matrix.data(), sizeof(float) * matrix.size(), 1, file) != 1) return 1;
    auto start = std::chrono::steady_clock::now();
    Eigen::BDCSVD<Eigen::MatrixXf> svd(matrix);
    std::printf("%.9f", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    for (float value : svd.singularValues()) std::printf(" %.9g", value);
    std::printf("\n");
  }
  return !file;
}
