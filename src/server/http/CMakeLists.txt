penstock_layer(server_http USES base ipc net ssl crypto)
