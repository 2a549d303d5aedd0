# Everything that ulpfuzz needs, for a machine with no root or no CUDA Toolkit:
#   conda env create -f environment.yml && conda activate ulpfuzz
name: ulpfuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64 13.*
  - gxx_linux-64 13.*
  - cmake >=3.22
  - ninja
  - cuda-version 13.*
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-cccl
  - cli11
  - fmt
  - libboost-devel >=1.75
  - mpfr
  - nlohmann_json
  - rapidcheck
  - sleef
  - tomlplusplus
  # Tests
  - gmock
  - gtest
  - python >=3.10
  - ccache
  - actionlint 1.7.*
