# Code shared by the storage connectors.
penstock_layer(storage USES base columnar connector_api cryptography http_client net sql
  aws-checksums)
