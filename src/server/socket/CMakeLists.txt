penstock_layer(server_socket USES access base dispatch ipc secrets)
