cmake_minimum_required(VERSION 3.22)
project(my_kernels LANGUAGES CXX CUDA)

find_package(ulpfuzz REQUIRED)
enable_testing()

# Builds softmax.cuda.so and softmax.cpu.so, and adds the test ulpfuzz.softmax.
ulpfuzz_add_plugin(softmax ../softmax.cu DEVICES cuda cpu TEST_ARGS --large off)
