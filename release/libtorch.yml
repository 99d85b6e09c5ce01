# The archive's LibTorch. It has OpenBLAS, where that of the development environment has the far larger MKL.
name: velours-libtorch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.13.0=cpu_generic*
  - libopenblas=*=openmp*
