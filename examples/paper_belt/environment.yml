# The least that `./dev demo` needs. Its versions are those of the development environment.
name: velours-demo
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - pkg-config=0.29.2
  - libtorch=2.13.0=cpu_generic*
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
  - pugixml=1.15
  - xxhash=0.8.3
  - fmt=12.1.0
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - inja=3.5.0
  - cli11=2.7.2
  - cpp-httplib=0.43.2
