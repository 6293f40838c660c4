# What Penstock is built with. `scripts/setup build` installs it outside the checkout.
# libparquet pins the AWS and Azure SDKs, so they are the newest versions that it accepts.
channels: [conda-forge]
dependencies:
  - gxx_linux-64=14.4
  - cmake=4.4
  - ninja=1.13
  - mold=2.40
  - ccache=4.14
  - pkg-config=0.29
  - patchelf=0.19
  - nodejs=24.16
  - bubblewrap=0.11
  - libduckdb=1.5.1
  - libpq=18.6
  - mariadb-connector-c=3.4
  - libhiredis=1.3
  - libsqlite=3.54
  - libcurl=8.23
  - libssh2=1.11
  - openssl=3.6
  - libsecret=0.21
  - glib=2.90
  - zlib=1.3
  - aws-sdk-cpp=1.11.747
  - azure-storage-blobs-cpp=12.16
  - azure-identity-cpp=1.13
  - libgoogle-cloud-storage-devel=3.3
  - libparquet=23.0
  - cpp-httplib=0.43
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - simdjson=4.6
  - libseccomp=2.6
  - libzip=1.12
  - expat=2.8
  - gtest=1.18
