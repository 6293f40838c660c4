penstock_layer(connector_azure_blob USES http_client storage)
penstock_module(azure_blob USES base cryptography http_client storage azure-storage-blobs
  azure-storage-common azure-identity azure-core)
