penstock_layer(connector_s3 USES connector_api storage)
penstock_module(s3 USES base cryptography storage aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp
  curl)
