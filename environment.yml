# The development environment that ./dev creates in .conda/.
name: velours
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - pkg-config=0.29.2
  - cuda-nvcc-impl=13.0.88  # the kernels are compiled everywhere, though this LibTorch is for the CPU
  - cuda-cuobjdump=13.0.85
  - patchelf=0.19.2
  - wheel=0.48.0
  # Libraries
  - libtorch=2.13.0=cpu*
  - onnxruntime-cpp=1.24.2=*cpu
  - ffmpeg=8.1.2
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - libtiff=4.7.2
  - libwebp-base=1.6.0
  - zlib=1.3.2
  - libiconv=1.18
  - libexif=0.6.26
  - libsqlite=3.54.1
  - libabseil=20260526.0
  - tzdata=2026c
  - libcurl=8.23.0
  - pugixml=1.15
  - xxhash=0.8.3
  - fmt=12.1.0
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - inja=3.5.0
  - cli11=2.7.2
  - cpp-httplib=0.43.2
  - mosquitto=2.0.20  # its library, and its broker for the tests
  - doctest=2.5.2
  - simde=0.8.2
  # The demo, the trainer, and the oracles of the tests
  - python=3.12.15
  - pytorch=2.13.0=cpu*
  - torchvision=0.28.0=cpu*
  - timm=1.0.27
  - tqdm=4.70.1
  - transformers=5.17.0
  - ultralytics=8.4.25  # AGPL: an oracle of the tests, and no part of Velours
  - libopencv=5.0.0  # under Ultralytics
  - numpy=2.5.4
  - pillow=12.3.0
  - pycocotools=2.0.11
  - aiosmtpd=1.4.6
  - seaweedfs=4.18
  - mediamtx=1.17.1
  - openssl=3.6.5
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - scikit-build-core=1.1.1
  - pip=26.2.1
  # Linters
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - clang-22=22.1.0  # for the built-in headers that clang-tidy reads
  - ruff=0.16.9
  - mypy=1.20.0
  - pip:
      - supervision==0.34.1
      - onnx==1.24.0
      - globox==2.9.0
      - ray[data]==2.61.0
      - boto3==1.45.10
      - prometheus-client==0.27.0
      - playwright==1.66.1
      - standardwebhooks==1.4.2
